// The relay's thread. It owns the sockets and the snapshot, and needs nothing from the game's to serve a client.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { packError } from "../../../platform/addon.ts";
import { nameThread, raisePriority } from "../../../platform/node/addon.ts";
import { obeyExit } from "../../link/node/exit.ts";
import { NatsBus } from "../cluster/bus.ts";
import { Cluster } from "../cluster/cluster.ts";
import type { WorkerAnswer, WorkerOrder } from "../messages.ts";
import type { RelayConfig } from "../options.ts";
import { CommandRunner, FeedWriter } from "../worker/commands.ts";
import { RelayServer, transportsOf } from "../worker/server.ts";

const game = parentPort as MessagePort;
const answer = (message: WorkerAnswer): void => game.postMessage(message);

async function serve(options: RelayConfig): Promise<void> {
  // The game can be warned only once it has been greeted.
  const early: string[] = [];
  let warn = (message: string): unknown => early.push(message);
  const bus = options.cluster && (await NatsBus.open(options.cluster, (message) => warn(message)));
  const server = new RelayServer(options);
  await server.gateway.listen(await transportsOf(options));
  const cluster = bus && new Cluster(server, bus, options, (message) => warn(message));
  await cluster?.catchUp();

  const commands = new CommandRunner(server, answer, cluster);
  warn = (message) => commands.report({ type: "warning", code: "cluster-failed", message });
  setImmediate(() => early.forEach(warn));
  server.observers.add(commands);
  game.on("message", async (order: WorkerOrder) => {
    if (Array.isArray(order)) {
      commands.commandsStage(order);
    } else if (order.type === "feed") {
      const feed = new FeedWriter(order.port, order.filter);
      server.observers.add(feed);
      order.port.once("close", () => server.observers.delete(feed));
      if (cluster) order.port.once("close", cluster.record(order.filter));
    } else {
      await Promise.all([cluster?.close(), server.close()]);
      for (const observer of server.observers) if (observer instanceof FeedWriter) observer.end();
      commands.flush();
      // It ends only this thread. A game's own transport may have left something open.
      setImmediate(() => process.exit());
    }
  });
}

nameThread("tutti-relay");
raisePriority();
obeyExit();
await serve(workerData).catch((error) => answer(packError(error, "connection-failed")));
