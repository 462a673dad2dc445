import { describe, expect, test } from "vitest";
import { Random } from "../../../src/dsp/random.ts";
import { MASK_2D, MASK_3D, MASK_SPEAKER } from "../../../src/voip/wire/frames.ts";
import { MAX_CONTROL_LENGTH_TO_CLIENT, MAX_OPUS_BYTES, MAX_PACKET_BYTES } from "../../../src/voip/wire/packets.ts";
import { frameOf, IN_CHANNEL, join, joinThroughHop, pass, simulateTime, startRelay, until } from "./support.ts";

const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);

describe.each(["udp", "ws"])("over %s", (scheme) => {
  async function start(player = "ann") {
    const relay = await startRelay();
    const client = await join(relay.gateway.issueTicket(player), { schemes: [scheme] });
    return { relay, client, session: relay.opened[0] };
  }

  test("frames and control messages pass both ways, and a goodbye ends the session", async () => {
    const { relay, client, session } = await start();
    expect([session.player, session.transport, client.connection.player]).toEqual(["ann", scheme, "ann"]);
    const spoken = { ...frameOf(0), channels: [1, 15], proximity: false };
    expect(client.connection.sendFrame(spoken)).toBe(true);
    client.connection.sendControl({ speaking: true });
    const delivery = { mask: 7, channels: [2], loudspeakers: [0, 5], position: { x: 1, y: -2, z: 0.5 } };
    session.queueFrame(9, spoken, delivery);
    session.flush();
    session.sendControl(["<b>héllo</b> \ud800 🎤"]);
    await until(() => relay.controls.length && client.controls.length);

    const { channels: _, proximity: __, ...speech } = spoken;
    expect(relay.frames).toEqual([spoken]);
    expect(client.frames).toEqual([{ ...speech, ...delivery, talker: 9 }]);
    expect(relay.controls).toEqual([{ speaking: true }]);
    expect(client.controls).toEqual([["<b>héllo</b> \ud800 🎤"]]);
    await until(() => session.roundTrip > 0 && client.connection.roundTrip > 0);
    expect(Object.values(relay.dropped)).toEqual([0, 0, 0, 0, 0, 0]);

    await client.connection.close();
    await until(() => relay.closed.length);
    expect(relay.closed).toEqual([["ann", "left"]]);
    expect(session.queueFrame(9, spoken, delivery)).toBe(false);
    expect(client.connection.sendFrame(spoken)).toBe(false);
    expect(client.ends).toEqual([]);
  });

  test("packets of every size arrive whole", async () => {
    const { client, session } = await start();
    for (const bytes of upTo(MAX_OPUS_BYTES)) {
      session.queueFrame(1, frameOf(0, 1 + bytes), IN_CHANNEL);
      session.flush();
      if (bytes % 32 === 31) await until(() => client.frames.length > bytes);
    }
    expect(client.frames.map(({ opus }) => opus.length - 1)).toEqual(upTo(MAX_OPUS_BYTES));
  });

  test("the longest control message arrives whole, and a longer one restarts the session", async () => {
    const { relay, client, session } = await start();
    const longest = "x".repeat(MAX_CONTROL_LENGTH_TO_CLIENT - 2);
    session.sendControl(longest);
    await until(() => client.controls.length);
    expect(client.controls[0] === longest).toBe(true);
    session.sendControl(`${longest}x`);
    expect(relay.closed).toEqual([]);
    await until(() => client.urls.length === 2);
    expect(relay.closed).toEqual([["ann", "overflow"]]);
    expect(client.interruptions).toEqual(["overflow"]);
  });

  test("the longest id, of any code units, survives the ticket and the handshake", async () => {
    const player = '\ud800\0"é'.repeat(32);
    const { client, session } = await start(player);
    expect([session.player, client.connection.player]).toEqual([player, player]);
  });

  test("a kick tells the client why, and is final", async () => {
    const { relay, client } = await start();
    relay.gateway.revoke("ann", `x${"🎤".repeat(300)}`);
    expect(await client.end()).toMatchObject({ reason: "revoked", detail: `x${"🎤".repeat(199)}` });
    expect(relay.closed).toEqual([["ann", "revoked"]]);
    expect([client.connection.state, client.interruptions]).toEqual(["closed", []]);
  });
});

