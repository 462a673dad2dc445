import type { TalkerPresence } from "../../wire/control.ts";
import type { RelayedFrame } from "../../wire/frames.ts";
import type { TalkerReport, Tell } from "../messages.ts";
import { NO_TALKER_STATS, type TalkerStats } from "../types.ts";
import { AudioBatch } from "./audio-batch.ts";
import { Hearing } from "./hearing.ts";
import type { Roster } from "./roster.ts";
import type { Speech } from "./speech.ts";

/** How many packets back another local player's copy of a frame is still known as one. */
const REMEMBERED_PACKETS = 128;

/** Sums the counters, or with a `sign` of −1 takes `b`'s away. The depth is the larger. */
export function addStats(a: TalkerStats, b: TalkerStats, sign = 1): TalkerStats {
  const sum = { ...a };
  for (const name of Object.keys(sum) as (keyof TalkerStats)[]) sum[name] += sign * b[name];
  return { ...sum, bufferDepth: Math.max(a.bufferDepth, b.bufferDepth) };
}

/** The voip thread's record of a talker, whom any number of local players may know. */
export class RemoteTalker {
  readonly serial: number;
  readonly speech: Speech;
  /** When they left, on the clock of `performance.now()`. Their last words play on. */
  leftAt: number | undefined;
  readonly #tell: Tell;
  /** By sequence number, oldest first. */
  readonly #recent = new Map<number, Hearing>();
  #audio: AudioBatch | undefined;
  #witness: { roster: Roster; number: number };
  #speaking = false;
  #earlierStats = NO_TALKER_STATS;

  constructor(serial: number, speech: Speech, roster: Roster, presence: TalkerPresence, tell: Tell) {
    this.serial = serial;
    this.speech = speech;
    this.#tell = tell;
    this.#witness = { roster, number: presence.number };
    speech.loudspeakers = presence.loudspeakers;
    tell({ type: "talker", talker: serial, id: presence.id, loudspeakers: presence.loudspeakers.map(({ id }) => id) });
  }

  get stats(): TalkerStats {
    const { counters, depth } = this.speech.buffer;
    return addStats(this.#earlierStats, { ...counters, bufferDepth: depth });
  }

  /** Takes in what one roster says of them. */
  update(roster: Roster, presence: TalkerPresence): void {
    // A new number may be a new client, whose packets count from 0 again.
    if (roster === this.#witness.roster && presence.number !== this.#witness.number) this.#restart();
    this.#witness = { roster, number: presence.number };
    this.#moveLoudspeakers(presence);
    const speaking = presence.speaking && roster.isCurrent;
    if (speaking !== this.#speaking) this.#tell({ type: "speaking", talker: this.serial, speaking });
    this.#speaking = speaking;
  }

  /** `mayRepeat` says that other local players may get the same frame, which is then still decoded once. */
  receive(frame: RelayedFrame, roster: Roster, presence: TalkerPresence, mayRepeat: boolean): void {
    const { sequence, samplePosition: position, first, last, opus } = frame;
    const known = mayRepeat ? this.#recent.get(sequence) : undefined;
    const tag = (known ?? new Hearing()).add(frame, roster, presence);
    if (known) this.speech.reconsider();
    else this.speech.buffer.push({ sequence, position, first, last, opus, tag });
    if (known || !mayRepeat) return;
    this.#recent.set(sequence, tag);
    if (this.#recent.size > REMEMBERED_PACKETS) this.#recent.delete(this.#recent.keys().next().value as number);
  }

  setTapped(isTapped: boolean): void {
    this.#audio = isTapped ? (this.#audio ?? new AudioBatch()) : undefined;
    this.speech.onAudio = this.#audio?.add;
  }

  sendAudio(): void {
    const samples = this.#audio?.take();
    if (samples) this.#tell({ type: "audio", talker: this.serial, samples });
  }

  report(): TalkerReport {
    const { level, position, outlets } = this.speech;
    return { talker: this.serial, level, position, routes: outlets.activeNames, stats: this.stats };
  }

  close(): void {
    this.speech.buffer.close();
    this.speech.outlets.close();
  }

  #restart(): void {
    this.#earlierStats = { ...this.stats, bufferDepth: 0 };
    this.#recent.clear();
    this.speech.restart();
  }

  #moveLoudspeakers({ loudspeakers }: TalkerPresence): void {
    const [before, now] = [this.speech.loudspeakers, loudspeakers].map((list) => list.map(({ id }) => id));
    const gone = before.filter((id) => !now.includes(id));
    this.speech.loudspeakers = loudspeakers;
    if (gone.length > 0 || now.length !== before.length)
      this.#tell({ type: "loudspeakers", talker: this.serial, loudspeakers: now });
  }
}
