import { beforeEach, describe, expect, test, vi } from "vitest";
import { CHALLENGE, HELLO, REQUEST, SEALED } from "../../../src/voip/wire/packets.ts";
import { openRawClient } from "./raw-client.ts";
import {
  bindUdp,
  frameOf,
  IN_CHANNEL,
  join,
  joinThroughHop,
  pass,
  portOf,
  SECRET,
  settle,
  simulateTime,
  startClient,
  startHop,
  startRelay,
  until,
} from "./support.ts";

beforeEach(simulateTime);

const deliverAll = (_packet, deliver) => deliver();

/** Takes packets and never answers, like a firewall or a machine that is off. */
const silentUrl = async () => `udp://127.0.0.1:${(await bindUdp()).address().port}`;

async function millisecondsUntil(condition: () => unknown) {
  const start = performance.now();
  await until(condition);
  return performance.now() - start;
}

test("an idle session stays up on a few small packets", async () => {
  const { relay, hop, client } = await joinThroughHop();
  await pass(12_000);
  expect([relay.closed, client.interruptions]).toEqual([[], []]);
  expect(hop.up.length).toBeLessThan(30);
});

test("a client falls back to WebSocket where UDP is blocked", async () => {
  const { gateway, opened } = await startRelay();
  const client = startClient(gateway.issueTicket("ann", { urls: [await silentUrl(), gateway.urls[1]] }));
  expect(await millisecondsUntil(() => client.urls.length)).toBeLessThan(1000);
  expect([client.urls, opened[0].transport]).toEqual([[gateway.urls[1]], "ws"]);
});

test("it falls back too where UDP passes only the hello", async () => {
  const { gateway } = await startRelay();
  const hop = await startHop(gateway.urls[0]);
  hop.route = (packet, deliver) => packet[0] <= CHALLENGE && deliver();
  expect((await join(gateway.issueTicket("ann", { urls: [hop.url, gateway.urls[1]] }))).urls).toEqual([
    gateway.urls[1],
  ]);
});

test("losing each packet of the handshake twice costs neither the ticket nor UDP", async () => {
  const { gateway, opened } = await startRelay();
  const hop = await startHop(gateway.urls[0]);
  const toLose = { [HELLO]: 2, [REQUEST]: 2, [SEALED]: 2 };
  hop.route = (packet, deliver) => toLose[packet[0]]-- > 0 || deliver();
  const client = await join(gateway.issueTicket("ann", { urls: [hop.url, gateway.urls[1]] }));
  expect([client.urls, opened.length]).toEqual([[hop.url], 1]);
});

test("a client whose admission never reached it uses the same ticket on the next URL", async () => {
  const { gateway, closed } = await startRelay();
  const hop = await startHop(gateway.urls[0]);
  hop.route = (packet, deliver) => packet[0] !== SEALED && deliver();
  const client = await join(gateway.issueTicket("ann", { urls: [hop.url, gateway.urls[1]] }));
  expect([client.urls, closed]).toEqual([[gateway.urls[1]], [["ann", "moved"]]]);
});

