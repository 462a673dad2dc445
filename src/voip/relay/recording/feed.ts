// A feed carries talkers' frames, still encoded, from the relay's thread to a recorder's, through a port or a socket.
// Its first batch is empty and marks the start. Any message in the other direction asks for the rest and the end.

import type { MessagePort } from "node:worker_threads";
import { TuttiError } from "../../../platform/addon.ts";
import { ByteReader, ByteWriter } from "../../wire/bytes.ts";
import { readTalkerFrame, type SpeechFrame, writeTalkerFrame } from "../../wire/frames.ts";
import type { ControlAddress } from "../control/access.ts";
import { dial } from "../control/dial.ts";
import { FEED_PATH } from "../messages.ts";
import type { TalkerFilter } from "../options.ts";

export interface FedFrame {
  player: string;
  room: string;
  /** The talker's number. With a new one, sequences and sample positions start afresh. */
  number: number;
  muted: boolean;
  frame: SpeechFrame;
}

export interface Batch {
  /** When it left the relay, in milliseconds since 1970. Its frames came within a tick before. */
  time: number;
  frames: FedFrame[];
}

/** Room for a frame's header and the counts around it. */
const OVERHEAD = 64;

// JSON keeps an id that is not well-formed UTF-16 as it is, which UTF-8 alone would not.
const encoder = new TextEncoder();
const decoder = new TextDecoder();

export function writeBatch({ time, frames }: Batch): Uint8Array<ArrayBuffer> {
  const header = encoder.encode(JSON.stringify([time, frames.map((f) => [f.player, f.room, f.number, f.muted])]));
  const writer = new ByteWriter(
    frames.reduce((sum, { frame }) => sum + frame.opus.length + OVERHEAD, header.length + 8),
  );
  writer.block(header);
  for (const { frame } of frames) writeTalkerFrame(writer, { ...frame, channels: undefined, proximity: true });
  return writer.written().slice();
}

export function readBatch(bytes: Uint8Array): Batch {
  const reader = new ByteReader(bytes);
  const [time, talkers]: [number, [string, string, number, boolean][]] = JSON.parse(
    decoder.decode(reader.block(bytes.length)),
  );
  const frames = talkers.map(([player, room, number, muted]) => {
    return { player, room, number, muted, frame: readTalkerFrame(reader) };
  });
  if (!reader.complete) throw new Error("the relay sent a damaged batch of frames");
  return { time, frames };
}

/** How the recorder's thread reaches a feed by itself, so that the game's has no part in it. */
export type FeedAddress = { port: MessagePort } | { control: ControlAddress; filter: TalkerFilter };

export interface FeedEvents {
  batch(bytes: Uint8Array): void;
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
