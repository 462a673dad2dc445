// A frame as it passes between relays.
import { schema as s, type Vector } from "../../../platform/addon.ts";
import { ByteReader, ByteWriter, plainBytes } from "../../wire/bytes.ts";
import { aimOf, CHANNEL_SLOTS } from "../../wire/control.ts";
import { readTalkerFrame, type TalkerFrame, writeTalkerFrame } from "../../wire/frames.ts";
import { MAX_PLAYER_ID_LENGTH } from "../../wire/packets.ts";
import type { Player } from "../routing/player.ts";

export interface Speech {
  relay: number;
  /** Counts the talker's frames from 1. The copies of one that travels on several subjects come in a row. */
  serial: number;
  player: string;
  room: string;
  layer: string;
  /** Whether the talker's own relay lets anybody hear it. */
  audible: boolean;
  /** Other relays learn of moves only now and then, so each frame has the place that it was said in. */
  position: Vector | undefined;
  /** The hints by name, since each relay has its own slots. */
  channels: string[] | undefined;
  frame: TalkerFrame;
}

const AUDIBLE = 1;
const HAS_POSITION = 2;
const HAS_HINTS = 4;

/** More than 19 of the longest names and the longest frame. */
const writer = new ByteWriter(8192);

/** In full precision, so that the edge of a range is the same at every relay. */
const positionBytes = new Uint8Array(24);
const positionView = new DataView(positionBytes.buffer);

export function writeSpeech(relay: number, serial: number, talker: Player, frame: TalkerFrame): Uint8Array {
  const { position } = talker;
  const hints = frame.channels;
  writer.length = 0;
  writer.varint(relay);
  writer.varint(serial);
  writer.byte((talker.audible ? AUDIBLE : 0) | (position ? HAS_POSITION : 0) | (hints ? HAS_HINTS : 0));
  writer.text(talker.id);
  writer.text(talker.roomName);
  writer.text(talker.layer);
  if (position) {
    positionView.setFloat64(0, position.x);
    positionView.setFloat64(8, position.y);
    positionView.setFloat64(16, position.z);
    writer.raw(positionBytes);
  }
  if (hints) {
    const names = talker.channelsIn(aimOf(frame));
    writer.varint(names.length);
    for (const name of names) writer.text(name);
  }
  writeTalkerFrame(writer, hints ? { ...frame, channels: undefined } : frame);
  return Buffer.from(writer.written());
}

function readPosition(reader: ByteReader): Vector {
  positionBytes.set(reader.raw(positionBytes.length));
  const position = { x: positionView.getFloat64(0), y: positionView.getFloat64(8), z: positionView.getFloat64(16) };
  reader.require(s.isVector(position));
  return position;
}

/** Gives `undefined` for junk. */
export function readSpeech(bytes: Uint8Array): Speech | undefined {
  const reader = new ByteReader(plainBytes(bytes));
  const readName = (): string => reader.text(MAX_PLAYER_ID_LENGTH);
  const relay = reader.varint();
  const serial = reader.varint();
  const flags = reader.varint(AUDIBLE | HAS_POSITION | HAS_HINTS);
  const speech: Speech = {
    relay,
    serial,
    audible: (flags & AUDIBLE) !== 0,
    player: readName(),
    room: readName(),
    layer: readName(),
    position: flags & HAS_POSITION ? readPosition(reader) : undefined,
    channels: flags & HAS_HINTS ? Array.from({ length: reader.varint(CHANNEL_SLOTS) }, readName) : undefined,
    frame: readTalkerFrame(reader),
  };
  return reader.complete ? speech : undefined;
}
