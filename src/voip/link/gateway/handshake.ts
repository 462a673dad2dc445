import { createHash, createHmac } from "node:crypto";
import { sameBytes } from "../../wire/bytes.ts";
import { type Close, writeClose } from "../../wire/chunks.ts";
import {
  type Challenge,
  COOKIE_BYTES,
  HELLO,
  HELLO_BYTES,
  KEY_BYTES,
  NONCE_BYTES,
  PROTOCOL_VERSION,
  type Request,
  readOpening,
  readRequest,
  writeChallenge,
  writeRefusal,
} from "../../wire/packets.ts";
import {
  type KeyPair,
  type PacketCipher,
  refusalKeyOf,
  sessionSecretOf,
  splitSessionSecret,
  tokenProofOf,
} from "../keys.ts";
import { nodeCrypto } from "../node/crypto.ts";
import type { Peer } from "../transport.ts";
import { RateLimit, RateLimits } from "./rate-limit.ts";
import { HOLDER_LENGTH, type TicketRecords, type Tokens } from "./tickets.ts";
import type { DropCounters, GatewayCounters, TicketRecord } from "./types.ts";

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

/** What the doors of one gateway share. */
export interface HandshakeHost {
  readonly tokens: Tokens;
  readonly records: TicketRecords;
  readonly counters: GatewayCounters;
  hasRoomFor(player: string): boolean;
}

export interface Admission {
  record: TicketRecord;
  cipher: PacketCipher;
  /** The client repeats it until it hears from the session. */
  request: Uint8Array;
}

type Drop = keyof DropCounters;

const holderOf = (clientKey: Uint8Array): string =>
  createHash("sha256").update(clientKey).digest("base64url").slice(0, HOLDER_LENGTH);

/**
 * The relay's side of the handshake on one transport. It remembers nobody, and does the cheap checks first. Each
 * transport has its own limits, so a flood from forged UDP addresses leaves WebSocket open.
 */
export class HandshakeResponder {
  readonly #challenges = new Challenges();
  readonly #host: HandshakeHost;
  readonly #hellos = new RateLimit(4000, 4000);
  /** Spent only by addresses that have answered a challenge. */
  readonly #requests = new RateLimit(1000, 2000);
  /** Of addresses that have answered a challenge, so that one of them cannot spend what all share. */
  readonly #byAddress = new RateLimits(10, 50);
  /** Each connection costs a key agreement here, and news for a whole room. */
  readonly #byPlayer = new RateLimits(2, 20);

  constructor(host: HandshakeHost) {
    this.#host = host;
  }

  /** Takes a hello or a request. */
  receive(peer: Peer, packet: Uint8Array): Admission | undefined {
    const outcome = packet[0] === HELLO ? this.#greet(peer, packet) : this.#examine(peer, packet);
    if (typeof outcome !== "string") return outcome;
    this.#host.counters.dropped[outcome]++;
    return undefined;
  }

  forgetOld(): void {
    this.#challenges.forgetOld();
    this.#byAddress.forgetFull();
    this.#byPlayer.forgetFull();
  }

  /** A hello of any version gets a challenge, whose own version tells the client what this relay speaks. */
  #greet(peer: Peer, packet: Uint8Array): Drop | undefined {
    const nonce = packet.length >= HELLO_BYTES && readOpening(packet)?.nonce;
    if (!nonce) return "malformed";
    if (!this.#hellos.take()) return "tooFrequent";
    this.#answer(peer, writeChallenge(nonce, this.#challenges.issue(peer.address, nonce)));
    return undefined;
  }

  #examine(peer: Peer, packet: Uint8Array): Admission | Drop | undefined {
    const { tokens, records } = this.#host;
    const request = readRequest(packet);
    if (request?.version !== PROTOCOL_VERSION) return "malformed";
    const keyPair = this.#challenges.verify(peer.address, request.nonce, request.cookie);
    if (!keyPair) return "forged";
    if (!this.#byAddress.available(peer.address) || !this.#requests.take()) return "tooFrequent";
    this.#byAddress.take(peer.address);

    const opened = tokens.read(request.token);
    if (!opened || !sameBytes(request.tokenProof, nodeCrypto.derive(tokenProofOf(opened.key, request.body)))) {
      this.#refuse(peer, request);
      return "forged";
    }
    const { claims, key } = opened;
    const holder = holderOf(request.clientKey);
    const record = { player: claims.player, issuedAt: claims.issuedAt, holder, attempt: request.attempt };
    let close = records.refusalOf(record);
    if (close?.reason === "moved") return "replayed";
    if (claims.holder !== "" && claims.holder !== holder) close ??= { reason: "used" };
    if (Date.now() > claims.expiresAt) close ??= { reason: "expired" };
    if (!this.#host.hasRoomFor(record.player)) close ??= { reason: "full" };
    if (close) {
      this.#refuse(peer, request, { key, close });
      return undefined;
    }

    if (!this.#byPlayer.take(record.player)) return "tooFrequent";
    const cipher = agreeOnCipher(keyPair, key, request);
    return cipher ? { record, cipher, request: packet } : "forged";
  }

  /** With no key to seal a reason, the refusal means "invalid". */
  #refuse(peer: Peer, { nonce }: Request, reason?: { key: Uint8Array; close: Close }): void {
    const salt = nodeCrypto.random(NONCE_BYTES);
    const send = (sealed: Uint8Array): void => this.#answer(peer, writeRefusal(nonce, { salt, sealed }));
    this.#host.counters.refusals++;
    if (reason) {
      const key = nodeCrypto.derive(refusalKeyOf(reason.key, nonce, salt));
      nodeCrypto.createCipher(key, key).seal(0, writeClose(reason.close), send);
    } else send(new Uint8Array());
  }

  #answer(peer: Peer, packet: Uint8Array): void {
    this.#host.counters.packetsOut++;
    this.#host.counters.bytesOut += packet.length;
    try {
      peer.send(packet);
    } catch {
      // It counts as lost, and the client asks again.
    }
  }
}

function agreeOnCipher(keyPair: KeyPair<Uint8Array>, key: Uint8Array, request: Request): PacketCipher | undefined {
  let agreed: Uint8Array;
  try {
    agreed = keyPair.agree(request.clientKey);
  } catch {
    return undefined;
  }
  const { toRelay, toClient, keyProof } = splitSessionSecret(
    nodeCrypto.derive(sessionSecretOf(key, agreed, request.body)),
  );
  return sameBytes(keyProof, request.keyProof) ? nodeCrypto.createCipher(toClient, toRelay) : undefined;
}
