import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { promisify } from "node:util";
import { Worker } from "node:worker_threads";
import { createMicrophone, listMicrophones } from "tutti-audio/voip";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { PULSE_PROGRAMS } from "../../support/pulse.ts";
import { releaseTest } from "../../support/release.ts";
import { available } from "../../support/requirements.ts";
import { fitTone } from "../../support/signals.ts";
import { built, expectWholeTone, hear, liveMixer, runGame, TONE, until, usePulse } from "../node/support.ts";
import { gather, watch } from "./fixtures/chunks.js";
import {
  descendantsOf,
  expectSteadyTone,
  isRunning,
  playTone,
  plugHeadset,
  recorders,
  SECOND_TONE,
  SINKS,
} from "./support.ts";

const BACKENDS = [
  "parec",
  ...["arecord", "ffmpeg"].filter((program) => available(program)),
  ...(built("naudiodon", "naudiodon") ? ["naudiodon"] : []),
];

async function useMicrophones() {
  const pulse = await usePulse(SINKS);
  vi.stubEnv("PULSE_LATENCY_MSEC", undefined);
  await playTone(pulse, "micfeed", TONE);
  await playTone(pulse, "headsetfeed", SECOND_TONE);
  return pulse;
}

function microphoneWith(options = {}) {
  const microphone = watch(createMicrophone(options));
  onTestFinished(() => microphone.close());
  return microphone;
}

async function expectToHear(reader, hertz: number) {
  const heard = await gather(reader, 0.35);
  expectWholeTone(heard.samples, 0.2, { rate: heard.rate, hertz });
  return heard;
}

