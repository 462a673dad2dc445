// A browser has only asynchronous cryptography. It answers a Worker directly, without the page's thread.

import { importAsIs } from "../../../platform/addon.ts";
import { joinBytes, sameBytes } from "../../wire/bytes.ts";
import {
  counterOf,
  KEY_BYTES,
  SEALED,
  SEALED_HEADER_BYTES,
  setCipherNonce,
  TAG_BYTES,
  writeCounter,
} from "../../wire/packets.ts";
import { ClientConnection } from "../client/connection.ts";
import { webSocketClient } from "../client/path.ts";
import type { Connection, ConnectionEvents, ConnectionOptions } from "../connection-types.ts";
import type { ClientCrypto, PacketCipher } from "../keys.ts";

const CURVE = { name: "ECDH", namedCurve: "P-256" };

/** Packets that may wait to be opened. More are dropped, as a full socket would drop them. */
const MOST_WAITING = 1024;

/** The link's bytes are never in shared memory, which is all that the DOM's types object to. */
const source = (bytes: Uint8Array): BufferSource => bytes as Uint8Array<ArrayBuffer>;

const COUNTER_BLOCK_BYTES = 16;

/** The keys of one direction. */
interface Direction {
  aes: CryptoKey;
  hmac: CryptoKey;
}

/** Encrypts or decrypts. */
async function crypt({ aes }: Direction, counter: number, bytes: Uint8Array): Promise<Uint8Array> {
  const ctr = { name: "AES-CTR", counter: setCipherNonce(new Uint8Array(COUNTER_BLOCK_BYTES), counter), length: 32 };
  return new Uint8Array(await crypto.subtle.encrypt(ctr, aes, source(bytes)));
}

async function tagOf({ hmac }: Direction, bytes: Uint8Array): Promise<Uint8Array> {
  return new Uint8Array(await crypto.subtle.sign("HMAC", hmac, source(bytes)), 0, TAG_BYTES);
}

async function sealPacket(keys: Direction, counter: number, payload: Uint8Array): Promise<Uint8Array> {
  const signed = joinBytes(new Uint8Array(SEALED_HEADER_BYTES), await crypt(keys, counter, payload));
  signed[0] = SEALED;
  writeCounter(signed, 1, counter);
  return joinBytes(signed, await tagOf(keys, signed));
}

/** Both steps run at once, to save a wait. What a forged packet decrypts to is never looked at. */
async function openPacket(keys: Direction, packet: Uint8Array): Promise<Uint8Array | undefined> {
  const signed = packet.subarray(0, -TAG_BYTES);
  const decrypted = crypt(keys, counterOf(packet), signed.subarray(SEALED_HEADER_BYTES));
  const [payload, tag] = await Promise.all([decrypted, tagOf(keys, signed)]);
  return sameBytes(tag, packet.subarray(-TAG_BYTES)) ? payload : undefined;
}

class WebCipher implements PacketCipher {
  readonly #send: Direction;
  readonly #receive: Direction;
  #last: Promise<void> = Promise.resolve();
  #waiting = 0;

  constructor(send: Direction, receive: Direction) {
    this.#send = send;
    this.#receive = receive;
  }

  seal(counter: number, payload: Uint8Array, done: (packet: Uint8Array) => void): void {
    this.#inTurn(sealPacket(this.#send, counter, payload.slice()), done);
  }

  open(packet: Uint8Array, done: (payload: Uint8Array | undefined, counter: number) => void): void {
    if (this.#waiting >= MOST_WAITING) return;
    this.#inTurn(openPacket(this.#receive, packet), (payload) => done(payload, counterOf(packet)));
  }

  settle(done: () => void): void {
    this.#inTurn(Promise.resolve(), done);
  }

  /** A handler that throws is reported like any other, and holds up nothing after it. */
  #inTurn<T>(work: Promise<T>, done: (result: T) => void): void {
    this.#waiting++;
    this.#last = this.#last
      .then(() => work)
      .finally(() => this.#waiting--)
      .then(done)
      .catch((error: unknown) => reportError(error));
  }
}

async function importDirection(keys: Uint8Array): Promise<Direction> {
  const hmac = { name: "HMAC", hash: "SHA-256" };
  return {
    aes: await crypto.subtle.importKey("raw", source(keys.subarray(0, KEY_BYTES)), "AES-CTR", false, ["encrypt"]),
    hmac: await crypto.subtle.importKey("raw", source(keys.subarray(KEY_BYTES)), hmac, false, ["sign"]),
  };
}

export const webCrypto: ClientCrypto = {
  random: (count) => crypto.getRandomValues(new Uint8Array(count)),

  async derive({ salt, material, info, length }) {
    const key = await crypto.subtle.importKey("raw", source(material), "HKDF", false, ["deriveBits"]);
    const hkdf = { name: "HKDF", hash: "SHA-256", salt: source(salt), info: source(info) };
    return new Uint8Array(await crypto.subtle.deriveBits(hkdf, key, 8 * length));
  },

  async createKeyPair() {
    if (!crypto.subtle) throw new Error("Voice chat needs a secure page: serve it over HTTPS or from localhost");
    const { publicKey, privateKey } = await crypto.subtle.generateKey(CURVE, false, ["deriveBits"]);
    return {
      publicKey: new Uint8Array(await crypto.subtle.exportKey("raw", publicKey)),
      async agree(otherKey) {
        const other = await crypto.subtle.importKey("raw", source(otherKey), CURVE, false, []);
        return new Uint8Array(await crypto.subtle.deriveBits({ name: "ECDH", public: other }, privateKey, 256));
      },
    };
  },

  createCipher: async (sendKey, receiveKey) =>
    new WebCipher(await importDirection(sendKey), await importDirection(receiveKey)),
};

/** Connects from a browser, over WebSocket. Throws for a wrong option, and tells of any later failure by `ended`. */
export function openConnection(options: ConnectionOptions, events: ConnectionEvents): Connection {
  const transports = [webSocketClient((url) => new WebSocket(url))];
  return new ClientConnection(options, events, { crypto: webCrypto, transports, importer: importAsIs });
}
