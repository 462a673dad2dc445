// All synchronous: Node's asynchronous cryptography shares a thread pool with the game, which could hold audio up.
import {
  type Cipher,
  createCipheriv,
  createDecipheriv,
  createECDH,
  hash,
  hkdfSync,
  type KeyObject,
  randomBytes,
} from "node:crypto";
import { plainBytes } from "../../wire/bytes.ts";
import {
  counterOf,
  KEY_BYTES,
  MAX_PACKET_BYTES,
  SEALED,
  SEALED_HEADER_BYTES,
  TAG_BYTES,
  writeCounter,
} from "../../wire/packets.ts";
import type { ClientCrypto, Derivation, KeyPair, PacketCipher } from "../keys.ts";

/** Encrypts into a new buffer, with `headerBytes` left for the caller to fill, and the tag last. */
export function encrypt(key: KeyObject, nonce: Uint8Array, plain: Uint8Array, headerBytes: number): Buffer {
  const cipher = createCipheriv("aes-256-gcm", key, nonce);
  const sealed = Buffer.allocUnsafe(headerBytes + plain.length + TAG_BYTES);
  sealed.set(cipher.update(plain), headerBytes);
  cipher.final();
  sealed.set(cipher.getAuthTag(), headerBytes + plain.length);
  return sealed;
}

export function decrypt(
  key: KeyObject,
  nonce: Uint8Array,
  sealed: Uint8Array,
  headerBytes: number,
): Uint8Array | undefined {
  if (sealed.length < headerBytes + TAG_BYTES) return undefined;
  const decipher = createDecipheriv("aes-256-gcm", key, nonce);
  decipher.setAuthTag(sealed.subarray(-TAG_BYTES));
  const plain = decipher.update(sealed.subarray(headerBytes, -TAG_BYTES));
  try {
    decipher.final();
  } catch {
    return undefined;
  }
  return plainBytes(plain);
}

export const nodeCrypto = {
  random: (count: number): Uint8Array => randomBytes(count),

  derive: ({ salt, material, info, length }: Derivation): Uint8Array =>
    new Uint8Array(hkdfSync("sha256", material, salt, info, length)),

  createKeyPair(): KeyPair<Uint8Array> {
    const ecdh = createECDH("prime256v1");
    return { publicKey: ecdh.generateKeys(), agree: (otherKey) => ecdh.computeSecret(otherKey) };
  },

  createCipher: (sendKey: Uint8Array, receiveKey: Uint8Array): PacketCipher => new NodeCipher(sendKey, receiveKey),
} satisfies ClientCrypto;

// AES-256-CTR, then HMAC-SHA-256. Node's GCM needs a new native object for each packet, which cost a relay more than
// the send did. So both are put together here from calls that make none, and a test holds them against Node's own.

const AES_BLOCK = 16;
const SHA_BLOCK = 64;
const SHA_BYTES = 32;

/** The most bytes that it can seal, beyond which it throws. A packet's own limit is the line's to keep. */
const CAPACITY = 2 * MAX_PACKET_BYTES;

/** One character for each byte, since a string is far cheaper to make than a buffer. */
const sha256 = (bytes: Uint8Array): string => hash("sha256", bytes, "binary");

// All ciphers of a thread share these. In `work` lie HMAC's inner key, the header, and on a whole word the payload.
const PAYLOAD_AT = 72;
const HEADER_AT = PAYLOAD_AT - SEALED_HEADER_BYTES;
const INNER_KEY_AT = HEADER_AT - SHA_BLOCK;
const work = new Uint8Array(PAYLOAD_AT + CAPACITY + TAG_BYTES);
const payloadWords = new Int32Array(work.buffer, PAYLOAD_AT);
const outer = new Uint8Array(SHA_BLOCK + SHA_BYTES);

/** Each is six zero bytes, a packet's counter, and its index in the packet. */
const counterBlocks = new DataView(new ArrayBuffer(CAPACITY));
for (let block = 0; block < CAPACITY / AES_BLOCK; block++) counterBlocks.setInt32(block * AES_BLOCK + 12, block);

