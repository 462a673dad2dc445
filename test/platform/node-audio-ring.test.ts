import { describe, expect, it } from "vitest";
import { AudioRing, RingState } from "../../src/protocol/audio-ring.ts";
import { joined } from "../support/mixing.ts";
import { CLICK_LIMIT, sine, worstSecondDifference } from "../support/signals.ts";

/** The two ends of a mono ring of six blocks, and a tone to send through it. */
function rig(phase = 0) {
  const memory = AudioRing.allocate(768, 1);
  const [writer, reader] = [new AudioRing(memory, 1), new AudioRing(memory, 1)];
  const tone = sine(100, 1, { phase });
  let pushed = 0;
  const push = (blocks) => {
    for (let i = 0; i < blocks; i++, pushed += 128) writer.push([tone.subarray(pushed, pushed + 128)]);
  };
  const popOne = () => {
    const block = new Float32Array(128).fill(9);
    reader.pop(block);
    return block;
  };
  return { writer, reader, tone, push, pop: (blocks) => joined(...Array.from({ length: blocks }, popOne)) };
}

describe("AudioRing", () => {
  it("interleaves channels", () => {
    const ring = new AudioRing(AudioRing.allocate(256, 2), 2);
    for (let i = 0; i < 2; i++) ring.push([new Float32Array(128).fill(1), new Float32Array(128).fill(2)]);
    const block = new Float32Array(256);
    ring.pop(block);
    expect([...block]).toEqual(Array.from({ length: 256 }, (_, i) => 1 + (i % 2)));
  });

  it("passes every frame on as it wraps round, and gives its last block once finished", () => {
    const { writer, reader, tone, push, pop } = rig();
    push(1);
    const parts = Array.from({ length: 5 }, () => push(5) ?? pop(5));
    expect(reader.canPop).toBe(false);
    writer.state = RingState.Finished;
    expect(joined(...parts, pop(2))).toEqual(joined(tone.subarray(0, 26 * 128), new Float32Array(128)));
    expect([reader.framesTaken, reader.underruns]).toEqual([26 * 128, 0]);
  });

  it("is silent before the first block, and counts no underrun", () => {
    const { reader, pop } = rig();
    expect(pop(2)).toEqual(new Float32Array(256));
    expect(reader.underruns).toBe(0);
  });

  it.each([0, 1, 2, 3])("fades an underrun out and in, and counts it once (phase %d)", (phase) => {
    const { reader, tone, push, pop } = rig(phase);
    push(3);
    const before = pop(6);
    push(1);
    const waiting = pop(1);
    push(3);
    const after = pop(4);
    expect(joined(before.subarray(3 * 128), waiting)).toEqual(new Float32Array(4 * 128));
    expect(worstSecondDifference(joined(before, waiting, after))).toBeLessThan(CLICK_LIMIT);
    expect(after.subarray(128)).toEqual(tone.subarray(3 * 128, 6 * 128));
    expect(reader.underruns).toBe(1);
  });

  it("fades in for a new device without counting", () => {
    const { reader, push, pop } = rig(1);
    push(3);
    reader.fadeIn();
    expect(worstSecondDifference(joined(new Float32Array(2), pop(2)))).toBeLessThan(CLICK_LIMIT);
    expect(reader.underruns).toBe(0);
  });

  it("stays aborted", () => {
    const { writer, reader } = rig();
    reader.state = RingState.Aborted;
    writer.state = RingState.Finished;
    expect(reader.state).toBe(RingState.Aborted);
  });
});
