import fc from "fast-check";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { nodeCrypto } from "../../../src/voip/link/node/crypto.ts";
import { ByteWriter } from "../../../src/voip/wire/bytes.ts";
import { PING, writeClose, writeSegment } from "../../../src/voip/wire/chunks.ts";
import {
  CHALLENGE,
  counterOf,
  HELLO,
  MAX_CONTROL_LENGTH_TO_RELAY,
  PROTOCOL_VERSION,
  REQUEST,
  SEALED,
  writeHello,
} from "../../../src/voip/wire/packets.ts";
import { parseTicket } from "../../../src/voip/wire/ticket.ts";
import { framePayload, identityOf, openRawClient } from "./raw-client.ts";
import { frameOf, IN_CHANNEL, join, joinThroughHop, pass, settle, simulateTime, startRelay, until } from "./support.ts";

beforeEach(simulateTime);

const NONE = { empty: 0, oversized: 0, malformed: 0, forged: 0, replayed: 0, tooFrequent: 0 };
const times = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, i) => make(i));
const flipped = (packet: Uint8Array, at: number) => Uint8Array.from(packet, (byte, i) => (i === at ? byte ^ 1 : byte));
const sealedOnly = (packets: Buffer[]) => packets.filter((packet) => packet[0] === SEALED);

async function enterRaw() {
  const relay = await startRelay();
  const raw = await openRawClient(relay.gateway);
  const identity = identityOf(relay.gateway.issueTicket("ann"));
  return { relay, raw, identity, seal: await raw.enter(identity) };
}

function segmentPayload(sequence: number, bytes: number[]) {
  const writer = new ByteWriter(1200);
  writeSegment(writer, { sequence, bytes: Uint8Array.from(bytes) });
  return writer.written();
}

