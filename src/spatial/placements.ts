import { SlotRings } from "../kernels/slot-lists.ts";
import { MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import { FIRST_EMITTER_POSE, FIRST_LISTENER_POSE, POSES, SPARE_POSE, type Vector } from "../protocol/space.ts";
import type { Attenuation } from "./attenuation.ts";
import { Spatial } from "./attenuation.ts";
import { REST_AXES, towardBox } from "./boxes.ts";
import type { Arrivals } from "./point-panner.ts";
import type { Paths } from "./rooms/paths.ts";
import { Zones } from "./zones.ts";

/** In metres. Nearer than this a sound loses its direction, so that it can pass through without a jump. */
const HEAD_RADIUS = 0.25;
/** In metres a second, in air at 20 °C. */
export const SPEED_OF_SOUND = 343;
/** Speeds are capped at this share of it, since the formula has a pole there. */
const FASTEST = 0.75 * SPEED_OF_SOUND;

const Scattered = { Not: 0, RoundListener: 1, RoundItsPlace: 2 } as const;

const isListener = (pose: number): boolean => pose >= FIRST_LISTENER_POSE && pose < SPARE_POSE;

/** Where the listeners and the voices are, and so how each voice is heard. */
export class Placements {
  // By pose.
  /** Three to a pose, in metres. */
  readonly positions = new Float64Array(3 * POSES);
  /** Three to a pose, in metres a second. */
  readonly velocities = new Float64Array(3 * POSES);
  /** Nine to a pose: the unit vectors right, up and forward. */
  readonly axes = new Float64Array(9 * POSES);
  readonly positional = new Uint8Array(POSES);
  /** Set when a voice moves, and cleared by the director. */
  readonly moved = new Uint8Array(POSES);
  readonly attenuations: (Attenuation | undefined)[] = Array.from({ length: SPARE_POSE + 1 });
  /** Whether every positional voice has to be placed again in this block. */
  allMoved = false;
  readonly zones = new Zones();
  /** Set while there are rooms. */
  paths: Paths | undefined = undefined;
  /** What `locate` found for a voice in another room than its listener. */
  arrivals: Arrivals | undefined = undefined;
  /** The result of `measureGain` and `locate`, and the pose of the listener that it is for. */
  readonly spatial = new Float64Array(Spatial.Count);
  listener = FIRST_LISTENER_POSE;
  /** From the listener to the nearest point of the voice's shape, less its rounding, and then the length of that. */
  readonly #offset = new Float64Array(4);
  /** The voices that follow each emitter, in a ring that begins at its pose. */
  readonly #followers = new SlotRings(POSES - MAX_VOICE_SLOTS);
  /** By slot: how it was scattered, as a `Scattered`, and how far from its centre, in metres. */
  readonly #scattered = new Uint8Array(MAX_VOICE_SLOTS);
  readonly #scatterOffsets = new Float64Array(3 * MAX_VOICE_SLOTS);
  /** A bit for each listener that there is. */
  listenerBits = 1;
  #listenersHaveSpeed = false;

  constructor() {
    this.reset(FIRST_LISTENER_POSE);
  }

  reset(pose: number): void {
    const { next } = this.#followers;
    while (pose >= FIRST_EMITTER_POSE && next[pose] !== pose) this.#followers.remove(next[pose]);
    this.#followers.remove(pose);
    if (pose < MAX_VOICE_SLOTS) this.#scattered[pose] = Scattered.Not;
    this.positional[pose] = 0;
    for (let i = 0; i < 3; i++) this.positions[3 * pose + i] = this.velocities[3 * pose + i] = 0;
    for (let i = 0; i < 9; i++) this.axes[9 * pose + i] = REST_AXES[i];
  }

  setPosition(pose: number, position: Vector): void {
    this.positions[3 * pose] = position.x;
    this.positions[3 * pose + 1] = position.y;
    this.positions[3 * pose + 2] = position.z;
    this.positional[pose] = 1;
    if (pose < MAX_VOICE_SLOTS && this.#scattered[pose]) this.#addScatter(pose);
    this.#noteMove(pose);
  }

  setVelocity(pose: number, velocity: Vector): void {
    this.velocities[3 * pose] = velocity.x;
    this.velocities[3 * pose + 1] = velocity.y;
    this.velocities[3 * pose + 2] = velocity.z;
    this.#listenersHaveSpeed ||= isListener(pose);
    this.#noteMove(pose);
  }

  setAxes(pose: number, axes: ArrayLike<number>): void {
    this.axes.set(axes, 9 * pose);
    this.#noteMove(pose);
  }

  /** Makes a voice follow an emitter. */
  attach(slot: number, emitter: number): void {
    this.#followers.add(slot, emitter);
    this.#follow(slot, emitter);
  }

  /** Puts a voice at an offset from its place, or if it has none from where the first listener is now. */
  scatter(slot: number, offset: Float64Array): void {
    const { positions } = this;
    const offsets = this.#scatterOffsets;
    const was = this.#scattered[slot];
    const hasPlace = this.positional[slot] === 1 && was !== Scattered.RoundListener;
    for (let i = 0, at = 3 * slot; i < 3; i++, at++) {
      const centre = hasPlace ? positions[at] - (was ? offsets[at] : 0) : positions[3 * FIRST_LISTENER_POSE + i];
      offsets[at] = offset[i];
      positions[at] = centre + offset[i];
    }
    this.#scattered[slot] = hasPlace ? Scattered.RoundItsPlace : Scattered.RoundListener;
    this.positional[slot] = this.moved[slot] = 1;
  }

  useListener(listener: number, used: boolean): void {
    this.reset(FIRST_LISTENER_POSE + listener);
    this.listenerBits = used ? this.listenerBits | (1 << listener) : this.listenerBits & ~(1 << listener);
    this.allMoved = true;
  }

  /** Whether a voice's Doppler shift can be other than none, or has been given new numbers to go by. */
  mayShift(slot: number): boolean {
    if (!this.positional[slot]) return false;
    const own = this.velocities;
    const shifts =
      this.#listenersHaveSpeed ||
      this.moved[slot] === 1 ||
      own[3 * slot] !== 0 ||
      own[3 * slot + 1] !== 0 ||
      own[3 * slot + 2] !== 0;
    this.moved[slot] = 0;
    return shifts;
  }

  /** The paths that a positional voice takes, unless it ignores rooms. */
  pathsOf(slot: number): Paths | undefined {
    return this.paths !== undefined && this.attenuations[slot]?.settings.rooms ? this.paths : undefined;
  }

  /** Finds only the distance and gain that a positional voice would have in the open, for the listener that is nearest to it. */
  measureGain(slot: number): Float64Array {
    const attenuation = this.attenuations[slot] as Attenuation;
    this.listener = FIRST_LISTENER_POSE;
    if (this.listenerBits !== 1) this.#chooseListener(slot, attenuation);
    this.#measure(slot, attenuation, this.listener);
    return this.spatial;
  }

  /** Like `measureGain`, with about the gain that arrives through the rooms. */
  measureArrival(slot: number): Float64Array {
    const spatial = this.measureGain(slot);
    this.pathsOf(slot)?.estimate(slot, this.listener, this.attenuations[slot] as Attenuation, spatial);
    return spatial;
  }

  /** Like `measureGain`, with the direction and the Doppler shift. */
  measureMotion(slot: number): Float64Array {
    const spatial = this.measureGain(slot);
    const attenuation = this.attenuations[slot] as Attenuation;
    const offset = this.#offset;
    const { listener, velocities, axes } = this;
    const perMetre = 1 / Math.max(offset[3], 1e-9);
    const scale = perMetre * Math.min(1, spatial[Spatial.Distance] / HEAD_RADIUS);
    let listenerSpeed = 0;
    let voiceSpeed = 0;
    for (let part = 0, i = 9 * listener; part < 3; part++, i += 3) {
      spatial[part] = (offset[0] * axes[i] + offset[1] * axes[i + 1] + offset[2] * axes[i + 2]) * scale;
      listenerSpeed += offset[part] * velocities[3 * listener + part];
      voiceSpeed += offset[part] * velocities[3 * slot + part];
    }
    // Both speeds are along the line from the listener to the voice.
    const strength = attenuation.settings.doppler * perMetre;
    spatial[Spatial.Doppler] =
      (SPEED_OF_SOUND + Math.max(-FASTEST, Math.min(FASTEST, listenerSpeed * strength))) /
      (SPEED_OF_SOUND + Math.max(-FASTEST, Math.min(FASTEST, voiceSpeed * strength)));
    return spatial;
  }

  /** Finds all of a positional voice's spatial values. */
  locate(slot: number): Float64Array {
    const spatial = this.measureMotion(slot);
    const attenuation = this.attenuations[slot] as Attenuation;
    const { listener, positions } = this;
    const paths = this.pathsOf(slot);
    paths?.trace(slot, listener, attenuation, spatial);
    this.arrivals = paths !== undefined && paths.arrivals.count > 0 ? paths.arrivals : undefined;
    attenuation.applyColour(spatial);
    if (!attenuation.settings.lowpass) paths?.absorb(listener, spatial);
    this.zones.muffle(spatial, positions, listener, slot);
    return spatial;
  }

  #noteMove(pose: number): void {
    this.moved[pose] = 1;
    if (pose < FIRST_LISTENER_POSE) return;
    this.allMoved ||= isListener(pose);
    const { next } = this.#followers;
    for (let slot = next[pose]; slot !== pose; slot = next[slot]) this.#follow(slot, pose);
  }

  #follow(slot: number, emitter: number): void {
    const { positions, velocities, axes } = this;
    for (let i = 0; i < 3; i++) velocities[3 * slot + i] = velocities[3 * emitter + i];
    for (let i = 0; i < 9; i++) axes[9 * slot + i] = axes[9 * emitter + i];
    if (!this.positional[emitter]) return;
    for (let i = 0; i < 3; i++) positions[3 * slot + i] = positions[3 * emitter + i];
    this.positional[slot] = this.moved[slot] = 1;
    if (this.#scattered[slot]) this.#addScatter(slot);
  }

  #addScatter(slot: number): void {
    for (let at = 3 * slot; at < 3 * slot + 3; at++) this.positions[at] += this.#scatterOffsets[at];
    this.#scattered[slot] = Scattered.RoundItsPlace;
  }

  #measure(slot: number, attenuation: Attenuation, listener: number): void {
    const { positions, axes, spatial } = this;
    const offset = this.#offset;
    for (let part = 0; part < 3; part++) offset[part] = positions[3 * slot + part] - positions[3 * listener + part];
    towardBox(offset, axes, 9 * slot, attenuation.half);
    spatial[Spatial.Distance] = Math.max(0, offset[3] - attenuation.settings.shape.radius);
    attenuation.applyGain(spatial);
    if (attenuation.settings.cone) attenuation.applyCone(spatial, offset, axes, 9 * slot);
  }

  /** Among rooms, the nearest is the one whom its sound reaches most easily. */
  #chooseListener(slot: number, attenuation: Attenuation): void {
    const paths = this.pathsOf(slot);
    let nearest = Number.POSITIVE_INFINITY;
    for (let listener = 0; this.listenerBits >> listener !== 0; listener++) {
      if (((this.listenerBits >> listener) & 1) === 0) continue;
      this.#measure(slot, attenuation, FIRST_LISTENER_POSE + listener);
      paths?.estimate(slot, FIRST_LISTENER_POSE + listener, attenuation, this.spatial);
      const distance = paths === undefined ? this.#offset[3] : paths.remoteness;
      if (distance < nearest) this.listener = FIRST_LISTENER_POSE + listener;
      nearest = Math.min(nearest, distance);
    }
  }
}
