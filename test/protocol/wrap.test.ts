import { expect, test } from "vitest";
import { AudioRing } from "../../src/protocol/audio-ring.ts";
import { BatchWriter } from "../../src/protocol/batch.ts";
import { BatchReceiver, BatchSender, createChannelMemory } from "../../src/protocol/batch-channel.ts";

test("a channel keeps its order, and knows when it is full, while its counters wrap", () => {
  const memory = createChannelMemory(32);
  const counters = new Int32Array(memory, 0, 3);
  const atFirst = [...counters];
  const spilled = [];
  const sender = new BatchSender(memory, (batch) => spilled.push(batch));
  const receiver = new BatchReceiver(memory, () => spilled.shift());
  for (let first = 0; first < 70; first += 7) {
    const codes = Array.from({ length: 7 }, (_, i) => first + i);
    for (const code of codes) {
      const batch = new BatchWriter();
      batch.add(code, 2);
      sender.send(batch);
    }
    // With its prefix a batch is six words, so five fit.
    expect([receiver.waiting, spilled.length]).toEqual([7, 2]);
    expect(codes.map(() => receiver.receive().words[0])).toEqual(codes);
    expect(receiver.receive()).toBeUndefined();
  }
  for (const [i, count] of counters.entries()) expect(count).toBeLessThan(atFirst[i]);
});

test.each([31, 32])("the audio ring counts on past 2 to the %i frames", (bits) => {
  const capacity = 3 * 128;
  const memory = AudioRing.allocate(capacity, 1);
  const start = capacity * (Math.floor(2 ** bits / capacity) - 1);
  new Float64Array(memory, 0, 1)[0] = start;
  const writer = new AudioRing(memory, 1);
  const reader = new AudioRing(memory, 1);
  const block = new Float32Array(128);
  writer.push([block.fill(0)]);
  for (let taken = 0; taken < 10; taken++) {
    writer.push([block.fill(taken + 1)]);
    reader.pop(block);
    expect([block[0], block[127], writer.framesTaken]).toEqual([taken, taken, start + 128 * (taken + 1)]);
  }
  expect(writer.framesTaken).toBeGreaterThan(2 ** bits);
});