describe("encryption", () => {
  test("speech, control messages, the player's id and the ticket's key never show on the wire", async () => {
    const { relay, hop, ticket, client, session } = await joinThroughHop();
    const frame = frameOf(1);
    client.connection.sendFrame(frame);
    client.connection.sendControl("a private word");
    session.queueFrame(1, frame, IN_CHANNEL);
    session.sendControl("a private word");
    await until(() => relay.controls.length && client.controls.length);
    const wire = Buffer.concat([...hop.up, ...hop.down]);
    const secrets = [frame.opus.subarray(0, 8), "private", "\0a\0n\0n", parseTicket(ticket).credential.key];
    expect(secrets.filter((secret) => wire.includes(Buffer.from(secret)))).toEqual([]);
    for (const packets of [sealedOnly(hop.up), sealedOnly(hop.down)]) {
      expect(packets.map(counterOf)).toEqual(times(packets.length, (index) => index));
    }
  });

  test("a change to any byte of a packet is noticed, and does not use up its counter", async () => {
    const { relay, raw, seal } = await enterRaw();
    const packet = seal(framePayload(frameOf(1)));
    await raw.deliver(times(packet.length, (index) => flipped(packet, index)));
    expect(relay.frames).toEqual([]);
    expect(relay.dropped).toEqual({ ...NONE, malformed: 1, forged: packet.length - 1 });
    await raw.deliver([packet]);
    expect(relay.frames).toEqual([frameOf(1)]);
  });

  test("each direction has its own key", async () => {
    const { relay, hop, client, session } = await joinThroughHop();
    hop.route = () => {};
    for (let index = 0; index < 20; index++) {
      session.queueFrame(1, frameOf(index), IN_CHANNEL);
      session.flush();
      client.connection.sendFrame(frameOf(index));
    }
    await settle();
    hop.toRelay(hop.down.at(-1));
    hop.toClient(hop.up.at(-1));
    await settle();
    expect(relay.dropped).toEqual({ ...NONE, forged: 1 });
    expect([client.connection.counters.droppedPackets, client.frames, relay.frames]).toEqual([1, [], []]);
  });

  test("each connection has its own keys, even of one client at one address", async () => {
    const { relay, raw, identity, seal: sealOld } = await enterRaw();
    const sealNew = await raw.enter(identity);
    await raw.deliver([sealOld(framePayload(frameOf(1))), sealNew(framePayload(frameOf(2)))]);
    expect([relay.frames, relay.closed]).toEqual([[frameOf(2)], [["ann", "moved"]]]);
    expect(relay.dropped).toEqual({ ...NONE, forged: 1 });
  });

  test("a packet counts once, in any order within the window, and not at all before it", async () => {
    const { relay, raw, seal } = await enterRaw();
    await raw.deliver([2000, 2000, 1500, 977, 976, 1500].map((count) => seal(framePayload(frameOf(count)), count)));
    expect(relay.frames.map(({ sequence }) => sequence)).toEqual([2000, 1500, 977]);
    expect(relay.dropped).toEqual({ ...NONE, replayed: 3 });
  });

  test("a client drops replayed, altered and junk packets too", async () => {
    const { hop, client, session } = await joinThroughHop();
    session.queueFrame(1, frameOf(1), IN_CHANNEL);
    session.flush();
    await until(() => client.frames.length);
    const packet = hop.down.at(-1);
    for (const each of [packet, flipped(packet, 3), new Uint8Array(), new Uint8Array(1201).fill(SEALED)])
      hop.toClient(each);
    await settle();
    expect([client.connection.counters.droppedPackets, client.frames.length]).toEqual([4, 1]);
  });

  test("a move needs the session's key, and takes no speech to a path until the client uses that", async () => {
    const { relay, raw, seal } = await enterRaw();
    const other = await openRawClient(relay.gateway);
    const { request } = await other.prepare(seal.mover);
    await other.deliver([flipped(request, request.length - 1), seal(framePayload(frameOf(1)))]);
    await (await openRawClient(relay.gateway)).deliver([request]);
    expect([sealedOnly(other.received), relay.dropped]).toEqual([[], { ...NONE, forged: 3 }]);

    const pathOfSpeech = async () => {
      for (const { received } of [raw, other]) received.length = 0;
      relay.opened[0].queueFrame(1, frameOf(1), IN_CHANNEL);
      relay.opened[0].flush();
      await settle();
      return [raw, other].map(({ received }) => received.length);
    };
    await other.ask(request, SEALED);
    expect(await pathOfSpeech()).toEqual([1, 0]);
    const [late, newest] = [2, 3].map((sequence) => seal(framePayload(frameOf(sequence))));
    await other.deliver([newest]);
    await raw.deliver([late]);
    expect(await pathOfSpeech()).toEqual([0, 1]);
    expect(relay.frames).toEqual([frameOf(3), frameOf(2)]);
  });

  test("a replayed request opens no second session with the same keys", async () => {
    const { relay, hop, client } = await joinThroughHop();
    await client.connection.close();
    await until(() => relay.closed.length);
    hop.toRelay(hop.up.find((packet) => packet[0] === REQUEST));
    await settle();
    expect([relay.opened.length, relay.dropped.replayed]).toEqual([1, 1]);
  });
});

