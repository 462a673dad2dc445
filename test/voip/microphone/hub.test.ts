import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createPipeEnds } from "../../../src/protocol/pipe.ts";
import { Hub } from "../../../src/voip/microphone/hub.ts";
import { openMicrophoneReader } from "../../../src/voip/microphone/reader.ts";
import { gather } from "../../live/microphone/fixtures/chunks.js";
import { CLICK_LIMIT, sine, worstSecondDifference } from "../../support/signals.ts";

const counting = (first: number, length: number) => Float32Array.from({ length }, (_, i) => first + i);

function setUp(rings = { forth: 2 ** 17, back: 2 ** 8 }) {
  const news = [];
  const hub = new Hub((item) => news.push(item));
  onTestFinished(() => hub.close());
  let nextId = 0;
  const addReader = (maxSeconds: number) => {
    const [end, { port, ...rest }] = createPipeEnds(rings);
    hub.addReader(nextId++, end, maxSeconds);
    return openMicrophoneReader({ port, rings: rest });
  };
  const total = (name: string) => news.reduce((sum, { counts }) => sum + (counts?.[name] ?? 0), 0);
  return { hub, news, addReader, total };
}

function drain(reader) {
  const chunks = [];
  for (let chunk = reader.read(); chunk; chunk = reader.read()) chunks.push(chunk);
  return chunks;
}

const samplesOf = (chunks) => Float32Array.from(chunks.flatMap(({ samples }) => [...samples]));

describe("the capture thread's hub", () => {
  test.each([
    ["a ring", { forth: 2 ** 17, back: 2 ** 8 }],
    ["a ring that spills", { forth: 2 ** 9, back: 2 ** 8 }],
    ["messages", null],
  ])("gives each reader every sample in chunks of 10 ms, through %s", async (_name, rings) => {
    const { hub, addReader } = setUp(rings);
    const readers = [addReader(1), addReader(1)];
    hub.start(8000);
    hub.write(counting(0, 4000), 123);
    for (const reader of readers) {
      const heard = await gather(reader, 0.499);
      expect(heard).toMatchObject({ samples: counting(0, 4000), rate: 8000, starts: 1, longestChunk: 80 });
      expect(new Set(heard.deliveries)).toEqual(new Set([123]));
    }
  });

  test("drops new samples at a full queue only, and says how many", () => {
    const { hub, addReader, total } = setUp();
    const [short, long] = [addReader(0.1), addReader(1)];
    hub.start(8000);
    hub.write(counting(0, 2000), 0);
    expect(samplesOf(drain(short))).toEqual(counting(0, 800));
    hub.write(counting(2000, 400), 0);
    const later = drain(short);
    expect(samplesOf(later)).toEqual(counting(2000, 400));
    expect(later.map(({ lostFrames }) => lostFrames)).toEqual([1200, 0, 0, 0, 0]);
    expect(samplesOf(drain(long))).toEqual(counting(0, 2400));
    expect([total("queueOverflows"), total("droppedFrames")]).toEqual([1, 1200]);
  });

  test("empties and resizes the queues when the device changes", () => {
    const { hub, addReader } = setUp();
    const reader = addReader(0.1);
    for (const rate of [8000, 16000, 4000]) {
      hub.start(48000);
      hub.write(counting(-9600, 9600), 0);
      hub.start(rate);
      hub.write(counting(0, rate), 0);
      const chunks = drain(reader);
      expect(chunks[0]).toMatchObject({ sampleRate: rate, isFirst: true, lostFrames: 0 });
      expect(samplesOf(chunks)).toEqual(counting(0, rate / 10));
    }
  });

  test("starts at its gain, changes it without a click, and measures after it", () => {
    const { hub, news, addReader } = setUp();
    const reader = addReader(1);
    const tone = sine(100, 0.3);
    hub.setGain(0.5);
    hub.start(48000);
    hub.write(tone.slice(0, 4920), 0);
    expect(news[0].level).toBeCloseTo(0.25 * Math.SQRT1_2, 4);
    hub.setGain(2);
    hub.write(tone.slice(4920), 0);
    expect(worstSecondDifference(samplesOf(drain(reader)))).toBeLessThan(CLICK_LIMIT);
    expect(news.at(-1).peak).toBeCloseTo(1, 4);
  });

  test("warns once of a reader's delegate that throws, and goes on calling it", async () => {
    const { hub, addReader } = setUp();
    const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    const delegate = vi.fn(() => JSON.parse(""));
    addReader(1).onChunk(delegate);
    hub.start(8000);
    hub.write(counting(0, 240), 0);
    await expect.poll(() => delegate.mock.calls.length, { timeout: 30_000 }).toBe(3);
    expect(warn.mock.calls).toEqual([[expect.stringMatching(/delegate threw: .*JSON/)]]);
  });

  test("turns what is no number into silence", () => {
    const { hub, addReader } = setUp();
    const reader = addReader(1);
    hub.start(8000);
    hub.write(Float32Array.of(1, Number.NaN, Number.NEGATIVE_INFINITY), 0);
    expect(reader.read().samples).toEqual(Float32Array.of(1, 0, 0));
  });

  test("counts stalls and the driver's overflows, but not the gap between two devices", () => {
    const { hub, total } = setUp();
    hub.start(8000);
    for (const time of [0, 99, 199, 210]) hub.write(new Float32Array(400), time);
    hub.countOverflow();
    hub.start(8000);
    hub.write(new Float32Array(400), 5000);
    expect([total("stalls"), total("captureOverflows")]).toEqual([1, 1]);
  });

  test("reports a reader that has closed, and lets another read what was queued at the end", async () => {
    const { hub, news, addReader } = setUp();
    const [first, second] = [addReader(1), addReader(1)];
    first.close();
    await expect.poll(() => news, { timeout: 30_000 }).toEqual([{ type: "removed", id: 0 }]);
    hub.start(8000);
    hub.write(counting(0, 160), 0);
    hub.close();
    await second.ended;
    expect(samplesOf(drain(second))).toEqual(counting(0, 160));
  });
});
