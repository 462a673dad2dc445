import { createHash, createHmac } from "node:crypto";
import { sameBytes } from "../../wire/bytes.ts";
import { type Close, writeClose } from "../../wire/chunks.ts";
import {
  CHALLENGE,
  type Challenge,
  COOKIE_BYTES,
  type Fields,
  HELLO,
  HELLO_BYTES,
  KEY_BYTES,
  MOVE,
  NONCE_BYTES,
  PROOF_BYTES,
  PROTOCOL_VERSION,
  REFUSAL,
  REQUEST,
  readHandshake,
  readOpening,
  writeHandshake,
} from "../../wire/packets.ts";
import type { DropCounters, GatewayCounters } from "../connection-types.ts";
import { type KeyPair, proofOf, refusalKeyOf, type SessionKeys, sessionSecretOf, splitSessionSecret } from "../keys.ts";
import { nodeCrypto } from "../node/crypto.ts";
import type { Peer } from "../transport.ts";
import { RateLimit, RateLimits } from "./rate-limit.ts";
import { HOLDER_LENGTH, type TicketRecord, type TicketRecords, type Tokens } from "./tickets.ts";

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
class Challenges {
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

/** What the handshakes of one gateway share. */
export interface HandshakeHost<Session> {
  readonly tokens: Tokens;
  readonly records: TicketRecords;
  readonly counters: GatewayCounters;
  readonly foundedAt: number;
  readonly sessionsById: ReadonlyMap<string, Session>;
  hasRoomFor(player: string): boolean;
}

/** A request that was granted. */
export interface Admission {
  /** What a move names the session by. */
  id: string;
  record: TicketRecord;
  keys: SessionKeys;
  /** The client repeats it until it hears from the session. */
  request: Uint8Array;
}

const idOf = (keyProof: Uint8Array): string => Buffer.from(keyProof).toString("hex");

type Drop = keyof DropCounters;

const holderOf = (clientKey: Uint8Array): string =>
  createHash("sha256").update(clientKey).digest("base64url").slice(0, HOLDER_LENGTH);

/**
 * The relay's side of the handshake on one transport. It remembers nobody, and does the cheap checks first. Each
 * transport has its own limits, so a flood from forged UDP addresses leaves WebSocket open.
 */
export class HandshakeResponder<Session extends { readonly admission: Admission }> {
  readonly #challenges = new Challenges();
  readonly #host: HandshakeHost<Session>;
  readonly #hellos = new RateLimit(4000, 4000);
  /** Spent only by addresses that have answered a challenge. */
  readonly #requests = new RateLimit(1000, 2000);
  /** Of addresses that have answered a challenge, so that one of them cannot spend what all share. */
  readonly #byAddress = new RateLimits(10, 50);
  /** Each connection costs a key agreement here, and a notice to a whole room. */
  readonly #byPlayer = new RateLimits(2, 20);

  constructor(host: HandshakeHost<Session>) {
    this.#host = host;
  }

