// A browser has only asynchronous cryptography. It answers a Worker directly, without the page's thread.

import { importAsIs } from "../../../platform/addon.ts";
import { joinBytes } from "../../wire/bytes.ts";
import {
  CIPHER_NONCE_BYTES,
  counterOf,
  SEALED_HEADER_BYTES,
  setCipherNonce,
  writeSealedHeader,
} from "../../wire/packets.ts";
import { Connection } from "../client/connection.ts";
import type { Dial } from "../client/data-channel.ts";
import { webSocketClient } from "../client/path.ts";
import type { ConnectionEvents, ConnectionOptions } from "../connection-types.ts";
import type { ClientCrypto, PacketCipher } from "../keys.ts";

const CURVE = { name: "ECDH", namedCurve: "P-256" };

/** Packets that may wait to be opened. More are dropped, as a full socket would drop them. */
const MOST_WAITING = 1024;

/** The link's bytes are never in shared memory, which is all that the DOM's types object to. */
const source = (bytes: Uint8Array): BufferSource => bytes as Uint8Array<ArrayBuffer>;

const gcmFor = (packet: Uint8Array): AesGcmParams => ({
  name: "AES-GCM",
  iv: setCipherNonce(new Uint8Array(CIPHER_NONCE_BYTES), packet),
});

/** WebCrypto copies the payload before it returns. */
async function sealPacket(key: CryptoKey, counter: number, payload: Uint8Array): Promise<Uint8Array> {
  const header = new Uint8Array(SEALED_HEADER_BYTES);
  writeSealedHeader(header, counter);
  return joinBytes(header, new Uint8Array(await crypto.subtle.encrypt(gcmFor(header), key, source(payload))));
}

function openPacket(key: CryptoKey, packet: Uint8Array): Promise<Uint8Array | undefined> {
  return crypto.subtle.decrypt(gcmFor(packet), key, source(packet.subarray(SEALED_HEADER_BYTES))).then(
    (payload) => new Uint8Array(payload),
    () => undefined,
  );
}

class WebCipher implements PacketCipher {
  readonly #send: CryptoKey;
  readonly #receive: CryptoKey;
  #last: Promise<void> = Promise.resolve();
  #waiting = 0;

  constructor(send: CryptoKey, receive: CryptoKey) {
    this.#send = send;
    this.#receive = receive;
  }

  seal(counter: number, payload: Uint8Array, done: (packet: Uint8Array) => void): void {
    this.#inTurn(sealPacket(this.#send, counter, payload), done);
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

const importKey = (key: Uint8Array, use: KeyUsage): Promise<CryptoKey> =>
  crypto.subtle.importKey("raw", source(key), "AES-GCM", false, [use]);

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
    new WebCipher(await importKey(sendKey, "encrypt"), await importKey(receiveKey, "decrypt")),
};

/** Connects from a browser, over WebSocket at first. Throws for a malformed ticket, and tells of any later failure by `ended`. */
export function openConnection(options: ConnectionOptions, events: ConnectionEvents, dial?: Dial): Connection {
  const transports = [webSocketClient((url) => new WebSocket(url))];
  return new Connection(options, events, { crypto: webCrypto, transports, importer: importAsIs, dial });
}
