// A feed carries talkers' frames, still encoded, from the relay's thread to a recorder's, through a port or a socket.
// Its first batch is empty and marks the start. Any message in the other direction asks for the rest and the end.

import type { MessagePort } from "node:worker_threads";
import { TuttiError } from "../../../platform/addon.ts";
import type { NumberedFrame } from "../../recording/timeline.ts";
import type { SpeechFrame } from "../../wire/frames.ts";
import type { ControlAddress } from "../control/access.ts";
import { dial } from "../control/dial.ts";
import { FEED_PATH } from "../messages.ts";
import type { TalkerFilter } from "../options.ts";
import type { Player } from "../routing/player.ts";

export interface FedFrame extends NumberedFrame {
  player: string;
  room: string;
  muted: boolean;
}

export interface Batch {
  /** When it left the relay, in milliseconds since 1970. Its frames came within a tick before. */
  time: number;
  frames: FedFrame[];
}

/** On its way a batch is JSON, with the Opus in base64. */
type SentFrame = Omit<FedFrame, "frame"> & { frame: Omit<SpeechFrame, "opus">; opus: string };

export function readBatch(json: string | Buffer): Batch {
  const { time, frames }: { time: number; frames: SentFrame[] } = JSON.parse(String(json));
  return {
    time,
    frames: frames.map(({ opus, frame, ...talker }) => ({
      ...talker,
      frame: { ...frame, opus: Buffer.from(opus, "base64") },
    })),
  };
}

/** Batches are the recorder's clock, so one leaves this often even in silence. In milliseconds. */
const HEARTBEAT = 100;

/** The relay's end of a feed. A port queues without limit, so a slow disk delays nobody and loses nothing. */
export class FeedWriter {
  readonly #port: MessagePort;
  readonly #room: string | undefined;
  readonly #players: ReadonlySet<string> | undefined;
  #frames: SentFrame[] = [];
  #sentAt = 0;

  constructor(port: MessagePort, { room, players }: TalkerFilter) {
    this.#port = port;
    this.#room = room;
    this.#players = players && new Set(players);
    this.#send(performance.now());
    port.once("message", () => this.end());
  }

  frame(
    { id, roomName, number, audible }: Player,
    { sequence, samplePosition, first, last, amplitude, opus }: SpeechFrame,
  ): void {
    if ((this.#room !== undefined && roomName !== this.#room) || this.#players?.has(id) === false) return;
    const frame = { sequence, samplePosition, first, last, amplitude };
    this.#frames.push({
      player: id,
      room: roomName,
      number,
      muted: !audible,
      frame,
      opus: Buffer.from(opus).toString("base64"),
    });
  }

  tick(now: number): void {
    if (this.#frames.length > 0 || now - this.#sentAt >= HEARTBEAT) this.#send(now);
  }

  end(): void {
    this.#send(performance.now());
    this.#port.close();
  }

  #send(now: number): void {
    this.#port.postMessage(JSON.stringify({ time: performance.timeOrigin + now, frames: this.#frames }));
    this.#frames = [];
    this.#sentAt = now;
  }
}

/** How the recorder's thread reaches a feed by itself, so that the game's has no part in it. */
export type FeedAddress = { port: MessagePort } | { control: ControlAddress; filter: TalkerFilter };

export interface FeedEvents {
  batch(json: string | Buffer): void;
  /** Frames are being missed until the next batch. */
  interrupted(message: string): void;
  /** The last event. It has an error if the feed never began. */
  ended(error?: unknown): void;
}

/** Milliseconds. */
const RETRY_INTERVAL = 250;
const END_TIMEOUT = 5000;

/** Returns a function that asks for the rest of the feed and its end. */
export async function openFeed(address: FeedAddress, events: FeedEvents): Promise<() => void> {
  if (!("port" in address)) return openRemoteFeed(address.control, address.filter, events);
  address.port.on("message", events.batch).on("close", () => events.ended());
  return () => address.port.postMessage("end");
}

async function openRemoteFeed(control: ControlAddress, filter: TalkerFilter, events: FeedEvents): Promise<() => void> {
  let begun = false;
  let ending = false;
  let end: (() => void) | undefined;
  const connect = async (): Promise<void> => {
    const socket = await dial(control, FEED_PATH, {
      opened: (opened) => opened.send(JSON.stringify(filter)),
      message(bytes) {
        begun = true;
        events.batch(bytes);
      },
      closed: () => {
        end = undefined;
        if (begun && !ending)
          events.interrupted("lost touch with the relay, so speech is not being recorded until it is back");
        retry();
      },
    });
    end = () => {
      socket.send("end");
      setTimeout(() => socket.terminate(), END_TIMEOUT).unref();
    };
    if (ending) end();
  };
  const retry = (): void => {
    if (!begun) events.ended(new TuttiError("connection-failed", `the relay at ${control.url} sent no feed`));
    else if (ending) events.ended();
    else setTimeout(() => connect().catch(retry), RETRY_INTERVAL);
  };
  await connect().catch(events.ended);
  return () => {
    ending = true;
    end?.();
  };
}
