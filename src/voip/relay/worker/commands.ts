import { performance } from "node:perf_hooks";
import { getHeapStatistics } from "node:v8";
import type { MessagePort } from "node:worker_threads";
import { messageOf } from "../../../platform/addon.ts";
import type { TalkerFrame } from "../../wire/frames.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { type Command, type Reply, type Report, wallTime } from "../messages.ts";
import type { TalkerFilter } from "../options.ts";
import { type FedFrame, writeBatch } from "../recording/feed.ts";
import type { Player } from "../routing/player.ts";
import type { RelayStats } from "../stats.ts";
import type { PlayerStatus } from "../types.ts";
import type { Observer, RelayServer } from "./server.ts";

function playersOf({ router, gateway, tracker }: RelayServer): PlayerStatus[] {
  const now = performance.now();
  return Array.from(router.players.values(), ({ id, roomName, channels, isPresent, speaking, muted, heard }) => {
    const session = gateway.sessions.get(id);
    const presentState = session ? "connected" : tracker.has(id) ? "reconnecting" : "elsewhere";
    return {
      id,
      room: roomName,
      channels: channels.names.filter((name) => name !== null),
      state: isPresent ? presentState : session ? "waiting" : "absent",
      speaking,
      muted,
      hears: heard.filter(({ talker }) => now < talker.quietAt).map(({ talker }) => talker.id),
      ...(session && { transport: session.transport, roundTrip: session.roundTrip }),
    };
  });
}

function statsOf({ router, gateway, scheduler, shedder, stageMilliseconds }: RelayServer): RelayStats {
  const { framesRelayed, deliveries } = router.counters;
  const { commands, route, send, presence } = stageMilliseconds;
  const { active, idle } = performance.eventLoopUtilization();
  let speaking = 0;
  for (const player of router.players.values()) if (player.speaking) speaking++;
  return {
    uptime: (active + idle) / 1000,
    players: router.players.size,
    connected: gateway.sessions.size,
    speaking,
    rooms: router.rooms.size,
    ...router.counters,
    recipientsPerFrame: framesRelayed > 0 ? deliveries / framesRelayed : 0,
    ...structuredClone(gateway.counters),
    bundleSeconds: router.bundler.period / 1000,
    busySeconds: (active - scheduler.nappedMilliseconds) / 1000,
    talkerShare: shedder.share,
    stageSeconds: { commands: commands / 1000, route: route / 1000, send: send / 1000, presence: presence / 1000 },
    heapBytes: getHeapStatistics().used_heap_size,
    threads: { relay: { ...scheduler.meter.stats } },
  };
}

/** Carries out the game's commands, which have been checked, and reports back. It never waits for the game. */
export class CommandRunner implements Observer {
  readonly #server: RelayServer;
  readonly #post: (reports: Report[]) => void;
  readonly #cluster: Cluster | undefined;
  #reports: Report[] = [];

  constructor(server: RelayServer, post: (reports: Report[]) => void, cluster?: Cluster) {
    this.#server = server;
    this.#post = post;
    this.#cluster = cluster;
    // A relay that restarts in a living cluster has forgotten nothing. To be told it all again would undo later changes.
    const instance = String(server.gateway.foundedAt);
    const present = [...server.router.players.values()].flatMap(({ id, isPresent, speaking }) => {
      return isPresent ? { player: id, speaking } : [];
    });
    this.report({ type: "hello", instance, urls: server.gateway.urls, time: wallTime(performance.now()), present });
  }

  commandsStage(commands: readonly Command[]): void {
    const start = performance.now();
    for (const command of commands) {
      const { id } = command;
      try {
        const reply = this.#execute(command);
        if (id !== undefined) this.report({ type: "reply", id, ...reply });
      } catch (error) {
        this.report({ type: "reply", id, error: { message: messageOf(error) } });
      }
    }
    this.#server.stageMilliseconds.commands += performance.now() - start;
  }

  joined({ id }: Player): void {
    this.report({ type: "joined", player: id, time: wallTime(performance.now()) });
  }

  left({ id }: Player): void {
    this.report({ type: "left", player: id, time: wallTime(performance.now()) });
  }

  speaking({ id, speaking }: Player): void {
    this.report({ type: "speaking", player: id, speaking, time: wallTime(performance.now()) });
  }

  waiting(player: string): void {
    this.report({ type: "waiting", player, time: wallTime(performance.now()) });
  }

  overloaded(): void {
    const message = "The relay cannot keep up, so listeners get fewer talkers until it can";
    this.report({ type: "warning", code: "overload", message });
  }

  report(report: Report): void {
    if (this.#reports.push(report) === 1) queueMicrotask(() => this.flush());
  }

  flush(): void {
    if (this.#reports.length > 0) this.#post(this.#reports);
    this.#reports = [];
  }

  #execute(command: Command): Pick<Reply, "result" | "settings"> {
    const server = this.#server;
    if (command.type === "update") server.update(command.player, command.settings);
    else if (command.type === "kick") server.kick(command.player, command.reason);
    else if (command.type === "remove") server.remove(command.player);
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

/** Batches are the recorder's clock, so one leaves this often even in silence. In milliseconds. */
const HEARTBEAT = 100;

/** The relay's end of a feed. A port queues without limit, so a slow disk delays nobody and loses nothing. */
export class FeedWriter implements Observer {
  readonly #port: MessagePort;
  readonly #room: string | undefined;
  readonly #players: ReadonlySet<string> | undefined;
  #frames: FedFrame[] = [];
  #sentAt = 0;

  constructor(port: MessagePort, { room, players }: TalkerFilter) {
    this.#port = port;
    this.#room = room;
    this.#players = players && new Set(players);
    this.#send(performance.now());
    port.once("message", () => this.end());
  }

  frame({ id, roomName, number, audible }: Player, frame: TalkerFrame): void {
    if ((this.#room !== undefined && roomName !== this.#room) || this.#players?.has(id) === false) return;
    this.#frames.push({ player: id, room: roomName, number, muted: !audible, frame });
  }

  tick(now: number): void {
    if (this.#frames.length > 0 || now - this.#sentAt >= HEARTBEAT) this.#send(now);
  }

  end(): void {
    this.#send(performance.now());
    this.#port.close();
  }

  #send(now: number): void {
    const bytes = writeBatch({ time: performance.timeOrigin + now, frames: this.#frames });
    this.#port.postMessage(bytes, [bytes.buffer]);
    this.#frames = [];
    this.#sentAt = now;
  }
}
