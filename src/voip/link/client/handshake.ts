import { messageOf } from "../../../platform/addon.ts";
import { sameBytes } from "../../wire/bytes.ts";
import type { Farewell } from "../../wire/chunks.ts";
import { PROTOCOL_VERSION } from "../../wire/limits.ts";
import {
  CHALLENGE,
  type Challenge,
  looksSealed,
  NONCE_BYTES,
  REFUSAL,
  readChallenge,
  readOpening,
  readRefusal,
  writeHello,
} from "../../wire/packets.ts";
import type { ConnectionCounters } from "../connection-types.ts";
import type { PacketCipher } from "../keys.ts";
import { tickTime } from "../ticker.ts";
import type { Application, Identity } from "./identity.ts";
import { Path, type Route } from "./path.ts";

/** Milliseconds between repeats of a hello or a request. */
export const REPEAT_INTERVAL = 150;

/** Milliseconds for a path to open and give a challenge, which over TLS takes four round trips. */
const CHALLENGE_TIMEOUT = 4000;

/** Milliseconds for the answer to a request. */
const ANSWER_TIMEOUT = 1500;

/** One of them ends a handshake. */
export interface HandshakeEvents {
  /** The path now belongs to the handler, which must set its listener. */
  admitted(path: Path, cipher: PacketCipher): void;
  refused(farewell: Farewell): void;
  failed(problem: string): void;
}

/** The client's side of one handshake. It stops at the challenge, which costs the relay nothing, until told to `apply`. */
export class Handshake {
  /** By the ticker. */
  challengedAt: number | undefined;
  applying = false;
  readonly #identity: Identity;
  readonly #events: HandshakeEvents;
  readonly #counters: ConnectionCounters;
  readonly #path: Path;
  readonly #nonce: Uint8Array;
  #challenge: Challenge | undefined;
  #application: Application | undefined;
  #repeated: Uint8Array | undefined;
  #repeatAt = 0;
  #deadline = tickTime() + CHALLENGE_TIMEOUT;
  #over = false;
  #admitted = false;

  constructor(route: Route, identity: Identity, events: HandshakeEvents, counters: ConnectionCounters) {
    this.#identity = identity;
    this.#events = events;
    this.#counters = counters;
    this.#nonce = identity.crypto.random(NONCE_BYTES);
    const closed = (error: unknown): void => this.#fail(error ? messageOf(error) : "closed");
    this.#path = new Path(route, { packet: (packet) => this.#receive(packet), closed }, counters);
    this.#send(writeHello(this.#nonce));
  }

  tick(): void {
    if (tickTime() >= this.#deadline) this.#fail("no answer");
    else if (this.#repeated && tickTime() >= this.#repeatAt) this.#send(this.#repeated);
  }

  apply(): void {
    if (!this.#challenge) return;
    this.applying = true;
    this.#deadline = tickTime() + ANSWER_TIMEOUT;
    this.#identity.apply(this.#nonce, this.#challenge).then(
      (application) => {
        this.#application = application;
        this.#send(application.request);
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
    const application = this.#application;
    if (application && looksSealed(packet)) {
      application.cipher.open(packet, (payload) => {
        if (payload) this.#admit(application.cipher, packet);
        else this.#counters.droppedPackets++;
      });
      return;
    }
    // Only someone who saw the hello knows the nonce.
    const opening = readOpening(packet);
    if (!opening || !sameBytes(opening.nonce, this.#nonce)) this.#counters.droppedPackets++;
    else if (opening.type === CHALLENGE) this.#takeChallenge(packet, opening.version);
    else if (opening.type === REFUSAL && application) void this.#takeRefusal(packet, application);
    else this.#counters.droppedPackets++;
  }

  #takeChallenge(packet: Uint8Array, version: number): void {
    if (this.#challenge) return;
    if (version !== PROTOCOL_VERSION) {
      this.#refuse({ reason: "version" });
      return;
    }
    this.#challenge = readChallenge(packet);
    if (this.#challenge) {
      this.challengedAt = tickTime();
      this.#repeated = undefined;
    } else this.#counters.droppedPackets++;
  }

  async #takeRefusal(packet: Uint8Array, application: Application): Promise<void> {
    const refusal = readRefusal(packet);
    const farewell = refusal && (await application.openRefusal(refusal));
    if (farewell) this.#refuse(farewell);
    else this.#counters.droppedPackets++;
  }

  /** The packet goes on to the session, as do any others that were being opened meanwhile. */
  #admit(cipher: PacketCipher, packet: Uint8Array): void {
    if (!this.#over) {
      this.#over = true;
      this.#admitted = true;
      this.#events.admitted(this.#path, cipher);
    }
    if (this.#admitted) this.#path.listener.packet(packet);
  }

  #refuse(farewell: Farewell): void {
    if (this.cancel()) this.#events.refused(farewell);
  }

  #fail(problem: string): void {
    if (this.cancel()) this.#events.failed(problem);
  }
}