describe.skipIf(!available(...PULSE_PROGRAMS))("a microphone in Node", () => {
  test.each(BACKENDS)("captures a whole tone through %s, and leaves no process behind", async (backend) => {
    await useMicrophones();
    const before = descendantsOf(process.pid);
    const [listed] = (await listMicrophones({ backend })).filter(({ isDefault }) => isDefault);
    const microphone = microphoneWith({ backend });
    const { rate, longestChunk, starts } = await expectToHear(await microphone.createReader(), TONE);
    expect(microphone.device).toEqual(listed);
    expect(longestChunk).toBeLessThanOrEqual(rate / 100);
    expect(starts).toBe(1);
    await microphone.close();
    expect(descendantsOf(process.pid)).toEqual(before);
  });

  test("shares one stream, which opens with the first reader and closes with the last", async () => {
    const pulse = await useMicrophones();
    const microphone = microphoneWith({ gain: 0.5 });
    expect([microphone.state, await recorders(pulse)]).toEqual(["closed", []]);
    const [first, second] = await Promise.all([microphone.createReader(), microphone.createReader()]);
    expect(await recorders(pulse)).toHaveLength(1);
    const threads = readdirSync("/proc/self/task").map((id) => readFileSync(`/proc/self/task/${id}/comm`, "utf8"));
    expect(threads).toContain("tutti-mic\n");
    for (const { samples } of await Promise.all([gather(first, 0.3), gather(second, 0.3)]))
      expect(fitTone(samples.subarray(4800), TONE).amplitude).toBeCloseTo(0.25, 2);
    microphone.gain = 1;
    const stopThrowing = second.onChunk(() => JSON.parse(""));
    await until(() => microphone.heard.warning.includes("callback-failed"));
    stopThrowing();
    await until(() => Math.abs(microphone.level - 0.5 * Math.SQRT1_2) < 0.003);
    expect(microphone.peak).toBeCloseTo(0.5, 2);

    first.close();
    await gather(second, 0.2);
    expect(microphone.state).toBe("open");
    second.close();
    await expect.poll(() => recorders(pulse), { timeout: 30_000 }).toEqual([]);
    expect([microphone.level, microphone.device]).toEqual([0, undefined]);
    await expectToHear(await microphone.createReader(), TONE);
    expect(microphone.heard.state).toEqual(["opening", "open", "closed", "opening", "open"]);
  });

  releaseTest(
    "loses nothing while the game thread is blocked for 2 s, but for a reader whose queue fills",
    async () => {
      await useMicrophones();
      const microphone = microphoneWith();
      const { mixer } = await liveMixer();
      const source = await microphone.createQueue(mixer, { latency: 0.25 });
      const recorder = await microphone.createReader({ maxSeconds: 60 });
      const short = await microphone.createReader({ maxSeconds: 0.5 });
      const { handle } = await microphone.createRemoteReader({ maxSeconds: 60 });
      const done = new Int32Array(new SharedArrayBuffer(4));
      const worker = new Worker(new URL("./fixtures/listener.js", import.meta.url), {
        workerData: { handle, seconds: 2.2, done },
        transferList: [handle.port],
      });
      await once(worker, "online");
      const take = mixer.master.record();
      mixer.play(source, { pan: -1 });
      mixer.flush();
      // Only the worker ends this block, once it has had its audio.
      expect(Atomics.wait(done, 0, 0, 60_000)).toBe("ok");

      const [remote] = await once(worker, "message");
      await worker.terminate();
      expectWholeTone(remote.samples, 2);
      expectWholeTone((await gather(recorder, 2.2)).samples, 2);
      await hear(mixer, 0.5);
      expectSteadyTone((await take.stop()).getChannelData(0), 2);

      const kept = await gather(short, 0.45);
      expectWholeTone(kept.samples, 0.3);
      const { lostFrames } = await gather(short, 0.2);
      expect(lostFrames).toBeGreaterThan(1.5 * 48000);
      await until(() => microphone.stats.droppedFrames >= lostFrames);
      expect(microphone.stats.queueOverflows).toBeGreaterThanOrEqual(1);
    },
  );

  test("closes when its last reader's thread ends, its source is unloaded, or its source's mixer closes", async () => {
    await useMicrophones();
    const microphone = microphoneWith();
    const { mixer } = await liveMixer();
    const { handle } = await microphone.createRemoteReader();
    const worker = new Worker("", { eval: true, workerData: handle, transferList: [handle.port] });
    await once(worker, "exit");
    await until(() => microphone.state === "closed");
    (await microphone.createQueue(mixer)).unload();
    await until(() => microphone.state === "closed");
    const voice = mixer.play(await microphone.createQueue(mixer));
    await microphone.close();
    expect(await voice.ended).toBe("finished");
    await microphone.createQueue(mixer);
    await mixer.close();
    await until(() => microphone.state === "closed");
    expect(microphone.heard.state.filter((state) => state === "open")).toHaveLength(4);
  });

  test("a mixer that closes before its queue is made leaves the device free", async () => {
    await useMicrophones();
    const microphone = microphoneWith();
    const { mixer } = await liveMixer();
    const early = expect(microphone.createQueue(mixer)).rejects.toMatchObject({ code: "closed" });
    await Promise.all([mixer.close(), early]);
    await expect(microphone.createQueue(mixer)).rejects.toMatchObject({ code: "closed" });
    expect(microphone.heard.state).toEqual(["opening", "open", "closed"]);
  });

  test("runs beside another, and switches device while open, which empties its readers", async () => {
    const pulse = await useMicrophones();
    await plugHeadset(pulse);
    expect(await listMicrophones()).toEqual([
      { id: "mic", name: expect.any(String), isDefault: true },
      { id: "headset", name: "Headset", isDefault: false },
    ]);
    const [one, other] = [microphoneWith(), microphoneWith({ device: "headset" })];
    const [reader, idle, otherReader] = await Promise.all([
      one.createReader(),
      one.createReader(),
      other.createReader(),
    ]);
    await Promise.all([expectToHear(reader, TONE), expectToHear(otherReader, SECOND_TONE)]);
    await one.setDevice("headset");
    expect(await expectToHear(idle, SECOND_TONE)).toMatchObject({ rate: 44100, starts: 1 });
    expect(one.heard).toMatchObject({ state: ["opening", "open", "reopening", "open"], warning: [] });
  });

  test("falls back to the default with a warning, and returns to its device when that is plugged in", async () => {
    const pulse = await useMicrophones();
    const microphone = microphoneWith({ device: "headset" });
    const reader = await microphone.createReader();
    await expectToHear(reader, TONE);
    expect(microphone.heard.warning).toEqual(["device-fallback"]);
    const unplug = await plugHeadset(pulse);
    await until(() => microphone.device?.id === "headset");
    await expectToHear(reader, SECOND_TONE);
    await unplug();
    await until(() => microphone.device?.id === "mic");
    await expectToHear(reader, TONE);
    expect(microphone.heard.warning).toEqual(["device-fallback", "device-lost", "device-fallback"]);
  });

  test("follows the system's default", async () => {
    const pulse = await useMicrophones();
    await plugHeadset(pulse);
    const microphone = microphoneWith();
    const reader = await microphone.createReader();
    await pulse.pactl("set-default-source", "headset");
    await until(() => microphone.device?.id === "headset");
    await expectToHear(reader, SECOND_TONE);
    expect(microphone.heard.warning).toEqual([]);
  });

  test("comes back after the sound server has died", async () => {
    const pulse = await useMicrophones();
    const microphone = microphoneWith();
    const reader = await microphone.createReader();
    await pulse.kill();
    await until(() => microphone.state === "reopening");
    await pulse.start();
    await playTone(pulse, "micfeed", SECOND_TONE);
    await until(() => microphone.level > 0.3);
    expect(microphone.heard.warning[0]).toBe("device-lost");
    await expectToHear(reader, SECOND_TONE);
  });

  releaseTest("counts a stall, and replaces a driver that hangs", async () => {
    const pulse = await useMicrophones();
    const microphone = microphoneWith();
    const reader = await microphone.createReader();
    const clock = await microphoneWith().createReader();
    const [driver] = await recorders(pulse);
    process.kill(driver, "SIGSTOP");
    while (clock.read());
    await gather(clock, 0.4);
    process.kill(driver, "SIGCONT");
    await until(() => microphone.stats.stalls > 0);

    process.kill(driver, "SIGSTOP");
    await until(() => microphone.heard.device.length === 2);
    expect([isRunning(driver), ...microphone.heard.warning]).toEqual([false, "device-lost"]);
    await expectToHear(reader, TONE);
  });

  test.skipIf(!BACKENDS.includes("naudiodon"))("comes back when the process of a native library dies", async () => {
    const pulse = await useMicrophones();
    const microphone = microphoneWith({ backend: "naudiodon" });
    const reader = await microphone.createReader();
    process.kill((await recorders(pulse))[0], "SIGKILL");
    await until(() => microphone.heard.device.length === 2);
    await expectToHear(reader, TONE);
  });

  test("leaves no process when the game is killed, even while the device is silent", async () => {
    const pulse = await useMicrophones();
    const source = `import { createMicrophone } from "tutti-audio/voip";
      await Promise.all(${JSON.stringify(BACKENDS)}.map((backend) => createMicrophone({ backend }).createReader()));
      console.log("open");`;
    const game = spawn(process.execPath, ["--input-type=module", "-e", source]);
    onTestFinished(() => void game.kill("SIGKILL"));
    await once(game.stdout, "data");
    const children = descendantsOf(game.pid);
    expect(children).toEqual(expect.arrayContaining(await recorders(pulse)));
    await pulse.pactl("suspend-sink", "micfeed", "1");
    game.kill("SIGKILL");
    await expect.poll(() => children.filter(isRunning), { timeout: 30_000 }).toEqual([]);
  });

  test("lets a game end by itself after its last reader, or after a failure to open", async () => {
    const pulse = await useMicrophones();
    const source = `import { createMicrophone } from "tutti-audio/voip";
      const microphone = createMicrophone({ backend: "parec" });
      await microphone.createReader().then((reader) => reader.close(), (error) => console.log(error.code, error.message));`;
    expect(await runGame(source)).toEqual({ exit: 0, stdout: "", stderr: "" });
    await pulse.kill();
    const stdout = expect.stringMatching(/^device-failed No microphone was found: .*refused.*pulseaudio-utils/);
    expect(await runGame(source)).toEqual({ exit: 0, stdout, stderr: "" });
    expect(await listMicrophones({ backend: "parec" })).toEqual([]);
  });

  test("never takes an output's monitor for a microphone", async () => {
    const pulse = await useMicrophones();
    await pulse.pactl("unload-module", "module-remap-source");
    expect(await listMicrophones()).toEqual([]);
    await expect(microphoneWith().createReader()).rejects.toMatchObject({ code: "device-failed" });
  });

  test("is listed by `tutti devices` under each backend that can open it", async () => {
    await useMicrophones();
    const { stdout } = await promisify(execFile)(process.execPath, ["dist/cli/main.js", "devices", "--json"]);
    const defaults = JSON.parse(stdout).filter(({ kind, isDefault }) => kind === "input" && isDefault);
    expect(defaults.map(({ type }) => type).sort()).toEqual(BACKENDS.toSorted());
    expect(defaults[0]).toMatchObject((await listMicrophones())[0]);
  });
});
