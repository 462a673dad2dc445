import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { startNatsPair } from "../../test/voip/cluster/nats.ts";
import type { Clients, Part } from "./clients.ts";
import { startHelper } from "./helper.ts";
import type { Admission, Host } from "./host.ts";
import { Tally } from "./tally.ts";

const PLAYERS = 50;

/**
 * A probe is three of the players: a talker who never stops, and a listener at each relay who hears
 * only that talker. Such a listener's frames wait for no bundle, so the two arrivals differ by just the hop.
 */
const PROBES = [0, 5, 10, 15].map((talker) => ({ talker, far: talker + 1, near: talker + 2 }));

/** Even players start at the first relay, and odd ones at the second. */
function roleOf(index: number): Admission & Omit<Part, "ticket"> {
  const probe = PROBES.find((each) => Object.values(each).includes(index));
  if (!probe) return {};
  const channels = [`probe-${probe.talker}`];
  if (index === probe.talker) return { settings: { channels }, talks: "always" };
  return { settings: { channels, position: null, maxTalkers: 1 }, talks: "never", logged: true };
}

/** Two relays, each on a NATS server of its own. Times are in milliseconds. */
export async function measureCluster() {
  const nats = await startNatsPair();
  const hosts = [startHelper<Host>("host.ts"), startHelper<Host>("host.ts")];
  const clients = startHelper<Clients>("clients.ts");
  try {
    const secret = randomBytes(32).toString("hex");
    const servers = nats.map(({ url }) => url);
    const first = await hosts[0].call("open", { secret, cluster: { servers } });
    const second = await hosts[1].call("open", { secret, cluster: { servers: servers.toReversed() } });
    const roles = Array.from({ length: PLAYERS }, (_, index) => {
      return { ...roleOf(index), urls: index % 2 === 0 ? [...first, ...second] : [...second, ...first] };
    });
    const tickets = await hosts[1].call("populate", roles);
    await clients.call(
      "join",
      tickets.map((ticket, index) => ({ ticket, talks: roles[index].talks, logged: roles[index].logged })),
      "udp",
    );
    await sleep(2000);

    const steady = await clients.call("measure", 6);
    if (steady.urls.some((url, index) => url !== roles[index].urls[0]))
      throw new Error("A client is at the wrong relay");
    const hops = new Tally();
    for (const { near, far } of PROBES) {
      const there = new Map(steady.arrivals[far]);
      // A frame that is still on its way at the end is left out. One that is lost counts as late.
      for (const [sentAt, at] of steady.arrivals[near].slice(5, -5)) hops.add((there.get(sentAt) ?? Infinity) - at);
    }

    async function longestGapAfter(kill: () => Promise<void>, seconds: number) {
      const [{ gaps }] = await Promise.all([clients.call("measure", seconds), sleep(200).then(kill)]);
      return Math.max(...gaps);
    }
    return {
      players: PLAYERS,
      delay: steady.delay,
      lag: steady.lag,
      hop: { median: hops.quantile(0.5), p99: hops.quantile(0.99) },
      natsGap: await longestGapAfter(nats[0].kill, 1.5),
      relayGap: await longestGapAfter(hosts[0].kill, 3.5),
    };
  } finally {
    await Promise.all([...nats, ...hosts, clients].map(({ kill }) => kill()));
  }
}
