// What crowds cost a relay on each transport, beside the floor. It takes about 100 s, and needs two cores to itself.
import { printGoal, printHeading } from "./support/report.ts";
import { type Crowd, isServed, measureCrowd, measureFloor } from "./voip/one-relay.ts";
import { ms, percent, printCrowds, TRANSPORT_NAMES } from "./voip/table.ts";

const MOST_OVER_FLOOR = 1.5;

/** How much more a player may cost in the large crowd than in the small one. With a square law it would be 2.5. */
const LINEAR = 1.3;

/** UDP and IPv4, in bytes. */
const HEADERS = 28;

const times = (ratio: number): string => `${ratio.toFixed(2)}×`;
const kilobits = ({ packets, bytes }: Crowd["up"], players: number): string =>
  `${((8 * (bytes + HEADERS * packets)) / players / 1000).toFixed(0)} kbit/s`;

printHeading("One relay: all players moving, and a fifth of them talking at 32 kbit/s");
const floors = new Map<Crowd, Awaited<ReturnType<typeof measureFloor>>>();
for (const scheme of ["udp", "ws", "webrtc"] as const) {
  const crowd = await measureCrowd(scheme, scheme === "webrtc" ? 100 : 200);
  floors.set(crowd, await measureFloor(crowd));
}
const [small] = floors.keys();
const large = await measureCrowd("udp", 500);

const showFloor = (kind: "sending" | "bothWays") => (crowd: Crowd) => {
  const floor = floors.get(crowd)?.[kind];
  return floor ? `${percent(floor)}, ${times(crowd.cpu / floor)}` : "";
};
printCrowds([...floors.keys(), large], {
  "Floor, and CPU over it": showFloor("bothWays"),
  "The same for its sends alone": showFloor("sending"),
  "Memory over an empty relay": ({ addedBytes }) => `${(addedBytes / 1e6).toFixed(0)} MB`,
  "To each player": ({ scheme, down, players }) => (scheme === "udp" ? kilobits(down, players) : ""),
  "From each player": ({ scheme, up, players }) => (scheme === "udp" ? kilobits(up, players) : ""),
});

for (const [crowd, { bothWays }] of floors) {
  const ratio = crowd.cpu / bothWays;
  const goal = `${TRANSPORT_NAMES[crowd.scheme]} takes at most ${MOST_OVER_FLOOR}× the floor`;
  printGoal(goal, isServed(crowd) && ratio <= MOST_OVER_FLOOR, times(ratio));
}
const growth = (cost: "cpu" | "addedBytes"): number => large[cost] / large.players / (small[cost] / small.players);
const linear = (cost: "cpu" | "addedBytes"): boolean => isServed(small) && isServed(large) && growth(cost) <= LINEAR;
printGoal("500 fit in one core", isServed(large) && large.cpu < 1, percent(large.cpu));
printGoal("500 lose under 0.1%", large.loss < 0.001, percent(large.loss, 3));
printGoal("500 have at most 25 ms added at p99", large.delay.p99 <= 25, ms(large.delay.p99));
printGoal(`CPU a player at 500 is within ${LINEAR}× that at 200`, linear("cpu"), times(growth("cpu")));
printGoal("So is memory", linear("addedBytes"), times(growth("addedBytes")));
