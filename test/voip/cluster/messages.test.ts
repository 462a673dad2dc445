import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { StampClock } from "../../../src/voip/link/gateway/tickets.ts";
import { Messenger } from "../../../src/voip/relay/cluster/messages.ts";
import { Registry } from "../../../src/voip/relay/cluster/registry.ts";
import { readSpeech, writeSpeech } from "../../../src/voip/relay/cluster/speech.ts";
import { escapeName, Subjects } from "../../../src/voip/relay/cluster/subjects.ts";
import { aimOf } from "../../../src/voip/wire/control.ts";
import { frameOf } from "../link/support.ts";
import { settings } from "../relay/arbitraries.ts";
import { createRouter } from "../relay/router.ts";

const subjects = new Subjects("test", 30);

function playerWith(given: object, id = "ann") {
  const { router, update } = createRouter();
  update(id, given);
  return router.ensure(id);
}

test("any name becomes one plain word, from which it could be read back", () => {
  const unit = fc.oneof(fc.constantFrom(..."_.*> \r\n\t002eaA-"), fc.nat(0xffff).map(String.fromCharCode));
  const property = fc.property(fc.string({ unit, minLength: 1 }), (name) => {
    expect(escapeName(name)).toMatch(/^[\w-]+$/);
    expect(escapeName(name).replace(/_(.{4})/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)))).toBe(name);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a listener in range shares a subject with the talker, at any range and anywhere", () => {
  const metres = fc.oneof(fc.integer({ min: -300, max: 300 }), fc.constantFrom(37.5, -37.5, 1e11, -4e11));
  const share = fc.constantFrom(-1, -0.6, 0, 0.3, 1);
  const range = fc.oneof(fc.integer({ min: 1, max: 130 }), fc.constantFrom(37.5, 1e9, Number.MAX_VALUE));
  const property = fc.property(metres, metres, metres, range, share, share, share, (x, y, z, range, ...shares) => {
    const [dx, dy, dz] = shares.map((share) => share * Math.min(range, 1e11));
    const said = [...subjects.ofFrame(playerWith({ position: { x, y, z }, range }), aimOf(frameOf(0)))];
    const taken = subjects.ofListener(playerWith({ position: { x: x + dx, y: y + dy, z: z + dz } }));
    expect(said.some((subject) => taken.includes(subject))).toBe(true);
    expect(said.length).toBeLessThanOrEqual(range <= 30 ? 1 : 8);
  });
  fc.assert(property, { seed: 2, numRuns: 2000 });
});

test("the longest frame arrives whole, and no part of it is taken for one", () => {
  const channels = Array.from({ length: 16 }, (_, n) => `\ud800${n}`.padEnd(128, "é"));
  const position = { x: 0.1, y: -1e11, z: 3 };
  const talker = playerWith({ room: channels[0], layer: channels[2], channels, position }, channels[1]);
  const frame = frameOf(7, 960);
  const bytes = writeSpeech(2 ** 48 - 1, 5, talker, { ...frame, channels: [...channels.keys()] });
  const names = { player: channels[1], room: channels[0], layer: channels[2], channels };
  expect(readSpeech(bytes)).toEqual({ relay: 2 ** 48 - 1, serial: 5, audible: true, position, frame, ...names });
  for (let length = 0; length < bytes.length; length += 13)
    expect(readSpeech(bytes.subarray(0, length))).toBeUndefined();
});

function openMessenger() {
  const [sent, onJunk] = [[] as Uint8Array[], vi.fn()];
  const bus = { maxPayload: 100, publish: (_subject: string, bytes: Uint8Array) => sent.push(bytes) };
  return { sent, onJunk, messenger: new Messenger(bus as never, subjects, onJunk) };
}

test("a long message travels in pieces, and one that lacks a piece is junk", () => {
  const [writer, reader] = [openMessenger(), openMessenger()];
  const speaking = Array.from({ length: 30 }, (_, n) => ({
    player: `plåyer ${n}`,
    speaking: true,
    channels: [],
    proximity: true,
  }));
  writer.messenger.toAll({ speaking }, 1);
  expect(Math.max(...writer.sent.map(({ length }) => length))).toBeLessThanOrEqual(100);
  expect(writer.sent.toSpliced(2, 1).flatMap((bytes) => reader.messenger.read(bytes) ?? [])).toEqual([]);
  expect(reader.onJunk).toHaveBeenCalled();
  expect(writer.sent.flatMap((bytes) => reader.messenger.read(bytes) ?? [])).toMatchObject([{ speaking, count: 1 }]);
});

