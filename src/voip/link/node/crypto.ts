// All synchronous: Node's asynchronous cryptography shares a thread pool with the game, which could hold audio up.
import { createCipheriv, createDecipheriv, createECDH, hkdfSync, type KeyObject, randomBytes } from "node:crypto";
import { plainBytes } from "../../wire/bytes.ts";
import { TAG_BYTES } from "../../wire/packets.ts";
import type { ClientCrypto, Derivation, KeyPair, PacketCipher } from "../keys.ts";
import { NodeCipher } from "./cipher.ts";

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
