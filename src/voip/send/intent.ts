// What the player meant to send, and to whom. Threads can be late, so audio is judged by the time of its capture.

/** When the microphone is sent: while the push-to-talk key is down, always, while there is speech, or never. */
export type TransmitMode = "push" | "open" | "speech" | "off";

/** Whom a local player speaks to. */
export interface Audience {
  readonly channels: readonly string[] | "all";
  readonly proximity: boolean;
}

/** One of a player's named push-to-talk keys. */
export interface PushedKey extends Audience {
  readonly name: string;
}

/** Its own audience is that of `transmit` and `pushed`. */
export interface Intent extends Audience {
  readonly transmit: TransmitMode;
  readonly pushed: boolean;
  /** Those that are down. */
  readonly pushedKeys: readonly PushedKey[];
}

export const NOBODY: Audience = { channels: [], proximity: false };

/** Those who are in either. */
export function joinAudiences(a: Audience, b: Audience): Audience {
  const [one, other] = [a.channels, b.channels];
  const channels = one === "all" || other === "all" ? "all" : [...new Set([...one, ...other])];
  return { channels, proximity: a.proximity || b.proximity };
}

/** Those who are in both. */
export function commonAudience(a: Audience, b: Audience): Audience {
  const [one, other] = [a.channels, b.channels];
  const channels = one === "all" ? other : other === "all" ? one : one.filter((name) => other.includes(name));
  return { channels, proximity: a.proximity && b.proximity };
}

export const isSameAudience = (a: Audience, b: Audience): boolean =>
  a.proximity === b.proximity && JSON.stringify(a.channels) === JSON.stringify(b.channels);

const opennessOf = ({ transmit, pushed }: Intent): number =>
  ({ off: 0, push: pushed ? 3 : 1, speech: 2, open: 3 })[transmit];

/** What both allow. */
export function commonIntent(a: Intent, b: Intent): Intent {
  if (a === b) return a;
  const pushedKeys = a.pushedKeys.flatMap((key) => {
    const other = b.pushedKeys.find(({ name }) => name === key.name);
    return other ? { ...key, ...commonAudience(key, other) } : [];
  });
  return { ...(opennessOf(a) < opennessOf(b) ? a : b), ...commonAudience(a, b), pushedKeys };
}

/** In milliseconds. A backlog has been delivered within this time, so audio that stays late for longer follows a gap. */
const RESYNC_WINDOW = 250;

/** Finds the intent for each chunk of one stream. Times are in milliseconds by `Date.now()`, which every thread has. */
export class IntentTimeline {
  /** Oldest first. The first holds from the start. */
  readonly #changes: { intent: Intent; at: number }[];
  /** When the next chunk's first sample was captured, at the earliest. */
  #captureTime = Number.POSITIVE_INFINITY;
  #windowStart = 0;
  /** The least by which a delivery in this window came after its audio. */
  #leastLag = 0;

  constructor(intent: Intent) {
    this.#changes = [{ intent, at: 0 }];
  }

  /** `at` is when the game made the call. */
  change(intent: Intent, at: number): void {
    this.#changes.push({ intent, at });
  }

  /** What was allowed throughout the time in which the next chunk, of `duration`, can have been captured. */
  next(duration: number, deliveredAt: number): Intent {
    const changes = this.#changes;
    const from = this.#advance(duration, deliveredAt - duration);
    // The system's clock may have been set back since a call.
    for (const change of changes) change.at = Math.min(change.at, Date.now());
    while (changes.length > 1 && changes[1].at < from) changes.shift();
    let { intent } = changes[0];
    for (const change of changes) if (change.at <= deliveredAt) intent = commonIntent(intent, change.intent);
    return intent;
  }

  /** Counts samples, since the backlog of a late thread is older than its delivery. */
  #advance(duration: number, latestStart: number): number {
    if (Math.abs(latestStart - this.#windowStart) >= RESYNC_WINDOW) {
      this.#captureTime += this.#leastLag;
      this.#windowStart = latestStart;
      this.#leastLag = Number.POSITIVE_INFINITY;
    }
    const start = Math.min(this.#captureTime, latestStart);
    this.#leastLag = Math.min(this.#leastLag, latestStart - start);
    this.#captureTime = start + duration;
    return start;
  }
}