describe("an address that has not answered a challenge", () => {
  test("is never sent more than it sent, and nothing is kept for it", async () => {
    const { gateway, opened } = await startRelay();
    const raw = await openRawClient(gateway);
    const stolen = (await (await openRawClient(gateway)).prepare(identityOf(gateway.issueTicket("ann")))).request;
    const hello = writeHello(new Uint8Array(16));
    const junk = fc.sample(fc.uint8Array({ maxLength: 300, size: "max" }), { seed: 7, numRuns: 120 });
    const typed = junk.map((bytes, index) => Uint8Array.of(index % 7, PROTOCOL_VERSION, ...bytes));
    for (const packet of [...times(129, (length) => hello.subarray(0, length)), stolen, ...typed]) {
      await raw.deliver([packet]);
      const answers = raw.received.splice(0);
      expect(answers.map(([type]) => type)).toEqual(packet[0] === HELLO && packet.length >= 128 ? [CHALLENGE] : []);
      expect(Buffer.concat(answers).length).toBeLessThanOrEqual(packet.length);
    }
    await pass(2000);
    expect([raw.received, opened, gateway.records.recordOf("ann")]).toEqual([[], [], undefined]);
  });

  test("leaves no entry in any table", async () => {
    const { gateway } = await startRelay();
    const strangers = await Promise.all(times(20, () => openRawClient(gateway)));
    const addresses = strangers.map(({ address }) => address);
    const writes = [vi.spyOn(Map.prototype, "set"), vi.spyOn(Set.prototype, "add")];
    const known = () => addresses.filter((each) => writes.some(({ mock }) => mock.calls.some(([key]) => key === each)));
    try {
      for (const stranger of strangers) await stranger.deliver([writeHello(nodeCrypto.random(16))]);
      expect(known()).toEqual([]);
      await strangers[0].enter(identityOf(gateway.issueTicket("ann")));
      expect(known()).toEqual([addresses[0]]);
    } finally {
      for (const spy of writes) spy.mockRestore();
    }
  });

  test("has up to a minute to answer", async () => {
    const { gateway, dropped, opened } = await startRelay();
    const raw = await openRawClient(gateway);
    const prompt = await raw.prepare(identityOf(gateway.issueTicket("ann", { expiresIn: 600 })));
    const late = await raw.prepare(identityOf(gateway.issueTicket("bob", { expiresIn: 600 })));
    vi.advanceTimersByTime(29_000);
    await raw.deliver([prompt.request]);
    vi.advanceTimersByTime(32_000);
    await raw.deliver([late.request]);
    expect([opened.map(({ player }) => player), dropped]).toEqual([["ann"], { ...NONE, forged: 1 }]);
  });

  test("cannot speak, even with a session's own packet", async () => {
    const { relay, seal } = await enterRaw();
    await (await openRawClient(relay.gateway)).deliver([seal(framePayload(frameOf(1)))]);
    expect([relay.frames, relay.dropped]).toEqual([[], { ...NONE, forged: 1 }]);
  });
});

describe("dropped and counted", () => {
  test("empty, oversized and malformed packets", async () => {
    const { relay, raw, seal } = await enterRaw();
    const oversized = [seal(framePayload(frameOf(1, 600), frameOf(2, 600))), new Uint8Array(8000)];
    const malformed = [Uint8Array.of(99), seal(new Uint8Array()), seal(Uint8Array.of(...framePayload(frameOf(1)), 99))];
    await raw.deliver([new Uint8Array(), ...oversized, ...malformed, seal(framePayload(frameOf(1, 0)))]);
    expect([relay.frames, relay.closed]).toEqual([[], []]);
    expect(relay.dropped).toEqual({ ...NONE, empty: 1, oversized: 2, malformed: 4 });
  });

  test("too many frames, however they are packed, until the limit has grown back", async () => {
    const { relay, raw, seal } = await enterRaw();
    const burst = () => raw.deliver(times(4, () => seal(framePayload(...times(100, () => frameOf(1, 1))))));
    await burst();
    expect([relay.frames.length, relay.dropped.tooFrequent]).toEqual([300, 100]);
    vi.advanceTimersByTime(1000);
    await burst();
    expect(relay.frames.length).toBe(420);
  });

  test("too many packets, though forged ones spend nothing of a client's limit", async () => {
    const { relay, raw, seal } = await enterRaw();
    const ping = () => seal(Uint8Array.of(PING, 1));
    await raw.deliver(times(700, () => flipped(ping(), 8)));
    await raw.deliver(times(700, ping));
    expect(relay.dropped).toEqual({ ...NONE, forged: 700, tooFrequent: 100 });
  });

  test("too many hellos, while sessions and the other transport carry on", async () => {
    const { relay, raw, seal } = await enterRaw();
    const flood = await openRawClient(relay.gateway);
    await flood.deliver(times(4100, () => writeHello(new Uint8Array(16))));
    expect(relay.dropped.tooFrequent).toBeGreaterThanOrEqual(100);
    await raw.deliver([seal(framePayload(frameOf(1)))]);
    expect(relay.frames.length).toBe(1);
    expect((await join(relay.gateway.issueTicket("bob"), { schemes: ["ws"] })).urls.length).toBe(1);
  });

  test("too many requests from one address, and too many connections of one player", async () => {
    const { gateway, dropped, opened } = await startRelay();
    const stranger = await openRawClient(gateway);
    const { request } = await stranger.prepare(identityOf((await startRelay()).gateway.issueTicket("bob")));
    await stranger.deliver(times(80, () => request));
    expect(dropped).toEqual({ ...NONE, forged: 50, tooFrequent: 30 });

    const raw = await openRawClient(gateway);
    const identity = identityOf(gateway.issueTicket("ann"));
    const requests = [];
    while (requests.length < 25) requests.push((await raw.prepare(identity)).request);
    await raw.deliver(requests);
    expect([opened.length, dropped.tooFrequent]).toEqual([20, 35]);
  });

  test("too many control messages, which are slowed down and not lost", async () => {
    const { relay, client } = await joinThroughHop();
    const messages = times(700, (index) => `message ${index}`);
    const start = performance.now();
    for (const message of messages) client.connection.sendControl(message);
    await until(() => relay.controls.length >= messages.length);
    expect(relay.controls).toEqual(messages);
    expect(performance.now() - start).toBeGreaterThan(3000);
  });

  test("seeded junk inside good seals never throws, and never ends another's session", async () => {
    const relay = await startRelay();
    const bystander = await join(relay.gateway.issueTicket("bob"));
    const chunk = fc.tuple(fc.nat(7), fc.array(fc.oneof(fc.nat(3), fc.nat(255)), { maxLength: 9 }));
    const payloads = fc.sample(fc.array(chunk, { minLength: 1, maxLength: 2 }), { seed: 7, numRuns: 1500 });
    const raw = await openRawClient(relay.gateway);
    for (let round = 0; round < 15; round++) {
      const seal = await raw.enter(identityOf(relay.gateway.issueTicket(`player ${round}`)));
      await raw.deliver(payloads.splice(0, 100).map((chunks) => seal(Uint8Array.from(chunks.flat(2)))));
    }
    expect(relay.dropped.malformed).toBeGreaterThan(500);
    expect([bystander.interruptions, relay.gateway.sessions.has("bob")]).toEqual([[], true]);
  });
});

