import type { Vector } from "../../../platform/addon.ts";
import { VOIP_RATE } from "../../codec/library.ts";
import type { JitterBuffer } from "../../receive/jitter-buffer.ts";
import type { LoudspeakerPresence, TalkerPresence } from "../../wire/control.ts";
import type { RelayedFrame } from "../../wire/frames.ts";
import type { TalkerReport, Tell } from "../messages.ts";
import type { Route } from "../routes.ts";
import { NO_TALKER_STATS, type TalkerStats } from "../stats.ts";
import { AudioBatch } from "./environment.ts";
import { Reception, type Roster } from "./roster.ts";
import { PIECE_FRAMES, type RouteQueues } from "./route-queues.ts";

/** One player's volume and mute. Its clock is the mixer's, in frames at 48 kHz. */
export class Fader {
  muted = false;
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
  /** The mixer's clock, in frames at 48 kHz. */
  readonly frame: number;
  readonly leadFrames: number;
  /** The channels that have routes of their own, best first. */
  readonly channels: readonly string[];
  makeBuffer(): JitterBuffer<Reception>;
  onStarved(): void;
}

/** A queue that holds fewer frames than this has faded out. */
const DRY_FRAMES = 270;
/** In mid-speech the lead changes by this share of the time, which the jitter buffer can make up by stretching. */
const LEAD_SLEW = 0.02;
/** The level's time constants, in seconds. */
const LEVEL_RISE = 0.02;
const LEVEL_FALL = 0.12;
const LEVEL_FLOOR = 1e-4;

const piece = new Float32Array(PIECE_FRAMES);

/** Plays one talker: reads their jitter buffer at the mixer's pace, once, and writes to every route that is heard. */
export class TalkerPlayback {
  buffer: JitterBuffer<Reception>;
  readonly queues: RouteQueues;
  loudspeakers: readonly LoudspeakerPresence[] = [];
  /** The game's, which comes before the server's. */
  ownPosition: Vector | undefined;
  /** Where the 3D route last played. */
  position: Vector | undefined;
  level = 0;
  /** Called with what has been decoded. The array is used again. */
  onAudio: ((samples: Float32Array) => void) | undefined;
  readonly #host: PlaybackHost;
  readonly #fader: Fader;
  #isSounding = false;
  #routedFor: Reception | undefined;
  #leadFrames = 0;
  /** Frames that have been read, and that the mixer has not played, or would not have if a route were open. */
  #aheadFrames = 0;
  #volume = 1;

  constructor(host: PlaybackHost, queues: RouteQueues, fader: Fader) {
    this.#host = host;
    this.buffer = host.makeBuffer();
    this.queues = queues;
    this.#fader = fader;
  }

  get isBusy(): boolean {
    return this.#isSounding || this.buffer.active || this.level > 0;
  }

  /** Drops what is waiting, and all that the jitter buffer has learnt. */
  restart(): void {
    this.buffer.close();
    this.buffer = this.#host.makeBuffer();
  }

  /** Something that the routes depend on has changed. */
  reconsider(): void {
    this.#routedFor = undefined;
  }

  /** The mixer has rendered `frames` more. */
  play(frames: number): void {
    if (this.#isSounding) this.#followMixer(frames);
    else if (this.buffer.active) this.#begin(frames);
    while (this.#isSounding && this.#aheadFrames < Math.floor(this.#leadFrames)) this.#playPiece();
    this.#followLevel(frames);
  }

  #begin(frames: number): void {
    this.#isSounding = true;
    this.#leadFrames = this.#host.leadFrames;
    // The lead is silence. Taken from the jitter buffer, it would use up what that holds against the network.
    this.#aheadFrames = Math.max(this.#leadFrames >> 2, this.#leadFrames - frames);
    this.#volume = this.#fader.volumeAt(this.#host.frame);
    this.#route(false);
    this.#aheadFrames = this.queues.queued ?? this.#aheadFrames;
  }

  #followMixer(frames: number): void {
    const { queued } = this.queues;
    if (queued !== undefined && queued < DRY_FRAMES) this.#host.onStarved();
    this.#aheadFrames = queued ?? Math.max(0, this.#aheadFrames - frames);
    const slew = LEAD_SLEW * frames;
    this.#leadFrames += Math.max(-slew, Math.min(slew, this.#host.leadFrames - this.#leadFrames));
  }

