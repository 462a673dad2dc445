import { receiveMessageOnPort } from "node:worker_threads";
import fc from "fast-check";
import { expect, test } from "vitest";
import { BatchWriter, RECORD_HEADER } from "../../src/protocol/batch.ts";
import { createPipeEnds, Pipe } from "../../src/protocol/pipe.ts";

const pollPort = (port) => receiveMessageOnPort(port)?.message;

test.each([{ forth: 64, back: 64 }, undefined])("batches arrive whole and in order through rings of %j", (rings) => {
  const step = fc.record({ size: fc.nat(100), attaches: fc.boolean(), polls: fc.boolean() });
  const property = fc.property(fc.array(step, { maxLength: 80 }), (steps) => {
    const [sender, receiver] = createPipeEnds(rings).map((end) => new Pipe(end, pollPort));
    const [sent, received] = [[], []];
    const batch = new BatchWriter();
    const take = ({ words, length, attachments }) =>
      received.push([words[0], ...words.subarray(RECORD_HEADER, length), ...attachments]);
    for (const [code, { size, attaches, polls }] of steps.entries()) {
      const values = Array.from({ length: size }, (_, i) => code + i / 3);
      const at = batch.add(code, size);
      batch.words.set(values, at + RECORD_HEADER);
      if (attaches) batch.attachments.push({ code });
      sent.push([code, ...values, ...batch.attachments]);
      sender.send(batch);
      if (polls) receiver.poll(take);
    }
    receiver.poll(take);
    sender.close();
    expect(received).toEqual(sent);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
