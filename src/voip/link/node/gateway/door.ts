import { createHash } from "node:crypto";
import { sameBytes } from "../../../wire/bytes.ts";
import { type Farewell, writeFarewell } from "../../../wire/chunks.ts";
import { PROTOCOL_VERSION } from "../../../wire/limits.ts";
import {
  HELLO,
  HELLO_BYTES,
  NONCE_BYTES,
  type Request,
  readOpening,
  readRequest,
  writeChallenge,
  writeRefusal,
} from "../../../wire/packets.ts";
import type { DropCounters, GatewayCounters, TicketRecord } from "../../gateway-types.ts";
import {
  type KeyPair,
  type PacketCipher,
  refusalKeyOf,
  sessionSecretOf,
  splitSessionSecret,
  tokenProofOf,
} from "../../keys.ts";
import type { Peer } from "../../transport.ts";
import { nodeCrypto } from "../crypto.ts";
import { Allowance, Allowances } from "./allowance.ts";
import { Challenges } from "./challenges.ts";
import type { Ledger } from "./ledger.ts";
import { HOLDER_LENGTH, type Tokens } from "./tokens.ts";

/** What the doors of one gateway share. */
export interface House {
  readonly tokens: Tokens;
  readonly ledger: Ledger;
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
 * transport has its own allowances, so a flood from forged UDP addresses leaves WebSocket open.
 */
export class Door {
  readonly #challenges = new Challenges();
  readonly #house: House;
  readonly #hellos = new Allowance(4000, 4000);
  /** Spent only by addresses that have answered a challenge. */
  readonly #requests = new Allowance(1000, 2000);
  /** Of addresses that have answered a challenge, so that one of them cannot spend what all share. */
  readonly #byAddress = new Allowances(10, 50);
  /** Each connection costs a key agreement here, and news for a whole room. */
  readonly #byPlayer = new Allowances(2, 20);

  constructor(house: House) {
    this.#house = house;
  }

  /** Takes a hello or a request. */
  knock(peer: Peer, packet: Uint8Array): Admission | undefined {
    const outcome = packet[0] === HELLO ? this.#greet(peer, packet) : this.#examine(peer, packet);
    if (typeof outcome !== "string") return outcome;
    this.#house.counters.dropped[outcome]++;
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
    const { tokens, ledger } = this.#house;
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
    let farewell = ledger.objection(record);
    if (farewell?.reason === "moved") return "replayed";
    if (claims.holder !== "" && claims.holder !== holder) farewell ??= { reason: "used" };
    if (Date.now() > claims.expiresAt) farewell ??= { reason: "expired" };
    if (!this.#house.hasRoomFor(record.player)) farewell ??= { reason: "full" };
    if (farewell) {
      this.#refuse(peer, request, { key, farewell });
      return undefined;
    }

    if (!this.#byPlayer.take(record.player)) return "tooFrequent";
    const cipher = agreeOnCipher(keyPair, key, request);
    return cipher ? { record, cipher, request: packet } : "forged";
  }

  /** With no key to seal a reason, the refusal means "invalid". */
  #refuse(peer: Peer, { nonce }: Request, reason?: { key: Uint8Array; farewell: Farewell }): void {
    const salt = nodeCrypto.random(NONCE_BYTES);
    const send = (sealed: Uint8Array): void => this.#answer(peer, writeRefusal(nonce, { salt, sealed }));
    this.#house.counters.refusals++;
    if (reason) {
      const key = nodeCrypto.derive(refusalKeyOf(reason.key, nonce, salt));
      nodeCrypto.createCipher(key, key).seal(0, writeFarewell(reason.farewell), send);
    } else send(new Uint8Array());
  }

  #answer(peer: Peer, packet: Uint8Array): void {
    this.#house.counters.packetsOut++;
    this.#house.counters.bytesOut += packet.length;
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
