import type { Vector } from "../../../platform/addon.ts";
import { VOIP_RATE } from "../../codec/library.ts";
import type { JitterBuffer } from "../../receive/jitter-buffer.ts";
import type { LoudspeakerPresence } from "../../wire/control.ts";
import type { Route } from "../route-names.ts";
import type { Fader } from "./fader.ts";
import type { Hearing } from "./hearing.ts";
import { PIECE_FRAMES } from "./outlet.ts";
import type { Outlets } from "./outlets.ts";

/** What all talkers' playing shares. */
export interface SpeechHost {
  /** The mixer's clock, in frames at 48 kHz. */
  readonly frame: number;
  readonly leadFrames: number;
  /** The channels that have routes of their own, best first. */
  readonly channels: readonly string[];
  makeBuffer(): JitterBuffer<Hearing>;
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
export class Speech {
  buffer: JitterBuffer<Hearing>;
  readonly outlets: Outlets;
  loudspeakers: readonly LoudspeakerPresence[] = [];
  /** The game's, which comes before the server's. */
  ownPosition: Vector | undefined;
  /** Where the 3D route last played. */
  position: Vector | undefined;
  level = 0;
  /** Called with what has been decoded. The array is used again. */
  onAudio: ((samples: Float32Array) => void) | undefined;
  readonly #host: SpeechHost;
  readonly #fader: Fader;
  #isSounding = false;
  #aimedAt: Hearing | undefined;
  #leadFrames = 0;
  /** Frames that have been read, and that the mixer has not played, or would not have if a route were open. */
  #aheadFrames = 0;
  #volume = 1;

  constructor(host: SpeechHost, outlets: Outlets, fader: Fader) {
    this.#host = host;
    this.buffer = host.makeBuffer();
    this.outlets = outlets;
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
    this.#aimedAt = undefined;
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
    this.#aim(false);
    this.#aheadFrames = this.outlets.queued ?? this.#aheadFrames;
  }

  #followMixer(frames: number): void {
    const { queued } = this.outlets;
    if (queued !== undefined && queued < DRY_FRAMES) this.#host.onStarved();
    this.#aheadFrames = queued ?? Math.max(0, this.#aheadFrames - frames);
    const slew = LEAD_SLEW * frames;
    this.#leadFrames += Math.max(-slew, Math.min(slew, this.#host.leadFrames - this.#leadFrames));
  }

  #playPiece(): void {
    const samples = piece.subarray(0, Math.floor(this.#leadFrames) - this.#aheadFrames);
    this.buffer.read(samples);
    if (this.buffer.tag !== this.#aimedAt) this.#aim(true);
    this.onAudio?.(samples);
    this.#applyVolume(samples);
    this.outlets.write(samples);
    this.#aheadFrames += samples.length;
    if (this.buffer.active) return;
    this.#isSounding = false;
    this.outlets.endSpurt();
  }

  #aim(fades: boolean): void {
    const hearing = this.buffer.tag;
    this.#aimedAt = hearing;
    if (hearing?.isNear) this.position = this.ownPosition ?? hearing.position;
    const routes = hearing && !this.#fader.muted ? hearing.routes(this.#host.channels, this.outlets.unlessOf) : [];
    this.outlets.aim(routes, this.#placeOf, this.#aheadFrames, fades);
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