test("a listener's frames share packets of at most 1,200 bytes", async () => {
  const { relay, hop, client, session } = await joinThroughHop();
  const { counters } = relay.gateway;
  const before = counters.packetsOut;
  for (const talker of upTo(8)) session.queueFrame(talker, frameOf(talker), IN_CHANNEL);
  expect(counters.packetsOut).toBe(before);
  session.flush();
  session.flush();
  expect(counters.packetsOut).toBe(before + 1);

  const numbers = upTo(20).map(() => 2 ** 32 - 1);
  const everywhere = { channels: numbers, loudspeakers: numbers, position: { x: 1, y: 2, z: 3 } };
  const largest = { ...frameOf(1, MAX_OPUS_BYTES), sequence: 2 ** 49 - 1, samplePosition: 2 ** 49 - 1 };
  session.queueFrame(2 ** 32 - 1, largest, { ...everywhere, mask: MASK_2D | MASK_3D | MASK_SPEAKER });
  for (const index of upTo(60)) session.queueFrame(1, frameOf(index, 1 + index * 9), IN_CHANNEL);
  session.flush();
  await until(() => client.frames.length === 69);
  expect(client.frames[8]).toMatchObject({ sequence: 2 ** 49 - 1, opus: largest.opus, channels: numbers.slice(4) });
  expect(client.frames.slice(9).map(({ opus }) => opus)).toEqual(upTo(60).map((i) => frameOf(i, 1 + i * 9).opus));
  expect(Math.max(...hop.down.map(({ length }) => length))).toBeLessThanOrEqual(MAX_PACKET_BYTES);
});

test("a control message waits for a bundle that has been begun, and does not cut it short", async () => {
  simulateTime();
  const { hop, client, session } = await joinThroughHop();
  await pass(90);
  const before = hop.down.length;
  session.queueFrame(1, frameOf(0), IN_CHANNEL);
  session.sendControl("news");
  await pass(60);
  session.flush();
  await until(() => client.controls.length);
  expect([hop.down.length - before, client.frames.length]).toEqual([1, 1]);
});

test("an overloaded relay waits a second for an ack before it sends again", async () => {
  simulateTime();
  const { relay, hop, session } = await joinThroughHop();
  await pass(90);
  relay.gateway.isOverloaded = true;
  hop.route = (_packet, deliver, direction) => direction === "down" && deliver();
  session.sendControl("news");
  await pass(900);
  expect(relay.gateway.counters.controlResends).toBe(0);
  await pass(300);
  expect(relay.gateway.counters.controlResends).toBe(1);
});

test("control messages arrive once and in order, though packets are lost, repeated and swapped", async () => {
  const { relay, hop, client, session } = await joinThroughHop();
  const random = new Random();
  random.seed(7);
  const held = { up: [], down: [] };
  hop.route = (_packet, deliver, direction) => {
    const luck = random.next();
    if (luck < 0.1) return;
    held[direction].push(deliver);
    if (luck < 0.2) held[direction].push(deliver);
    if (luck < 0.85) for (const each of held[direction].splice(0).reverse()) each();
  };
  const messages = upTo(100).map((index) => ({ index, text: "é".repeat(index * 7) }));
  for (const message of messages) {
    session.sendControl(message);
    client.connection.sendControl(message);
  }
  await until(() => relay.controls.length >= 100 && client.controls.length >= 100);
  expect(relay.controls).toEqual(messages);
  expect(client.controls).toEqual(messages);
  expect(relay.gateway.counters.controlResends).toBeGreaterThan(0);
  expect(client.connection.counters.controlResends).toBeGreaterThan(0);
});
