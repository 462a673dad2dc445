import { Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { describe, expect, test, vi } from "vitest";
import { paced } from "../../src/platform/runtime.ts";
import { joined, testMixer } from "../support/mixing.ts";
import { maxDifference, noise, RATE, sine } from "../support/signals.ts";

async function playingNoise(options?) {
  const rig = await testMixer(options);
  rig.mixer.play(await rig.load([noise(RATE), noise(RATE, { seed: 2 })]), { loop: true });
  return rig;
}

describe("onBuffer", () => {
  test("gets exactly the frames between adding and removing, with their position", async () => {
    const { mixer, render } = await playingNoise();
    await render(100 / RATE);
    const pieces = [];
    let next = 100;
    const off = mixer.master.onBuffer((buffer, startFrame) => {
      pieces.push({ samples: buffer.getChannelData(1), gap: startFrame - next });
      next = startFrame + buffer.length;
    });
    const heard = [await render(5 / RATE), await render(0.101)];
    off();
    await render(0.1);
    expect(pieces.map(({ gap }) => gap)).toEqual(pieces.map(() => 0));
    expect(joined(...pieces.map(({ samples }) => samples))).toEqual(joined(...heard.map((part) => part[1])));
  });

  test("delegates that throw or reject are reported once, and disturb nothing", async () => {
    const [{ mixer, render, warnings }, untouched] = [await playingNoise(), await playingNoise()];
    let frames = 0;
    mixer.master.onBuffer(() => JSON.parse("{"));
    mixer.master.onSpectrum(async () => JSON.parse("{"));
    mixer.master.onBuffer((buffer) => (frames += buffer.length));
    expect(maxDifference((await render(0.2))[0], (await untouched.render(0.2))[0])).toBe(0);
    expect(frames).toBe(0.2 * RATE);
    expect(warnings.map(({ code }) => code)).toEqual(["callback-failed", "callback-failed"]);
  });
});

test("the renderer reports nothing once every delegate is removed", async () => {
  const { mixer, render } = await playingNoise();
  const reports = vi.spyOn(mixer.core.link, "receive");
  const kinds = ["onBuffer", "onEnvelope", "onSpectrum", "onLoudness"];
  const removers = kinds.map((kind) => mixer.master[kind](() => {}));
  await render(0.1);
  expect(reports).toHaveBeenCalled();
  for (const remove of [...removers, ...removers]) remove();
  await render(0.1);
  reports.mockClear();
  await render(0.5);
  expect(reports).not.toHaveBeenCalled();
});

describe("onEnvelope", () => {
  test("rises and falls with its time constants, on each channel", async () => {
    const { mixer, load, render } = await testMixer();
    const readings = [];
    mixer.master.onEnvelope((levels, time) => readings.push({ levels, time }), { attack: 0.02, release: 0.2 });
    mixer.play(await load([0.8, -0.4].map((level) => new Float32Array(RATE / 2).fill(level))));
    await render(1);
    expect(readings.length).toBeGreaterThan(55);
    for (const { levels, time } of readings) {
      const fall = (0.2 * Math.exp((0.5 - time) / 0.2) - 0.02 * Math.exp((0.5 - time) / 0.02)) / 0.18;
      const share = time <= 0.5 ? 1 - Math.exp(-time / 0.02) : fall;
      expect(levels).toEqual([expect.closeTo(0.8 * share, 2), expect.closeTo(0.4 * share, 2)]);
    }
  });

  test("follows a voice after its volume, and ends at zero", async () => {
    const { mixer, load, render } = await testMixer();
    const readings = [];
    mixer.play(await load(sine(1000, 0.3)), { volume: 0.5 }).onEnvelope((levels) => readings.push(levels));
    await render(0.5);
    expect(readings.slice(-2)).toEqual([[expect.closeTo(0.25, 2)], [0]]);
  });
});

describe("stream", () => {
  const gather = async (stream) => {
    const chunks = [];
    await pipeline(stream, new Writable({ write: (chunk, _, done) => done(null, chunks.push(chunk)) }));
    return Uint8Array.from(Buffer.concat(chunks)).buffer;
  };

  test("pipes every frame as 16-bit PCM, and ends with the mixer", async () => {
    const { mixer, render } = await playingNoise();
    const bytes = gather(mixer.master.stream({ format: "int16" }));
    const heard = await render(0.301);
    await mixer.close();
    const samples = new Int16Array(await bytes);
    for (const [channel, expected] of heard.entries()) {
      const got = Float32Array.from(
        samples.filter((_, i) => i % 2 === channel),
        (x) => x / 32768,
      );
      expect(maxDifference(got, expected)).toBeLessThan(1.501 / 32768);
    }
  });

  test("an offline mixer keeps it all for a reader that comes later, and it ends on its signal", async () => {
    const { mixer, render, warnings } = await playingNoise({ channels: 1 });
    const ending = new AbortController();
    const stream = mixer.master.stream({ maxSeconds: 0.25, signal: ending.signal });
    const [heard] = await render(0.9);
    ending.abort();
    await render(0.1);
    expect([maxDifference(new Float32Array(await gather(stream)), heard), warnings]).toEqual([0, []]);
  });

  test("an offline mixer stays within maxSeconds of a slow reader", async () => {
    const { mixer, render } = await playingNoise({ channels: 1 });
    const leads = [];
    let seconds = 0;
    const reading = (async () => {
      for await (const bytes of mixer.master.stream({ maxSeconds: 0.25 })) {
        seconds += bytes.length / 4 / RATE;
        leads.push(mixer.time - seconds);
        // The renderer would make a piece in each of these turns.
        for (let turn = 0; turn < 20; turn++) await new Promise(setImmediate);
      }
    })();
    await render(3);
    await mixer.close();
    await reading;
    expect(seconds).toBeCloseTo(3, 6);
    expect(Math.max(...leads)).toBeLessThan(0.3);
  });

  test("a reader that waits for render to return hangs nothing, and loses nothing", async () => {
    const { mixer, render } = await playingNoise({ channels: 1 });
    const stream = mixer.master.stream({ maxSeconds: 0.1 });
    const reader = stream.getReader();
    const first = reader.read();
    const [heard] = await render(1);
    reader.releaseLock();
    await mixer.close();
    const got = joined(new Float32Array((await first).value.buffer), new Float32Array(await gather(stream)));
    expect(maxDifference(got, heard)).toBe(0);
  });

  test("cancelling it closes its tap", async () => {
    const { mixer, render, warnings } = await playingNoise();
    const reader = mixer.master.stream({ format: "int16", maxSeconds: 0.1 }).getReader();
    const read = reader.read();
    await reader.cancel();
    await render(0.5);
    expect([(await read).done, warnings]).toEqual([true, []]);
  });
});

test("slow work is followed by a rest, in which requests for it are merged", async () => {
  vi.useFakeTimers({ toFake: ["performance", "setTimeout"] });
  const work = vi.fn(() => vi.advanceTimersByTime(50));
  const request = paced(work);
  for (let i = 0; i < 40; i++) {
    request();
    await vi.advanceTimersByTimeAsync(1);
  }
  expect(work).toHaveBeenCalledTimes(1);
  await vi.advanceTimersByTimeAsync(20);
  expect(work).toHaveBeenCalledTimes(2);
  vi.useRealTimers();
});

test.each([
  ["onBuffer", [3], /delegate must be a function/],
  ["onLoudness", [], /delegate must be a function/],
  ["onEnvelope", [() => {}, { attack: -1 }], /attack/],
  ["onSpectrum", [() => {}, { fftSize: 1000 }], /fftSize must be one of/],
  ["onSpectrum", [() => {}, { window: "kaiser" }], /window/],
  ["onSpectrum", [() => {}, { hop: 1 }], /hopFrames/],
  ["onSpectrum", [() => {}, { frequencies: [100, 30000] }], /frequencies\[1\]/],
  ["onSpectrum", [() => {}, { frequencies: [100], bands: 3 }], /left out/],
  ["onSpectrum", [() => {}, { minFrequency: 50 }], /together with bands/],
  ["onSpectrum", [() => {}, { bands: 3, minFrequency: 500, maxFrequency: 100 }], /minFrequency/],
  ["onSpectrum", [() => {}, { channel: 2 }], /channel/],
  ["stream", [{ format: "mp3" }], /format/],
  ["record", [{ lastSeconds: 0 }], /lastSeconds/],
  ["recordToFile", [""], /path/],
  ["recordToFile", ["take.wav", { format: 16 }], /format/],
])("%s names a wrong argument (%#)", async (method, values, message) => {
  const { mixer } = await testMixer();
  expect(() => mixer.master[method](...values)).toThrow(message);
});
