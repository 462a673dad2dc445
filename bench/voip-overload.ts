// A relay at twice the load that fits, on each transport. It takes about 110 s, and needs two cores to itself.
import { printGoal, printHeading } from "./support/report.ts";
import { isServed, measureCrowd } from "./voip/one-relay.ts";
import { ms, printCrowds, TRANSPORT_NAMES } from "./voip/table.ts";

/** The load that fits takes this share of a core. */
const FULL = 0.9;

const ROOM_SIZE = 200;

/** In milliseconds. */
const LONGEST_P99 = 100;

printHeading("One relay: a crowd that fits, and twice the crowd that would fill its core");
for (const scheme of ["udp", "ws", "webrtc"] as const) {
  const rooms = scheme === "webrtc" ? 1 : 2;
  const fitting = await measureCrowd(scheme, scheme === "webrtc" ? 120 : rooms * ROOM_SIZE, { rooms, seconds: 2 });
  const players = Math.round((2 * FULL * fitting.players) / fitting.cpu);
  const double = await measureCrowd(scheme, players, { rooms: Math.round(players / ROOM_SIZE), seconds: 6 });
  printCrowds([fitting, double]);
  const { delay, loss, talkersHeard } = double;
  // The relay keeps a quarter of the eight talkers at least. To get fewer, it must have dropped frames of all.
  const isWhole = isServed(fitting) && loss < 0.001 && talkersHeard >= 1.9;
  const goal = `${TRANSPORT_NAMES[scheme]} loses only whole talkers, and adds under ${LONGEST_P99} ms at p99`;
  printGoal(goal, isWhole && delay.p99 < LONGEST_P99, `${ms(delay.p99)}\n`);
}
