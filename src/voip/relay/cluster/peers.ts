import { tickTime } from "../../link/timing.ts";
import type { ClusterMessage, Messenger } from "./messages.ts";

/** Milliseconds of silence after which a relay may have died, and after which it is forgotten with its players. */
const SILENT_AFTER = 2000;
const GONE_AFTER = 10_000;

/** Milliseconds without a part of the answer, after which the question is put again. */
const ASK_AGAIN_AFTER = 1000;

interface Question {
  id: number;
  since: number;
  nextPart: number;
  dueAt: number;
}

interface Peer {
  /** Of its last message. */
  count: number;
  /** Of its last message to all, by its own clock. */
  time: number;
  heardAt: number;
  silent: boolean;
  question: Question | undefined;
}

/** The other relays. It notices when something of theirs was missed, and asks until that has come. */
export class Peers {
  /** Answers that have come in full. */
  catchUps = 0;
  readonly #peers = new Map<number, Peer>();
  readonly #messenger: Messenger;
  readonly #onGone: (relay: number) => void;
  #lastQuestion = 0;

  constructor(messenger: Messenger, onGone: (relay: number) => void) {
    this.#messenger = messenger;
    this.#onGone = onGone;
  }

  get living(): number {
    return [...this.#peers.values()].filter(({ silent }) => !silent).length;
  }

  get caughtUp(): boolean {
    return [...this.#peers.values()].every(({ question, silent }) => silent || !question);
  }

  /** False while it has heard of other relays, and none has answered in full. */
  get isInformed(): boolean {
    return this.#peers.size === 0 || this.catchUps > 0;
  }

  isAsking(relay: number): boolean {
    return this.#peers.get(relay)?.question !== undefined;
  }

  /** Returns whether the sender is new. */
  heard({ from, count, time, answer }: ClusterMessage, toAll: boolean): boolean {
    const known = this.#peers.get(from);
    const peer = known ?? { count, time: 0, heardAt: 0, silent: false, question: undefined };
    this.#peers.set(from, peer);
    const { question } = peer;
    if (!known || count !== peer.count + (toAll ? 1 : 0)) this.#want(peer, peer.time);
    else if (question && answer?.id === question.id && answer.part === question.nextPart) {
      question.nextPart++;
      question.dueAt = tickTime() + ASK_AGAIN_AFTER;
      if (answer.last) {
        peer.question = undefined;
        this.catchUps++;
      }
    }
    Object.assign(peer, { count, time: toAll ? time : peer.time, heardAt: tickTime(), silent: false });
    return !known;
  }

  tick(now: number): void {
    for (const [id, peer] of this.#peers) {
      const silence = tickTime() - peer.heardAt;
      if (silence >= GONE_AFTER) {
        this.#peers.delete(id);
        this.#onGone(id);
      } else if (silence >= SILENT_AFTER && !peer.silent) {
        peer.silent = true;
        // Its last messages may have reached only some of the others.
        for (const other of this.#peers.values()) this.#want(other, other.time - 2 * SILENT_AFTER);
      } else if (peer.question && !peer.silent && tickTime() >= peer.question.dueAt) {
        const ask = { id: ++this.#lastQuestion, since: peer.question.since };
        peer.question = { ...ask, nextPart: 0, dueAt: tickTime() + ASK_AGAIN_AFTER };
        this.#messenger.toRelay(id, { ask }, now);
      }
    }
  }

  #want(peer: Peer, since: number): void {
    peer.question = { id: 0, since: Math.min(since, peer.question?.since ?? since), nextPart: 0, dueAt: 0 };
  }
}
