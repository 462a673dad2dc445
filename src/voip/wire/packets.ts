// The outer layout of every packet. docs/voip-protocol.md describes the same in tables.
import { ByteReader, ByteWriter } from "./bytes.ts";

/** Both ends must speak the same one. Any change to a packet's layout or meaning raises it. */
export const PROTOCOL_VERSION = 2;

/** Fits the smallest IPv6 path, with room for a tunnel's headers. */
export const MAX_PACKET_BYTES = 1200;

/** 120 ms at 64 kbit/s, or 20 ms at 384. With the longest header, a frame still fits one packet. */
export const MAX_OPUS_BYTES = 960;

/** The most channels, and the most loudspeakers, that one frame can name. */
export const MAX_FRAME_NUMBERS = 16;

/** In UTF-16 code units. A player's id travels inside the handshake's packet. */
export const MAX_PLAYER_ID_LENGTH = 128;

/** Of one control message, as JSON in UTF-8. */
export const MAX_CONTROL_BYTES_TO_CLIENT = 1 << 20;
export const MAX_CONTROL_BYTES_TO_RELAY = 1 << 14;

/** In UTF-16 code units. What the game says with a kick travels in one packet, and more is cut off. */
export const MAX_DETAIL_LENGTH = 400;

/** A packet's first byte. */
export const HELLO = 1;
export const CHALLENGE = 2;
export const REQUEST = 3;
export const REFUSAL = 4;
export const SEALED = 5;
export const MOVE = 6;

export const NONCE_BYTES = 16;
export const COOKIE_BYTES = 16;
export const PROOF_BYTES = 16;
export const TAG_BYTES = 16;
export const KEY_BYTES = 32;
/** An uncompressed point of P-256. */
const PUBLIC_KEY_BYTES = 65;
export const MAX_TOKEN_BYTES = 400;

/** More than a challenge takes, so that the relay never answers a stranger with more than it was sent. */
export const HELLO_BYTES = 128;

const COUNTER_BYTES = 6;
export const SEALED_HEADER_BYTES = 1 + COUNTER_BYTES;
const SEALED_OVERHEAD_BYTES = SEALED_HEADER_BYTES + TAG_BYTES;
export const MAX_PAYLOAD_BYTES = MAX_PACKET_BYTES - SEALED_OVERHEAD_BYTES;

/** How every handshake packet begins, in every version. The nonce is the client's, new for each path. */
export interface Opening {
  type: number;
  version: number;
  nonce: Uint8Array;
}

export interface Challenge {
  cookie: Uint8Array;
  relayKey: Uint8Array;
}

export interface RequestBody {
  nonce: Uint8Array;
  cookie: Uint8Array;
  clientKey: Uint8Array;
  /** Rises with each request of one client, so that none can be used twice. */
  attempt: number;
  token: Uint8Array;
}

export interface Request extends RequestBody {
  /** The bytes that the proofs cover. */
  body: Uint8Array;
  /** That the client has the token's key. */
  tokenProof: Uint8Array;
  /** That it has the private half of `clientKey`. */
  keyProof: Uint8Array;
}

/** Asks a relay to add the path that it came by to a session. */
export interface Move {
  nonce: Uint8Array;
  cookie: Uint8Array;
  /** The key proof of the request that opened the session. */
  session: Uint8Array;
  /** The bytes that the proof covers. */
  body: Uint8Array;
  proof: Uint8Array;
}

export interface Refusal {
  salt: Uint8Array;
  /** A sealed packet with the reason. It is empty if the relay could not read the token, and so shares no key. */
  sealed: Uint8Array;
}

/** Writes an opening, and the fields after it. */
function begin(type: number, ...fields: Uint8Array[]): ByteWriter {
  const writer = new ByteWriter(MAX_PACKET_BYTES);
  writer.byte(type);
  writer.byte(PROTOCOL_VERSION);
  for (const field of fields) writer.raw(field);
  return writer;
}

