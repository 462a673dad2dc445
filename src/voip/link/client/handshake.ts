import { messageOf } from "../../../platform/addon.ts";
import { joinBytes, sameBytes } from "../../wire/bytes.ts";
import { type Close, readPayload } from "../../wire/chunks.ts";
import { readRelayedFrame } from "../../wire/frames.ts";
import {
  CHALLENGE,
  type Challenge,
  looksSealed,
  MOVE,
  NONCE_BYTES,
  PROTOCOL_VERSION,
  REFUSAL,
  REQUEST,
  type Refusal,
  readHandshake,
  readOpening,
  writeHandshake,
  writeHello,
} from "../../wire/packets.ts";
import type { Credential } from "../../wire/ticket.ts";
import type { ConnectionCounters } from "../connection-types.ts";
import {
  type ClientCrypto,
  type KeyPair,
  type PacketCipher,
  proofOf,
  refusalKeyOf,
  type SessionKeys,
  sessionSecretOf,
  splitSessionSecret,
} from "../keys.ts";
import { tickTime } from "../timing.ts";
import { Path, type Route } from "./path.ts";

/** A request, and what reads the two answers that it can get. */
export interface PreparedRequest {
  request: Uint8Array;
  /** The session's. A packet that opens with it means that the client is in. */
  cipher: PacketCipher;
  /** Gives `undefined` for a forged one. */
  openRefusal(refusal: Refusal): Promise<Close | undefined>;
  /** Asks for another path for the session that this request opens. */
  mover: Requester;
}

/** What answers a relay's challenge: with a request for a new session, or with a move of the present one. */
export interface Requester {
  readonly crypto: ClientCrypto;
  prepare(nonce: Uint8Array, challenge: Challenge): Promise<PreparedRequest>;
}

function moverOf(crypto: ClientCrypto, cipher: PacketCipher, { moveKey, keyProof }: SessionKeys): Requester {
  const mover: Requester = {
    crypto,
    async prepare(nonce, { cookie }) {
      const body = writeHandshake(MOVE, nonce, { cookie, session: keyProof });
      const request = joinBytes(body, await crypto.derive(proofOf(moveKey, body)));
      // A relay that refuses a move does not have the session, and so shares no key to seal a reason with.
      return { request, cipher, mover, openRefusal: async () => ({ reason: "invalid" }) };
    },
  };
  return mover;
}

/** Who a client is to the relays. A ticket belongs to the first key pair that uses it, which never leaves this object. */
export class Identity implements Requester {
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