describe("UDP that is dropped for 4 s", () => {
  /** Both ends, or one, speak in every tick. Gives the longest silence in milliseconds, and what each phase lost. */
  async function outage({ drops, talks = ["up", "down"], delay = 0 }) {
    const relay = await startRelay({ secret: SECRET });
    const stranger = await startRelay({ secret: SECRET });
    const hop = await startHop(relay.gateway.urls[0]);
    const urls = [hop.url, ...stranger.gateway.urls.slice(1), relay.gateway.urls[1]];
    const client = await join(relay.gateway.issueTicket("ann", { urls }));
    const [session] = relay.opened;
    const onTheWay = [];
    let sequence = 0;
    async function talk(ticks: number, dropped: string[]) {
      hop.route = (_packet, deliver, way) => dropped.includes(way) || onTheWay.push([sequence + delay, deliver]);
      for (const end = sequence + ticks; sequence < end; sequence++) {
        if (talks.includes("up")) client.connection.sendFrame(frameOf(sequence));
        if (talks.includes("down")) session.queueFrame(1, frameOf(sequence), IN_CHANNEL);
        session.flush();
        await settle();
        while (onTheWay[0]?.[0] <= sequence) onTheWay.shift()[1]();
        await pass(15);
      }
      return [session.transport, client.connection.url];
    }
    expect(await talk(50, [])).toEqual(["udp", hop.url]);
    expect(await talk(267, drops)).toEqual(["ws", urls[2]]);
    expect(await talk(300, [])).toEqual(["udp", hop.url]);
    expect([client.interruptions, relay.opened.length, stranger.opened, relay.closed]).toEqual([[], 1, [], []]);
    return talks.map((way) => {
      const heard = new Set((way === "up" ? relay : client).frames.map((frame) => frame.sequence));
      return Array.from({ length: sequence - delay }, (_, each) => each).filter((each) => !heard.has(each));
    });
  }

  test.each([
    { drops: ["up", "down"] },
    { drops: ["up", "down"], delay: 2 },
    { drops: ["up", "down"], talks: ["up"] },
    { drops: ["up", "down"], talks: ["down"] },
    { drops: ["up"] },
    { drops: ["down"] },
  ])("costs under 0.5 s, and the return to it nothing: %j", async (conditions) => {
    for (const lost of await outage(conditions))
      expect(lost.filter((each) => each < 50 || 15 * (each - 50) >= 500)).toEqual([]);
  });
});

test("a client that began on WebSocket moves to UDP when that is let through", async () => {
  const { gateway, opened } = await startRelay();
  const hop = await startHop(gateway.urls[0]);
  hop.route = () => {};
  const client = await join(gateway.issueTicket("ann", { urls: [hop.url, gateway.urls[1]] }));
  await pass(10_000);
  expect([opened[0].transport, hop.up.length < 25]).toEqual(["ws", true]);
  hop.route = deliverAll;
  expect(await millisecondsUntil(() => opened[0].transport === "udp")).toBeLessThan(4000);
  await pass(2000);
  expect([client.interruptions, opened.length, opened[0].spare]).toEqual([[], 1, undefined]);
});

test("a stall of the network for 2 s does not end the session", async () => {
  const { relay, hop, client } = await joinThroughHop();
  const held = [];
  hop.route = (_packet, deliver) => held.push(deliver);
  client.connection.sendFrame(frameOf(1));
  await pass(2000);
  hop.route = deliverAll;
  for (const deliver of held) deliver();
  await pass(2000);
  expect([client.interruptions, relay.opened.length, relay.frames]).toEqual([[], 1, [frameOf(1)]]);
});

test("a stall of the link's own thread does not count as silence", async () => {
  const { relay, client } = await joinThroughHop();
  const now = performance.now.bind(performance);
  const jumped = vi.spyOn(performance, "now").mockImplementation(() => now() + 20_000);
  await pass(1000);
  jumped.mockRestore();
  expect([client.interruptions, relay.closed]).toEqual([[], []]);
});

test("a client comes back by itself after a long outage", async () => {
  const { relay, hop, client } = await joinThroughHop();
  hop.route = () => {};
  await pass(15_000);
  expect([client.connection.state, client.interruptions, relay.closed]).toEqual([
    "reconnecting",
    ["lost"],
    [["ann", "lost"]],
  ]);
  expect(client.connection.sendFrame(frameOf(1))).toBe(false);
  hop.route = deliverAll;
  expect(await millisecondsUntil(() => client.urls.length === 2)).toBeLessThan(2500);
  client.connection.sendFrame(frameOf(2));
  await until(() => relay.frames.length);
  expect(relay.frames).toEqual([frameOf(2)]);
  expect(client.connection.counters).toMatchObject({ reconnects: 1, unsentFrames: 1, framesOut: 1 });
});