const facts = { settings: { muted: true }, stamps: { muted: 5 }, named: 5, removed: 0, visited: 0 };
const record = { player: "ann", issuedAt: 1, holder: null, attempt: 0 };
test.each([
  { entries: [null] },
  { entries: [{ player: "" }] },
  { entries: [{ player: "ann", facts: { ...facts, settings: { muted: 1 } } }] },
  { entries: [{ player: "ann", facts: { ...facts, stamps: {} } }] },
  { entries: [{ player: "ann", facts: { ...facts, named: 1e15 } }] },
  { entries: [{ player: "bob", record }] },
  { entries: [{ player: "ann", visit: record }] },
  ...[{ issuedAt: "1" }, { holder: 5 }, { holder: "x" }, { attempt: -1 }, { detail: {} }].map((fault) => ({
    entries: [{ player: "ann", record: { ...record, ...fault } }],
  })),
  { speaking: [{ player: "ann" }] },
  { ask: null },
  { answer: { id: 1, part: -1, last: true } },
  { from: 1 },
])("a message with %j is junk", (body) => {
  const [writer, reader] = [openMessenger(), openMessenger()];
  writer.messenger.toAll(body as never, 1);
  writer.messenger.toAll({ entries: [{ player: "ann", facts, record }] }, 2);
  expect(writer.sent.flatMap((bytes) => reader.messenger.read(bytes)?.time ?? [])).toEqual([2]);
  expect(reader.onJunk).toHaveBeenCalledOnce();
});

test("a message with a kick from two hours ahead is junk, so that no stamp here follows it", () => {
  const [writer, reader] = [openMessenger(), openMessenger()];
  writer.messenger.toAll({ entries: [{ player: "ann", record: { ...record, issuedAt: Date.now() + 7_200_000 } }] }, 1);
  expect(writer.sent.flatMap((bytes) => reader.messenger.read(bytes) ?? [])).toEqual([]);
  expect(reader.onJunk).toHaveBeenCalledOnce();
});

test("relays that have heard the same agree, in any order and however their clocks differ", () => {
  const word = fc.record({ relay: fc.nat(2), time: fc.nat(3), settings: fc.option(settings) });
  const words = fc.array(word, { minLength: 2 });
  const property = fc.property(words, fc.array(fc.nat(), { maxLength: 30 }), (words, early) => {
    const relays = Array.from({ length: 3 }, () => new Registry(new StampClock()));
    const clock = vi.spyOn(Date, "now");
    const told = words.map(({ relay, time, settings }) => {
      clock.mockReturnValue(1000 + time);
      if (settings) relays[relay].write("ann", settings, time % 2 === 0);
      else relays[relay].remove("ann");
      return relays[relay].factsOf("ann", Object.keys(settings ?? {}) as never);
    });
    for (const pick of early) relays[pick % 3].merge("ann", told[pick % told.length]);
    for (const [index, relay] of relays.entries()) {
      for (const facts of index === 0 ? told : told.toReversed()) relay.merge("ann", facts);
      expect(relay.factsOf("ann")).toEqual(relays[0].factsOf("ann"));
    }
    clock.mockReturnValue(1);
    relays[0].write("ann", { priority: 9 });
    clock.mockRestore();
    expect(relays[1].merge("ann", relays[0].factsOf("ann"))).toEqual({ removed: false, settings: { priority: 9 } });
  });
  fc.assert(property, { seed: 3, numRuns: 300 });
});

test("an answer has the players in it before a day's removals", () => {
  const registry = new Registry(new StampClock());
  registry.remove("earlier");
  registry.write("ann", { muted: true });
  registry.remove("later");
  expect(registry.changedSince(0)).toEqual(["earlier", "later", "ann"]);
});
