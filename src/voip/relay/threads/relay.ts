// The relay's thread. It owns the sockets and the snapshot, and needs nothing from the game's to serve a client.
import { type MessagePort, workerData } from "node:worker_threads";
import { messageOf, TuttiError } from "../../../platform/addon.ts";
import { raisePriority } from "../../../platform/node/addon.ts";
import { channelToGame, obeyExit } from "../../node-threads.ts";
import { NatsBus } from "../cluster/bus.ts";
import { Cluster } from "../cluster/cluster.ts";
import { batched, type Command, type Reply, type Report, wallTime } from "../messages.ts";
import { SanctionsFile } from "../moderation/file.ts";
import type { RelayConfig, TalkerFilter } from "../options.ts";
import { FeedWriter } from "../recording/feed.ts";
import { namesIn } from "../settings.ts";
import type { RelayWarningCode } from "../types.ts";
import { type Observer, RelayServer, transportsOf } from "../worker/server.ts";
import { playersOf, statsOf } from "../worker/status.ts";

const channel = channelToGame("tutti-relay", "connection-failed");
const report = batched(channel.remote<{ receive(reports: Report[]): void }>("game").receive);

const reporter: Observer = {
  changed(type, { id: player, speaking }) {
    if (type === "speaking") report({ type, player, speaking, time: wallTime() });
    else if (type !== "aimed") report({ type, player, time: wallTime() });
  },
  waiting: (player) => report({ type: "waiting", player, time: wallTime() }),
  sanctioned: (record) => report({ type: "sanction", record }),
  overloaded() {
    const message = "The relay cannot keep up, so listeners get fewer talkers until it can";
    report({ type: "warning", code: "overload", message });
  },
};

/** Carries out the game's commands, which have been checked, and reports back. It never waits for the game. */
export class RelayThread {
  readonly #server: RelayServer;
  readonly #cluster: Cluster | undefined;

  constructor(server: RelayServer, cluster: Cluster | undefined) {
    this.#server = server;
    this.#cluster = cluster;
    // A relay that restarts in a living cluster has forgotten nothing. To be told it all again would undo later changes.
    const instance = String(server.gateway.foundedAt);
    const present = [...server.router.players.values()].flatMap(({ id, isPresent, speaking }) => {
      return isPresent ? { player: id, speaking } : [];
    });
    const sanctions = server.moderator.sanctions.records;
    report({ type: "hello", instance, urls: server.gateway.urls, time: wallTime(), present, sanctions });
    server.observers.add(reporter);
  }

  commandsStage(commands: readonly Command[]): void {
    const start = performance.now();
    for (const command of commands) {
      const { id } = command;
      try {
        const reply = this.#execute(command);
        if (id !== undefined) report({ type: "reply", id, ...reply });
      } catch (error) {
        const code = error instanceof TuttiError ? error.code : undefined;
        report({ type: "reply", id, error: { message: messageOf(error), code } });
      }
    }
    this.#server.stageMilliseconds.commands += performance.now() - start;
  }

  feed({ port }: { port: MessagePort }, filter: TalkerFilter): void {
    const feed = new FeedWriter(port, filter);
    this.#server.observers.add(feed);
    port.once("close", () => this.#server.observers.delete(feed));
    if (this.#cluster) port.once("close", this.#cluster.record(filter));
  }

  setTls(tls: NonNullable<RelayConfig["tls"]>): void {
    for (const listener of this.#server.gateway.listeners) listener.setTls?.(tls);
  }

  async close(): Promise<void> {
    await Promise.all([this.#cluster?.close(), this.#server.close()]);
    for (const observer of this.#server.observers) if (observer instanceof FeedWriter) observer.end();
    // It ends only this thread. A game's own transport may have left something open.
    setImmediate(() => process.exit());
  }

  #execute(command: Command): Pick<Reply, "result" | "settings"> {
    const server = this.#server;
    if (command.type === "update") {
      server.update(command.player, command.settings, command.ofVisit ? namesIn(command.settings) : []);
    } else if (command.type === "kick") server.kick(command.player, command.reason);
    else if (command.type === "remove") server.remove(command.player);
    else if (command.type === "sanction") server.moderator.impose(command.record);
    else if (command.type === "sanctions") return { result: server.moderator.inForce };
    else if (command.type === "players") return { result: playersOf(server) };
    else if (command.type === "stats") {
      return { result: { ...statsOf(server), ...(this.#cluster && { cluster: this.#cluster.stats }) } };
    } else if (command.type === "admit") {
      const result = server.gateway.issueTicket(command.player, command.ticket);
      return { result, settings: server.admit(command.player, command.settings ?? {}) };
    }
    return {};
  }
}

function keepSanctionsIn(path: string, server: RelayServer, warn: (message: string) => void): void {
  const file = new SanctionsFile(path, warn);
  for (const record of file.records) server.moderator.impose(record);
  server.observers.add({ sanctioned: (record) => file.add(record) });
}

async function start(options: RelayConfig = workerData): Promise<void> {
  // The game can be warned only once it has been greeted.
  const early: Report[] = [];
  let tell = (warning: Report): unknown => early.push(warning);
  const warner = (code: RelayWarningCode) => (message: string) => tell({ type: "warning", code, message });
  const bus = options.cluster && (await NatsBus.open(options.cluster, warner("cluster-failed")));
  const server = new RelayServer(options);
  if (options.sanctionsFile) keepSanctionsIn(options.sanctionsFile, server, warner("write-failed"));
  await server.gateway.listen(await transportsOf(options, warner("webrtc-failed")));
  const cluster = bus && new Cluster(server, bus, options, warner("cluster-failed"));
  await cluster?.catchUp();
  channel.serve("relay", new RelayThread(server, cluster));
  tell = report;
  setImmediate(() => early.forEach(tell));
}

raisePriority();
obeyExit();
channel.serve("loader", { start });