describe("bounded queues", () => {
  test("control messages for a client that never acks end its session", async () => {
    const { relay } = await enterRaw();
    for (let count = 0; count < 22; count++) relay.opened[0].sendControl("x".repeat(100_000));
    await pass(30);
    expect(relay.closed).toEqual([["ann", "overflow"]]);
  });

  test.each([
    ["too long", times(17, () => Buffer.alloc(1 + MAX_CONTROL_LENGTH_TO_RELAY / 16, "1"))],
    ["not JSON", [Buffer.from("{\n")]],
    ["not UTF-8", [[34, 255, 34, 10]]],
    ["empty", [Buffer.from("\n")]],
  ])("a message that is %s ends the session", async (_name, segments) => {
    const { relay, raw, seal } = await enterRaw();
    await raw.deliver(segments.map((bytes, sequence) => seal(segmentPayload(sequence, bytes))));
    await pass(30);
    expect([relay.controls, relay.closed]).toEqual([[], [["ann", "overflow"]]]);
  });

  test("segments beyond the window are not kept", async () => {
    const { relay, raw, seal } = await enterRaw();
    await raw.deliver(times(40, (index) => seal(segmentPayload(39 - index, [49, 10]))));
    expect(relay.controls.length).toBe(32);
  });
});

test("a goodbye's repeats are not counted as forged, but packets long after it are", async () => {
  const { relay, hop, client } = await joinThroughHop();
  await client.connection.close();
  await settle();
  expect([relay.closed, relay.dropped]).toEqual([[["ann", "left"]], NONE]);
  await pass(2100);
  hop.toRelay(hop.up.at(-1));
  await settle();
  expect(relay.dropped).toEqual({ ...NONE, forged: 1 });
});

test("a client cannot end its session with one of the relay's reasons", async () => {
  const { relay, raw, seal } = await enterRaw();
  await raw.deliver([seal(writeClose({ reason: "revoked" }))]);
  expect(relay.closed).toEqual([["ann", "left"]]);
});
