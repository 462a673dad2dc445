import { joinBytes } from "../../wire/bytes.ts";
import { type Farewell, readPayload } from "../../wire/chunks.ts";
import { readRelayedFrame } from "../../wire/frames.ts";
import { type Challenge, looksSealed, type Refusal, writeRequestBody } from "../../wire/packets.ts";
import type { Credential } from "../../wire/ticket.ts";
import {
  type ClientCrypto,
  type KeyPair,
  type PacketCipher,
  refusalKeyOf,
  sessionSecretOf,
  splitSessionSecret,
  tokenProofOf,
} from "../keys.ts";

/** A request, and what reads the two answers that it can get. */
export interface Application {
  request: Uint8Array;
  /** The session's. A packet that opens with it means that the client is in. */
  cipher: PacketCipher;
  /** Gives `undefined` for a forged one. */
  openRefusal(refusal: Refusal): Promise<Farewell | undefined>;
}

/** Who a client is to the relays. A ticket belongs to the first key pair that uses it, which never leaves this object. */
export class Identity {
  readonly crypto: ClientCrypto;
  /** The ticket's, until a relay gives a reconnect secret. */
  credential: Credential;
  readonly #keyPair: KeyPair<Uint8Array | Promise<Uint8Array>>;
  #attempts = 0;

  constructor(crypto: ClientCrypto, keyPair: KeyPair<Uint8Array | Promise<Uint8Array>>, credential: Credential) {
    this.crypto = crypto;
    this.#keyPair = keyPair;
    this.credential = credential;
  }

  async apply(nonce: Uint8Array, { cookie, relayKey }: Challenge): Promise<Application> {
    const { crypto } = this;
    const { key, token } = this.credential;
    const clientKey = this.#keyPair.publicKey;
    const body = writeRequestBody({ nonce, cookie, clientKey, attempt: ++this.#attempts, token });
    const secret = await crypto.derive(sessionSecretOf(key, await this.#keyPair.agree(relayKey), body));
    const { toRelay, toClient, keyProof } = splitSessionSecret(secret);
    return {
      request: joinBytes(body, await crypto.derive(tokenProofOf(key, body)), keyProof),
      cipher: await crypto.createCipher(toRelay, toClient),
      async openRefusal({ salt, sealed }) {
        if (sealed.length === 0) return { reason: "invalid" };
        if (!looksSealed(sealed)) return undefined;
        const refusalKey = await crypto.derive(refusalKeyOf(key, nonce, salt));
        const cipher = await crypto.createCipher(refusalKey, refusalKey);
        const payload = await new Promise<Uint8Array | undefined>((resolve) => cipher.open(sealed, resolve));
        return payload && readPayload(payload, readRelayedFrame)?.close;
      },
    };
  }
}
