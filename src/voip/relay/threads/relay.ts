// The relay's thread. It owns the sockets and the snapshot, and needs nothing from the game's to serve a client.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { packError } from "../../../platform/addon.ts";
import { nameThread, raisePriority } from "../../../platform/node/addon.ts";
import { openGateway, openRelayTransports } from "../../link/node/index.ts";
import { Bus } from "../cluster/bus.ts";
import { Cluster } from "../cluster/cluster.ts";
import type { CheckedOptions } from "../options.ts";
import { Desk } from "../worker/desk.ts";
import { Feeder } from "../worker/feeder.ts";
import type { Answer, Order } from "../worker/orders.ts";
import { Station } from "../worker/station.ts";

const game = parentPort as MessagePort;
const answer = (message: Answer): void => game.postMessage(message);

function openStation(options: CheckedOptions): Promise<Station> {
  const { host, port, udp, websocket, tls, publicUrls, secret, maxClients: maxSessions } = options;
  return Station.open(options, async (events) => {
    const transports = await openRelayTransports({ host, port, udp, websocket, tls, transports: options.transports });
    return openGateway({ transports, publicUrls, secret, maxSessions }, events);
  });
}

async function serve(options: CheckedOptions): Promise<void> {
  // The game can be warned only once it has been greeted.
  const early: string[] = [];
  let warn = (message: string): unknown => early.push(message);
  const bus = options.cluster && (await Bus.open(options.cluster, (message) => warn(message)));
  const station = await openStation(options);
  const cluster = bus && new Cluster(station, bus, options, (message) => warn(message));
  await cluster?.catchUp();

  const desk = new Desk(station, answer, cluster);
  warn = (message) => desk.report({ type: "warning", code: "cluster-failed", message });
  setImmediate(() => early.forEach(warn));
  station.observers.add(desk);
  game.on("message", async (order: Order) => {
    if (Array.isArray(order)) {
      desk.commandsStage(order);
    } else if (order.type === "feed") {
      const feeder = new Feeder(order.port, order.filter);
      station.observers.add(feeder);
      order.port.once("close", () => station.observers.delete(feeder));
      if (cluster) order.port.once("close", cluster.record(order.filter));
    } else {
      await Promise.all([cluster?.close(), station.close()]);
      for (const observer of station.observers) if (observer instanceof Feeder) observer.end();
      desk.flush();
      // It ends only this thread. A game's own transport may have left something open.
      process.exit();
    }
  });
}

nameThread("tutti-relay");
raisePriority();
await serve(workerData).catch((error) => {
  // These two keep their class on the way, and mean a wrong option.
  answer(error instanceof TypeError || error instanceof RangeError ? error : packError(error, "connection-failed"));
});
