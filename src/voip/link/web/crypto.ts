// A browser has only asynchronous cryptography. It answers a Worker directly, without the page's thread.
import { joinBytes } from "../../wire/bytes.ts";
import {
  CIPHER_NONCE_BYTES,
  counterOf,
  SEALED,
  SEALED_HEADER_BYTES,
  setCipherNonce,
  writeCounter,
} from "../../wire/packets.ts";
import type { ClientCrypto, PacketCipher } from "../keys.ts";

const CURVE = { name: "ECDH", namedCurve: "P-256" };

/** Packets that may wait to be opened. More are dropped, as a full socket would drop them. */
const MOST_WAITING = 1024;

/** The link's bytes are never in shared memory, which is all that the DOM's types object to. */
const source = (bytes: Uint8Array): BufferSource => bytes as Uint8Array<ArrayBuffer>;

const gcm = (counter: number): AesGcmParams => ({
  name: "AES-GCM",
  iv: setCipherNonce(new Uint8Array(CIPHER_NONCE_BYTES), counter),
});

class WebCipher implements PacketCipher {
  readonly #sendKey: CryptoKey;
  readonly #receiveKey: CryptoKey;
  #last: Promise<void> = Promise.resolve();
  #waiting = 0;

  constructor(sendKey: CryptoKey, receiveKey: CryptoKey) {
    this.#sendKey = sendKey;
    this.#receiveKey = receiveKey;
  }

  seal(counter: number, payload: Uint8Array, done: (packet: Uint8Array) => void): void {
    this.#inTurn(crypto.subtle.encrypt(gcm(counter), this.#sendKey, payload.slice()), (sealed) => {
      const packet = joinBytes(new Uint8Array(SEALED_HEADER_BYTES), new Uint8Array(sealed));
      packet[0] = SEALED;
      writeCounter(packet, 1, counter);
      done(packet);
    });
  }

  open(packet: Uint8Array, done: (payload: Uint8Array | undefined, counter: number) => void): void {
    if (this.#waiting >= MOST_WAITING) return;
    const counter = counterOf(packet);
    const opened = crypto.subtle.decrypt(gcm(counter), this.#receiveKey, source(packet.subarray(SEALED_HEADER_BYTES)));
    this.#inTurn(
      opened.catch(() => undefined),
      (payload) => done(payload && new Uint8Array(payload), counter),
    );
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

const importAesKey = (key: Uint8Array, use: KeyUsage): Promise<CryptoKey> =>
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
    new WebCipher(await importAesKey(sendKey, "encrypt"), await importAesKey(receiveKey, "decrypt")),
};