  async prepare(nonce: Uint8Array, { cookie, relayKey }: Challenge): Promise<PreparedRequest> {
    const { crypto } = this;
    const { key, token } = this.credential;
    const clientKey = this.#keyPair.publicKey;
    const body = writeHandshake(REQUEST, nonce, { cookie, clientKey, attempt: ++this.#attempts, token });
    const secret = await crypto.derive(sessionSecretOf(key, await this.#keyPair.agree(relayKey), body));
    const keys = splitSessionSecret(secret);
    const cipher = await crypto.createCipher(keys.toRelay, keys.toClient);
    return {
      request: joinBytes(body, await crypto.derive(proofOf(key, body)), keys.keyProof),
      cipher,
      mover: moverOf(crypto, cipher, keys),
      async openRefusal({ salt, sealed }) {
        if (sealed.length === 0) return { reason: "invalid" };
        if (!looksSealed(sealed)) return undefined;
        const refusalKey = await crypto.derive(refusalKeyOf(key, nonce, salt));
        const opener = await crypto.createCipher(refusalKey, refusalKey);
        const payload = await new Promise<Uint8Array | undefined>((resolve) => opener.open(sealed, resolve));
        return payload && readPayload(payload, readRelayedFrame)?.close;
      },
    };
  }
}

/** Milliseconds between repeats of a hello or a request. */
export const REPEAT_INTERVAL = 150;

/** Milliseconds for a path to open and give a challenge, which over TLS takes four round trips. */
const CHALLENGE_TIMEOUT = 4000;

/** Milliseconds for the answer to a request. */
const ANSWER_TIMEOUT = 1500;

/** One of them ends a handshake. */
export interface HandshakeEvents {
  /** The path now belongs to the handler, which must set its listener. */
  admitted(path: Path, request: PreparedRequest): void;
  refused(close: Close): void;
  failed(problem: string): void;
}

/** The client's side of one handshake. It stops at the challenge, which costs the relay nothing, until told to `request`. */
export class Handshake {
  /** By the ticker. */
  challengedAt: number | undefined;
  isRequesting = false;
  readonly #requester: Requester;
  readonly #events: HandshakeEvents;
  readonly #counters: ConnectionCounters;
  readonly #path: Path;
  readonly #nonce: Uint8Array;
  #challenge: Challenge | undefined;
  #prepared: PreparedRequest | undefined;
  #repeated: Uint8Array | undefined;
  #repeatAt = 0;
  #deadline = tickTime() + CHALLENGE_TIMEOUT;
  #over = false;
  #admitted = false;

  constructor(route: Route, requester: Requester, events: HandshakeEvents, counters: ConnectionCounters) {
    this.#requester = requester;
    this.#events = events;
    this.#counters = counters;
    this.#nonce = requester.crypto.random(NONCE_BYTES);
    const closed = (error: unknown): void => this.#fail(error ? messageOf(error) : "closed");
    this.#path = new Path(route, { packet: (packet) => this.#receive(packet), closed }, counters);
    this.#send(writeHello(this.#nonce));
  }

  tick(): void {
    if (tickTime() >= this.#deadline) this.#fail("no answer");
    else if (this.#repeated && tickTime() >= this.#repeatAt) this.#send(this.#repeated);
  }

  request(): void {
    if (!this.#challenge) return;
    this.isRequesting = true;
    this.#deadline = tickTime() + ANSWER_TIMEOUT;
    this.#requester.prepare(this.#nonce, this.#challenge).then(
      (prepared) => {
        this.#prepared = prepared;
        this.#send(prepared.request);
      },
      () => this.#fail("a bad challenge"),
    );
  }

  /** Returns whether it was still going. */
  cancel(): boolean {
    if (this.#over) return false;
    this.#over = true;
    this.#path.close();
    return true;
  }

  #send(packet: Uint8Array): void {
    if (this.#over) return;
    this.#repeated = packet;
    this.#repeatAt = tickTime() + REPEAT_INTERVAL;
    this.#counters.packetsOut++;
    this.#counters.bytesOut += packet.length;
    this.#path.send(packet);
  }

  #receive(packet: Uint8Array): void {
    const prepared = this.#prepared;
    if (prepared && looksSealed(packet)) {
      prepared.cipher.open(packet, (payload) => {
        if (payload) this.#admit(prepared, packet);
        else this.#counters.droppedPackets++;
      });
      return;
    }
    // Only someone who saw the hello knows the nonce.
    const opening = readOpening(packet);
    if (!opening || !sameBytes(opening.nonce, this.#nonce)) this.#counters.droppedPackets++;
    else if (packet[0] === CHALLENGE) this.#takeChallenge(packet, opening.version);
    else if (packet[0] === REFUSAL && prepared) void this.#takeRefusal(packet, prepared);
    else this.#counters.droppedPackets++;
  }

  #takeChallenge(packet: Uint8Array, version: number): void {
    if (this.#challenge) return;
    if (version !== PROTOCOL_VERSION) {
      this.#refuse({ reason: "version" });
      return;
    }
    this.#challenge = readHandshake(CHALLENGE, packet);
    if (this.#challenge) {
      this.challengedAt = tickTime();
      this.#repeated = undefined;
    } else this.#counters.droppedPackets++;
  }

  async #takeRefusal(packet: Uint8Array, prepared: PreparedRequest): Promise<void> {
    const refusal = readHandshake(REFUSAL, packet);
    const close = refusal && (await prepared.openRefusal(refusal));
    if (close) this.#refuse(close);
    else this.#counters.droppedPackets++;
  }

  /** The packet goes on to the session, as do any others that were being opened meanwhile. */
  #admit(prepared: PreparedRequest, packet: Uint8Array): void {
    if (!this.#over) {
      this.#over = true;
      this.#admitted = true;
      this.#events.admitted(this.#path, prepared);
    }
    if (this.#admitted) this.#path.listener.packet(packet);
  }

  #refuse(close: Close): void {
    if (this.cancel()) this.#events.refused(close);
  }

  #fail(problem: string): void {
    if (this.cancel()) this.#events.failed(problem);
  }
}
