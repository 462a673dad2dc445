// What a second relay adds. It takes about 20 s.
import { available } from "../test/support/requirements.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";
import { ms } from "./voip/table.ts";
import { measureCluster } from "./voip/two-relays.ts";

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
