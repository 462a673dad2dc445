// Windows' timers, on a simulated clock: a real pump, ring and adapter, and a renderer that needs a fifth of real time.
import { setImmediate } from "node:timers/promises";
import { afterEach, expect, it, vi } from "vitest";
import pcm from "../../src/platform/node/adapters/pcm.ts";
import silent from "../../src/platform/node/adapters/silent.ts";
import { Pump } from "../../src/platform/node/output/pump.ts";
import { AudioRing } from "../../src/protocol/audio-ring.ts";

const TICK = 15.625;
const BUFFER = 256;

afterEach(() => vi.restoreAllMocks());

function rig(adapter, sampleRate: number) {
  const memory = AudioRing.allocate(3 * BUFFER, 1, sampleRate);
  const [writer, ring] = [new AudioRing(memory, 1), new AudioRing(memory, 1)];
  let now = 0;
  vi.spyOn(performance, "now").mockImplementation(() => now);
  const timer = vi.spyOn(globalThis, "setInterval").mockReturnValue(1);
  const arrival = vi.spyOn(ring, "arrival");
  const options = { port: { postMessage() {} }, format: "float32", reader: new Int32Array(1) };
  const device = adapter.open({ sampleRate, channels: 1, bufferFrames: BUFFER, options });
  const onEnd = vi.fn();
  new Pump({ ring, sampleRate, bufferFrames: BUFFER }, device, (block) => block, onEnd);
  const [tick] = timer.mock.lastCall;

  async function play(seconds: number, { renders = true } = {}) {
    for (const end = now + 1000 * seconds; now < end && onEnd.mock.calls.length === 0; ) {
      const next = TICK * (Math.floor(now / TICK) + 1);
      while (renders && now < next && writer.lead - writer.fill >= BUFFER) {
        now += (0.2 * 1000 * BUFFER) / sampleRate;
        for (let done = 0; done < BUFFER; done += 128) writer.push([new Float32Array(128)]);
        writer.wake();
        await arrival.mock.results.at(-1)?.value;
        await setImmediate();
      }
      now = Math.max(now, next);
      tick();
    }
  }
  return { ring, play, onEnd, seconds: () => now / 1000 };
}

it.each([silent, pcm].flatMap((adapter) => [48000, 96000, 192000].map((rate) => [adapter.name, rate, adapter])))(
  "%s keeps up with the clock at %i Hz, on its least lead",
  async (_name, rate, adapter) => {
    const { ring, play, seconds } = rig(adapter, rate);
    await play(3);
    expect(ring.framesTaken / rate / seconds()).toBeCloseTo(1, 1.5);
    expect([ring.underruns, ring.lead]).toEqual([0, 3 * BUFFER]);
  },
);

it("a renderer that stalls is still counted, once", async () => {
  const { ring, play } = rig(silent, 48000);
  await play(1);
  await play(0.2, { renders: false });
  await play(1);
  expect(ring.underruns).toBe(1);
});

it("a device that takes nothing is lost after the same time", async () => {
  const device = { sampleRate: 48000, channels: 1, bufferFrames: 960, latencyFrames: 960, write: () => 0 };
  const { play, onEnd, seconds } = rig({ open: () => device }, 48000);
  await play(30);
  expect(onEnd.mock.calls).toEqual([["it has stopped taking audio"]]);
  expect(seconds()).toBeCloseTo(3.05, 1);
});
