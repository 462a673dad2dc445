import type { Vector } from "../../platform/addon.ts";
import { type ByteReader, ByteWriter } from "./bytes.ts";
import { MAX_FRAME_NUMBERS, MAX_OPUS_BYTES } from "./packets.ts";

/** The bits of a relevancy mask: why a listener gets a frame. */
export const MASK_2D = 1;
export const MASK_3D = 2;
export const MASK_SPEAKER = 4;

/** One Opus packet and its place in a talker's speech. */
export interface SpeechFrame {
  /** Counts only the frames sent, so that a pause differs from a loss. It never wraps. */
  sequence: number;
  /** Of the first sample, at 48 kHz. It keeps counting through pauses, and never wraps. */
  samplePosition: number;
  /** The first of a talk spurt. */
  first: boolean;
  /** The last of a talk spurt. */
  last: boolean;
  /** Linear, from 0 to 1. It travels in steps of 0.5 dB. */
  amplitude: number;
  /** From 1 to `MAX_OPUS_BYTES`. */
  opus: Uint8Array;
}

/** What a talker sends. The hints are wishes, which the relay holds against its snapshot. */
export interface TalkerFrame extends SpeechFrame {
  /** The numbers of the channels to speak in, at most `MAX_FRAME_NUMBERS`. `undefined` means all of the talker's. */
  channels: readonly number[] | undefined;
  /** Whether to be heard in the world too: in range, and through loudspeakers. */
  proximity: boolean;
}

/** How one listener hears a frame. Only the first `MAX_FRAME_NUMBERS` of a list travel. */
export interface Delivery {
  /** `MASK_2D`, `MASK_3D` and `MASK_SPEAKER` together. Never 0. */
  mask: number;
  /** The numbers of the shared channels. They travel only with `MASK_2D`. */
  channels: readonly number[];
  /** The numbers of the talker's loudspeakers in range. They travel only with `MASK_SPEAKER`. */
  loudspeakers: readonly number[];
  /** The talker's, in single precision. It travels only with `MASK_3D`. */
  position: Vector | undefined;
}

/** What a listener receives. */
export interface RelayedFrame extends SpeechFrame, Delivery {
  /** The talker's number. Like those of channels and loudspeakers, it is below 2³². */
  talker: number;
}

const MASK_BITS = MASK_2D | MASK_3D | MASK_SPEAKER;
const FIRST = 8;
const LAST = 16;
const HAS_POSITION = 32;
const HAS_HINTS = 64;
const NO_PROXIMITY = 128;

const MAX_NUMBER = 2 ** 32 - 1;
const NO_NUMBERS: readonly number[] = Object.freeze([]);

/** Code 0 is full scale, each step is 0.5 dB less, and the last is silence. */
const SILENCE = 255;
const AMPLITUDES = Array.from({ length: 256 }, (_, code) => (code === SILENCE ? 0 : 10 ** (-code / 40)));

/** A relay writes one frame for many listeners in a row, and the logarithm was a sixth of that work. */
const lastCoded = { amplitude: 0, code: SILENCE };

function amplitudeCode(amplitude: number): number {
  if (amplitude !== lastCoded.amplitude) {
    lastCoded.amplitude = amplitude;
    lastCoded.code = amplitude > 0 ? Math.max(0, Math.min(SILENCE, Math.round(-40 * Math.log10(amplitude)))) : SILENCE;
  }
  return lastCoded.code;
}

function writeNumbers(writer: ByteWriter, numbers: readonly number[]): void {
  const count = Math.min(numbers.length, MAX_FRAME_NUMBERS);
  writer.byte(count);
  for (let index = 0; index < count; index++) writer.varint(numbers[index]);
}

function readNumbers(reader: ByteReader): number[] {
  const numbers: number[] = [];
  for (let count = reader.varint(MAX_FRAME_NUMBERS); count > 0; count--) numbers.push(reader.varint(MAX_NUMBER));
  return numbers;
}

function writeSpeech(writer: ByteWriter, frame: SpeechFrame, flags: number): void {
  writer.byte(flags | (frame.first ? FIRST : 0) | (frame.last ? LAST : 0));
  writer.varint(frame.sequence);
  writer.varint(frame.samplePosition);
  writer.byte(amplitudeCode(frame.amplitude));
  writer.block(frame.opus);
}

