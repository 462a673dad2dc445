import { once } from "node:events";
import { Readable } from "node:stream";
import { Worker } from "node:worker_threads";
import { describe, expect, test } from "vitest";
import { joined, testMixer } from "../support/mixing.ts";
import {
  CLICK_LIMIT,
  fitTone,
  frequencyOf,
  maxDifference,
  noise,
  peak,
  RATE,
  sine,
  worstSecondDifference,
} from "../support/signals.ts";

async function queueRig(options = {}, channels = 1) {
  const rig = await testMixer({ channels });
  const queue = rig.mixer.createQueue({ channels, ...options });
  return { ...rig, queue, voice: rig.mixer.play(queue) };
}

test("what is written plays exactly, and ending the queue finishes the voice", async () => {
  const { queue, voice, render } = await queueRig({}, 2);
  const [left, right] = [noise(5000), noise(5000, { seed: 2 })];
  queue.writer.write([left.subarray(0, 1234), right.subarray(0, 1234)]);
  queue.writer.write(Float32Array.from({ length: 2 * 3766 }, (_, i) => [left, right][i % 2][1234 + (i >> 1)]));
  queue.writer.end();
  expect(await render(0.125)).toEqual([left, right].map((samples) => joined(samples, new Float32Array(1000))));
  expect(await voice.ended).toBe("finished");
  expect(() => queue.writer.write([left, right])).toThrow(/has been ended/);
});

test("it takes any rate", async () => {
  const { queue, render } = await queueRig({ sampleRate: 22050 });
  queue.writer.write(Int16Array.from(sine(1000, 0.5, { rate: 22050 }), (x) => Math.round(x * 32768)));
  const { amplitude, residual } = fitTone((await render(0.4))[0].subarray(100), 1000);
  expect([amplitude, residual]).toEqual([expect.closeTo(0.5, 3), expect.closeTo(0, 4)]);
});

test("a full queue makes the writer wait, and loses nothing", async () => {
  const { queue, render } = await queueRig({ maxSeconds: 0.1 });
  const samples = noise(RATE);
  const chunk = samples.slice();
  let taken = false;
  queue.writer.write(chunk).then(() => {
    taken = true;
  });
  chunk.fill(9);
  queue.writer.end();
  const [first] = await render(0.8);
  expect(taken).toBe(false);
  const [second] = await render(0.2);
  expect([taken, maxDifference(joined(first, second), samples)]).toEqual([true, 0]);
});

test.each([48000, 32000])(
  "running dry at %i Hz fades, is counted, and goes on where it left off",
  async (sampleRate) => {
    const { mixer, queue, voice, render } = await queueRig({ sampleRate });
    const tone = sine(100, 0.6, { rate: sampleRate });
    const parts = [];
    for (const [from, to] of [
      [0, 0.1025],
      [0.1025, 0.1226],
      [0.1226, 0.3077],
    ]) {
      queue.writer.write(tone.subarray(Math.round(from * sampleRate), Math.round(to * sampleRate)));
      parts.push((await render(0.3))[0]);
    }
    const out = joined(...parts);
    expect(worstSecondDifference(out.subarray(100))).toBeLessThan(CLICK_LIMIT);
    expect(out.filter((x) => x !== 0).length / RATE).toBeCloseTo(0.3077, 2);
    expect([mixer.stats.starvations, voice.state]).toEqual([3, "playing"]);
  },
);

test.each(["node", "web"])("it pipes from a %s stream of bytes cut anywhere, no faster than it plays", async (kind) => {
  const { queue, voice, render } = await queueRig({ maxSeconds: 0.2 });
  const samples = noise(RATE);
  const bytes = new Uint8Array(samples.buffer);
  let read = 0;
  const stream = Readable.from(
    (function* () {
      for (; read < bytes.length; read += 1001) yield bytes.slice(read, read + 1001);
    })(),
    { objectMode: false, highWaterMark: 1001 },
  );
  const piping = queue.writer.pipeFrom(kind === "web" ? ReadableStream.from(stream) : stream, { format: "float32" });
  await new Promise((resolve) => setImmediate(resolve));
  const [first] = await render(0.3);
  expect(read).toBeLessThan(0.6 * bytes.length);
  const [second] = await render(0.7);
  await piping;
  expect([maxDifference(joined(first, second), samples), await voice.ended]).toEqual([0, "finished"]);
});

