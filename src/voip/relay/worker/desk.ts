import { randomUUID } from "node:crypto";
import { messageOf } from "../../../platform/addon.ts";
import type { Cluster } from "../cluster/cluster.ts";
import type { Player } from "../core/player.ts";
import { type Command, type Report, wallTime } from "../messages.ts";
import type { Observer, Station } from "./station.ts";
import { playersOf, statsOf } from "./status.ts";

/** Carries out the game's commands, which have been checked, and reports back. It never waits for the game. */
export class Desk implements Observer {
  readonly #station: Station;
  readonly #post: (reports: Report[]) => void;
  readonly #cluster: Cluster | undefined;
  #reports: Report[] = [];

  constructor(station: Station, post: (reports: Report[]) => void, cluster?: Cluster) {
    this.#station = station;
    this.#post = post;
    this.#cluster = cluster;
    // A relay that restarts in a living cluster has forgotten nothing. To be told it all again would undo later changes.
    const instance = cluster ? String(cluster.founded) : randomUUID();
    const present = [...station.board.players.values()].flatMap(({ id, room, speaking }) => {
      return room ? { player: id, speaking } : [];
    });
    this.report({ type: "hello", instance, urls: station.gateway.urls, time: wallTime(performance.now()), present });
  }

  commandsStage(commands: readonly Command[]): void {
    const start = performance.now();
    for (const command of commands) {
      const { id } = command;
      try {
        const result = this.#execute(command);
        if (id !== undefined) this.report({ type: "reply", id, result });
      } catch (error) {
        this.report({ type: "reply", id, error: { message: messageOf(error) } });
      }
    }
    this.#station.stageMilliseconds.commands += performance.now() - start;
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

  #execute(command: Command): unknown {
    const station = this.#station;
    switch (command.type) {
      case "update":
        return station.update(command.player, command.settings);
      case "admit": {
        const ticket = station.gateway.issueTicket(command.player, command.ticket);
        station.update(command.player, command.settings ?? {});
        return ticket;
      }
      case "kick":
        return station.kick(command.player, command.reason);
      case "remove":
        return station.remove(command.player);
      case "players":
        return playersOf(station);
      case "stats":
        return { ...statsOf(station), ...(this.#cluster && { cluster: this.#cluster.stats }) };
      case "ping":
        return undefined;
    }
  }
}
