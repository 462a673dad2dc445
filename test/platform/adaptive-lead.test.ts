// A real pump and ring on a simulated clock, between a renderer that can be held up and a device that keeps what it plays.
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { Pump } from "../../src/platform/node/output/pump.ts";
import { AudioRing } from "../../src/protocol/audio-ring.ts";
import { CLICK_LIMIT, RATE, sine } from "../support/signals.ts";

const TICK = 2;
const LEAST_LATENCY = 768 + 960;

function rig({ adapts = true, tellsFill = true, period = TICK, holdsLead = false, first = 1 } = {}) {
  const memory = AudioRing.allocate(holdsLead ? 128 : 768, 1, adapts ? RATE : undefined);
  const [writer, ring] = [new AudioRing(memory, 1), new AudioRing(memory, 1)];
  const tone = sine(100, 1);
  const heard = { queued: 0, lacked: 0, last: [0, 0], worstBend: 0 };
  let rendered = 0;
  let now = 0;
  vi.spyOn(performance, "now").mockImplementation(() => now);
  const write = (samples) => {
    const frames = tellsFill ? samples.length : Math.min(samples.length, 960 - heard.queued);
    let [a, b] = heard.last;
    for (let i = 0; i < frames; a = b, b = samples[i++])
      heard.worstBend = Math.max(heard.worstBend, Math.abs(a - 2 * b + samples[i]));
    heard.last = [a, b];
    heard.queued += frames;
    return frames;
  };
  const queuedFrames = () => {
    const left = heard.queued - heard.lacked;
    heard.lacked = 0;
    return left;
  };
  const device = { sampleRate: RATE, channels: 1, bufferFrames: 960, latencyFrames: 960, write, close() {} };
  const supply = { ring, sampleRate: RATE, bufferFrames: holdsLead ? 128 : 256, holdsLead };
  new Pump(supply, tellsFill ? { ...device, queuedFrames } : device, (block) => block, vi.fn());

  function play(seconds: number, held?: "renderer" | "all threads") {
    for (const end = now + 1000 * seconds; now < end; ) {
      for (; !held && writer.lead - writer.fill >= 128; rendered = (rendered + 128) % RATE)
        writer.push([tone.subarray(rendered, rendered + 128)]);
      now += TICK;
      const wanted = now % period === 0 ? (period * RATE) / 1000 : 0;
      heard.lacked += Math.max(0, wanted - heard.queued);
      heard.queued = Math.max(0, heard.queued - wanted);
      if (held !== "all threads") vi.advanceTimersByTime(TICK);
    }
  }
  play(first);
  // The tone's own start is no click of the pump's.
  heard.worstBend = 0;
  return { ring, heard, play, latency: () => ring.lead + ring.deviceLatency };
}