  #playPiece(): void {
    const samples = piece.subarray(0, Math.floor(this.#leadFrames) - this.#aheadFrames);
    this.buffer.read(samples);
    if (this.buffer.tag !== this.#routedFor) this.#route(true);
    this.onAudio?.(samples);
    this.#applyVolume(samples);
    this.queues.write(samples);
    this.#aheadFrames += samples.length;
    if (this.buffer.active) return;
    this.#isSounding = false;
    this.queues.endSpurt();
  }

  #route(fades: boolean): void {
    const reception = this.buffer.tag;
    this.#routedFor = reception;
    if (reception?.isNear) this.position = this.ownPosition ?? reception.position;
    const routes = reception && !this.#fader.muted ? reception.routes(this.#host.channels, this.queues.unlessOf) : [];
    this.queues.route(routes, this.#placeOf, this.#aheadFrames, fades);
  }

  readonly #placeOf = ({ type, loudspeaker }: Route): Vector | undefined =>
    type === "3d" ? this.position : this.loudspeakers.find(({ id }) => id === loudspeaker)?.position;

  #applyVolume(samples: Float32Array): void {
    const from = this.#volume;
    this.#volume = this.#fader.volumeAt(this.#host.frame);
    if (from === 1 && this.#volume === 1) return;
    const step = (this.#volume - from) / samples.length;
    for (let i = 0; i < samples.length; i++) samples[i] *= from + step * (i + 1);
  }

  #followLevel(frames: number): void {
    const target = (this.#isSounding && this.buffer.tag?.amplitude) || 0;
    const seconds = target > this.level ? LEVEL_RISE : LEVEL_FALL;
    this.level += (target - this.level) * (1 - Math.exp(-frames / VOIP_RATE / seconds));
    if (target === 0 && this.level < LEVEL_FLOOR) this.level = 0;
  }
}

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
  readonly playback: TalkerPlayback;
  /** When they left, on the clock of `performance.now()`. Their last words play on. */
  leftAt: number | undefined;
  readonly #tell: Tell;
  /** By sequence number, oldest first. */
  readonly #recent = new Map<number, Reception>();
  #audio: AudioBatch | undefined;
  #source: { roster: Roster; number: number };
  #speaking = false;
  #earlierStats = NO_TALKER_STATS;

  constructor(serial: number, playback: TalkerPlayback, roster: Roster, presence: TalkerPresence, tell: Tell) {
    this.serial = serial;
    this.playback = playback;
    this.#tell = tell;
    this.#source = { roster, number: presence.number };
    playback.loudspeakers = presence.loudspeakers;
    tell({ type: "talker", talker: serial, id: presence.id, loudspeakers: presence.loudspeakers.map(({ id }) => id) });
  }

  get stats(): TalkerStats {
    const { counters, depth } = this.playback.buffer;
    return addStats(this.#earlierStats, { ...counters, bufferDepth: depth });
  }

  /** Takes in what one roster says of them. */
  update(roster: Roster, presence: TalkerPresence, speaking: boolean): void {
    // A new number may be a new client, whose packets count from 0 again.
    if (roster === this.#source.roster && presence.number !== this.#source.number) this.#restart();
    this.#source = { roster, number: presence.number };
    this.#moveLoudspeakers(presence);
    if (speaking !== this.#speaking) this.#tell({ type: "speaking", talker: this.serial, speaking });
    this.#speaking = speaking;
  }

  /** `mayRepeat` says that other local players may get the same frame, which is then still decoded once. */
  receive(frame: RelayedFrame, roster: Roster, presence: TalkerPresence, mayRepeat: boolean): void {
    const { sequence, samplePosition: position, first, last, opus } = frame;
    const known = mayRepeat ? this.#recent.get(sequence) : undefined;
    const tag = (known ?? new Reception()).add(frame, roster, presence);
    if (known) this.playback.reconsider();
    else this.playback.buffer.push({ sequence, position, first, last, opus, tag });
    if (known || !mayRepeat) return;
    this.#recent.set(sequence, tag);
    if (this.#recent.size > REMEMBERED_PACKETS) this.#recent.delete(this.#recent.keys().next().value as number);
  }

  setTapped(isTapped: boolean): void {
    this.#audio = isTapped ? (this.#audio ?? new AudioBatch()) : undefined;
    this.playback.onAudio = this.#audio?.add;
  }

  sendAudio(): void {
    const samples = this.#audio?.take();
    if (samples) this.#tell({ type: "audio", talker: this.serial, samples });
  }

  report(): TalkerReport {
    const { level, position, queues } = this.playback;
    return { talker: this.serial, level, position, routes: queues.activeNames, stats: this.stats };
  }

  close(): void {
    this.playback.buffer.close();
    this.playback.queues.close();
  }

  #restart(): void {
    this.#earlierStats = { ...this.stats, bufferDepth: 0 };
    this.#recent.clear();
    this.playback.restart();
  }

  #moveLoudspeakers({ loudspeakers }: TalkerPresence): void {
    const [before, now] = [this.playback.loudspeakers, loudspeakers].map((list) => list.map(({ id }) => id));
    const gone = before.filter((id) => !now.includes(id));
    this.playback.loudspeakers = loudspeakers;
    if (gone.length > 0 || now.length !== before.length)
      this.#tell({ type: "loudspeakers", talker: this.serial, loudspeakers: now });
  }
}
