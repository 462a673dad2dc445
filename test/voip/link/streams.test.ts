import fc from "fast-check";
import { expect, test } from "vitest";
import { ControlReader, ControlWriter } from "../../../src/voip/link/control-stream.ts";
import { Tokens } from "../../../src/voip/link/gateway/tickets.ts";
import { nodeCrypto } from "../../../src/voip/link/node/crypto.ts";
import { REPLAY_WINDOW, ReplayWindow } from "../../../src/voip/link/session.ts";

const SEEDED = { seed: 7, numRuns: 200 };

test("the replay window agrees with a set of all counters", () => {
  const step = fc.oneof(
    fc.integer({ min: -3, max: 3 }),
    fc.integer({ min: -1100, max: 1100 }),
    fc.constantFrom(1024, -1024),
  );
  const property = fc.property(
    fc.constantFrom(0, 2 ** 32 - 5, 2 ** 47),
    fc.array(step, { size: "medium" }),
    (start, steps) => {
      const window = new ReplayWindow();
      const seen = new Set<number>();
      let counter = start;
      for (const each of steps) {
        counter = Math.max(0, counter + each);
        const fresh = !seen.has(counter) && counter > Math.max(-1, ...seen) - REPLAY_WINDOW;
        expect(window.accept(counter)).toBe(fresh);
        if (fresh) seen.add(counter);
      }
    },
  );
  fc.assert(property, SEEDED);
});

test("messages of any size cross a path that loses, repeats and reorders segments and acks", () => {
  const size = fc.oneof(fc.nat(8), fc.integer({ min: 1090, max: 1104 }), fc.nat(20_000));
  const property = fc.property(fc.array(size), fc.array(fc.nat(4), { size: "medium" }), (sizes, fates) => {
    const [writer, reader] = [new ControlWriter(), new ControlReader(200_000)];
    // Characters of each length in UTF-8, and those that a decoder or a reader of lines might swallow.
    const letters = ["a", "é", "\ufeff", "🎤", "\n", "b", "\ud800"];
    const sent = sizes.map((length, start) => Array.from({ length }, (_, i) => letters[(start + i) % 7]).join(""));
    for (const message of sent) writer.waiting += `${JSON.stringify(message)}\n`;
    const arrived = [];
    for (let now = 0; writer.hasNew || writer.awaitsAck; now += 1000) {
      const segments = writer.takeOverdue(now, 100);
      while (writer.hasNew) segments.push(writer.takeNew(now));
      if (fates.pop() === 0) segments.reverse();
      for (const segment of segments) {
        for (let copies = (fates.pop() ?? 1) % 3; copies > 0; copies--) arrived.push(...reader.add(segment));
      }
      if (fates.pop() !== 0) writer.acknowledge(reader.takeAck());
    }
    expect(arrived).toEqual(sent);
  });
  fc.assert(property, SEEDED);
});

test("junk segments never make a reader throw, or give a message above its limit", () => {
  const bytes = fc
    .array(fc.oneof({ arbitrary: fc.constant(49), weight: 30 }, fc.constant(10), fc.nat(255)))
    .map((each) => Uint8Array.from(each));
  const property = fc.property(fc.array(fc.record({ sequence: fc.nat(4), bytes })), (segments) => {
    const reader = new ControlReader(10);
    for (const segment of segments) {
      const messages = reader.add(segment);
      if (!messages) return;
      expect(
        messages.filter((number) => Number.isInteger(number) && number >= 1e10 && /^1+$/.test(String(number))),
      ).toEqual([]);
    }
  });
  fc.assert(property, { ...SEEDED, numRuns: 1000 });
});

test("a token gives back its claims, and junk or a cut one gives nothing", () => {
  const tokens = new Tokens(nodeCrypto.random(32));
  const claims = {
    player: "\ud800".repeat(128),
    issuedAt: 1.8e12 + 2 ** -10,
    expiresAt: 1.9e12,
    holder: "h".repeat(22),
  };
  const { key, token } = tokens.issue(claims);
  expect(tokens.read(token)).toEqual({ claims, key });
  const junk = fc.oneof(
    fc.uint8Array({ size: "medium" }),
    fc.nat(token.length - 1).map((end) => token.subarray(0, end)),
  );
  fc.assert(
    fc.property(junk, (bytes) => tokens.read(bytes) === undefined),
    SEEDED,
  );
});
