import { createHmac } from "node:crypto";
import { sameBytes } from "../../../wire/bytes.ts";
import { type Challenge, COOKIE_BYTES, KEY_BYTES } from "../../../wire/packets.ts";
import type { KeyPair } from "../../keys.ts";
import { nodeCrypto } from "../crypto.ts";

/** Milliseconds for which a set of keys gives challenges. It takes answers for as long again, and is then forgotten. */
const EPOCH = 30_000;

interface Epoch {
  number: number;
  cookieKey: Uint8Array;
  keyPair: KeyPair<Uint8Array>;
}

function cookieOf({ cookieKey }: Epoch, address: string, nonce: Uint8Array): Uint8Array {
  return createHmac("sha256", cookieKey).update(nonce).update(address).digest().subarray(0, COOKIE_BYTES);
}

/** Gives challenges and knows their answers, with no memory of who asked: a cookie is a signature of the address. */
export class Challenges {
  /** Newest first. */
  #epochs: Epoch[] = [];

  issue(address: string, nonce: Uint8Array): Challenge {
    const number = this.forgetOld();
    if (this.#epochs[0]?.number !== number) {
      this.#epochs.unshift({ number, cookieKey: nodeCrypto.random(KEY_BYTES), keyPair: nodeCrypto.createKeyPair() });
    }
    const [epoch] = this.#epochs;
    return { cookie: cookieOf(epoch, address, nonce), relayKey: epoch.keyPair.publicKey };
  }

  /** Gives the key pair that the challenge named, if the cookie was sent to this address lately. */
  verify(address: string, nonce: Uint8Array, cookie: Uint8Array): KeyPair<Uint8Array> | undefined {
    this.forgetOld();
    return this.#epochs.find((epoch) => sameBytes(cookie, cookieOf(epoch, address, nonce)))?.keyPair;
  }

  /** Returns the present epoch's number. */
  forgetOld(): number {
    const present = Math.floor(performance.now() / EPOCH);
    this.#epochs = this.#epochs.filter(({ number }) => number >= present - 1);
    return present;
  }
}
