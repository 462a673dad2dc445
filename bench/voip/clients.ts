// The load generator: real sessions with no Opus. A sample of them check and time every frame, and the rest only count.
import { setTimeout as sleep } from "node:timers/promises";
import { openConnection } from "../../dist/voip/link/node/connect.js";
import type { Connection } from "../../src/voip/link/client/connection.ts";
import type { ConnectionEvents } from "../../src/voip/link/connection-types.ts";
import { aimOf } from "../../src/voip/wire/control.ts";
import { openCheapConnection, skimmed } from "./cheap-link.ts";
import { dial } from "./dial.ts";
import { every, serve, watchCpu } from "./helper.ts";
import { Tally } from "./tally.ts";

/** 20 ms at 32 kbit/s. The first eight bytes say when it was sent. */
const OPUS_BYTES = 80;
const FRAME_MILLISECONDS = 20;
const EVERYWHERE = aimOf({ channels: undefined, proximity: true });

/** Each player talks for 3 s in every 15, so that a fifth do at any time. */
const TURN_FRAMES = 150;
const ROUND_FRAMES = 5 * TURN_FRAMES;

/** They join in batches, and talk from then on. This one thread does every client's half of the handshake. */
const JOINING_AT_ONCE = 20;
const JOINING_MILLISECONDS = 75;

/** As the product's clients have them. One on datagrams keeps WebSocket to fall back to, and pings more for that. */
const SCHEMES = { udp: ["udp", "ws"], ws: ["ws"], webrtc: ["ws", "webrtc"] };
export type Scheme = keyof typeof SCHEMES;

export interface Part {
  ticket: string;
  /** Without it they take turns. */
  talks?: "always" | "never";
  /** Keeps when each of their frames came. */
  logged?: boolean;
  /** They only count their frames, at half the cost. */
  skims?: boolean;
}

interface Client extends Omit<Part, "ticket"> {
  connection: Connection;
  sequence: number;
  talking: boolean;
  /** When each frame came, by when it was sent. */
  arrivals: Map<number, number>;
  heardAt: number;
  longestGap: number;
}

const clients: Client[] = [];
const sentAt = new Float64Array(1);
const sentAtBytes = new Uint8Array(sentAt.buffer);
const opus = new Uint8Array(OPUS_BYTES);
let [delays, lags] = [new Tally(), new Tally()];
let silenced = false;

function hear(client: Client, bytes: Uint8Array): void {
  const now = performance.now();
  client.longestGap = Math.max(client.longestGap, now - client.heardAt);
  client.heardAt = now;
  for (let index = 0; index < sentAtBytes.length; index++) sentAtBytes[index] = bytes[index];
  delays.add(now - sentAt[0]);
  if (client.logged) client.arrivals.set(sentAt[0], now);
}

function connect({ ticket, talks, logged, skims }: Part, scheme: Scheme): Promise<Client> {
  return new Promise((resolve, reject) => {
    const options = { ticket, schemes: SCHEMES[scheme], timeoutSeconds: 30 };
    const events: ConnectionEvents = {
      connected: () => resolve(client),
      interrupted() {},
      ended: ({ message }) => reject(new Error(message)),
      frame: (frame) => skims || hear(client, frame.opus),
      control() {},
    };
    const connection = (skims ? openCheapConnection : openConnection)(options, events, dial);
    // With no spread, they all share one hidden class.
    const client: Client = {
      talks,
      logged,
      connection,
      sequence: 0,
      talking: false,
      arrivals: new Map(),
      heardAt: 0,
      longestGap: 0,
    };
  });
}

function speak(client: Client, index: number, crowd: number, frame: number): void {
  const turn = (frame + Math.floor((index * ROUND_FRAMES) / crowd)) % ROUND_FRAMES;
  const wanted = !silenced && (client.talks ? client.talks === "always" : turn < TURN_FRAMES);
  if (!wanted && !client.talking) return;
  if (wanted !== client.talking) client.connection.sendControl({ type: "speaking", speaking: wanted, aim: EVERYWHERE });
  sentAt[0] = performance.now();
  opus.set(sentAtBytes);
  client.connection.sendFrame({
    sequence: client.sequence++,
    samplePosition: 960 * frame,
    first: !client.talking,
    last: !wanted,
    amplitude: 0.2 + 0.1 * Math.sin(index + frame / 4),
    opus,
    channels: undefined,
    proximity: true,
  });
  client.talking = wanted;
}

const api = {
  /** Resolves when all are connected. Their frames fall evenly over the 20 ms, as those of separate machines do. */
  async join(parts: Part[], scheme: Scheme) {
    every(1, (count, lateness) => {
      lags.add(lateness);
      const frame = Math.floor(count / FRAME_MILLISECONDS);
      for (let index = (count * 7) % FRAME_MILLISECONDS; index < clients.length; index += FRAME_MILLISECONDS) {
        speak(clients[index], index, parts.length, frame);
      }
    });
    while (clients.length < parts.length) {
      const batch = parts.slice(clients.length, clients.length + JOINING_AT_ONCE);
      clients.push(...(await Promise.all(batch.map((part) => connect(part, scheme)))));
      await sleep(JOINING_MILLISECONDS);
    }
  },

  /** Times are in milliseconds. A gap that has not ended counts too. */
  async measure(seconds: number) {
    [delays, lags] = [new Tally(), new Tally()];
    for (const client of clients)
      Object.assign(client, { arrivals: new Map(), heardAt: performance.now(), longestGap: 0 });
    const cpu = watchCpu();
    await sleep(1000 * seconds);
    return {
      cpu: cpu(),
      delay: { median: delays.quantile(0.5), p99: delays.quantile(0.99) },
      lag: lags.quantile(0.99),
      gaps: clients.map(({ longestGap, heardAt }) => Math.max(longestGap, performance.now() - heardAt)),
      arrivals: clients.map(({ arrivals }) => [...arrivals]),
      urls: clients.map(({ connection }) => connection.url),
    };
  },

  /** Stops the talk, waits for what is on its way, and gives the frames of the whole run. */
  async finish() {
    silenced = true;
    await sleep(500);
    const total = (name: "framesIn" | "framesOut" | "unsentFrames") =>
      clients.reduce((sum, { connection }) => sum + connection.counters[name], 0);
    return { spoken: total("framesOut") + total("unsentFrames"), heard: total("framesIn") + skimmed.frames };
  },
};

export type Clients = typeof api;
serve(api);