test.each([1, 2, 6])(
  "after a relay vanishes without a word, behind %i dead URLs, the next has the client in 2.3 s",
  async (dead) => {
    const [first, second] = [await startRelay({ secret: SECRET }), await startRelay({ secret: SECRET })];
    const hop = await startHop(first.gateway.urls[0]);
    const others = await Promise.all(Array.from({ length: dead - 1 }, silentUrl));
    const client = await join(first.gateway.issueTicket("ann", { urls: [hop.url, ...others, ...second.gateway.urls] }));
    hop.route = () => {};
    expect(await millisecondsUntil(() => client.urls.length === 2)).toBeLessThan(2300);
    expect([client.connection.url, second.opened[0].player]).toEqual([second.gateway.urls[0], "ann"]);
  },
);

test.each(["udp", "ws"])("a relay that shuts down sends its %s clients on at once", async (scheme) => {
  const [first, second] = [await startRelay({ secret: SECRET }), await startRelay({ secret: SECRET })];
  const urls = [...first.gateway.urls, ...second.gateway.urls];
  const client = await join(first.gateway.issueTicket("ann", { urls }), { schemes: [scheme] });
  await first.gateway.close();
  expect(await millisecondsUntil(() => second.opened.length)).toBeLessThan(600);
  expect([client.interruptions, first.closed]).toEqual([["shutdown"], [["ann", "shutdown"]]]);
});

test("a relay that restarts takes its clients back with the same secret, and ends them with another", async () => {
  const first = await startRelay({ secret: SECRET });
  const listen = { port: portOf(first.gateway.urls[0]), websocket: false };
  const client = await join(first.gateway.issueTicket("ann"), { timeoutSeconds: 2 });
  await first.gateway.close();
  const second = await startRelay({ secret: SECRET, listen });
  await until(() => client.urls.length === 2);
  await second.gateway.close();
  await startRelay({ listen });
  expect(await client.end()).toMatchObject({ reason: "invalid", message: expect.stringMatching(/restart/) });
});

test("a first connection gives up in time, and says what it tried", async () => {
  const { gateway } = await startRelay();
  const urls = [await silentUrl(), gateway.urls[1]];
  const ticket = gateway.issueTicket("ann", { urls });
  await gateway.close();
  const client = startClient(ticket, { timeoutSeconds: 2 });
  expect(await millisecondsUntil(() => client.ends.length)).toBeCloseTo(2000, -2);
  expect(client.ends[0].reason).toBe("unreachable");
  expect(client.ends[0].message).toContain(`${urls[0]} (no answer), ${urls[1]} (connect ECONNREFUSED`);
});

test("a relay of another version is named as that", async () => {
  const { gateway } = await startRelay();
  const hop = await startHop(gateway.urls[0]);
  hop.route = (packet, deliver) => {
    if (packet[0] === CHALLENGE) packet[1]++;
    deliver();
  };
  expect((await startClient(gateway.issueTicket("ann", { urls: [hop.url] })).end()).reason).toBe("version");
});

test("a hello of version 1 is answered with this version, which is how an old client learns of the mismatch", async () => {
  const raw = await openRawClient((await startRelay()).gateway);
  const hello = Uint8Array.from({ length: 128 }, (_, index) => [HELLO, 1][index] ?? index);
  expect([...(await raw.ask(hello, CHALLENGE)).subarray(0, 18)]).toEqual([CHALLENGE, 2, ...hello.subarray(2, 18)]);
});

test("a client that is closed at any moment of its handshake has no more events, and leaves no timer", async () => {
  const { gateway } = await startRelay();
  for (let ticks = 0; ticks < 8; ticks++) {
    const client = startClient(gateway.issueTicket(`player ${ticks}`), { schemes: [ticks % 2 ? "udp" : "ws"] });
    await pass(15 * ticks);
    const connections = client.urls.length;
    await client.connection.close();
    await pass(300);
    expect([client.urls.length, client.interruptions, client.ends]).toEqual([connections, [], []]);
  }
  await gateway.close();
  expect(vi.getTimerCount()).toBe(0);
});
