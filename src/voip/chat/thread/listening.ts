import type { QueueGroupWriter } from "../../../platform/addon.ts";
import type { DecoderSource } from "../../codec/decoder.ts";
import { VOIP_RATE } from "../../codec/library.ts";
import { JitterBuffer } from "../../receive/jitter-buffer.ts";
import type { TalkerPresence } from "../../wire/control.ts";
import type { RelayedFrame } from "../../wire/frames.ts";
import type { ListeningOrder, TalkerReport, Tell, ThreadSetup } from "../messages.ts";
import { NO_TALKER_STATS, type VoipThreadStats } from "../stats.ts";
import { addStats, Fader, type PlaybackHost, RemoteTalker, TalkerPlayback } from "./remote-talker.ts";
import { type Reception, Roster } from "./roster.ts";
import { QueuePool, RouteQueues } from "./route-queues.ts";

/** A group's queue needs this many frames beyond what the mixer takes before the next write. */
const RESERVE = 320;
/** The least burst that is planned for, and a margin on top of any, in frames. */
const LEAST_BURST = 256;
const MARGIN = 128;
/** Renders count as one burst while they come this many times faster than real time. */
const BURST_SPEED = 1.5;
const SPAN_FRAMES = VOIP_RATE / 2;
const SPANS = 16;
/** With fewer spans than this, there is no telling a lone stall from the usual burst. */
const SPANS_TO_JUDGE = 3;

/**
 * Finds how much decoded speech to keep ahead of the mixer. Every frame of it is delay, so it is learnt from how much
 * the mixer has lately rendered between two turns of this thread. A stall counts once it has happened twice.
 */
export class Lead {
  /** At 48 kHz. */
  frames: number;
  readonly #least: number;
  readonly #most: number;
  /** The largest burst in each of the last spans, newest first. */
  #peaks = [0];
  #spanFrames = 0;
  #burst = 0;
  #lastAt = 0;

  /** In seconds. */
  constructor(least: number, most: number) {
    this.#least = Math.max(Math.round(least * VOIP_RATE), RESERVE + LEAST_BURST + MARGIN);
    this.#most = Math.max(this.#least, Math.round(most * VOIP_RATE));
    this.frames = this.#least;
  }

