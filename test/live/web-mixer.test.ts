import { join } from "node:path";
import { buildSync } from "esbuild";
import { createOfflineMixer } from "tutti-audio";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { launchChromium, openPage, PROJECT, RENDER_THREADS, serveTutti } from "../support/browser.ts";
import { available, sized } from "../support/requirements.ts";
import { recordScript, SCRIPT_OPTIONS } from "../support/script.ts";
import { fitTone, maxDifference, peak, rms } from "../support/signals.ts";

const WRITER = `
import { openQueueWriter } from "/tutti/tutti.js";
onmessage = async ({ data }) => {
  const writer = openQueueWriter(data);
  await writer.write(Float32Array.from({ length: 16000 }, (_, i) => 0.5 * Math.sin((2 * Math.PI * 500 * i) / 16000)));
  writer.end();
};`;

/** A tone's level in the best 10 ms of a recording, since a gap turns the phase of what follows it. */
function levelOf(samples, hertz) {
  const pieces = Array.from({ length: samples.length / 480 }, (_, i) => samples.subarray(480 * i, 480 * (i + 1)));
  return Math.max(...pieces.map((piece) => fitTone(piece, hertz).amplitude));
}

describe.runIf(available("chromium"))("a mixer in Chromium", () => {
  let browser = null;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser.close());

  describe.each(RENDER_THREADS)("rendering in a $thread", ({ thread, headers }) => {
    let server = null;
    let page = null;
    /** For what the thread has no part in. */
    const once = test.runIf(sized(thread === "worklet", true));
    beforeAll(async () => {
      const entryPoints = [join(PROJECT, "test/support/script.ts")];
      const [script] = buildSync({ entryPoints, bundle: true, format: "esm", write: false }).outputFiles;
      server = await serveTutti({ headers, files: { "/script.js": script.text, "/writer.js": WRITER } });
      page = await openPage(browser, server.url);
    });
    afterAll(async () => {
      await page.close();
      await server.close();
    });
    // A reload ends a test's mixers, and costs far less than a new page.
    afterEach(async () => {
      await page.context().setOffline(false);
      await page.reload();
      expect(page.errors.splice(0)).toEqual([]);
    });

    // The scene does this for the worklet.
    test.runIf(thread === "worker")("gives the samples of an offline mixer in Node", async () => {
      const { name, channels } = await page.evaluate(async () => {
        const { recordScript, SCRIPT_OPTIONS } = await load("/script.js");
        const mixer = await start(SCRIPT_OPTIONS);
        return { name: mixer.output.name, channels: await recordScript(mixer, 1) };
      });
      const expected = await recordScript(await createOfflineMixer(SCRIPT_OPTIONS));
      expect(name).toBe(thread);
      expect(rms(expected[0])).toBeGreaterThan(0.05);
      for (const channel of [0, 1]) expect(maxDifference(channels[channel], expected[channel])).toBeLessThan(1e-6);
    });

    test("renders in a Worker on request where memory can be shared, and otherwise warns once", async () => {
      const seen = await page.evaluate(async () => {
        const mixer = await start({ output: { render: "worker" } });
        const ended = await mixer.play(await mixer.load(tone(440, 0.05))).ended;
        return { name: mixer.output.name, ended, warnings: mixer.heard.warning };
      });
      expect(seen).toEqual({
        name: thread,
        ended: "finished",
        warnings: thread === "worker" ? [] : ["no-shared-memory"],
      });
    });

    test("keeps time and figures, and closes twice", async () => {
      const seen = await page.evaluate(async () => {
        const mixer = await start();
        const state = mixer.state;
        const voice = mixer.play(await mixer.load(tone(440)), { loop: true });
        await played(mixer, 0.3);
        const { stats, time, heardTime } = mixer;
        await Promise.all([mixer.close(), mixer.close()]);
        await mixer.close();
        const after = [mixer.state, mixer.output.context.state, await voice.ended];
        return {
          state,
          stats,
          lead: time - heardTime,
          after,
          late: await failureOf(mixer.load(tone(1))),
          ...mixer.heard,
        };
      });
      expect(seen).toMatchObject({ state: ["closed"], after: ["closed", "closed", "closed"], warning: [], error: [] });
      expect(seen.stats).toMatchObject({ voices: 1, simd: true, starvations: 0 });
      expect(seen.stats.memory).toBeGreaterThanOrEqual(4 * 48000);
      expect(seen.stats.latency).toBeGreaterThan(0.005);
      expect(seen.lead).toBeGreaterThan(0.5 * seen.stats.latency);
      expect(seen.late.code).toBe("closed");
    });

    test("plays its first placed sound through an effect with the page blocked and the network gone", async () => {
      await page.evaluate(async () => {
        globalThis.mixer = await start();
        globalThis.sound = await mixer.load(tone(1000));
      });
      const requests = server.requests.length;
      await page.context().setOffline(true);
      const heard = await page.evaluate(() => {
        const { context, node } = mixer.output;
        const analyser = node.connect(new AnalyserNode(context, { fftSize: 4096 }));
        const effects = [{ type: "ringModulator", frequency: 300 }];
        mixer.play(sound, { loop: true, position: { x: 0, y: 0, z: -1 }, effects });
        mixer.flush();
        // The page never returns to its event loop, and reads until the analyser is full of sound.
        const heard = new Float32Array(4096);
        for (
          const end = performance.now() + 20_000;
          !heard.every((x, i) => x || heard[i + 1] !== 0) && performance.now() < end;
        )
          analyser.getFloatTimeDomainData(heard);
        return heard;
      });
      // Ring modulation moves the tone to the sum and the difference.
      for (const hertz of [700, 1300]) expect(levelOf(heard, hertz)).toBeCloseTo(0.25 * Math.SQRT1_2, 1);
      expect(server.requests).toHaveLength(requests);
    });

    once("runs on the plain twins on request", async () => {
      const seen = await page.evaluate(async () => {
        const mixer = await start({ simd: false });
        const sends = [{ to: mixer.reverb }];
        return [await mixer.play(await mixer.load(tone(440, 0.05)), { sends }).ended, mixer.stats.simd];
      });
      expect(seen).toEqual(["finished", false]);
    });

    test.each(["running", "suspended"])("closes with an error when the game closes its %s context", async (state) => {
      const seen = await page.evaluate(async (state) => {
        const mixer = await start();
        const voice = mixer.play(await mixer.load(tone(440)), { loop: true });
        if (state === "suspended") await mixer.suspend();
        const failed = new Promise((resolve) => mixer.on("error", resolve));
        await mixer.output.context.close();
        const { code, message } = await failed;
        return { code, message, ended: await voice.ended, state: mixer.state };
      }, state);
      expect(seen).toMatchObject({ code: "device-failed", ended: "closed", state: "closed" });
      expect(seen.message).toContain("AudioContext was closed");
    });

    test("plays a queue that a Worker writes", async () => {
      const { reason, heard } = await page.evaluate(async () => {
        const mixer = await start({ channels: 1 });
        const queue = mixer.createQueue({ sampleRate: 16000, maxSeconds: 0.8 });
        const handle = queue.transferWriter();
        new Worker("/writer.js", { type: "module" }).postMessage(handle, [handle.port]);
        const take = mixer.master.record();
        const reason = await mixer.play(queue).ended;
        return { reason, heard: (await take.stop()).getChannelData(0) };
      });
      const sound = heard.subarray(heard.findIndex((x) => x > 0.4)).subarray(2400, 45000);
      expect(reason).toBe("finished");
      expect(sound).toHaveLength(42600);
      expect(fitTone(sound, 500).amplitude).toBeCloseTo(0.5, 2);
      expect(fitTone(sound, 500).residual).toBeLessThan(0.001);
    });

    test.each(sized(thread === "worker" ? ["node"] : ["stream", "element"], ["node", "stream", "element"]))(
      "places an input from a %s in space",
      async (kind) => {
        const { channels, reason } = await page.evaluate(async (kind) => {
          const mixer = await start();
          const { context } = mixer.output;
          let input = new AudioBufferSourceNode(context, { buffer: tone(1000), loop: true });
          input.start();
          if (kind === "stream") input = input.connect(new MediaStreamAudioDestinationNode(context)).stream;
          if (kind === "element") input = new Audio(URL.createObjectURL(new Blob([tutti.encodeWav(tone(1000, 30))])));
          const queue = await mixer.createInput(input, { channels: 1, latency: 0.3 });
          const voice = mixer.play(queue, { position: { x: 2, y: 0, z: 0 } });
          await input.play?.();
          await new Promise((resolve) => mixer.master.onEnvelope((levels) => levels[1] > 0.1 && resolve()));
          const channels = await listen(mixer, 0.1);
          queue.unload();
          return { channels, reason: await voice.ended };
        }, kind);
        expect(peak(channels[1])).toBeCloseTo(0.25, 1);
        expect(peak(channels[0])).toBeLessThan(0.01);
        expect(levelOf(channels[1], 1000)).toBeCloseTo(0.25, 1);
        expect(reason).toBe("unloaded");
      },
    );

    test("plays into a node of the game's context, at 44.1 kHz in blocks of 441 frames", async () => {
      const seen = await page.evaluate(async () => {
        const context = new AudioContext({ sampleRate: 44100, renderSizeHint: 441 });
        const mixer = await start({ output: { context, destination: "node" } });
        const analyser = mixer.output.node.connect(new AnalyserNode(context, { fftSize: 2048 }));
        // At the context's rate it is copied exactly. The bound below leaves no room for the sinc's rounding.
        mixer.play(await mixer.load(tone(100, 1, 44100)), { loop: true, pan: -1 });
        const heard = new Float32Array(2048);
        // It waits for a stretch without an underrun, which holds several of both sizes of block.
        const isSmooth = (x, i) =>
          i < 2 || (Math.abs(x - 2 * heard[i - 1] + heard[i - 2]) < 0.00006 && (x !== 0 || heard[i - 1] !== 0));
        await until(() => analyser.getFloatTimeDomainData(heard) ?? heard.every(isSmooth));
        await mixer.suspend();
        await mixer.close();
        return { heard, rate: mixer.sampleRate, quantum: context.renderQuantumSize, state: context.state };
      });
      expect(seen).toMatchObject({ rate: 44100, quantum: 441, state: "running" });
      // The analyser takes the mean of left and right.
      expect(fitTone(seen.heard, 100, 44100).amplitude).toBeCloseTo(0.25, 2);
    });

    test("shares the game's context and its modules with a second mixer, in 5.1", async () => {
      const levels = await page.evaluate(async () => {
        const context = new AudioContext();
        const text = (name, channel) =>
          `import { defineSource } from "${location.origin}/tutti/sources.js";
          const create = () => ({ process: (block) => block[${channel}].fill(0.5), reset() {} });
          defineSource({ name: "${name}", channels: 6, create });`;
        const urls = [text("centre", 2), text("rear", 5)].map((code) =>
          URL.createObjectURL(new Blob([code], { type: "text/javascript" })),
        );
        const splitter = new ChannelSplitterNode(context);
        for (const type of ["centre", "rear"]) {
          const mixer = await start({ channels: 6, output: { context, destination: "node" } });
          for (const url of urls) await mixer.addModule(url);
          mixer.output.node.connect(splitter);
          mixer.play({ type });
        }
        const analysers = Array.from({ length: 6 }, (_, channel) =>
          splitter.connect(new AnalyserNode(context), channel),
        );
        const levels = analysers.map(() => new Float32Array(1));
        await until(() => {
          for (const [channel, analyser] of analysers.entries()) analyser.getFloatTimeDomainData(levels[channel]);
          return levels.filter(([level]) => level === 0.5).length >= 2;
        });
        return levels.map(([level]) => level);
      });
      expect(levels).toEqual([0, 0, 0.5, 0, 0, 0.5]);
    });

    once("plays into a MediaStream", async () => {
      const heard = await page.evaluate(async () => {
        const mixer = await start({ output: { destination: "stream" } });
        mixer.play(await mixer.load(tone(1000)), { loop: true });
        const context = new AudioContext({ sampleRate: 48000 });
        const analyser = context.createMediaStreamSource(mixer.output.stream).connect(new AnalyserNode(context));
        const heard = new Float32Array(256);
        await until(
          () => analyser.getFloatTimeDomainData(heard) ?? (Math.abs(heard[0]) > 0.1 && Math.abs(heard[255]) > 0.1),
        );
        return heard;
      });
      expect(fitTone(heard, 1000).amplitude).toBeGreaterThan(0.15);
    });

    test("suspends and resumes with its place kept, on a page whose timers never fire", async () => {
      const seen = await page.evaluate(async () => {
        globalThis.setTimeout = globalThis.setInterval = globalThis.requestAnimationFrame = () => 0;
        const mixer = await start({ channels: 1 });
        const ramp = tone(0, 4);
        ramp.getChannelData(0).set(Array.from({ length: ramp.length }, (_, i) => (i + 1) / 2 ** 18));
        const take = mixer.master.record();
        mixer.play(await mixer.load(new Blob([tutti.encodeWav(ramp)])));
        await played(mixer, 0.1);
        await mixer.suspend();
        const before = mixer.time;
        const refused = await mixer.play(await mixer.load(tone(440))).ended;
        const resting = { context: mixer.output.context.state, moved: mixer.time - before, refused };
        await mixer.resume();
        await played(mixer, 0.1);
        await mixer.close();
        return { resting, states: mixer.heard.state, heard: (await take.stop()).getChannelData(0) };
      });
      expect(seen.resting).toEqual({ context: "suspended", moved: 0, refused: "refused" });
      expect(seen.states).toEqual(["suspended", "running", "closed"]);
      // Outside the fades, each sample tells its own place in the sound.
      const sound = seen.heard.subarray(seen.heard.findIndex((x) => x > 0));
      const faded = sound.filter((x, i) => Math.abs(x - (i + 1) / 2 ** 18) > 1e-6).length;
      expect(faded).toBeGreaterThan(1400);
      expect(faded).toBeLessThanOrEqual(3 * 768);
    });

    test.runIf(thread === "worker")("deepens its lead after an underrun", async () => {
      const seen = await page.evaluate(async () => {
        const mixer = await start();
        const before = mixer.stats.latency;
        const code = `import { defineSource } from "${location.origin}/tutti/sources.js";
          let blocks = 0;
          const stall = () => { for (const end = Date.now() + 400; Date.now() < end; ); };
          defineSource({ name: "stall", create: () => ({ process: () => void (++blocks === 50 && stall()), reset() {} }) });`;
        await mixer.addModule(URL.createObjectURL(new Blob([code], { type: "text/javascript" })));
        mixer.play({ type: "stall" });
        await played(mixer, 0.3);
        return { underruns: mixer.stats.underruns, added: mixer.stats.latency - before };
      });
      expect(seen.underruns).toBeGreaterThan(0);
      expect(seen.added).toBeGreaterThan(0.02);
    });

    test("reports an error on the render thread, and closes", async () => {
      const seen = await page.evaluate(async () => {
        const mixer = await start();
        const voice = mixer.play(await mixer.load(tone(440)), { loop: true });
        const failed = new Promise((resolve) => mixer.on("error", resolve));
        const fault = 'Date.now = (globalThis.performance ?? {}).now = () => { throw new Error("no clock"); };';
        await failureOf(mixer.addModule(URL.createObjectURL(new Blob([fault], { type: "text/javascript" }))));
        const { code, message } = await failed;
        await mixer.close();
        return { code, message, state: mixer.state, ended: await voice.ended, errors: mixer.heard.error.length };
      });
      expect(seen).toMatchObject({ code: "render-failed", state: "closed", ended: "closed", errors: 1 });
      expect(seen.message).toContain("no clock");
    });

    test("rejects a module that throws at its top level with what it threw", async () => {
      const failures = await page.evaluate(async () => {
        const mixer = await start();
        // The page has `document`, and of the two threads only a Worker has `TextDecoder`.
        const urls = ["document.title", "new TextDecoder(); sampleRate"].map((code) =>
          URL.createObjectURL(
            new Blob([`import "${location.origin}/tutti/effects.js"; ${code};`], { type: "text/javascript" }),
          ),
        );
        return Promise.all(urls.map((url) => failureOf(mixer.addModule(url))));
      });
      expect(failures).toMatchObject(
        ["document", thread === "worklet" ? "TextDecoder" : "sampleRate"].map((name) => ({
          code: "module-failed",
          message: expect.stringContaining(`${name} is not defined`),
        })),
      );
    });

    test("quotes the step that builds a module when one is missing or defines nothing", async () => {
      const failures = await page.evaluate(async () => {
        const mixer = await start();
        return Promise.all(["/missing.js", "/script.js"].map((url) => failureOf(mixer.addModule(url))));
      });
      expect(failures[0].message).toMatch(/missing\.js could not be loaded.*\?worker&url.*second entry.*no bundler/s);
      expect(failures[1].message).toMatch(/called none of defineEffect.*\?worker&url/s);
      expect(failures.map(({ code }) => code)).toEqual(["module-failed", "module-failed"]);
    });

    test.runIf(thread === "worker")("renders in the worklet on request, and checks its output options", async () => {
      const seen = await page.evaluate(async () => {
        const outputs = [
          "speaker",
          { render: "gpu" },
          { context: {} },
          { destinaton: "node" },
          { context: new AudioContext(), latencyHint: 1 },
        ];
        const failures = await Promise.all(outputs.map((output) => failureOf(tutti.createMixer({ output }))));
        const mixer = await start({ output: { render: "worklet" } });
        return { failures, name: mixer.output.name, ended: await mixer.play(await mixer.load(tone(1, 0.01))).ended };
      });
      expect(seen).toMatchObject({ name: "worklet", ended: "finished" });
      expect(seen.failures.map(({ message }) => message)).toEqual(
        [/output .*"silent"/, /output\.render/, /output\.context/, /destinaton/, /output\.latencyHint/].map((text) =>
          expect.stringMatching(text),
        ),
      );
    });

    test.runIf(thread === "worker")("renders in the worklet where there is no Atomics.waitAsync", async () => {
      const seen = await page.evaluate(async () => {
        delete Atomics.waitAsync;
        const mixer = await start();
        return [await mixer.play(await mixer.load(tone(440, 0.05))).ended, mixer.output.name, mixer.heard.warning];
      });
      expect(seen).toEqual(["finished", "worklet", ["no-shared-memory"]]);
    });
  });
});
