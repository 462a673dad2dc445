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

/** Of one control message as JSON, in UTF-16 code units. */
export const MAX_CONTROL_LENGTH_TO_CLIENT = 1 << 20;
export const MAX_CONTROL_LENGTH_TO_RELAY = 1 << 14;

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
/** Room for the longest id as JSON. */
export const MAX_TOKEN_BYTES = 1000;

/** More than a challenge takes, so that the relay never answers a stranger with more than it was sent. */
export const HELLO_BYTES = 128;

const COUNTER_BYTES = 6;
export const SEALED_HEADER_BYTES = 1 + COUNTER_BYTES;
const SEALED_OVERHEAD_BYTES = SEALED_HEADER_BYTES + TAG_BYTES;
export const MAX_PAYLOAD_BYTES = MAX_PACKET_BYTES - SEALED_OVERHEAD_BYTES;

/** The fields of each handshake packet after its type, version and nonce. A number is a count of bytes. */
const LAYOUTS = {
  [HELLO]: { padding: "rest" },
  [CHALLENGE]: { cookie: COOKIE_BYTES, relayKey: PUBLIC_KEY_BYTES },
  [REQUEST]: {
    cookie: COOKIE_BYTES,
    clientKey: PUBLIC_KEY_BYTES,
    /** Rises with each request of one client, so that none can be used twice. */
    attempt: "varint",
    token: "block",
    /** That the client has the token's key. Both proofs cover all that comes before this one. */
    tokenProof: PROOF_BYTES,
    /** That it has the private half of `clientKey`. */
    keyProof: PROOF_BYTES,
  },
  /** `sealed` is a packet with the reason. It is empty if the relay could not read the token, and so shares no key. */
  [REFUSAL]: { salt: NONCE_BYTES, sealed: "rest" },
  /** Asks for the path that it came by to be added to the session whose request had `session` as its key proof. */
  [MOVE]: { cookie: COOKIE_BYTES, session: PROOF_BYTES, proof: PROOF_BYTES },
} as const;

type Layouts = typeof LAYOUTS;

export type Fields<Type extends keyof Layouts> = {
  [Name in keyof Layouts[Type]]: Layouts[Type][Name] extends "varint" ? number : Uint8Array;
};

export type Challenge = Fields<typeof CHALLENGE>;
export type Refusal = Fields<typeof REFUSAL>;

/** How every handshake packet begins, in every version. The nonce is the client's, new for each path. */
export interface Opening {
  version: number;
  nonce: Uint8Array;
}

/** Without its proofs, it gives the bytes that those cover. */
export function writeHandshake<Type extends keyof Layouts>(
  type: Type,
  nonce: Uint8Array,
  fields: Partial<Fields<Type>>,
): Uint8Array {
  const writer = new ByteWriter(MAX_PACKET_BYTES);
  writer.raw(Uint8Array.of(type, PROTOCOL_VERSION, ...nonce));
  for (const [name, kind] of Object.entries(LAYOUTS[type])) {
    const value: number | Uint8Array | undefined = Object(fields)[name];
    if (typeof value === "number") writer.varint(value);
    else if (value) writer[kind === "block" ? "block" : "raw"](value);
  }
  return writer.written();
}

export function readHandshake<Type extends keyof Layouts>(
  type: Type,
  packet: Uint8Array,
): (Opening & Fields<Type>) | undefined {
  const reader = new ByteReader(packet.subarray(1));
  const fields: Record<string, unknown> = { version: reader.byte(), nonce: reader.raw(NONCE_BYTES) };
  for (const [name, kind] of Object.entries(LAYOUTS[type])) {
    if (kind === "varint") fields[name] = reader.varint();
    else if (kind === "block") fields[name] = reader.block(MAX_TOKEN_BYTES);
    else fields[name] = reader.raw(kind === "rest" ? reader.remaining : kind);
  }
  return reader.complete ? (fields as Opening & Fields<Type>) : undefined;
}

/** Of a packet of any type and version. */
export const readOpening = (packet: Uint8Array): Opening | undefined => readHandshake(HELLO, packet);

export const writeHello = (nonce: Uint8Array): Uint8Array =>
  writeHandshake(HELLO, nonce, { padding: new Uint8Array(HELLO_BYTES - 2 - NONCE_BYTES) });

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