  /** The mixer has rendered `frames` more. `now` is in milliseconds. */
  note(frames: number, now: number): void {
    const drained = ((now - this.#lastAt) * BURST_SPEED * VOIP_RATE) / 1000;
    // Never within a burst, which would then count twice.
    const endsSpan = this.#spanFrames >= SPAN_FRAMES && drained >= this.#burst;
    if (endsSpan) {
      this.#peaks = [0, ...this.#peaks.slice(0, SPANS - 1)];
      this.#spanFrames = 0;
    }
    this.#burst = Math.min(this.#most, Math.max(0, this.#burst - drained) + frames);
    this.#lastAt = now;
    this.#spanFrames += frames;
    if (this.#burst <= this.#peaks[0]) return;
    this.#peaks[0] = this.#burst;
    const sorted = this.#peaks.toSorted((a, b) => b - a);
    const usual = sorted[sorted.length < SPANS_TO_JUDGE ? 0 : 1];
    this.frames = Math.round(Math.max(this.#least, Math.min(this.#most, RESERVE + usual + MARGIN)));
  }

  /** The thread has been held up by something that will not come again, such as loading a library. */
  forget(): void {
    this.#peaks = [0];
    this.#spanFrames = this.#burst = 0;
  }
}

/** The last words of a talker who has left are given this many milliseconds, in case the mixer stands still. */
const LAST_WORDS_TIMEOUT = 2000;

/** Everyone whom the local players can hear, each of them once. */
export class Listening implements PlaybackHost {
  frame = 0;
  readonly channels: readonly string[];
  readonly lead: Lead;
  readonly #writer: QueueGroupWriter;
  readonly #decoders: DecoderSource;
  readonly #tell: Tell;
  readonly #minBufferDepth: number;
  readonly #pool: QueuePool;
  readonly #rosters = new Set<Roster>();
  readonly #byId = new Map<string, RemoteTalker>();
  /** With those who have left and still sound. */
  readonly #bySerial = new Map<number, RemoteTalker>();
  /** Those who have been heard since the last report. A silent talker costs nothing. */
  readonly #busy = new Set<RemoteTalker>();
  readonly #faders = new Map<string, Fader>();
  /** The sums over those who are not busy, or have left. */
  #idleStats = NO_TALKER_STATS;
  #nextSerial = 0;
  #isTapped = false;
  #starvations = 0;
  #missedRoutes = 0;

  constructor(writer: QueueGroupWriter, decoders: DecoderSource, setup: ThreadSetup, tell: Tell) {
    this.#writer = writer;
    this.#decoders = decoders;
    this.#tell = tell;
    this.#pool = new QueuePool(writer, setup.pools, tell);
    this.channels = setup.channels;
    this.#minBufferDepth = setup.minBufferDepth;
    this.lead = new Lead(setup.leastLead, setup.mostLead);
  }

  get leadFrames(): number {
    return this.lead.frames;
  }

  makeBuffer(): JitterBuffer<Reception> {
    return new JitterBuffer(this.#decoders, () => performance.now() / 1000, this.#minBufferDepth);
  }

  onStarved(): void {
    this.#starvations++;
  }

  addRoster(self: string): Roster {
    const roster = new Roster(self, (id) => this.#refresh(id));
    this.#rosters.add(roster);
    this.#refresh(self);
    return roster;
  }

  removeRoster(roster: Roster): void {
    // Or the player would be a talker to the other local players until they were told of the leaving.
    const number = roster.byId.get(roster.self)?.number ?? 0;
    for (const other of this.#rosters) other.remove(number);
    this.#rosters.delete(roster);
    roster.replace([]);
    this.#refresh(roster.self);
  }

  receive(frame: RelayedFrame, roster: Roster, presence: TalkerPresence): void {
    const talker = this.#byId.get(presence.id);
    if (!talker) return;
    this.#wake(talker);
    talker.receive(frame, roster, presence, this.#rosters.size > 1);
  }

  /** The numbers of the talkers who are muted or turned right down here. */
  mutedIn({ byId }: Roster): number[] {
    const numbers: number[] = [];
    for (const [id, fader] of this.#faders) {
      const talker = (fader.muted || fader.volumeAt(this.frame) === 0) && byId.get(id);
      if (talker) numbers.push(talker.number);
    }
    return numbers;
  }

  /** The mixer has rendered `frames` more. */
  play(frames: number): void {
    this.frame += frames;
    this.lead.note(frames, performance.now());
    for (const { playback } of this.#busy) playback.play(frames);
  }

  obey(order: ListeningOrder): void {
    switch (order.type) {
      case "bind":
        this.#bind(order);
        break;
      case "place":
        for (const [serial, position] of order.places) {
          const playback = this.#bySerial.get(serial)?.playback;
          if (playback) playback.ownPosition = position;
        }
        break;
      case "volume":
        this.#faderOf(order.id).moveTo(order.volume, order.seconds, this.frame);
        break;
      case "mute":
        this.#faderOf(order.id).muted = order.muted;
        this.#byId.get(order.id)?.playback.reconsider();
        break;
      case "tap":
        this.#isTapped = order.on;
        for (const talker of this.#bySerial.values()) talker.setTapped(order.on);
    }
  }

  /** Also sends the decoded audio, and frees what has played out. */
  report(): { talkers: TalkerReport[]; stats: Omit<VoipThreadStats, "stageSeconds" | "stalls"> } {
    const now = performance.now();
    const talkers = [...this.#busy].map((talker) => talker.report());
    let received = this.#idleStats;
    for (const { stats } of talkers) received = addStats(received, stats);
    for (const talker of this.#busy) {
      talker.sendAudio();
      if (talker.playback.isBusy && now - (talker.leftAt ?? now) < LAST_WORDS_TIMEOUT) continue;
      this.#busy.delete(talker);
      this.#idleStats = addStats(this.#idleStats, { ...talker.stats, bufferDepth: 0 });
      if (talker.leftAt === undefined) continue;
      talker.close();
      this.#bySerial.delete(talker.serial);
    }
    this.#pool.releaseDrained(now);
    const lead = this.lead.frames / VOIP_RATE;
    return { talkers, stats: { received, lead, starvations: this.#starvations, missedRoutes: this.#missedRoutes } };
  }

  #wake(talker: RemoteTalker): void {
    if (this.#busy.has(talker)) return;
    this.#busy.add(talker);
    this.#idleStats = addStats(this.#idleStats, { ...talker.stats, bufferDepth: 0 }, -1);
  }

  #bind({ talker: serial, routes, gone }: Extract<ListeningOrder, { type: "bind" }>): void {
    const playback = this.#bySerial.get(serial)?.playback;
    for (const name of gone) playback?.queues.unbind(name);
    for (const [name, binding] of routes) {
      if (playback) playback.queues.bind(name, binding);
      else if (binding) this.#pool.retire(binding.key);
    }
    playback?.reconsider();
  }

  /** Makes a talker agree with the first roster that knows them, so that each change is told once. */
  #refresh(id: string): void {
    const rosters = [...this.#rosters];
    const knowing = rosters.some(({ self }) => self === id) ? [] : rosters.filter(({ byId }) => byId.has(id));
    const roster = knowing.find(({ isCurrent }) => isCurrent) ?? knowing[0];
    const presence = roster?.byId.get(id);
    const talker = this.#byId.get(id);
    if (presence) {
      // Each local player is told only of the speech that they could hear.
      const speaking = knowing.some(({ isCurrent, byId }) => isCurrent && byId.get(id)?.speaking);
      (talker ?? this.#add(roster, presence)).update(roster, presence, speaking);
    } else if (talker) {
      this.#byId.delete(id);
      this.#wake(talker);
      talker.leftAt = performance.now();
      talker.sendAudio();
      this.#tell({ type: "talkerLeft", talker: talker.serial });
    }
  }

  #add(roster: Roster, presence: TalkerPresence): RemoteTalker {
    const queues = new RouteQueues(this.#writer, this.#pool, () => this.#missedRoutes++);
    const playback = new TalkerPlayback(this, queues, this.#faderOf(presence.id));
    const talker = new RemoteTalker(this.#nextSerial++, playback, roster, presence, this.#tell);
    talker.setTapped(this.#isTapped);
    this.#byId.set(presence.id, talker);
    this.#bySerial.set(talker.serial, talker);
    return talker;
  }

  #faderOf(id: string): Fader {
    const fader = this.#faders.get(id) ?? new Fader();
    this.#faders.set(id, fader);
    return fader;
  }
}
