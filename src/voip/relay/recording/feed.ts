// A feed carries talkers' frames, still encoded, from the relay's thread to a recorder's, through a port or a socket.
// Its first batch is empty and marks the start. Any message in the other direction asks for the rest and the end.
import { ByteReader, ByteWriter } from "../../wire/bytes.ts";
import { readTalkerFrame, type SpeechFrame, writeTalkerFrame } from "../../wire/frames.ts";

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
