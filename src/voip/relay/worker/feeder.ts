import type { MessagePort } from "node:worker_threads";
import type { TalkerFrame } from "../../wire/frames.ts";
import type { TalkerFilter } from "../contract.ts";
import type { Player } from "../core/player.ts";
import { type FedFrame, writeBatch } from "../recording/feed.ts";
import type { Observer } from "./station.ts";

/** Batches are the recorder's clock, so one leaves this often even in silence. In milliseconds. */
const HEARTBEAT = 100;

/** The relay's end of a feed. A port queues without limit, so a slow disk delays nobody and loses nothing. */
export class Feeder implements Observer {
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
