import { setTimeout as sleep } from "node:timers/promises";
import type { Clients } from "./clients.ts";
import type { Floor } from "./floor.ts";
import { SHORT_PAUSES, startHelper } from "./helper.ts";
import type { Host } from "./host.ts";

/** The compiler shares the relay's core at first, and 8 s after its start V8 compacts the heap of every quiet thread. */
const WARM_UP_SECONDS = 11;
const SECONDS = 4;
const FLOOR_SECONDS = 2;

/** Runs one crowd in fresh processes, and then the floor at the packet rate and size that the relay reached. */
export async function measureCrowd(players: number, scheme: "udp" | "ws") {
  const host = startHelper<Host>("host.ts", 1);
  const clients = startHelper<Clients>("clients.ts", 0, SHORT_PAUSES);
  const floor = startHelper<Floor>("floor.ts", 1, SHORT_PAUSES);
  try {
    await host.call("open", {});
    const empty = await host.call("read");
    const tickets = await host.call("populate", new Array(players).fill({}));
    await clients.call(
      "join",
      tickets.map((ticket) => ({ ticket })),
      scheme,
    );
    await sleep(1000 * WARM_UP_SECONDS);
    const start = await host.call("read");
    const generator = await clients.call("measure", SECONDS);
    const end = await host.call("read");
    const { spoken, heard } = await clients.call("finish");
    const { stats } = await host.call("read");

    const aSecond = (name: "packetsOut" | "bytesOut" | "packetsIn" | "bytesIn" | "deliveries") =>
      (1000 * (end.stats[name] - start.stats[name])) / (end.at - start.at);
    const [packets, bytes] = [aSecond("packetsOut"), aSecond("bytesOut")];
    const ports = await clients.call("openSinks", players);
    await host.kill();
    return {
      players,
      scheme,
      cpu: end.cpu,
      floor: await floor.call("send", ports, packets, Math.round(bytes / packets), FLOOR_SECONDS),
      // Both ways, over the whole run. A frame that the relay kept from a slow listener is lost too.
      loss: 1 - (stats.framesIn / spoken) * (heard / (stats.deliveries + stats.staleFrames)),
      delay: generator.delay,
      generator: { cpu: generator.cpu, lag: generator.lag },
      talkersHeard: aSecond("deliveries") / players / 50,
      down: { packets, bytes },
      up: { packets: aSecond("packetsIn"), bytes: aSecond("bytesIn") },
      addedBytes: end.residentBytes - empty.residentBytes,
    };
  } finally {
    await Promise.all([host.kill(), clients.kill(), floor.kill()]);
  }
}
