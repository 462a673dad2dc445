// What crowds cost a relay, and what a second relay adds. It takes about 100 s, and needs two cores to itself.
import { available } from "../test/support/requirements.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";
import { measureCrowd } from "./voip/one-relay.ts";
import { measureCluster } from "./voip/two-relays.ts";

/** How much more a player may cost in the large crowd than in the middle one. With a square law it would be 2.5. */
const LINEAR = 1.3;

/** UDP and IPv4, in bytes. */
const HEADERS = 28;

const percent = (share: number, digits = 0): string => `${(100 * share).toFixed(digits)}%`;
const ms = (milliseconds: number): string => `${milliseconds.toFixed(1)} ms`;
const times = (ratio: number): string => `${ratio.toFixed(2)}×`;

printHeading("One relay: all players moving, and a fifth of them talking at 32 kbit/s");
const crowds = [
  await measureCrowd(20, "udp"),
  await measureCrowd(200, "udp"),
  await measureCrowd(500, "udp"),
  await measureCrowd(200, "ws"),
];
type Crowd = (typeof crowds)[number];
const kilobits = ({ packets, bytes }: Crowd["up"], players: number): string =>
  `${((8 * (bytes + HEADERS * packets)) / players / 1000).toFixed(0)} kbit/s`;
const rows: Record<string, (crowd: Crowd) => string> = {
  "Talkers heard, each": ({ talkersHeard }) => talkersHeard.toFixed(1),
  "Packets sent a second": ({ down }) => down.packets.toFixed(0),
  "CPU, of one core": ({ cpu }) => percent(cpu),
  "Floor: bare encrypted sends": ({ floor }) => percent(floor),
  Loss: ({ loss }) => percent(loss, 3),
  "Added delay, median": ({ delay }) => ms(delay.median),
  "Added delay, p99": ({ delay }) => ms(delay.p99),
  "Generator's lag, p99": ({ generator }) => ms(generator.lag),
  "Generator's CPU": ({ generator }) => percent(generator.cpu),
  "Memory over an empty relay": ({ addedBytes }) => `${(addedBytes / 1e6).toFixed(0)} MB`,
  "To each player": ({ scheme, down, players }) => (scheme === "udp" ? kilobits(down, players) : ""),
  "From each player": ({ scheme, up, players }) => (scheme === "udp" ? kilobits(up, players) : ""),
};
printTable([
  ["Players", ...crowds.map(({ players, scheme }) => `${players}, ${scheme === "udp" ? "UDP" : "WebSocket"}`)],
  ...Object.entries(rows).map(([name, show]) => [name, ...crowds.map(show)]),
]);

const [, middle, large, browsers] = crowds;
const growth = (cost: "cpu" | "addedBytes"): number => large[cost] / large.players / (middle[cost] / middle.players);
// No relay takes much over one core, so it fits only if it also sent what it should, and had no backlog.
const served = ({ talkersHeard, loss, delay }: Crowd): boolean =>
  Math.abs(talkersHeard - 8) <= 0.5 && loss < 0.001 && delay.median <= 25;
const linear = (cost: "cpu" | "addedBytes"): boolean => served(middle) && served(large) && growth(cost) <= LINEAR;
const overFloor = middle.cpu / middle.floor;
printGoal("200 listeners take at most twice the floor", served(middle) && overFloor <= 2, times(overFloor));
printGoal("500 fit in one core", served(large) && large.cpu < 1, percent(large.cpu));
printGoal("500 lose under 0.1%", large.loss < 0.001, percent(large.loss, 3));
printGoal("500 have at most 25 ms added at p99", large.delay.p99 <= 25, ms(large.delay.p99));
printGoal("200 WebSocket listeners fit in one core", served(browsers) && browsers.cpu < 1, percent(browsers.cpu));
printGoal(`CPU a player at 500 is within ${LINEAR}× that at 200`, linear("cpu"), times(growth("cpu")));
printGoal("So is memory", linear("addedBytes"), times(growth("addedBytes")));

if (available("nats-server")) {
  const { players, delay, lag, hop, natsGap, relayGap } = await measureCluster();
  printHeading(`Two relays and two NATS servers, with ${players} players`);
  printTable([
    ["", "Median", "p99"],
    ["Added delay, all listeners", ms(delay.median), ms(delay.p99)],
    ["The extra hop", ms(hop.median), ms(hop.p99)],
    ["Generator's lag", "", ms(lag)],
  ]);
  printGoal("The extra hop adds at most 10 ms at p99", hop.p99 <= 10, ms(hop.p99));
  printGoal("Killing a NATS server leaves a gap under 250 ms", natsGap < 250, ms(natsGap));
  printGoal("Killing a relay leaves a gap under 3 s", relayGap < 3000, ms(relayGap));
} else printGoal("Two relays", false, "not measured, for want of nats-server");
