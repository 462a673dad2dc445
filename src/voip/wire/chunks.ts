// What a sealed packet holds: chunks, one after another, each beginning with its kind.
import { ByteReader, ByteWriter } from "./bytes.ts";
import { MAX_DETAIL_LENGTH, MAX_PAYLOAD_BYTES } from "./packets.ts";

export const FRAME = 1;
const SEGMENT = 2;
const ACK = 3;
export const PING = 4;
export const PONG = 5;
const CLOSE = 6;

/** The most segments that may be on their way. An ack's bits cover them all. */
export const SEGMENT_WINDOW = 32;

/** A kind, a sequence and a length. */
export const MAX_SEGMENT_HEADER_BYTES = 10;
export const MAX_SEGMENT_BYTES = 1100;

/** A piece of the stream of control messages. */
export interface Segment {
  sequence: number;
  bytes: Uint8Array;
}

export interface Ack {
  /** The first segment that has not arrived. */
  next: number;
  /** Bit n is set if segment `next + n` has. */
  early: number;
}

export interface Close {
  reason: EndReason;
  detail?: string;
}

export interface Payload<Frame> {
  frames: Frame[];
  segments: Segment[];
  ack: Ack | undefined;
  ping: number | undefined;
  pong: number | undefined;
  close: Close | undefined;
}

export function writeSegment(writer: ByteWriter, { sequence, bytes }: Segment): void {
  writer.byte(SEGMENT);
  writer.varint(sequence);
  writer.block(bytes);
}

export function writeAck(writer: ByteWriter, { next, early }: Ack): void {
  writer.byte(ACK);
  writer.varint(next);
  writer.varint(early);
}

export function writeEcho(writer: ByteWriter, kind: typeof PING | typeof PONG, id: number): void {
  writer.byte(kind);
  writer.varint(id);
}

/** Never between the halves of a surrogate pair. */
export function cutDetail(detail: string): string {
  if (detail.length <= MAX_DETAIL_LENGTH) return detail;
  return detail.slice(0, MAX_DETAIL_LENGTH).replace(/[\ud800-\udbff]$/, "");
}

/** A whole payload. */
export function writeClose({ reason, detail = "" }: Close): Uint8Array {
  const writer = new ByteWriter(MAX_PAYLOAD_BYTES);
  writer.byte(CLOSE);
  writer.byte(END_REASONS.indexOf(reason));
  writer.text(cutDetail(detail));
  return writer.written();
}

function readClose(reader: ByteReader): Close {
  const reason = END_REASONS[reader.varint(END_REASONS.length - 1)];
  const detail = reader.text(MAX_DETAIL_LENGTH);
  return detail ? { reason, detail } : { reason };
}

/** All or nothing, so that no part of a malformed packet takes effect. */
export function readPayload<Frame>(
  bytes: Uint8Array,
  readFrame: (reader: ByteReader) => Frame,
): Payload<Frame> | undefined {
  const reader = new ByteReader(bytes);
  const payload: Payload<Frame> = {
    frames: [],
    segments: [],
    ack: undefined,
    ping: undefined,
    pong: undefined,
    close: undefined,
  };
  do {
    const kind = reader.byte();
    if (kind === FRAME) payload.frames.push(readFrame(reader));
    else if (kind === SEGMENT) {
      payload.segments.push({ sequence: reader.varint(), bytes: reader.block(MAX_SEGMENT_BYTES) });
    } else if (kind === ACK) payload.ack = { next: reader.varint(), early: reader.varint(2 ** SEGMENT_WINDOW - 1) };
    else if (kind === PING) payload.ping = reader.varint();
    else if (kind === PONG) payload.pong = reader.varint();
    else if (kind === CLOSE) payload.close = readClose(reader);
    else return undefined;
  } while (!reader.failed && reader.remaining > 0);
  return reader.failed ? undefined : payload;
}

/** Why a connection ended or was refused. On the wire, each is its index. */
export const END_REASONS = [
  "left", // The client said goodbye.
  "lost", // Nothing was heard, or the transport closed.
  "moved", // The same client connected again, here or to another relay.
  "shutdown", // The relay is closing.
  "overflow", // Control messages piled up, or one was too long or not JSON.
  "full", // The relay has no room.
  "invalid", // The ticket is forged, or was made with another secret or before a restart.
  "version", // The two ends speak different versions of the protocol.
  "expired", // The ticket or the reconnect secret is too old.
  "used", // The ticket has admitted another client.
  "replaced", // A newer ticket of the same player was used.
  "revoked", // The game kicked or removed the player.
] as const;

export type EndReason = (typeof END_REASONS)[number];

/** After these, no relay will take the client back without a new ticket. */
export function isFinal(reason: EndReason): boolean {
  return reason === "expired" || reason === "used" || reason === "replaced" || reason === "revoked";
}