function readOpus(reader: ByteReader): Uint8Array {
  const opus = reader.block(MAX_OPUS_BYTES);
  reader.require(opus.length > 0);
  return opus;
}

/** The most that a frame takes beside its Opus and its lists' entries: flags, numbers, counts and a position. */
const MAX_HEADER_BYTES = 37;

/** No less than a frame takes on the wire, when its lists have `numbers` entries in all. */
export function frameBytesAtMost(frame: SpeechFrame, numbers: number): number {
  return MAX_HEADER_BYTES + frame.opus.length + 5 * Math.min(numbers, 2 * MAX_FRAME_NUMBERS);
}

export function writeTalkerFrame(writer: ByteWriter, frame: TalkerFrame): void {
  writeSpeech(writer, frame, (frame.channels ? HAS_HINTS : 0) | (frame.proximity ? 0 : NO_PROXIMITY));
  if (frame.channels) writeNumbers(writer, frame.channels);
}

/** The result counts only if the reader has not failed. */
export function readTalkerFrame(reader: ByteReader): TalkerFrame {
  const flags = reader.byte();
  reader.require((flags & (MASK_BITS | HAS_POSITION)) === 0);
  return {
    sequence: reader.varint(),
    samplePosition: reader.varint(),
    first: (flags & FIRST) !== 0,
    last: (flags & LAST) !== 0,
    amplitude: AMPLITUDES[reader.byte()],
    opus: readOpus(reader),
    channels: flags & HAS_HINTS ? readNumbers(reader) : undefined,
    proximity: (flags & NO_PROXIMITY) === 0,
  };
}

/** The frame last written for a listener who is merely in range. All such listeners get the same bytes. */
const lastInRange = {
  writer: new ByteWriter(MAX_HEADER_BYTES + MAX_OPUS_BYTES),
  bytes: new Uint8Array() as Uint8Array,
  talker: 0,
  frame: undefined as SpeechFrame | undefined,
  position: undefined as Vector | undefined,
};

/** The frame may not be changed afterwards, nor the position while it is still being written for others. */
export function writeRelayedFrame(writer: ByteWriter, talker: number, frame: SpeechFrame, delivery: Delivery): void {
  const last = lastInRange;
  if (delivery.mask !== MASK_3D) {
    writeAfresh(writer, talker, frame, delivery);
    return;
  }
  if (frame !== last.frame || talker !== last.talker || delivery.position !== last.position) {
    last.writer.length = 0;
    writeAfresh(last.writer, talker, frame, delivery);
    last.bytes = last.writer.written();
    last.talker = talker;
    last.frame = frame;
    last.position = delivery.position;
  }
  writer.raw(last.bytes);
}

function writeAfresh(writer: ByteWriter, talker: number, frame: SpeechFrame, delivery: Delivery): void {
  const mask = delivery.mask & MASK_BITS;
  const position = mask & MASK_3D ? delivery.position : undefined;
  writer.varint(talker);
  writeSpeech(writer, frame, mask | (position ? HAS_POSITION : 0));
  if (mask & MASK_2D) writeNumbers(writer, delivery.channels);
  if (mask & MASK_SPEAKER) writeNumbers(writer, delivery.loudspeakers);
  if (!position) return;
  writer.float(position.x);
  writer.float(position.y);
  writer.float(position.z);
}

/** The result counts only if the reader has not failed. */
export function readRelayedFrame(reader: ByteReader): RelayedFrame {
  const talker = reader.varint(MAX_NUMBER);
  const flags = reader.byte();
  const mask = flags & MASK_BITS;
  reader.require(mask !== 0 && (flags & (HAS_HINTS | NO_PROXIMITY)) === 0);
  reader.require((flags & HAS_POSITION) === 0 || (mask & MASK_3D) !== 0);
  return {
    talker,
    sequence: reader.varint(),
    samplePosition: reader.varint(),
    first: (flags & FIRST) !== 0,
    last: (flags & LAST) !== 0,
    amplitude: AMPLITUDES[reader.byte()],
    opus: readOpus(reader),
    mask,
    channels: mask & MASK_2D ? readNumbers(reader) : NO_NUMBERS,
    loudspeakers: mask & MASK_SPEAKER ? readNumbers(reader) : NO_NUMBERS,
    position: flags & HAS_POSITION ? { x: reader.float(), y: reader.float(), z: reader.float() } : undefined,
  };
}
