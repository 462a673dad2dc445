import { MAX_VOICE_SLOTS } from "../protocol/limits.ts";

/** How the listener hears a point. `Right` and `Front` are parts of a unit vector that shrinks inside the head. */
export const Bearing = { Right: 0, Front: 1, Gain: 2, Count: 3 } as const;

/** In metres. Nearer than this a sound loses its direction, so that it can pass through without a jump. */
const HEAD_RADIUS = 0.25;
/** A sound fades to nothing over this last share of its maximum distance. */
const EDGE = 0.1;

/** Where the listener and the voices are, and how each voice fades with distance. */
export class Placements {
  /** By slot. */
  readonly positional = new Uint8Array(MAX_VOICE_SLOTS);
  /** By slot: set when a voice moves, and cleared by the director. */
  readonly moved = new Uint8Array(MAX_VOICE_SLOTS);
  listenerMoved = false;
  readonly #bearing = new Float64Array(Bearing.Count);
  /** Three to a slot. */
  readonly #positions = new Float64Array(3 * MAX_VOICE_SLOTS);
  /** Three to a slot: minimum distance, maximum distance, rolloff. */
  readonly #attenuations = new Float64Array(3 * MAX_VOICE_SLOTS);
  readonly #listener = new Float64Array(3);
  /** The listener's forward and right. */
  readonly #axes = Float64Array.of(0, 0, -1, 1, 0, 0);

  reset(slot: number): void {
    this.positional[slot] = 0;
    this.#attenuations[3 * slot] = 1;
    this.#attenuations[3 * slot + 1] = Number.POSITIVE_INFINITY;
    this.#attenuations[3 * slot + 2] = 1;
  }

  // The setters take their numbers from a command's words.

  setPosition(slot: number, words: Float64Array, at: number): void {
    for (let i = 0; i < 3; i++) this.#positions[3 * slot + i] = words[at + i];
    this.positional[slot] = 1;
    this.moved[slot] = 1;
  }

  setAttenuation(slot: number, words: Float64Array, at: number): void {
    for (let i = 0; i < 3; i++) this.#attenuations[3 * slot + i] = words[at + i];
  }

  setListenerPosition(words: Float64Array, at: number): void {
    for (let i = 0; i < 3; i++) this.#listener[i] = words[at + i];
    this.listenerMoved = true;
  }

  setListenerOrientation(words: Float64Array, at: number): void {
    for (let i = 0; i < 6; i++) this.#axes[i] = words[at + i];
    this.listenerMoved = true;
  }

  /** The voice's `Bearing`, valid until the next call. */
  locate(slot: number): Float64Array {
    const bearing = this.#bearing;
    const axes = this.#axes;
    const x = this.#positions[3 * slot] - this.#listener[0];
    const y = this.#positions[3 * slot + 1] - this.#listener[1];
    const z = this.#positions[3 * slot + 2] - this.#listener[2];
    const distance = Math.sqrt(x * x + y * y + z * z);
    const scale = 1 / Math.max(distance, HEAD_RADIUS);
    bearing[Bearing.Front] = (x * axes[0] + y * axes[1] + z * axes[2]) * scale;
    bearing[Bearing.Right] = (x * axes[3] + y * axes[4] + z * axes[5]) * scale;

    const near = this.#attenuations[3 * slot];
    const far = this.#attenuations[3 * slot + 1];
    const rolloff = this.#attenuations[3 * slot + 2];
    const edge = Math.max(0, Math.min(1, (1 - distance / far) / EDGE));
    bearing[Bearing.Gain] = (edge * near) / (near + rolloff * Math.max(0, distance - near));
    return bearing;
  }
}
