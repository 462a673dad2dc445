import { joinSamples, type MouthAnalyser, type MouthReading, type Vector } from "../../../platform/addon.ts";
import type { Remote } from "../../channel.ts";
import { VOIP_RATE } from "../../codec/library.ts";
import type { JitterBuffer } from "../../receive/jitter-buffer.ts";
import { type JitterCounters, noCounts } from "../../receive/packets.ts";
import type { LoudspeakerPresence, TalkerPresence } from "../../wire/control.ts";
import type { RelayedFrame } from "../../wire/frames.ts";
import type { TalkerNews, TalkerReport } from "../messages.ts";
import type { Route } from "../routes.ts";
import { Reception, type Roster } from "./roster.ts";
import { PIECE_FRAMES, type RouteQueues } from "./route-queues.ts";

/** One player's volume, mute and block. Its clock is the mixer's, in frames at 48 kHz. */
export class Fader {
  muted = false;
  blocked = false;
  #from = 1;
  #to = 1;
  #startFrame = 0;
  #frames = 1;

  volumeAt(frame: number): number {
    return this.#from + (this.#to - this.#from) * Math.min(1, (frame - this.#startFrame) / this.#frames);
  }

  moveTo(volume: number, seconds: number, frame: number): void {
    this.#from = this.volumeAt(frame);
    this.#to = volume;
    this.#startFrame = frame;
    this.#frames = seconds * VOIP_RATE;
  }
}

/** What all talkers' playing shares. */
export interface PlaybackHost {
  readonly game: Remote<TalkerNews>;
  /** The mixer's clock, in frames at 48 kHz. */
  readonly frame: number;
  /** The `mixer.time` up to which the mixer has rendered. */
  readonly time: number;
  /** Those that the game has yet to be sent, by serial. */
  readonly mouthReadings: [number, MouthReading[]][];
  readonly lead: { readonly frames: number };
  /** Frames to add to the lead and to each jitter buffer for now. */
  readonly margin: number;
  /** Whether the game listens for decoded audio. */
  readonly isTapped: boolean;
  /** The channels that have routes of their own, best first. */
  readonly channels: readonly string[];
  starvations: number;
  makeBuffer(counters: JitterCounters): JitterBuffer<Reception>;
}

/** A queue that holds fewer frames than this has faded out. */
const DRY_FRAMES = 270;
/** In mid-speech the lead changes by this share of the time, which the jitter buffer can make up by stretching. */
const LEAD_SLEW = 0.02;
/** The most frames that a late thread adds to a talker's lead. The jitter buffer catches up on any more. */
const MOST_EXTRA_LEAD = VOIP_RATE / 10;

/** The level's time constants, in seconds. */
const LEVEL_RISE = 0.02;
const LEVEL_FALL = 0.12;
const LEVEL_FLOOR = 1e-4;
/** How many packets back another local player's copy of a frame is still known as one. */
const REMEMBERED_PACKETS = 128;

let nextStream = 1;
const piece = new Float32Array(PIECE_FRAMES);

/**
 * A talker, whom any number of local players may know. It reads their jitter buffer at the mixer's pace, once, and writes
 * to every route that is heard.
 */
export class RemoteTalker {
  readonly serial: number;
  readonly queues: RouteQueues;
  /** The game's, which comes before the server's. */
  ownPosition: Vector | undefined;
  /** When they left, on the clock of `performance.now()`. Their last words play on. */
  leftAt: number | undefined;
  /** Once the game has asked for it. */
  mouth: MouthAnalyser | undefined;
  /** Changes whenever their packets may count from 0 again. No two talkers share one. */
  stream = nextStream++;
  readonly #host: PlaybackHost;
  readonly #fader: Fader;
  /** Since the last report. */
  readonly #counters = noCounts();
  readonly #decoded: Float32Array[] = [];
  /** By sequence number, oldest first. */
  readonly #recent = new Map<number, Reception>();
  #buffer: JitterBuffer<Reception>;
  #source: { roster: Roster; number: number } | undefined;
  #loudspeakers: readonly LoudspeakerPresence[] = [];
  #speaking = false;
  /** Where the 3D route last played. */
  #position: Vector | undefined;
  #level = 0;
  #isSounding = false;
  /** What the mixer last did with this talk spurt. */
  #flow: "awaited" | "played" | "starved" = "awaited";
  #routedFor: Reception | undefined;
  #leadFrames = 0;
  /** Frames that have been read, and that the mixer has not played, or would not have if a route were open. */
  #aheadFrames = 0;
  #volume = 1;

