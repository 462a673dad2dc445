// The key schedule, which both ends share. Each step is one HKDF with SHA-256, salted with the credential's key.
import { joinBytes } from "../wire/bytes.ts";
import { KEY_BYTES, PROOF_BYTES } from "../wire/packets.ts";

/** AES-256-GCM. Callbacks come in the order of the calls: at once in Node, later on the web. */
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

/** Shows that the sender of a request has the credential's key, or the sender of a move the session's. */
export function proofOf(key: Uint8Array, body: Uint8Array): Derivation {
  return derivation("proof", key, body, PROOF_BYTES);
}

/** The request holds both ends' fresh values, so no two sessions have the same keys. */
export function sessionSecretOf(key: Uint8Array, agreed: Uint8Array, requestBody: Uint8Array): Derivation {
  return derivation("session", key, joinBytes(agreed, requestBody), 3 * KEY_BYTES + PROOF_BYTES);
}

export type SessionKeys = Record<"toRelay" | "toClient" | "moveKey" | "keyProof", Uint8Array>;

export function splitSessionSecret(secret: Uint8Array): SessionKeys {
  const part = (index: number): Uint8Array => secret.subarray(index * KEY_BYTES, (index + 1) * KEY_BYTES);
  return { toRelay: part(0), toClient: part(1), moveKey: part(2), keyProof: part(3) };
}

/** The relay's random salt makes each key new, though a request may be refused many times and for different reasons. */
export function refusalKeyOf(key: Uint8Array, nonce: Uint8Array, salt: Uint8Array): Derivation {
  return derivation("refusal", key, joinBytes(nonce, salt), KEY_BYTES);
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