function parse<T>(packet: Uint8Array, readRest: (reader: ByteReader) => T): (Opening & T) | undefined {
  const reader = new ByteReader(packet);
  const parsed = { type: reader.byte(), version: reader.byte(), nonce: reader.raw(NONCE_BYTES), ...readRest(reader) };
  return reader.complete ? parsed : undefined;
}

export function readOpening(packet: Uint8Array): Opening | undefined {
  return parse(packet, (reader) => ({ rest: reader.raw(reader.remaining) }));
}

export function writeHello(nonce: Uint8Array): Uint8Array {
  return begin(HELLO, nonce).bytes.subarray(0, HELLO_BYTES);
}

export function writeChallenge(nonce: Uint8Array, { cookie, relayKey }: Challenge): Uint8Array {
  return begin(CHALLENGE, nonce, cookie, relayKey).written();
}

export function readChallenge(packet: Uint8Array): Challenge | undefined {
  return parse(packet, (reader) => ({ cookie: reader.raw(COOKIE_BYTES), relayKey: reader.raw(PUBLIC_KEY_BYTES) }));
}

/** A request is this and the two proofs. */
export function writeRequestBody({ nonce, cookie, clientKey, attempt, token }: RequestBody): Uint8Array {
  const writer = begin(REQUEST, nonce, cookie, clientKey);
  writer.varint(attempt);
  writer.block(token);
  return writer.written();
}

export function readRequest(packet: Uint8Array): (Opening & Request) | undefined {
  return parse(packet, (reader) => ({
    cookie: reader.raw(COOKIE_BYTES),
    clientKey: reader.raw(PUBLIC_KEY_BYTES),
    attempt: reader.varint(),
    token: reader.block(MAX_TOKEN_BYTES),
    body: packet.subarray(0, packet.length - reader.remaining),
    tokenProof: reader.raw(PROOF_BYTES),
    keyProof: reader.raw(PROOF_BYTES),
  }));
}

/** A move is this and its proof. */
export function writeMoveBody(nonce: Uint8Array, cookie: Uint8Array, session: Uint8Array): Uint8Array {
  return begin(MOVE, nonce, cookie, session).written();
}

export function readMove(packet: Uint8Array): (Opening & Move) | undefined {
  return parse(packet, (reader) => ({
    cookie: reader.raw(COOKIE_BYTES),
    session: reader.raw(PROOF_BYTES),
    body: packet.subarray(0, packet.length - reader.remaining),
    proof: reader.raw(PROOF_BYTES),
  }));
}

export function writeRefusal(nonce: Uint8Array, { salt, sealed }: Refusal): Uint8Array {
  return begin(REFUSAL, nonce, salt, sealed).written();
}

export function readRefusal(packet: Uint8Array): Refusal | undefined {
  return parse(packet, (reader) => ({ salt: reader.raw(NONCE_BYTES), sealed: reader.raw(reader.remaining) }));
}

/** Whether it has the type and the size of a sealed packet that holds something. */
export function looksSealed(packet: Uint8Array): boolean {
  return packet[0] === SEALED && packet.length > SEALED_OVERHEAD_BYTES && packet.length <= MAX_PACKET_BYTES;
}

/** Fills in a sealed packet's type and its big-endian counter. */
export function writeSealedHeader(packet: Uint8Array, counter: number): void {
  packet[0] = SEALED;
  for (let index = COUNTER_BYTES, rest = counter; index > 0; index--, rest = Math.floor(rest / 256)) {
    packet[index] = rest & 255;
  }
}

export function counterOf(packet: Uint8Array): number {
  let counter = 0;
  for (let index = 1; index <= COUNTER_BYTES; index++) counter = counter * 256 + packet[index];
  return counter;
}

export const CIPHER_NONCE_BYTES = 12;

/** Makes a nonce of zeros end with a sealed packet's counter, which is how the tag covers that. */
export function setCipherNonce<Bytes extends Uint8Array>(nonce: Bytes, packet: Uint8Array): Bytes {
  for (let index = 0; index < COUNTER_BYTES; index++) {
    nonce[CIPHER_NONCE_BYTES - COUNTER_BYTES + index] = packet[1 + index];
  }
  return nonce;
}
