import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, cpSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { open, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { PassThrough, Writable } from "node:stream";
import { promisify } from "node:util";
import { createMixer, decode } from "tutti-audio";
import { listDevices } from "tutti-audio/outputs";
import { describe, expect, it } from "vitest";
import { PULSE_PROGRAMS } from "../support/pulse.ts";
import { available, sized } from "../support/requirements.ts";
import { peak, RATE } from "../support/signals.ts";
import { built, expectWholeTone, fixture, hear, liveMixer, runGame, toneIn, until, useDevice } from "./node/support.ts";
import { createTape, scratchFolder } from "./node/tape.ts";

const hasPulse = available(...PULSE_PROGRAMS);
const hasSpeaker = built("speaker", "binding");
const hasNaudiodon = built("naudiodon", "naudiodon");
const LIBRARIES = [
  "default",
  "web-audio-api",
  ...(hasSpeaker ? ["speaker"] : []),
  ...(hasNaudiodon ? ["naudiodon"] : []),
];

/** The libraries share their supervision, so one stands for all short of a release. */
const SUPERVISED = sized(["default"], LIBRARIES);

const IS_RELEASE = sized(false, true);
const codes = (warnings) => warnings.map(({ code }) => code);
/** A device that has just opened may stumble, so this waits for a tenth of a second of the tone in the last fifth. */
const expectToneOn = (device, level = 0.5) =>
  until(() => toneIn(device.channels()[0].subarray(-RATE / 5), { level }).seconds >= 0.1);

/** Recorders are the test's, and one `pactl` asks. Any other client has been left behind. */
async function expectNoClients(pulse) {
  const clients = async () => (await pulse.pactl("list", "short", "clients")).match(/\t(pactl|node)$/gm);
  await expect.poll(clients, { timeout: 20_000 }).toEqual(["\tpactl"]);
}

/** An environment in which neither PulseAudio nor ALSA finds a device, even on a desktop. */
function withoutDevices() {
  const folder = scratchFolder();
  writeFileSync(join(folder, "alsa.conf"), "");
  const nowhere = { PULSE_SERVER: `unix:${folder}/none`, ALSA_CONFIG_PATH: join(folder, "alsa.conf") };
  return { ...process.env, ...nowhere, HOME: folder, XDG_RUNTIME_DIR: folder };
}

async function tuttiDevices(env) {
  const { stdout, stderr } = await promisify(execFile)(process.execPath, ["dist/cli/main.js", "devices"], { env });
  expect(stderr).toBe("");
  return stdout;
}

/** Prints how each output started, and plays for a moment on those that did. */
const tryOutputs = (entry, outputs) => `
  import { createMixer } from ${JSON.stringify(entry)};
  for (const output of ${JSON.stringify(outputs)}) {
    try {
      const mixer = await createMixer({ output });
      mixer.on("warning", ({ code, message }) => console.log(code, mixer.state, mixer.output.name, message));
      const voice = mixer.play({ type: "noise" });
      voice.stop({ at: mixer.time + 0.1 });
      await voice.ended;
      await mixer.close();
    } catch (error) {
      console.log(error.code, error.message);
    }
  }`;

describe.skipIf(!hasPulse)("a real device", () => {
  it.each([...SUPERVISED.map((output) => [output, 2]), ...sized([], [["default", 6]])])(
    "%s in %i channels reports a dead server, keeps time, and plays on when it is back",
    async (output, channels) => {
      const pulse = await useDevice([{ name: "out", channels }]);
      const { mixer, warnings, errors, states, loadTone } = await liveMixer({ output, channels });
      const music = mixer.createSubmix({ volume: 0.5 });
      const voice = mixer.play(await loadTone(), { loop: true, submix: music });
      await (await pulse.record()).sound();

      await pulse.kill();
      await until(() => mixer.state === "reopening");
      voice.volume.set(0.5);
      await hear(mixer, 0);
      await pulse.start();
      await expectToneOn(await pulse.record(), 0.125);
      expect([codes(warnings), states, errors]).toEqual([["device-lost"], ["reopening", "running"], []]);
      expect([mixer.output.name, voice.state]).toEqual([output, "playing"]);
    },
  );

  it.each(SUPERVISED)("%s reports a new default device, and the unplugging of one of two", async (output) => {
    const pulse = await useDevice([{ name: "first" }]);
    const plugIn = (name) => pulse.pactl("load-module", "module-null-sink", `sink_name=${name}`, "norewinds=1");
    const headset = (await plugIn("headset")).trim();
    const { mixer, warnings, states, loadTone } = await liveMixer({ output });
    const voice = mixer.play(await loadTone(), { loop: true });
    await (await pulse.record("first")).sound();
    expect(mixer.output.device).toBe("first");

    await pulse.pactl("set-default-sink", "headset");
    await until(() => warnings.length > 0);
    expect(warnings).toEqual([{ code: "device-changed", message: `The output "${output}" has moved to "headset".` }]);
    expect(mixer.output.device).toBe("headset");

    await pulse.pactl("unload-module", headset);
    await until(() => warnings.length > 1);
    await expectToneOn(await pulse.record("first"));
    expect([codes(warnings), mixer.output.device]).toEqual([["device-changed", "device-changed"], "first"]);
    expect([states, voice.state]).toEqual([[], "playing"]);
  });

  it.runIf(IS_RELEASE)(
    "plays on the new default, and takes neither another mixer's move nor a change of volume for its own",
    async () => {
      const pulse = await useDevice([{ name: "first" }, { name: "second" }]);
      const moving = await liveMixer({ output: "default" });
      const [stream] = (await pulse.pactl("list", "short", "sink-inputs")).split("\t");
      const staying = await liveMixer({ output: { type: "default", device: "second" } });
      moving.mixer.play(await moving.loadTone(), { loop: true });
      await (await pulse.record("first")).sound();
      for (const volume of ["50%", "100%"]) await pulse.pactl("set-sink-input-volume", stream, volume);
      await pulse.pactl("set-default-sink", "second");
      await until(() => moving.mixer.output.device === "second");
      await expectToneOn(await pulse.record("second"));
      expect([codes(moving.warnings), staying.warnings]).toEqual([["device-changed"], []]);
    },
  );

  it("reports the last device's unplugging, and takes the next that comes", async () => {
    const pulse = await useDevice([{ name: "first" }]);
    const sinks = await pulse.pactl("list", "short", "modules");
    await pulse.pactl("unload-module", sinks.match(/^(\d+)\t.*sink_name=micfeed/m)[1]);
    const { mixer, warnings, loadTone } = await liveMixer({ output: "default" });
    mixer.play(await loadTone(), { loop: true });
    await (await pulse.record("first")).sound();

    await pulse.pactl("unload-module", "module-null-sink");
    await until(() => mixer.state === "reopening");
    expect(mixer.output.device).toBeUndefined();
    await pulse.pactl("load-module", "module-null-sink", "sink_name=first", "norewinds=1");
    await expectToneOn(await pulse.record("first"));
    expect([codes(warnings), mixer.state, mixer.output.device]).toEqual([["device-lost"], "running", "first"]);
  });

  it("keeps the default's library out of the game's process, and outlives its crash", async () => {
    const pulse = await useDevice();
    const { mixer, warnings, errors, states, loadTone } = await liveMixer({ output: "default" });
    mixer.play(await loadTone(), { loop: true });
    await (await pulse.record()).sound();
    const [, pid] = (await pulse.pactl("list", "sink-inputs")).match(/application.process.id = "(\d+)"/);
    expect(Number(pid)).not.toBe(process.pid);
    expect(readFileSync("/proc/self/maps", "utf8")).not.toContain("speaker.node");

    process.kill(Number(pid), "SIGSEGV");
    await until(() => states.length >= 2);
    await expectToneOn(await pulse.record());
    expect(warnings).toMatchObject([{ code: "device-lost", message: expect.stringContaining("SIGSEGV") }]);
    expect([states, errors]).toEqual([["reopening", "running"], []]);
    await mixer.close();
    await expectNoClients(pulse);
  });

  it("gets a longer buffer from the server once a short one has run dry, and is still followed", async () => {
    const pulse = await useDevice([{ name: "first" }, { name: "second" }]);
    const { mixer, warnings, loadTone } = await liveMixer({ output: "default" });
    mixer.play(await loadTone(), { loop: true });
    const device = await pulse.record();
    await device.sound();
    const [, pid] = (await pulse.pactl("list", "sink-inputs")).match(/application.process.id = "(\d+)"/);
    const streams = async () => (await pulse.pactl("list", "short", "sink-inputs")).match(/^\d+/gm);
    // The server numbers its streams from 0, and that one looked for a device. A busy machine may have replaced the next already.
    while ((await streams()).includes("1")) {
      process.kill(Number(pid), "SIGSTOP");
      await device.wait(0.03).finally(() => process.kill(Number(pid), "SIGCONT"));
      await hear(mixer, 0.1);
    }
    expect(await streams()).toHaveLength(1);
    expect(mixer.stats.underruns).toBeGreaterThan(0);
    await pulse.pactl("set-default-sink", "second");
    await expectToneOn(await pulse.record("second"));
    await until(() => mixer.output.device === "second");
    expect(codes(warnings)).toEqual(["device-changed"]);
  });

  it("is taken up when it comes after the mixer started without one", async () => {
    const pulse = await useDevice();
    await pulse.kill();
    const { mixer, warnings, loadTone } = await liveMixer({ output: "default" });
    mixer.play(await loadTone(), { loop: true });
    expect(mixer.output.name).toBe("silent");
    await pulse.start();
    await expectToneOn(await pulse.record());
    expect([codes(warnings), mixer.output.name]).toEqual([["no-device"], "default"]);
  });

  it("is not starved by a busy libuv pool", async () => {
    const device = await (await useDevice()).record();
    const { mixer, loadTone } = await liveMixer({ output: "default" });
    mixer.play(await loadTone(), { loop: true });
    await device.sound();
    // Opening a pipe that nobody writes to holds one of the pool's threads, and costs no time.
    const pipe = join(scratchFolder(), "pipe");
    execFileSync("mkfifo", [pipe]);
    const jobs = Array.from({ length: 8 }, () => open(pipe, "r"));
    let isPoolFree = false;
    void stat(pipe).then(() => {
      isPoolFree = true;
    });
    try {
      await device.wait(0.5);
      await expectToneOn(device);
      expect(isPoolFree).toBe(false);
    } finally {
      const writer = openSync(pipe, "w");
      for (const job of jobs) await (await job).close();
      closeSync(writer);
    }
  });

  it("is listed, and can be chosen", async () => {
    const pulse = await useDevice([{ name: "first" }, { name: "second", rate: 44100, channels: 6 }]);
    const devices = await listDevices();
    expect(devices.filter(({ type }) => type === "default")).toMatchObject([
      { kind: "output", id: "first", isDefault: true, channels: 2, sampleRate: 48000 },
      { kind: "output", id: "second", isDefault: false, channels: 6, sampleRate: 44100 },
      { kind: "output", id: "micfeed" },
      { kind: "input", id: "mic", isDefault: true, channels: 1 },
    ]);
    if (hasNaudiodon)
      expect(devices).toContainEqual(expect.objectContaining({ type: "naudiodon", kind: "input", isDefault: true }));

    const [first, second] = await Promise.all([pulse.record("first"), pulse.record("second")]);
    const { mixer, loadTone } = await liveMixer({ output: { type: "default", device: "second" } });
    mixer.play(await loadTone(), { loop: true });
    await second.sound();
    expect(peak(first.channels()[0])).toBe(0);
    const absent = createMixer({ output: { type: "default", device: "third" } });
    await expect(absent).rejects.toMatchObject({ code: "device-failed", message: expect.stringContaining('"third"') });
  });

  it("is shown by `tutti devices`, with its name as text", async () => {
    const pulse = await useDevice();
    await pulse.pactl("load-module", "module-null-sink", "sink_name=odd", "sink_properties=device.description=a\x1bcb");
    const stdout = await tuttiDevices(process.env);
    expect(stdout).toMatch(/^Outputs:\n.*\n\* +default +out +Null Output +48000 Hz stereo$/m);
    expect(stdout).toMatch(/^Inputs:\n.*\n\* +parec +mic /m);
    expect(stdout).toContain("a\\x1bcb");
  });

  it("lets the process exit quietly, after close() at any moment or without it", async () => {
    const pulse = await useDevice();
    const result = await runGame(`
      import { createMixer } from "tutti-audio";
      const start = () => Promise.all(${JSON.stringify(SUPERVISED)}.map((output) => createMixer({ output })));
      await Promise.all((await start()).map((mixer) => mixer.close()));
      for (const mixer of await start()) {
        while (mixer.heardTime === 0) await new Promise((resolve) => setTimeout(resolve, 5));
      }
      process.exit(7);`);
    expect(result).toEqual({ exit: 7, stdout: "", stderr: "" });
    // No device process outlives the game.
    await expect.poll(() => pulse.pactl("list", "short", "sink-inputs"), { timeout: 20_000 }).toBe("");
    await expectNoClients(pulse);
  });
});

describe("a machine without what an output needs", () => {
  it.runIf(process.platform === "linux")("has no device: the default says so, and the others fail", async () => {
    const { exit, stdout, stderr } = await runGame(tryOutputs("tutti-audio", LIBRARIES), { env: withoutDevices() });
    const [first, ...others] = stdout.trim().split("\n");
    expect(first).toBe("no-device running silent The mixer plays silently: no audio device was found.");
    expect(others.map((line) => line.split(" ")[0])).toEqual(LIBRARIES.slice(1).map(() => "device-failed"));
    expect([exit, stderr]).toEqual([0, ""]);
  });

  it.runIf(process.platform === "linux")("has no device: `tutti devices` says so", async () => {
    expect(await tuttiDevices(withoutDevices())).toBe("Outputs: none found\n\nInputs: none found\n");
  });

  it("has no optional package: each gives its install command", async () => {
    const cwd = scratchFolder();
    for (const path of ["dist", "package.json"]) cpSync(path, join(cwd, path), { recursive: true });
    for (const path of ["node_modules/audio-buffer", "node_modules/valibot"])
      cpSync(path, join(cwd, path), { recursive: true });
    const outputs = ["default", "speaker", "naudiodon", "web-audio-api"];
    const { exit, stdout, stderr } = await runGame(tryOutputs("./dist/index.js", outputs), { cwd });
    expect([exit, stderr]).toEqual([0, ""]);
    expect(stdout.trim().split("\n")).toEqual([
      expect.stringMatching(/^no-device .*"npm install @audio\/speaker"/),
      ...outputs.slice(1).map((name) => expect.stringMatching(`^device-failed .*"npm install ${name}"`)),
    ]);
  });
});

describe("a user's adapter", () => {
  it.each([
    ["say", false, /unplugged/],
    ["throw", false, /the cable melted/],
    ["abort", true, /SIGSEGV/],
    ["hang", true, /stopped taking audio/],
  ])("is reopened after the fault %s", async (fault, isolate, message) => {
    const tape = createTape({ fault });
    const { mixer, warnings, states, loadTone } = await liveMixer({
      output: { ...tape.output, isolate },
    });
    const voice = mixer.play(await loadTone(), { loop: true });
    await until(() => states.length >= 2);
    await tape.sound();
    expect(states.slice(0, 2)).toEqual(["reopening", "running"]);
    expect(warnings[0]).toMatchObject({ code: "device-lost", message: expect.stringMatching(message) });
    expect(voice.state).toBe("playing");
  });

  it("leaves no process behind if the mixer closes just as it is found to hang", async () => {
    const source = `export default { name: "stuck", open: ({ lost }) => ({
      id: String(process.pid), sampleRate: 48000, channels: 2, bufferFrames: 512, latencyFrames: 512, close() {},
      write() { lost("stuck"); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60_000); },
    }) }`;
    const module = `data:text/javascript,${encodeURI(source)}`;
    const { mixer, warnings } = await liveMixer({ output: { module, isolate: true } });
    const pid = mixer.output.device;
    expect(Number(pid)).toBeGreaterThan(0);
    await until(() => warnings.length > 0);
    await mixer.close();
    // Its parent has ended, so a killed process may stay as a zombie, which has no command line.
    const commandLine = () => readFile(`/proc/${pid}/cmdline`, "utf8").catch(() => "");
    await expect.poll(commandLine, { timeout: 20_000 }).toBe("");
  });

  it.each([false, true])("says which device it is, and that it has been moved (isolated: %s)", async (isolate) => {
    const tape = createTape({ fault: "move", id: "deck" });
    const { mixer, warnings, states } = await liveMixer({ output: { ...tape.output, isolate } });
    expect(mixer.output.device).toBe("deck");
    await until(() => warnings.length > 0);
    await hear(mixer, 0.1);
    expect([codes(warnings), mixer.output.device, states]).toEqual([["device-changed"], "walkman", []]);
  });

  it("is offered audio as soon as it is ready, and may say so while it is written to", async () => {
    let ready = () => {};
    let offers = 0;
    let taken = 0;
    let room = 0;
    const write = (samples) => {
      const frames = Math.min(room, samples.length / 2);
      offers++;
      taken += frames;
      room -= frames;
      ready();
      return frames;
    };
    const openDevice = (setup) => {
      ready = setup.ready;
      return { sampleRate: RATE, channels: 2, bufferFrames: 4096, latencyFrames: 4096, write, close() {} };
    };
    const { warnings } = await liveMixer({ output: { name: "eager", open: openDevice } });
    await until(() => offers > 0);
    room = 300;
    ready();
    // No timer can run in between.
    await Promise.resolve();
    expect(taken).toBe(300);
    await until(() => warnings.length > 0);
    expect(warnings[0].message).toContain("stopped taking audio");
    room = Number.POSITIVE_INFINITY;
  });

  it("fails the mixer if it throws outside a call on the device thread", async () => {
    const { errors, mixer } = await liveMixer({ output: createTape({ fault: "throw", pullFrames: 256 }).output });
    await until(() => mixer.state === "closed");
    expect(errors).toMatchObject([{ code: "device-failed", message: expect.stringContaining("the cable melted") }]);
  });

  it("is refused with the reason when it breaks the contract", async () => {
    const device = {
      sampleRate: 48000,
      channels: 2,
      bufferFrames: 512,
      latencyFrames: 512,
      write: () => 0,
      close() {},
    };
    const opening = (changes) => ({ name: "odd", open: () => ({ ...device, ...changes }) });
    const cases = [
      [opening({ channels: 0 }), "device.channels"],
      [opening({ speakers: ["L", "L"] }), "device.speakers"],
      [opening({ id: 7 }), "device.id"],
      [opening({ write: undefined }), "device.write"],
      [{ module: fixture("missing.js") }, "missing.js"],
      [{ module: "data:text/javascript,export default {}", isolate: true }, "open must be a function"],
    ];
    for (const [output, message] of cases) {
      const expected = { code: "device-failed", message: expect.stringContaining(message) };
      await expect(createMixer({ output })).rejects.toMatchObject(expected);
    }
    const { warnings } = await liveMixer({ output: opening({ write: () => true }) });
    await until(() => warnings.length > 0);
    expect(warnings[0].message).toContain("write must return");
  });

  it.each([
    ["speakers", /output must be one of/],
    [{ type: "alsa" }, /output.type must be one of/],
    [{ type: "naudiodon", devise: "x" }, /has no "devise"/],
    [{ type: "pcm" }, /output.stream must be/],
    [{ type: "pcm", stream: new PassThrough(), format: "mp3" }, /output.format must be/],
    [{ type: "web-audio-api", context: {} }, /output.context must be/],
    [{ module: "a.js", options: { callback() {} } }, /output.options must be/],
    [{ open() {} }, /output.name must be/],
  ])("a wrong output is named (%#)", (output, message) => expect(createMixer({ output })).rejects.toThrow(message));
});

describe("a PCM stream", () => {
  it("gives 16-bit samples no faster than the clock, and is ended with the mixer", async () => {
    const stream = new PassThrough();
    const chunks = stream.toArray();
    const startedAt = performance.now();
    const { mixer, loadTone } = await liveMixer({ output: { type: "pcm", stream, format: "int16" } });
    await mixer.play(await loadTone()).ended;
    await mixer.close();
    const bytes = Buffer.concat(await chunks);
    const left = Float32Array.from({ length: bytes.length / 4 }, (_, frame) => bytes.readInt16LE(4 * frame) / 32768);
    expectWholeTone(left, 0.95);
    expect(left.length / RATE).toBeLessThan((performance.now() - startedAt) / 1000);
  });

  it.skipIf(!available("ffmpeg"))("is encoded by ffmpeg, which ends with the mixer", async () => {
    const path = join(scratchFolder(), "mix.flac");
    const input = ["-f", "f32le", "-ar", "48000", "-ac", "2", "-i", "-"];
    const ffmpeg = spawn("ffmpeg", [...input, path], { stdio: ["pipe", "ignore", "ignore"] });
    const exit = once(ffmpeg, "exit");
    const { mixer, warnings, loadTone } = await liveMixer({ output: { type: "pcm", stream: ffmpeg.stdin } });
    await mixer.play(await loadTone()).ended;
    await mixer.close();
    expect([await exit, warnings]).toEqual([[0, null], []]);
    const { buffer } = await decode(path);
    for (const channel of [0, 1]) expectWholeTone(buffer.getChannelData(channel), 0.95);
  });

  it("is reported when its reader quits, and the mixer plays on", async () => {
    const stream = new Writable({ write: (_bytes, _encoding, done) => done(new Error("EPIPE")) });
    const { mixer, warnings } = await liveMixer({ output: { type: "pcm", stream } });
    await until(() => warnings.length > 0);
    await hear(mixer, 0);
    expect([codes(warnings), mixer.state]).toEqual([["device-lost"], "reopening"]);
  });

  it.runIf(IS_RELEASE)(
    "holds a bounded backlog for a reader that stalls, and goes on when it has caught up",
    async () => {
      const stream = new PassThrough();
      const { mixer, states } = await liveMixer({ output: { type: "pcm", stream } });
      await until(() => mixer.state === "reopening");
      const held = stream.writableLength;
      await hear(mixer, 0);
      expect(stream.writableLength).toBe(held);
      stream.resume();
      await until(() => mixer.state === "running");
      expect(states).toEqual(["reopening", "running"]);
    },
  );
});