  /** Takes a hello, a request or a move. It gives the request that it grants, or the session that may move. */
  receive(peer: Peer, packet: Uint8Array): Admission | Session | undefined {
    const read = packet[0] === HELLO ? this.#takeHello : packet[0] === MOVE ? this.#takeMove : this.#takeRequest;
    const outcome = read.call(this, peer, packet);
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
  #takeHello(peer: Peer, packet: Uint8Array): Drop | undefined {
    const nonce = packet.length >= HELLO_BYTES && readOpening(packet)?.nonce;
    if (!nonce) return "malformed";
    if (!this.#hellos.take()) return "tooFrequent";
    this.#answer(peer, writeHandshake(CHALLENGE, nonce, this.#challenges.issue(peer.address, nonce)));
    return undefined;
  }

  /** Gives the key pair that the challenge named, if the sender has answered one and keeps to the rates. */
  #verify(peer: Peer, { nonce, cookie }: Record<"nonce" | "cookie", Uint8Array>): KeyPair<Uint8Array> | Drop {
    const keyPair = this.#challenges.verify(peer.address, nonce, cookie);
    if (!keyPair) return "forged";
    if (!this.#requests.available || !this.#byAddress.take(peer.address)) return "tooFrequent";
    this.#requests.spend();
    return keyPair;
  }

  #takeMove(peer: Peer, packet: Uint8Array): Admission | Session | Drop | undefined {
    const move = readHandshake(MOVE, packet);
    if (move?.version !== PROTOCOL_VERSION) return "malformed";
    const verified = this.#verify(peer, move);
    if (typeof verified === "string") return verified;
    const session = this.#host.sessionsById.get(idOf(move.session));
    // A client cannot tell which of its ticket's URLs lead to its own relay, so this is no fault.
    if (!session) return this.#refuse(peer, move.nonce);
    const { keys, record } = session.admission;
    if (!sameBytes(move.proof, nodeCrypto.derive(proofOf(keys.moveKey, packet.subarray(0, -PROOF_BYTES)))))
      return "forged";
    return this.#byPlayer.take(record.player) ? session : "tooFrequent";
  }

  #takeRequest(peer: Peer, packet: Uint8Array): Admission | Drop | undefined {
    const { tokens, records, counters, foundedAt } = this.#host;
    const request = readHandshake(REQUEST, packet);
    if (request?.version !== PROTOCOL_VERSION) return "malformed";
    const keyPair = this.#verify(peer, request);
    if (typeof keyPair === "string") return keyPair;

    const body = packet.subarray(0, -2 * PROOF_BYTES);
    const opened = tokens.read(request.token);
    if (!opened || !sameBytes(request.tokenProof, nodeCrypto.derive(proofOf(opened.key, body)))) {
      counters.refusals++;
      this.#refuse(peer, request.nonce);
      return "forged";
    }
    const { claims, key } = opened;
    const holder = holderOf(request.clientKey);
    const record = { player: claims.player, issuedAt: claims.issuedAt, holder, attempt: request.attempt };
    let close = records.refusalOf(record);
    if (close?.reason === "moved") return "replayed";
    if (claims.holder !== "" && claims.holder !== holder) close ??= { reason: "used" };
    if (Date.now() > claims.expiresAt) close ??= { reason: "expired" };
    // The relay has forgotten whether such a ticket was used, or voided by a kick.
    if (claims.holder === "" && claims.issuedAt < foundedAt) close ??= { reason: "invalid" };
    if (!this.#host.hasRoomFor(record.player)) close ??= { reason: "full" };
    if (close) {
      counters.refusals++;
      return this.#refuse(peer, request.nonce, { key, close });
    }

    if (!this.#byPlayer.take(record.player)) return "tooFrequent";
    const keys = agreeOnKeys(keyPair, key, request, body);
    return keys ? { id: idOf(keys.keyProof), record, keys, request: packet } : "forged";
  }

  /** With no key to seal a reason, the refusal means "invalid". */
  #refuse(peer: Peer, nonce: Uint8Array, reason?: { key: Uint8Array; close: Close }): undefined {
    const salt = nodeCrypto.random(NONCE_BYTES);
    const send = (sealed: Uint8Array): void => this.#answer(peer, writeHandshake(REFUSAL, nonce, { salt, sealed }));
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

function agreeOnKeys(
  keyPair: KeyPair<Uint8Array>,
  key: Uint8Array,
  request: Fields<typeof REQUEST>,
  body: Uint8Array,
): SessionKeys | undefined {
  let agreed: Uint8Array;
  try {
    agreed = keyPair.agree(request.clientKey);
  } catch {
    return undefined;
  }
  const keys = splitSessionSecret(nodeCrypto.derive(sessionSecretOf(key, agreed, body)));
  return sameBytes(keys.keyProof, request.keyProof) ? keys : undefined;
}
