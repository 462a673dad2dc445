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
  SEALED_HEADER_BYTES,
  setCipherNonce,
  TAG_BYTES,
  writeSealedHeader,
} from "../../wire/packets.ts";
import type { ClientCrypto, Derivation, KeyPair, PacketCipher } from "../keys.ts";

/** Fills the end of `sealed` with the encrypted bytes and their tag. */
export function encrypt(key: KeyObject, nonce: Uint8Array, plain: Uint8Array, sealed: Uint8Array): void {
  const cipher = createCipheriv("aes-256-gcm", key, nonce);
  sealed.set(cipher.update(plain), sealed.length - TAG_BYTES - plain.length);
  cipher.final();
  sealed.set(cipher.getAuthTag(), sealed.length - TAG_BYTES);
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

const packetNonce = new Uint8Array(CIPHER_NONCE_BYTES);

function createCipher(sendKey: Uint8Array, receiveKey: Uint8Array): PacketCipher {
  const [send, receive] = [createSecretKey(sendKey), createSecretKey(receiveKey)];
  return {
    seal(counter, payload, done) {
      // From Node's pool, which spares a packet an allocation of its own.
      const packet = Buffer.allocUnsafe(SEALED_HEADER_BYTES + payload.length + TAG_BYTES);
      writeSealedHeader(packet, counter);
      encrypt(send, setCipherNonce(packetNonce, packet), payload, packet);
      done(packet);
    },
    open(packet, done) {
      done(decrypt(receive, setCipherNonce(packetNonce, packet), packet, SEALED_HEADER_BYTES), counterOf(packet));
    },
    settle: (done) => done(),
  };
}

export const nodeCrypto = {
  random: (count: number): Uint8Array => randomBytes(count),

  derive: ({ salt, material, info, length }: Derivation): Uint8Array =>
    new Uint8Array(hkdfSync("sha256", material, salt, info, length)),

  createKeyPair(): KeyPair<Uint8Array> {
    const ecdh = createECDH("prime256v1");
    return { publicKey: ecdh.generateKeys(), agree: (otherKey) => ecdh.computeSecret(otherKey) };
  },

  createCipher,
} satisfies ClientCrypto;
