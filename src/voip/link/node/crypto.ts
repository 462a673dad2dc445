// All synchronous: Node's asynchronous cryptography shares a thread pool with the game, which could hold audio up.
import {
  createCipheriv,
  createDecipheriv,
  createECDH,
  createSecretKey,
  hkdfSync,
  type KeyObject,
  randomBytes,
} from "node:crypto";
import { plainBytes } from "../../wire/bytes.ts";
import {
  CIPHER_NONCE_BYTES,
  counterOf,
  SEALED,
  SEALED_HEADER_BYTES,
  setCipherNonce,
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

/** Outside the JavaScript heap, where native code reads it without a copy. */
const packetNonce = new Uint8Array(new ArrayBuffer(CIPHER_NONCE_BYTES));

class NodeCipher implements PacketCipher {
  readonly #sendKey: KeyObject;
  readonly #receiveKey: KeyObject;

  constructor(sendKey: Uint8Array, receiveKey: Uint8Array) {
    this.#sendKey = createSecretKey(sendKey);
    this.#receiveKey = createSecretKey(receiveKey);
  }

  seal(counter: number, payload: Uint8Array, done: (packet: Uint8Array) => void): void {
    const packet = encrypt(this.#sendKey, setCipherNonce(packetNonce, counter), payload, SEALED_HEADER_BYTES);
    packet[0] = SEALED;
    writeCounter(packet, 1, counter);
    done(packet);
  }

  open(packet: Uint8Array, done: (payload: Uint8Array | undefined, counter: number) => void): void {
    const counter = counterOf(packet);
    done(decrypt(this.#receiveKey, setCipherNonce(packetNonce, counter), packet, SEALED_HEADER_BYTES), counter);
  }

  settle(done: () => void): void {
    done();
  }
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
