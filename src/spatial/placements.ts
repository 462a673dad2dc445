import { Pose } from "../protocol/commands.ts";
import { MAX_LISTENERS, MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import type { Attenuation } from "./attenuation.ts";
import { Bearing } from "./bearing.ts";
import { Poses } from "./poses.ts";
import { towardBox } from "./shapes.ts";
import type { Zone } from "./zones.ts";

/** In metres. Nearer than this a sound loses its direction, so that it can pass through without a jump. */
const HEAD_RADIUS = 0.25;
/** In metres a second, in air at 20 °C. */
const SPEED_OF_SOUND = 343;
/** Speeds are capped at this share of it, since the formula has a pole there. */
const FASTEST = 0.75 * SPEED_OF_SOUND;

/** Where the listeners and the voices are, and so how each voice is heard. */
export class Placements {
  readonly voices = new Poses(MAX_VOICE_SLOTS);
  readonly listeners = new Poses(MAX_LISTENERS);
  // By slot.
  readonly positional = new Uint8Array(MAX_VOICE_SLOTS);
  /** Set when a voice moves, and cleared by the director. */
  readonly moved = new Uint8Array(MAX_VOICE_SLOTS);
  readonly attenuations: (Attenuation | undefined)[] = Array.from({ length: MAX_VOICE_SLOTS });
  /** Whether every positional voice has to be placed again in this block. */
  allMoved = false;
  zones: readonly Zone[] = [];
  /** The result of `gauge` and `locate`, and the listener that it is for. */
  readonly bearing = new Float64Array(Bearing.Count);
  listener = 0;
  /** From the listener to the nearest point of the voice's shape, less its rounding, and then the length of that. */
  readonly #offset = new Float64Array(4);
  /** A bit for each listener that there is. */
  #listenerBits = 1;
  #listenersHaveSpeed = false;

  constructor() {
    this.listeners.reset(0);
  }

  reset(slot: number): void {
    this.positional[slot] = 0;
    this.voices.reset(slot);
  }

  setVoice(slot: number, part: number, words: Float64Array, at: number): void {
    this.voices.set(slot, part, words, at);
    if (part === Pose.Position) this.positional[slot] = 1;
    this.moved[slot] = 1;
  }

  setListener(listener: number, part: number, words: Float64Array, at: number): void {
    this.listeners.set(listener, part, words, at);
    if (part === Pose.Velocity) this.#listenersHaveSpeed = true;
    this.allMoved = true;
  }

  useListener(listener: number, used: boolean): void {
    this.listeners.reset(listener);
    this.#listenerBits = used ? this.#listenerBits | (1 << listener) : this.#listenerBits & ~(1 << listener);
    this.allMoved = true;
  }

  /** Whether a voice's Doppler shift can be other than none, or has been given new numbers to go by. */
  mayShift(slot: number): boolean {
    if (!this.positional[slot]) return false;
    const own = this.voices.velocities;
    const shifts =
      this.#listenersHaveSpeed ||
      this.moved[slot] === 1 ||
      own[3 * slot] !== 0 ||
      own[3 * slot + 1] !== 0 ||
      own[3 * slot + 2] !== 0;
    this.moved[slot] = 0;
    return shifts;
  }

  /** Finds only the distance and gain of a positional voice, for the listener that is nearest to it. */
  gauge(slot: number): Float64Array {
    const { bearing } = this;
    const offset = this.#offset;
    const attenuation = this.attenuations[slot] as Attenuation;
    this.listener = 0;
    if (this.#listenerBits !== 1) this.#chooseListener(slot, attenuation);
    this.#measure(slot, attenuation, this.listener);
    bearing[Bearing.Distance] = Math.max(0, offset[3] - attenuation.settings.shape.radius);
    attenuation.applyGain(bearing);
    if (attenuation.settings.cone) this.#applyCone(slot, attenuation);
    return bearing;
  }

  /** Finds all of a positional voice's bearing. */
  locate(slot: number): Float64Array {
    const bearing = this.gauge(slot);
    const attenuation = this.attenuations[slot] as Attenuation;
    const offset = this.#offset;
    const { listener, listeners, voices } = this;
    const { axes } = listeners;
    const perMetre = 1 / Math.max(offset[3], 1e-9);
    const scale = perMetre * Math.min(1, bearing[Bearing.Distance] / HEAD_RADIUS);
    let listenerSpeed = 0;
    let voiceSpeed = 0;
    for (let part = 0, i = 9 * listener; part < 3; part++, i += 3) {
      bearing[part] = (offset[0] * axes[i] + offset[1] * axes[i + 1] + offset[2] * axes[i + 2]) * scale;
      listenerSpeed += offset[part] * listeners.velocities[3 * listener + part];
      voiceSpeed += offset[part] * voices.velocities[3 * slot + part];
    }
    // Both speeds are along the line from the listener to the voice.
    const strength = attenuation.settings.doppler * perMetre;
    bearing[Bearing.Doppler] =
      (SPEED_OF_SOUND + Math.max(-FASTEST, Math.min(FASTEST, listenerSpeed * strength))) /
      (SPEED_OF_SOUND + Math.max(-FASTEST, Math.min(FASTEST, voiceSpeed * strength)));
    attenuation.applyColour(bearing);
    for (let i = 0; i < this.zones.length; i++) {
      this.zones[i].muffle(bearing, listeners.positions, 3 * listener, voices.positions, 3 * slot);
    }
    return bearing;
  }

  #measure(slot: number, attenuation: Attenuation, listener: number): void {
    const { voices, listeners } = this;
    for (let part = 0; part < 3; part++) {
      this.#offset[part] = voices.positions[3 * slot + part] - listeners.positions[3 * listener + part];
    }
    towardBox(this.#offset, voices.axes, 9 * slot, attenuation.half);
  }

  #chooseListener(slot: number, attenuation: Attenuation): void {
    let nearest = Number.POSITIVE_INFINITY;
    for (let listener = 0; this.#listenerBits >> listener !== 0; listener++) {
      if (((this.#listenerBits >> listener) & 1) === 0) continue;
      this.#measure(slot, attenuation, listener);
      if (this.#offset[3] < nearest) this.listener = listener;
      nearest = Math.min(nearest, this.#offset[3]);
    }
  }

  #applyCone(slot: number, { settings: { cone } }: Attenuation): void {
    const offset = this.#offset;
    if (!cone || offset[3] === 0) return;
    let toward = 0;
    for (let part = 0; part < 3; part++) toward -= offset[part] * this.voices.axes[9 * slot + 6 + part];
    const angle = Math.acos(Math.max(-1, Math.min(1, toward / offset[3])));
    const outside = angle <= cone.inner ? 0 : Math.min(1, (angle - cone.inner) / (cone.outer - cone.inner));
    this.bearing[Bearing.Gain] *= 1 + (cone.outerVolume - 1) * outside;
  }
}
