import { type Close, type EndReason, isFinal } from "../../wire/chunks.ts";
import type { ConnectionCounters } from "../connection-types.ts";
import { tickTime } from "../timing.ts";
import { Handshake, type HandshakeEvents, type PreparedRequest, REPEAT_INTERVAL, type Requester } from "./handshake.ts";
import type { Path, Route } from "./path.ts";

/** Milliseconds that a URL has to itself before the next is tried too. A long list is started within `ALL_STARTED`. */
const HEAD_START = 250;
const ALL_STARTED = 750;

/** Milliseconds that a challenge waits for one from an earlier URL, so that one lost hello does not cost a client UDP. */
const GRACE = REPEAT_INTERVAL + 50;

/** Milliseconds before a URL that failed is tried again. The pause doubles each time, up to the longest. */
const FIRST_PAUSE = 200;
const LONGEST_PAUSE = 2000;

export interface SearchEvents {
  /** A request is about to leave. One for a new session ends any that the client still has. */
  requesting?(): void;
  found(path: Path, request: PreparedRequest): void;
  /** A relay gave a reason that holds at all of them. */
  refused?(close: Close): void;
}

interface Candidate {
  route: Route;
  handshake?: Handshake;
  retryAt: number;
  failures: number;
  /** How the last handshake ended. */
  problem?: string;
  refusal?: EndReason;
}

/** Looks for a relay along all of a ticket's URLs. Hellos overlap, but only one request is out at a time. */
export class Search {
  readonly #candidates: Candidate[];
  readonly #requester: Requester;
  readonly #events: SearchEvents;
  readonly #counters: ConnectionCounters;
  #nextStartAt = 0;

  constructor(routes: readonly Route[], requester: Requester, events: SearchEvents, counters: ConnectionCounters) {
    this.#candidates = routes.map((route) => ({ route, retryAt: 0, failures: 0 }));
    this.#requester = requester;
    this.#events = events;
    this.#counters = counters;
  }

  /** For each URL, the reason that its last handshake was refused, if it was. */
  get refusals(): (EndReason | undefined)[] {
    return this.#candidates.map(({ refusal }) => refusal);
  }

  /** Each URL with what came of it. */
  get report(): string {
    return this.#candidates.map(({ route, problem }) => `${route.url} (${problem ?? "no answer"})`).join(", ");
  }

  tick(): void {
    for (const { handshake } of this.#candidates) handshake?.tick();
    const open = this.#candidates.flatMap(({ handshake }) => handshake ?? []);
    if (open.some(({ isRequesting }) => isRequesting)) return;
    const best = open.find(({ challengedAt }) => challengedAt !== undefined);
    if (!best) this.#startNext();
    else if (best === open[0] || tickTime() - (best.challengedAt ?? 0) >= GRACE) {
      best.request();
      this.#events.requesting?.();
    }
  }

  cancel(): void {
    for (const candidate of this.#candidates) {
      candidate.handshake?.cancel();
      candidate.handshake = undefined;
    }
  }

  #startNext(): void {
    const now = tickTime();
    if (now < this.#nextStartAt) return;
    const due = this.#candidates.filter(({ handshake, retryAt }) => !handshake && retryAt <= now);
    const next = due.find(({ failures }) => failures === 0) ?? due.sort((a, b) => a.retryAt - b.retryAt)[0];
    if (!next) return;
    this.#nextStartAt = now + Math.min(HEAD_START, ALL_STARTED / Math.max(1, this.#candidates.length - 1));
    next.handshake = new Handshake(next.route, this.#requester, this.#eventsFor(next), this.#counters);
  }

  #eventsFor(candidate: Candidate): HandshakeEvents {
    const setBack = (problem: string, refusal?: EndReason): void => {
      // Scattered, so that the clients of a relay that restarts do not all come back in step.
      const pause = Math.min(FIRST_PAUSE * 2 ** candidate.failures++, LONGEST_PAUSE) * (0.5 + Math.random() / 2);
      Object.assign(candidate, { handshake: undefined, retryAt: tickTime() + pause, problem, refusal });
      this.#nextStartAt = 0;
    };
    return {
      admitted: (path, request) => {
        this.cancel();
        this.#events.found(path, request);
      },
      refused: (close) => {
        setBack(`refused: ${close.reason}`, close.reason);
        if (isFinal(close.reason)) this.#events.refused?.(close);
      },
      failed: (problem) => setBack(problem),
    };
  }
}