  constructor(host: PlaybackHost, serial: number, queues: RouteQueues, fader: Fader) {
    this.#host = host;
    this.serial = serial;
    this.queues = queues;
    this.#fader = fader;
    this.#buffer = host.makeBuffer(this.#counters);
  }

  get isBusy(): boolean {
    return this.#isSounding || this.#buffer.active || this.#level > 0;
  }

  /** Takes in what one roster says of them, and tells the game what is new. */
  update(roster: Roster, { id, number, loudspeakers }: TalkerPresence, speaking: boolean): void {
    const { game } = this.#host;
    const [before, ids] = [this.#loudspeakers, loudspeakers].map((list) => list.map((each) => each.id));
    if (!this.#source) game.joined(this.serial, id, ids);
    else if (ids.length !== before.length || !ids.every((each) => before.includes(each)))
      game.loudspeakers(this.serial, ids);
    if (speaking !== this.#speaking) game.speaking(this.serial, speaking);
    // A new number may be a new client, whose packets count from 0 again.
    if (roster === this.#source?.roster && number !== this.#source.number) {
      this.stream = nextStream++;
      this.#recent.clear();
      this.#buffer.close();
      this.#buffer = this.#host.makeBuffer(this.#counters);
    }
    this.#source = { roster, number };
    this.#loudspeakers = loudspeakers;
    this.#speaking = speaking;
  }

  /** `mayRepeat` says that other local players may get the same frame, which is then still decoded once. */
  receive(frame: RelayedFrame, roster: Roster, presence: TalkerPresence, mayRepeat: boolean): Reception {
    const { sequence, samplePosition: position, first, last, opus } = frame;
    const known = mayRepeat ? this.#recent.get(sequence) : undefined;
    const tag = (known ?? new Reception()).add(frame, roster, presence);
    if (known) this.reconsider();
    else this.#buffer.push({ sequence, position, first, last, opus, tag });
    if (known || !mayRepeat) return tag;
    this.#recent.set(sequence, tag);
    if (this.#recent.size > REMEMBERED_PACKETS) this.#recent.delete(this.#recent.keys().next().value as number);
    return tag;
  }

  /** Those that a packet would sound on now. */
  routesOf(reception: Reception | undefined): Route[] {
    const { muted, blocked } = this.#fader;
    return reception && !muted && !blocked ? reception.routes(this.#host.channels, this.queues.unlessOf) : [];
  }

  sendAudio(): void {
    if (this.#decoded.length > 0) this.#host.game.audio(this.serial, joinSamples(this.#decoded.splice(0)));
  }

  report(): TalkerReport {
    const stats = { ...this.#counters, bufferDepth: this.#buffer.depth };
    Object.assign(this.#counters, noCounts());
    return {
      talker: this.serial,
      level: this.#level,
      position: this.#position,
      routes: this.queues.activeNames,
      stats,
    };
  }

  close(): void {
    this.#buffer.close();
    this.queues.close();
  }

  /** Something that the routes depend on has changed. */
  reconsider(): void {
    this.#routedFor = undefined;
  }

  /** The mixer has rendered `frames` more. */
  play(frames: number): void {
    this.#buffer.setMargin(this.#host.margin);
    if (this.#isSounding) this.#followMixer(frames);
    else if (this.#buffer.active) this.#begin(frames);
    while (this.#isSounding && this.#aheadFrames < Math.floor(this.#leadFrames)) this.#playPiece();
    this.#followLevel(frames);
  }

  get #wantedLead(): number {
    return this.#host.lead.frames + this.#host.margin;
  }

  #begin(frames: number): void {
    this.#isSounding = true;
    this.#flow = "awaited";

    this.#leadFrames = this.#wantedLead;
    // The lead is silence. Taken from the jitter buffer, it would use up what that holds against the network.
    this.#aheadFrames = Math.max(this.#leadFrames >> 2, this.#leadFrames - frames);
    this.#volume = this.#fader.volumeAt(this.#host.frame);
    this.#route(false);
    this.#aheadFrames = this.queues.queued ?? this.#aheadFrames;
  }

  #followMixer(frames: number): void {
    const { queued } = this.queues;
    if (queued !== undefined) this.#noteFlow(queued, frames);

    this.#aheadFrames = queued ?? Math.max(0, this.#aheadFrames - frames);
    const slew = LEAD_SLEW * frames;
    this.#leadFrames += Math.max(-slew, Math.min(slew, this.#wantedLead - this.#leadFrames));
  }

  /**
   * A thread that hears of the blocks late finds its queue full, though the mixer ran dry before the samples came. No
   * more than the lead is ever on its way, so the speech would break up again and again unless that grew by each hole.
   */
  #noteFlow(queued: number, frames: number): void {
    const unplayed = frames - (this.#aheadFrames - queued);
    const isDry = queued < DRY_FRAMES;
    if (!isDry && 2 * unplayed < frames) this.#flow = "played";
    else if (isDry || this.#flow !== "awaited") {
      if (this.#flow !== "starved") this.#host.starvations++;
      this.#flow = "starved";
      if (!isDry) this.#leadFrames = Math.min(this.#leadFrames + unplayed, this.#wantedLead + MOST_EXTRA_LEAD);
    }
  }

  #playPiece(): void {
    const samples = piece.subarray(0, Math.floor(this.#leadFrames) - this.#aheadFrames);
    this.#buffer.read(samples);
    if (this.#buffer.tag !== this.#routedFor) this.#route(true);
    if (this.#host.isTapped) this.#decoded.push(samples.slice());
    const readings = this.mouth?.push(samples, this.#host.time + (this.#aheadFrames + samples.length) / VOIP_RATE);
    if (readings?.length) this.#host.mouthReadings.push([this.serial, readings]);
    this.#applyVolume(samples);
    this.queues.write(samples);
    this.#aheadFrames += samples.length;
    if (this.#buffer.active) return;
    this.#isSounding = false;
    this.queues.endSpurt();
  }

  #route(fades: boolean): void {
    const reception = this.#buffer.tag;
    this.#routedFor = reception;
    if (reception?.isNear) this.#position = this.ownPosition ?? reception.position;
    this.queues.route(this.routesOf(reception), this.#placeOf, this.#aheadFrames, fades);
  }

  readonly #placeOf = ({ type, loudspeaker }: Route): Vector | undefined =>
    type === "3d" ? this.#position : this.#loudspeakers.find(({ id }) => id === loudspeaker)?.position;

  #applyVolume(samples: Float32Array): void {
    const from = this.#volume;
    this.#volume = this.#fader.volumeAt(this.#host.frame);
    if (from === 1 && this.#volume === 1) return;
    const step = (this.#volume - from) / samples.length;
    for (let i = 0; i < samples.length; i++) samples[i] *= from + step * (i + 1);
  }

  #followLevel(frames: number): void {
    const target = (this.#isSounding && this.#buffer.tag?.amplitude) || 0;
    const seconds = target > this.#level ? LEVEL_RISE : LEVEL_FALL;
    this.#level += (target - this.#level) * (1 - Math.exp(-frames / VOIP_RATE / seconds));
    if (target === 0 && this.#level < LEVEL_FLOOR) this.#level = 0;
  }
}