/** By their number of blocks. */
const counterViews = Array.from(
  { length: CAPACITY / AES_BLOCK + 1 },
  (_, blocks) => new Uint8Array(counterBlocks.buffer, 0, blocks * AES_BLOCK),
);

function counterBlocksOf(counter: number, blocks: number): Uint8Array {
  const high = Math.floor(counter / 2 ** 32);
  for (let at = 0; at < blocks * AES_BLOCK; at += AES_BLOCK) {
    counterBlocks.setInt32(at + 4, high);
    counterBlocks.setInt32(at + 8, counter | 0);
  }
  return counterViews[blocks];
}

/** The keys of one direction. Both methods act on `work`. */
class Direction {
  /** The bare block cipher, which turns counter blocks into CTR's key stream. It never sees a payload. */
  readonly #aes: Cipher;
  readonly #innerKey: Uint8Array;
  readonly #outerKey: Uint8Array;

  constructor(keys: Uint8Array) {
    this.#aes = createCipheriv("aes-256-ecb", keys.subarray(0, KEY_BYTES), null).setAutoPadding(false);
    const padded = new Uint8Array(SHA_BLOCK);
    padded.set(keys.subarray(KEY_BYTES));
    this.#innerKey = padded.map((byte) => byte ^ 0x36);
    this.#outerKey = padded.map((byte) => byte ^ 0x5c);
  }

  /**
   * Encrypts or decrypts the payload in place. Key stream made ahead would spare calls, but in a crowd it leaves the cache
   * before it is used, and lives long enough to bring on full collections.
   */
  crypt(counter: number, length: number): void {
    const bytes = this.#aes.update(counterBlocksOf(counter, Math.ceil(length / AES_BLOCK)));
    const stream = new Int32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);
    for (let word = 0, words = (length + 3) >> 2; word < words; word++) payloadWords[word] ^= stream[word];
  }

  /** The HMAC of the header and the encrypted payload. */
  sign(length: number): string {
    work.set(this.#innerKey, INNER_KEY_AT);
    const inner = sha256(work.subarray(INNER_KEY_AT, PAYLOAD_AT + length));
    outer.set(this.#outerKey);
    for (let index = 0; index < SHA_BYTES; index++) outer[SHA_BLOCK + index] = inner.charCodeAt(index);
    return sha256(outer);
  }
}

export class NodeCipher implements PacketCipher {
  readonly #send: Direction;
  readonly #receive: Direction;

  constructor(sendKeys: Uint8Array, receiveKeys: Uint8Array) {
    this.#send = new Direction(sendKeys);
    this.#receive = new Direction(receiveKeys);
  }

  seal(counter: number, payload: Uint8Array, done: (packet: Uint8Array) => void): void {
    const { length } = payload;
    work[HEADER_AT] = SEALED;
    writeCounter(work, HEADER_AT + 1, counter);
    work.set(payload, PAYLOAD_AT);
    this.#send.crypt(counter, length);
    const tag = this.#send.sign(length);
    for (let index = 0; index < TAG_BYTES; index++) work[PAYLOAD_AT + length + index] = tag.charCodeAt(index);
    done(copyOut(HEADER_AT, PAYLOAD_AT + length + TAG_BYTES));
  }

  open(packet: Uint8Array, done: (payload: Uint8Array | undefined, counter: number) => void): void {
    const counter = counterOf(packet);
    const length = packet.length - SEALED_HEADER_BYTES - TAG_BYTES;
    work.set(packet, HEADER_AT);
    const tag = this.#receive.sign(length);
    // It takes as long wherever they differ.
    let difference = 0;
    for (let index = 0; index < TAG_BYTES; index++)
      difference |= work[PAYLOAD_AT + length + index] ^ tag.charCodeAt(index);
    if (difference === 0) this.#receive.crypt(counter, length);
    done(difference === 0 ? plainBytes(copyOut(PAYLOAD_AT, PAYLOAD_AT + length)) : undefined, counter);
  }

  settle(done: () => void): void {
    done();
  }
}

/** Into Node's pool, which spares a packet an allocation of its own. */
function copyOut(start: number, end: number): Buffer {
  const copy = Buffer.allocUnsafe(end - start);
  copy.set(work.subarray(start, end));
  return copy;
}
