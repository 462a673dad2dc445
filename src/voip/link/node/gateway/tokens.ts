import { createSecretKey, type KeyObject } from "node:crypto";
import { ByteReader, ByteWriter } from "../../../wire/bytes.ts";
import { MAX_PLAYER_ID_LENGTH } from "../../../wire/limits.ts";
import { CIPHER_NONCE_BYTES, KEY_BYTES, MAX_TOKEN_BYTES } from "../../../wire/packets.ts";
import type { Credential } from "../../../wire/ticket.ts";
import { derivation } from "../../keys.ts";
import { decrypt, encrypt, nodeCrypto } from "../crypto.ts";

/** What a token says. Times are in milliseconds since 1970. */
export interface Claims {
  player: string;
  /** Of the ticket, also in the reconnect secrets that descend from it. It has a fraction. */
  issuedAt: number;
  expiresAt: number;
  /** The client that a reconnect secret was given to. A ticket has "". */
  holder: string;
}

export const HOLDER_LENGTH = 22;
const SALT_BYTES = 16;

/** Each token has a key of its own, used once, so a secret that lives for years never repeats a nonce. */
const ZERO_NONCE = new Uint8Array(CIPHER_NONCE_BYTES);

/** Makes and reads credentials. Any relay with the same secret reads them, with no record of their making. */
export class Tokens {
  readonly #secret: Uint8Array;

  constructor(secret: Uint8Array) {
    this.#secret = secret;
  }

  issue({ player, issuedAt, expiresAt, holder }: Claims): Credential {
    const writer = new ByteWriter(MAX_TOKEN_BYTES);
    writer.raw(new Uint8Array(8));
    new DataView(writer.bytes.buffer).setFloat64(0, issuedAt);
    writer.varint(expiresAt);
    writer.text(holder);
    writer.text(player);
    const salt = nodeCrypto.random(SALT_BYTES);
    const { sealingKey, key } = this.#keysOf(salt);
    const token = encrypt(sealingKey, ZERO_NONCE, writer.written(), SALT_BYTES);
    token.set(salt);
    return { key, token };
  }

  read(token: Uint8Array): { claims: Claims; key: Uint8Array } | undefined {
    const { sealingKey, key } = this.#keysOf(token.subarray(0, SALT_BYTES));
    const plain = decrypt(sealingKey, ZERO_NONCE, token, SALT_BYTES);
    if (!plain) return undefined;
    const reader = new ByteReader(plain.subarray(8));
    const facts = {
      expiresAt: reader.varint(),
      holder: reader.text(HOLDER_LENGTH),
      player: reader.text(MAX_PLAYER_ID_LENGTH),
    };
    if (!reader.complete) return undefined;
    return { claims: { issuedAt: new DataView(plain.buffer, plain.byteOffset).getFloat64(0), ...facts }, key };
  }

  #keysOf(salt: Uint8Array): { sealingKey: KeyObject; key: Uint8Array } {
    const keys = nodeCrypto.derive(derivation("token", salt, this.#secret, 2 * KEY_BYTES));
    return { sealingKey: createSecretKey(keys.subarray(0, KEY_BYTES)), key: keys.subarray(KEY_BYTES) };
  }
}