test.each([
  [{}, [0, 0, 0, 0x3f, 0, 0, 0x80, 0xbe], [0.5, -0.25]],
  [{ format: "int24" }, [1, 0, 0x40, 0xff, 0xff, 0xff], [0.5 + 2 ** -23, -(2 ** -23)]],
  [{ format: "int16" }, [1, 0x40, 0, 0x80], [0.5 + 2 ** -15, -1]],
])("it pipes bytes as %j", async (options, bytes, samples) => {
  const { queue, render } = await queueRig();
  await queue.writer.pipeFrom(Readable.from([Uint8Array.from(bytes)]), options);
  expect([...(await render(0.01))[0].subarray(0, 2)]).toEqual(samples);
});

test("its writer works on another thread", async () => {
  const { queue, render } = await queueRig();
  const handle = queue.transferWriter();
  const code = `import("tutti-audio").then(async ({ openQueueWriter }) => {
    const { workerData, parentPort } = await import("node:worker_threads");
    await openQueueWriter(workerData).write(new Float32Array(9600).fill(0.25));
    parentPort.postMessage("written");
  })`;
  const worker = new Worker(code, { eval: true, workerData: handle, transferList: [handle.port] });
  await once(worker, "message");
  expect(new Set((await render(0.1))[0])).toEqual(new Set([0.25]));
  expect(() => queue.writer).toThrow(/one writer/);
});

test("unloading ends the voice and releases a waiting writer", async () => {
  const { queue, voice, render } = await queueRig({ maxSeconds: 0.1 });
  const writing = queue.writer.write(noise(RATE));
  await render(0.02);
  queue.unload();
  await render(0.05);
  await writing;
  expect([await voice.ended, queue.writer.closed]).toEqual(["unloaded", true]);
});

test("wrong chunks are refused", async () => {
  const { queue } = await queueRig({}, 2);
  expect(() => queue.writer.write(new Float32Array(3))).toThrow(/multiple of 2 channels/);
  expect(() => queue.writer.write([new Float32Array(3)])).toThrow(/2 Float32Arrays of one length/);
  expect(() => queue.writer.write([0.1, 0.2])).toThrow(/chunk must be/);
});

describe("a live queue", () => {
  test.each([-2000, 2000])("absorbs a clock that is %i ppm off", async (ppm) => {
    const { mixer, queue, render } = await queueRig({ live: true, latency: 0.05, maxSeconds: 0.1 });
    const tone = sine(1000, 61);
    let written = 0;
    let last = [];
    for (let packet = 1; packet <= 3000; packet++) {
      const due = Math.round(packet * 960 * (1 + ppm / 1e6));
      queue.writer.write(tone.subarray(written, due));
      written = due;
      last = [...last.slice(-99), (await render(0.02))[0]];
    }
    // Uncorrected, it would have run dry or skipped by now.
    expect(mixer.stats.starvations).toBe(0);
    expect(frequencyOf(joined(...last))).toBeCloseTo(1000 * (1 + ppm / 1e6), 0);
    expect(peak(joined(...last))).toBeCloseTo(0.5, 2);
  });

  test("skips a backlog without a click, instead of falling behind", async () => {
    const { queue, render } = await queueRig({ live: true, latency: 0.05, maxSeconds: 0.2 });
    queue.writer.write(sine(100, 0.15));
    const [before] = await render(0.0825);
    await queue.writer.write(sine(100, 3));
    const [after] = await render(0.3);
    expect(worstSecondDifference(joined(before, after))).toBeLessThan(CLICK_LIMIT);
    expect(after.findLastIndex((x) => x !== 0) / RATE).toBeLessThan(0.07);
  });
});

test("a second voice takes over without a click", async () => {
  const { mixer, queue, voice, render } = await queueRig();
  queue.writer.write(sine(100, 0.9));
  const [before] = await render(0.1025);
  voice.stop({ fade: 0.2 });
  mixer.play(queue);
  const [after] = await render(0.4);
  expect(worstSecondDifference(joined(before, after))).toBeLessThan(CLICK_LIMIT);
  expect(peak(after.subarray(-960))).toBeCloseTo(0.5, 3);
});
