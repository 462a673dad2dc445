// The key schedule, which both ends share. Each step is one HKDF with SHA-256, salted with the credential's key.
import { joinBytes } from "../wire/bytes.ts";
import { KEY_BYTES, PROOF_BYTES } from "../wire/packets.ts";

/** What seals one direction: the key of AES-256-CTR, and then that of HMAC-SHA-256. */
const DIRECTION_BYTES = 2 * KEY_BYTES;

/** Encrypts, and then signs. Callbacks come in the order of the calls: at once in Node, later on the web. */
export interface PacketCipher {
  /** Has read `payload` when it returns. A counter must never be used twice. */
  seal(counter: number, payload: Uint8Array, done: (packet: Uint8Array) => void): void;
  /** Takes a packet that `looksSealed`, and gives `undefined` if it is forged. */
  open(packet: Uint8Array, done: (payload: Uint8Array | undefined, counter: number) => void): void;
  /** Calls back after all that was asked for so far. */
  settle(done: () => void): void;
}

/** The arguments of an HKDF. */
export interface Derivation {
  salt: Uint8Array;
  material: Uint8Array;
  info: Uint8Array;
  length: number;
}

export function derivation(purpose: string, salt: Uint8Array, material: Uint8Array, length: number): Derivation {
  return { salt, material, info: new TextEncoder().encode(`tutti voip ${purpose}`), length };
}

export function tokenProofOf(key: Uint8Array, requestBody: Uint8Array): Derivation {
  return derivation("proof", key, requestBody, PROOF_BYTES);
}

/** The request holds both ends' fresh values, so no two sessions have the same keys. */
export function sessionSecretOf(key: Uint8Array, agreed: Uint8Array, requestBody: Uint8Array): Derivation {
  return derivation("session", key, joinBytes(agreed, requestBody), 2 * DIRECTION_BYTES + PROOF_BYTES);
}

export function splitSessionSecret(secret: Uint8Array): Record<"toRelay" | "toClient" | "keyProof", Uint8Array> {
  return {
    toRelay: secret.subarray(0, DIRECTION_BYTES),
    toClient: secret.subarray(DIRECTION_BYTES, 2 * DIRECTION_BYTES),
    keyProof: secret.subarray(2 * DIRECTION_BYTES),
  };
}

/** The relay's random salt makes each key new, though a request may be refused many times and for different reasons. */
export function refusalKeyOf(key: Uint8Array, nonce: Uint8Array, salt: Uint8Array): Derivation {
  return derivation("refusal", key, joinBytes(nonce, salt), DIRECTION_BYTES);
}

/** One half of an ECDH over P-256. */
export interface KeyPair<Secret> {
  publicKey: Uint8Array;
  /** Fails for a point that is not on the curve. */
  agree(otherKey: Uint8Array): Secret;
}

type Later<T> = T | Promise<T>;

/** What a client needs of its platform's cryptography. */
export interface ClientCrypto {
  random(count: number): Uint8Array;
  derive(derivation: Derivation): Later<Uint8Array>;
  createKeyPair(): Later<KeyPair<Later<Uint8Array>>>;
  createCipher(sendKey: Uint8Array, receiveKey: Uint8Array): Later<PacketCipher>;
}
