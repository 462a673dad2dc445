import { setTimeout as sleep } from "node:timers/promises";
import type { Clients, Scheme } from "./clients.ts";
import type { Floor } from "./floor.ts";
import { SHORT_PAUSES, startHelper } from "./helper.ts";
import type { Host } from "./host.ts";

/** From the relay's start. The compiler shares its core at first, and V8 compacts quiet threads' heaps after 8 s. */
const SETTLED_SECONDS = 10;
/** From the last arrival. A rush of them is an overload too, which takes this long to pass. */
const JOINED_SECONDS = 5;
const FLOOR_SECONDS = 2;

/** One client in so many is the product's in every part, and is timed. A prime, so that they share no turn of the relay's. */
const TIMED_EVERY = 11;

/** Runs one crowd in fresh processes, and measures it for so many seconds. */
export async function measureCrowd(scheme: Scheme, players: number, { rooms = 1, seconds = 4 } = {}) {
  const host = startHelper<Host>("host.ts", 1);
  const clients = startHelper<Clients>("clients.ts", 0, SHORT_PAUSES);
  try {
    await host.call("open", {});
    const settled = sleep(1000 * SETTLED_SECONDS);
    const empty = await host.call("read");
    const admissions = Array.from({ length: players }, (_, index) => ({ settings: { room: `room-${index % rooms}` } }));
    const tickets = await host.call("populate", admissions, players / rooms);
    const parts = tickets.map((ticket, index) => ({ ticket, skims: index % TIMED_EVERY !== 0 }));
    await clients.call("join", parts, scheme);
    await Promise.all([settled, sleep(1000 * JOINED_SECONDS)]);
    const start = await host.call("read");
    const generator = await clients.call("measure", seconds);
    const end = await host.call("read");
    const { spoken, heard } = await clients.call("finish");
    const { stats } = await host.call("read");

    const aSecond = (name: "packetsOut" | "bytesOut" | "packetsIn" | "bytesIn" | "deliveries") =>
      (1000 * (end.stats[name] - start.stats[name])) / (end.at - start.at);
    return {
      scheme,
      players,
      cpu: end.cpu,
      // Both ways, over the whole run. A frame that the relay kept from a slow listener is lost too.
      loss: 1 - (stats.framesIn / spoken) * (heard / (stats.deliveries + stats.staleFrames)),
      delay: generator.delay,
      generator: { cpu: generator.cpu, lag: generator.lag },
      /** Those who ended on another transport. */
      strays: generator.urls.filter((url) => !url?.startsWith(`${scheme}:`)).length,
      talkersHeard: aSecond("deliveries") / players / 50,
      down: { packets: aSecond("packetsOut"), bytes: aSecond("bytesOut") },
      up: { packets: aSecond("packetsIn"), bytes: aSecond("bytesIn") },
      addedBytes: end.residentBytes - empty.residentBytes,
    };
  } finally {
    await Promise.all([host.kill(), clients.kill()]);
  }
}

export type Crowd = Awaited<ReturnType<typeof measureCrowd>>;

/** No relay takes much over one core, so a crowd fits only if it also got what it should, with no backlog. */
export const isServed = ({ talkersHeard, loss, delay, strays }: Crowd): boolean =>
  Math.abs(talkersHeard - 8) <= 0.5 && loss < 0.001 && delay.median <= 25 && strays === 0;

/** The shares of a core that a crowd's packets take on bare sockets: those sent alone, and those of both directions. */
export async function measureFloor({ players, scheme, down, up }: Crowd) {
  const [server, crowd] = [1, 0].map((core) => startHelper<Floor>("floor.ts", core, SHORT_PAUSES));
  try {
    await crowd.call("connect", scheme, await server.call("listen", scheme), players);
    await sleep(200);
    await server.call("sendDown", down);
    await sleep(1500);
    const sending = await server.call("measure", down, FLOOR_SECONDS);
    await crowd.call("sendUp", up);
    await sleep(1500);
    return { sending, bothWays: await server.call("measure", down, FLOOR_SECONDS) };
  } finally {
    await Promise.all([server.kill(), crowd.kill()]);
  }
}
