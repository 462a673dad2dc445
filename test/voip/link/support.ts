import { createSocket } from "node:dgram";
import { once } from "node:events";
import { onTestFinished, vi } from "vitest";
import { Gateway } from "../../../src/voip/link/gateway/gateway.ts";
import { openConnection } from "../../../src/voip/link/node/connect.ts";
import { parseRelayOptions } from "../../../src/voip/relay/options.ts";
import { transportsOf } from "../../../src/voip/relay/worker/server.ts";
import { MASK_2D } from "../../../src/voip/wire/frames.ts";

// Its process starts from the built files.
vi.mock("../../../src/voip/link/node/webrtc/relay.ts", () => import("../../../dist/voip/link/node/webrtc/relay.js"));

export const SECRET = "a secret that two relays share";

/**
 * Stops the link's clocks for this test. They move only in `pass` and `until`, a tick at a time, with real packets
 * delivered in between. Call it before anything is opened.
 */
export function simulateTime() {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval", "performance", "Date"] });
  onTestFinished(() => void vi.useRealTimers());
}

/** Lets loopback deliver what was sent, and the answers to that. */
export async function settle(turns = 8) {
  for (let turn = 0; turn < turns; turn++) await new Promise(setImmediate);
}

async function step() {
  if (!vi.isFakeTimers()) return new Promise((resolve) => setTimeout(resolve, 2));
  await settle();
  return vi.advanceTimersByTime(15);
}

/** Simulated milliseconds. */
export async function pass(milliseconds: number) {
  const end = performance.now() + milliseconds;
  await until(() => performance.now() >= end);
  await settle();
}

/** Resolves when the condition holds. The test's own timeout is the only limit. */
export async function until<T>(condition: () => T): Promise<T> {
  let stopped = false;
  onTestFinished(() => {
    stopped = true;
  });
  while (!condition() && !stopped) await step();
  return condition();
}

export function frameOf(sequence: number, bytes = 80) {
  const opus = Uint8Array.from({ length: bytes }, (_, index) => sequence + index);
  const place = { sequence, samplePosition: 960 * sequence, first: sequence === 0, last: false };
  return { ...place, amplitude: 1, opus, channels: undefined, proximity: true };
}

export const IN_CHANNEL = { mask: MASK_2D, channels: [3], loudspeakers: [], position: undefined };

/** A gateway on loopback that logs its events, and closes with the test. */
export async function startRelay({ listen = {}, on = {}, wrap = (transports) => transports, ...options } = {}) {
  const log = { opened: [], closed: [], frames: [], controls: [], records: [], warnings: [] };
  const config = parseRelayOptions({ ...listen, ...options });
  const gateway = new Gateway(config, {
    opened: (session) => log.opened.push(session),
    closed: (session, reason) => log.closed.push([session.player, reason]),
    frame: (_session, frame) => log.frames.push(frame),
    control: (_session, message) => log.controls.push(message),
    ticketRecord: (record) => log.records.push(record),
    ...on,
  });
  onTestFinished(() => gateway.close());
  await gateway.listen(wrap(await transportsOf(config, (message) => log.warnings.push(message))));
  return { gateway, dropped: gateway.counters.dropped, ...log };
}

/** A client that logs its events, and closes with the test. */
export function startClient(ticket: string, options = {}, open = openConnection) {
  const log = { urls: [], interruptions: [], ends: [], frames: [], controls: [] };
  const connection = open(
    { ticket, timeoutSeconds: 60, ...options },
    {
      connected: (url) => log.urls.push(url),
      interrupted: (reason) => log.interruptions.push(reason),
      ended: (end) => log.ends.push(end),
      frame: (frame) => log.frames.push(frame),
      control: (message) => log.controls.push(message),
    },
  );
  onTestFinished(() => connection.close());
  return { connection, ...log, end: () => until(() => log.ends[0]) };
}

export async function join(ticket: string, options = {}, open = openConnection) {
  const client = startClient(ticket, options, open);
  await until(() => client.urls.length + client.ends.length);
  if (client.urls.length === 0) throw new Error(client.ends[0]?.message);
  return client;
}

export const portOf = (url: string) => Number(new URL(url).port);

export async function bindUdp() {
  const socket = createSocket("udp4");
  await once(socket.bind(0, "127.0.0.1"), "listening");
  onTestFinished(() => void socket.close());
  return socket;
}

/**
 * A UDP hop in front of a relay, which logs what passes. `route` may be replaced, to lose, repeat or hold packets. Each
 * client socket gets its own way on, as behind a NAT.
 */
export async function startHop(relayUrl: string) {
  const front = await bindUdp();
  const ways = new Map();
  let open = true;
  onTestFinished(() => {
    open = false;
    for (const way of ways.values()) way.close();
  });
  const hop = {
    url: `udp://127.0.0.1:${front.address().port}`,
    up: [] as Buffer[],
    down: [] as Buffer[],
    route: (_packet: Buffer, deliver: () => void, _direction: "up" | "down"): unknown => deliver(),
    /** From the latest client's address. */
    toRelay: (_packet: Uint8Array) => {},
    toClient: (_packet: Uint8Array) => {},
  };
  front.on("message", (packet, { port }) => {
    if (!open) return;
    const toClient = (bytes) => open && front.send(bytes, port, "127.0.0.1");
    if (!ways.has(port)) {
      const way = createSocket("udp4").bind(0, "127.0.0.1");
      ways.set(port, way);
      way.on("message", (answer) => {
        hop.down.push(answer);
        hop.route(answer, () => toClient(answer), "down");
      });
    }
    const toRelay = (bytes) => open && ways.get(port).send(bytes, portOf(relayUrl), "127.0.0.1");
    Object.assign(hop, { toRelay, toClient });
    hop.up.push(packet);
    hop.route(packet, () => toRelay(packet), "up");
  });
  return hop;
}

/** A relay, and one client who reaches it through a hop. */
export async function joinThroughHop(options = {}) {
  const relay = await startRelay(options);
  const hop = await startHop(relay.gateway.urls[0]);
  const ticket = relay.gateway.issueTicket("ann", { urls: [hop.url] });
  const client = await join(ticket);
  return { relay, hop, ticket, client, session: relay.opened[0] };
}