describe("an adaptive lead", () => {
  beforeEach(() => void vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] }));
  afterEach(() => {
    vi.useRealTimers();
    vi.restoreAllMocks();
  });

  it.each([true, false])("deepens and comes back, with no click (the device tells its fill: %s)", (tellsFill) => {
    const { ring, heard, play, latency } = rig({ tellsFill });
    expect([latency(), ring.underruns]).toEqual([LEAST_LATENCY, 0]);
    for (let stalls = 0; stalls < 3; stalls++) {
      play(0.04, "renderer");
      play(1);
    }
    const deepened = latency();
    expect(ring.underruns).toBe(1);
    expect(deepened).toBeGreaterThanOrEqual(LEAST_LATENCY + 0.032 * RATE);
    expect(deepened).toBeLessThan(LEAST_LATENCY + 2 * 0.04 * RATE);
    play(25);
    expect(latency()).toBe(deepened);
    play(30);
    expect([latency(), ring.underruns]).toEqual([LEAST_LATENCY, 1]);
    expect(heard.worstBend).toBeLessThan(CLICK_LIMIT);
  });

  it("comes all the way back on a device that takes most of its buffer at once", () => {
    const { ring, play, latency } = rig({ period: 18 });
    play(0.06, "renderer");
    play(50);
    expect([latency(), ring.underruns]).toEqual([LEAST_LATENCY, 1]);
  });

  it("keeps what pauses of the renderer and the pump go on needing", () => {
    const { ring, play } = rig();
    const counts = Array.from({ length: 20 }, () => {
      play(0.08, "all threads");
      play(5);
      return ring.underruns;
    });
    expect(counts).toEqual([1, ...Array(19).fill(2)]);
  });

  it.each([
    [50, "all threads", 10],
    [50, "all threads", 25],
    [24, "all threads", 10],
    [30, "renderer", 10],
  ])("does not give back what a pause of %i ms of %s every %i s needs", (milliseconds, held, seconds) => {
    const { ring, play } = rig();
    const counts = Array.from({ length: 100 / seconds }, () => {
      play(milliseconds / 1000, held);
      play(seconds);
      return ring.underruns;
    });
    expect(counts).toEqual(Array(100 / seconds).fill(1));
  });

  it("deepens after a close call, and so is ready for a longer pause", () => {
    const { ring, play } = rig();
    for (const seconds of [0.03, 0.05, 0.07, 0.1, 0.15]) {
      play(seconds, "all threads");
      play(2);
    }
    expect(ring.underruns).toBe(1);
  });

  it("catches up with a renderer that gets its turn less often than the least lead lasts", () => {
    const { ring, play } = rig();
    const counts = Array.from({ length: 200 }, () => {
      play(0.03, "renderer");
      play(TICK / 1000);
      return ring.underruns;
    });
    expect(counts[20]).toBeGreaterThan(0);
    expect(counts[199]).toBe(counts[20]);
  });

  it("waits twice as long once giving back has led to an underrun", () => {
    const { play, latency } = rig();
    for (const _stall of [1, 2]) {
      play(0.04, "renderer");
      play(50);
    }
    expect(latency()).toBeGreaterThanOrEqual(LEAST_LATENCY + 0.032 * RATE);
  });

  it("adds no more than a quarter of a second", () => {
    const { ring, play, latency } = rig({ tellsFill: false });
    for (let stalls = 0; stalls < 6; stalls++) {
      play(0.5, "renderer");
      play(0.5);
    }
    expect(ring.underruns).toBe(6);
    expect((latency() - LEAST_LATENCY) / RATE).toBeCloseTo(0.25, 2);
  });

  describe("that the device holds", () => {
    const SHORT_LATENCY = 128 + 960;
    /** As the default output takes its audio, and past its start. */
    function settled() {
      const made = rig({ holdsLead: true, period: 10 });
      made.play(10);
      return made;
    }

    it("starts deep enough for cold code, and soon grows short", () => {
      const { ring, heard, play, latency } = rig({ holdsLead: true, period: 10, first: 0.1 });
      play(0.036, "renderer");
      expect(ring.underruns).toBe(0);
      play(4);
      expect([latency(), ring.underruns]).toEqual([SHORT_LATENCY, 0]);
      expect(heard.worstBend).toBeLessThan(CLICK_LIMIT);
    });

    it("deepens before its first underrun, as a renderer's delays grow, and comes back", () => {
      const { ring, heard, play, latency } = settled();
      for (const milliseconds of [12, 22, 32, 50, 80]) {
        play(milliseconds / 1000, "renderer");
        play(2 - milliseconds / 1000);
      }
      expect(latency()).toBeGreaterThan(0.08 * RATE);
      play(100);
      expect([latency(), ring.underruns]).toEqual([SHORT_LATENCY, 0]);
      expect(heard.worstBend).toBeLessThan(CLICK_LIMIT);
    });

    it.each([20, 30, 60, 400])("fades a sudden delay of %i ms, and counts it once", (milliseconds) => {
      const { ring, heard, play } = settled();
      play(milliseconds / 1000, "renderer");
      play(1);
      expect(ring.underruns).toBe(1);
      expect(heard.worstBend).toBeLessThan(CLICK_LIMIT);
    });
  });

  it("stays as it is where the game has fixed it", () => {
    const { ring, play, latency } = rig({ adapts: false });
    play(0.04, "renderer");
    play(1);
    expect([latency(), ring.underruns]).toEqual([LEAST_LATENCY, 1]);
  });
});
