import type { Director } from "../../director/director.ts";
import { VoicePanning } from "../../director/panning.ts";
import { Tracks } from "../../director/strips.ts";
import { NEGLIGIBLE } from "../../dsp/levels.ts";
import { CURSOR_FRACTION, CURSOR_STEP, FRAMES, GAIN_AIM, GAIN_WORDS, ROW } from "../../kernels/layout.ts";
import type { Workspace } from "../../kernels/workspace.ts";
import { NONE } from "../../protocol/commands.ts";
import type { Feed } from "../../protocol/inspection.ts";
import { clearSpatial, Spatial } from "../../spatial/attenuation.ts";
import { WIDENED_MONO } from "../../spatial/panner.ts";
import { SPEED_OF_SOUND } from "../../spatial/placements.ts";
import type { Paths } from "../../spatial/rooms/paths.ts";
import type { Room } from "../../spatial/rooms/plan.ts";
import { lengthOf } from "../../spatial/rooms/routes.ts";
import type { Router } from "../router.ts";
import { A_POINT, EASING } from "./room-reverb.ts";

/** So many voices have reflections. The other reflectors ring out, or wait for a new voice's attack. */
const LOUDEST = 8;
const REFLECTORS = 14;
const FACES = 6;
const TAPS = REFLECTORS * FACES;
/** A voice that has reflections counts as so many times louder, so that two don't keep changing places. */
const INCUMBENCY = 1.5;
/** −60 dB. */
const FAINTEST = 1e-3;
// In seconds.
const LONGEST_DELAY = 0.16;
const FADE_SECONDS = 0.1;
/** A delay follows its target so slowly that a game's frames don't make it warble. */
const DELAY_SECONDS = 0.06;
/** A delay that would bend the pitch by more than this fades out, and comes back at its target. */
const MOST_BEND = 0.1;
/** In frames. A reflection that comes sooner is part of the direct sound. */
const SHORTEST_DELAY = 2;
const DISTINCT_DELAY = 16;
/** A line's first frames are repeated after its end, so that no read wraps. */
const GUARD = 2 * FRAMES;
/** In metres: a reflection fades over this as it nears an opening in its wall. */
const HOLE_EDGE = 0.5;
/** In hertz: where the walls' treble absorption sets in. */
const TREBLE_HERTZ = 2000;

/** A delay line for one voice, from which a tap is read for each wall. It outlives the voice by its longest delay. */
class Reflector {
  /** The voice's, or `NONE` once it only rings out. */
  strip = NONE;
  slot = NONE;
  submix = 0;
  isWanted = false;
  isFed = false;
  /** Whether its taps jump to their targets, and whether its input does. */
  isNew = false;
  startsWhole = false;
  /** Frames until its line is silent. At 0, with no strip, it is free. */
  framesLeft = 0;
  presence = 0;
  /** The gain on its input as the last block ended. */
  gain = 0;
  /** The walls' gain for treble over that for the middle, what that was in the last block, and the state of the filter for it. */
  treble = 1;
  lastTreble = 1;
  low = 0;
  /** Its address, once it has been used. */
  line = 0;
}

/** The first reflections from the walls of the listener's room, by image sources, for the loudest voices in it. */
export class Reflections {
  readonly panning: VoicePanning;
  readonly #workspace: Workspace;
  readonly #director: Director;
  readonly #openness: Float64Array;
  readonly #reflectors = Array.from({ length: REFLECTORS }, () => new Reflector());
  /** A power of two. */
  readonly #lineFrames: number;
  /** Where in every line this block goes. */
  #head = 0;
  readonly #rows: number;
  // By strip: its reflector or `NONE`, the gain of its reflections, and its submix.
  readonly #reflectorOf: Int8Array;
  readonly #gains: Float64Array;
  readonly #submixes: Int32Array;
  // By tap, in frames.
  readonly #delays = new Float64Array(TAPS);
  readonly #aims = new Float64Array(TAPS);
  /** By tap: whether its gain is aimed at more than 0, and the blocks until it is silent. */
  readonly #isOpen = new Uint8Array(TAPS);
  readonly #blocksLeft = new Uint8Array(TAPS);
  // The slots that `choose` wants, the loudest first, and their ratings.
  readonly #chosen = new Int32Array(LOUDEST + 1);
  readonly #ratings = new Float64Array(LOUDEST + 1);
  #chosenCount = 0;
  readonly #spatial = clearSpatial(new Float64Array(Spatial.Count));
  /** From the listener to an image, and then a point just behind the wall that it is reflected from. */
  readonly #points = new Float64Array(6);
  readonly #scratch = new Float64Array(1);

  /** `submixes` is by slot, and `openness` by portal. */
  constructor(workspace: Workspace, director: Director, submixes: Int32Array, openness: Float64Array) {
    const { strips } = director.strips.tracks;
    this.#workspace = workspace;
    this.#director = director;
    this.#submixes = submixes;
    this.#openness = openness;
    this.panning = new VoicePanning(workspace, new Tracks(TAPS), director.spatializers);
    this.#lineFrames = 1 << Math.ceil(Math.log2(LONGEST_DELAY * workspace.config.sampleRate + GUARD));
    this.#rows = workspace.memory.allot(TAPS * ROW);
    this.#reflectorOf = new Int8Array(strips).fill(NONE);
    this.#gains = new Float64Array(strips);
  }

  /** Gives reflectors to the loudest voices. */
  choose(): void {
    const { strips, panning, placements } = this.#director;
    const chosen = this.#chosen;
    const ratings = this.#ratings;
    let count = 0;
    for (let i = 0; i < strips.count; i++) {
      const slot = strips.slots[i];
      const strip = strips.of[slot];
      const rating = this.#gains[strip] * panning.volume[strip] * (this.#reflectorOf[strip] === NONE ? 1 : INCUMBENCY);
      if (rating < FAINTEST || this.#submixes[slot] === NONE) continue;
      let place = count;
      for (; place > 0 && ratings[place - 1] < rating; place--) {
        chosen[place] = chosen[place - 1];
        ratings[place] = ratings[place - 1];
      }
      chosen[place] = slot;
      ratings[place] = rating;
      if (count < LOUDEST) count++;
    }
    this.#chosenCount = count;
    for (let i = 0; i < REFLECTORS; i++) {
      const reflector = this.#reflectors[i];
      reflector.isWanted = false;
      if (reflector.strip !== NONE && strips.of[reflector.slot] !== reflector.strip) this.#detach(reflector.strip);
    }
    for (let i = 0; i < count; i++) {
      const strip = strips.of[chosen[i]];
      if (this.#reflectorOf[strip] === NONE && this.#attach(chosen[i], strip, false)) placements.moved[chosen[i]] = 1;
      const own = this.#reflectorOf[strip];
      if (own !== NONE) this.#reflectors[own].isWanted = this.#reflectors[own].submix === this.#submixes[chosen[i]];
    }
  }

  /** Aims a voice's reflections. `paths` has just traced it, unless it has nothing to do with rooms. */
  retarget(slot: number, strip: number, paths: Paths | undefined, jump: boolean): void {
    const { placements } = this.#director;
    const routes = paths?.routesTo(placements.listener);
    const room = routes?.room;
    if (jump) this.#detach(strip);
    this.#gains[strip] = 0;
    if (
      paths &&
      routes &&
      room === paths.surroundings.rooms[0] &&
      room.boxes.length > 0 &&
      room.settings.reflections > 0
    ) {
      // They have faded out by the time that either is on a threshold.
      const inside = Math.max(0, 2 * Math.min(routes.surroundings.weights[0], paths.surroundings.weights[0]) - 1);
      this.#gains[strip] = inside * placements.spatial[Spatial.Gain] * room.settings.reflections;
    }
    if (jump && this.#submixes[slot] !== NONE) {
      // A new voice's attack can't wait for the next choice.
      this.#director.volumeOf(slot, this.#scratch, 0);
      const weakest = this.#chosenCount < LOUDEST ? FAINTEST : this.#ratings[LOUDEST - 1] / INCUMBENCY;
      if (this.#gains[strip] * this.#scratch[0] >= weakest) this.#attach(slot, strip, true);
    }
    const own = this.#reflectorOf[strip];
    if (own === NONE) return;
    this.#spatial[Spatial.Gain] = 0;
    for (let face = 0, tap = own * FACES; face < FACES; face++, tap++) {
      if (this.#gains[strip] > 0) this.#findImage(slot, strip, room as Room, face, tap);
      this.#isOpen[tap] = this.#spatial[Spatial.Gain] > 0 ? 1 : 0;
      if (this.#isOpen[tap]) this.#blocksLeft[tap] = this.#workspace.rampBlocks + 1;
      this.panning.place(tap, 1, 1, this.#spatial, A_POINT, undefined);
    }
  }

  /** Writes a voice's rows to its line, if it has one. */
  send(slot: number, strip: number, row: number, width: number): void {
    if (this.#reflectorOf[strip] === NONE) return;
    const reflector = this.#reflectors[this.#reflectorOf[strip]];
    const { memory, config } = this.#workspace;
    const { floats } = memory;
    const { panning, inputs } = this.#director;
    const step = FRAMES / (FADE_SECONDS * config.sampleRate);
    reflector.presence = Math.max(0, Math.min(1, reflector.presence + (reflector.isWanted ? step : -step)));
    const to =
      reflector.presence * panning.volume[strip] * (inputs[slot] === WIDENED_MONO ? 0.5 : 1 / Math.sqrt(width));
    const corner = 1 - Math.exp((-2 * Math.PI * TREBLE_HERTZ) / config.sampleRate);
    let treble = reflector.isNew ? reflector.treble : reflector.lastTreble;
    const trebleSlope = (EASING * (reflector.treble - treble)) / FRAMES;
    const line = reflector.line + this.#head;
    let gain = reflector.startsWhole ? to : reflector.gain;
    let { low } = reflector;
    const slope = (to - gain) / FRAMES;
    for (let i = 0; i < FRAMES; i++) {
      let sample = floats[row + i];
      for (let channel = 1; channel < width; channel++) sample += floats[row + channel * ROW + i];
      gain += slope;
      treble += trebleSlope;
      low = corner * sample + (1 - corner) * low;
      floats[line + i] = gain * (low + treble * (sample - low));
    }
    reflector.low = Math.abs(low) < NEGLIGIBLE ? 0 : low;
    reflector.gain = to;
    reflector.lastTreble = treble;
    reflector.isFed = true;
    reflector.startsWhole = false;
    if (reflector.presence === 0) reflector.strip = this.#reflectorOf[strip] = NONE;
  }

  /** The gain from a voice to the listener by each wall, without its volume. */
  feedsOf(strip: number): Feed[] {
    const own = this.#reflectorOf[strip];
    if (own === NONE) return [];
    const { submix, presence } = this.#reflectors[own];
    const { memory, config } = this.#workspace;
    return Array.from({ length: FACES }, (_, face) => {
      const first = this.panning.speakers.address(own * FACES + face, 0) + GAIN_AIM;
      const gains = Array.from({ length: config.channels }, (_, output) => memory.floats[first + output * GAIN_WORDS]);
      return { submix, steps: [{ code: "room-reverb", value: presence * Math.hypot(...gains) }] };
    });
  }

  render(router: Router): void {
    const { kernels } = this.#workspace;
    for (let i = 0; i < REFLECTORS; i++) {
      const reflector = this.#reflectors[i];
      if (reflector.strip === NONE && reflector.framesLeft <= 0) continue;
      const line = reflector.line + this.#head;
      if (!reflector.isFed) kernels.clear(line, FRAMES);
      if (this.#head < GUARD) kernels.copy(line, line + this.#lineFrames, FRAMES);
      let longest = 0;
      for (let tap = i * FACES; tap < (i + 1) * FACES; tap++) {
        if (this.#blocksLeft[tap] > 0 || reflector.isNew) this.#renderTap(router, reflector, tap);
        if (this.#blocksLeft[tap] > 0) longest = Math.max(longest, this.#delays[tap] | 0);
      }
      reflector.framesLeft = reflector.isFed ? longest + GUARD : reflector.framesLeft - FRAMES;
      reflector.isFed = reflector.isNew = false;
    }
    this.#head = (this.#head + FRAMES) & (this.#lineFrames - 1);
  }

  submixGone(id: number, parent: number): void {
    for (const reflector of this.#reflectors) if (reflector.submix === id) reflector.submix = parent;
  }

  #attach(slot: number, strip: number, startsWhole: boolean): boolean {
    const { memory, kernels } = this.#workspace;
    let free = 0;
    while (free < REFLECTORS && (this.#reflectors[free].strip !== NONE || this.#reflectors[free].framesLeft > 0))
      free++;
    if (free === REFLECTORS) return false;
    const reflector = this.#reflectors[free];
    reflector.line ||= memory.allot(this.#lineFrames + GUARD);
    kernels.clear(reflector.line, this.#lineFrames + GUARD);
    reflector.slot = slot;
    reflector.strip = strip;
    reflector.submix = this.#submixes[slot];
    reflector.isWanted = reflector.isNew = true;
    reflector.startsWhole = startsWhole;
    reflector.presence = startsWhole ? 1 : 0;
    reflector.gain = reflector.low = 0;
    this.#reflectorOf[strip] = free;
    return true;
  }

  #detach(strip: number): void {
    if (this.#reflectorOf[strip] !== NONE) this.#reflectors[this.#reflectorOf[strip]].strip = NONE;
    this.#reflectorOf[strip] = NONE;
  }

  /** Sets a tap's target, and the spatial values of its image. The walls are those of the box that the listener is in. */
  #findImage(slot: number, strip: number, room: Room, face: number, tap: number): void {
    const { positions, axes, listener } = this.#director.placements;
    const { boxes, portals, settings } = room;
    const { sampleRate } = this.#workspace.config;
    const points = this.#points;
    let box = boxes[0];
    for (let i = 1; i < boxes.length && !box.contains(positions, 3 * listener); i++) box = boxes[i];
    const normal = 3 * (face >> 1);
    const sign = face & 1 ? 1 : -1;
    // How far each is from the wall.
    let voiceDepth = box.half[face >> 1];
    let listenerDepth = voiceDepth;
    for (let part = 0; part < 3; part++) {
      voiceDepth -= sign * (positions[3 * slot + part] - box.centre[part]) * box.axes[normal + part];
      listenerDepth -= sign * (positions[3 * listener + part] - box.centre[part]) * box.axes[normal + part];
      points[part] = positions[3 * slot + part] - positions[3 * listener + part];
    }
    const direct = lengthOf(points[0], points[1], points[2]);
    const share = listenerDepth / (Math.abs(listenerDepth) + Math.abs(voiceDepth) + 1e-9);
    for (let part = 0; part < 3; part++) {
      points[part] += 2 * voiceDepth * sign * box.axes[normal + part];
      points[3 + part] = positions[3 * listener + part] + share * points[part];
    }
    const length = lengthOf(points[0], points[1], points[2]);
    const delay = ((length - direct) * sampleRate) / SPEED_OF_SOUND;
    let gain = (this.#gains[strip] * settings.reflectances[face] * Math.max(1, direct)) / Math.max(1, length);
    gain *= Math.max(
      0,
      Math.min(1, (delay - SHORTEST_DELAY) / DISTINCT_DELAY, 4 - (4 * delay) / (LONGEST_DELAY * sampleRate)),
    );
    for (let i = 0; i < portals.length; i++) {
      gain *= 1 - this.#openness[portals[i].id] * Math.max(0, 1 - portals[i].measure(points, 3)[3] / HOLE_EDGE);
    }
    for (let part = 0; part < 3; part++) points[3 + part] += HOLE_EDGE * sign * box.axes[normal + part];
    for (let i = 0; i < boxes.length; i++)
      if (boxes[i] !== box) gain *= Math.min(1, boxes[i].measure(points, 3)[3] / HOLE_EDGE);

    const spatial = this.#spatial;
    for (let part = 0, at = 9 * listener; part < 3; part++, at += 3) {
      spatial[part] = (points[0] * axes[at] + points[1] * axes[at + 1] + points[2] * axes[at + 2]) / (length + 1e-9);
    }
    spatial[Spatial.Gain] = gain;
    this.#aims[tap] = Math.round(Math.max(SHORTEST_DELAY, Math.min(LONGEST_DELAY * sampleRate, delay)));
    this.#reflectors[(tap / FACES) | 0].treble = Math.sqrt((1 - settings.absorption[2]) / (1 - settings.absorption[1]));
  }

  #renderTap(router: Router, { line, submix, isNew }: Reflector, tap: number): void {
    const { kernels, memory, config, rampBlocks } = this.#workspace;
    const { volume } = this.panning;
    const delays = this.#delays;
    const aim = this.#aims[tap];
    if (isNew || volume[tap] === 0) delays[tap] = aim;
    const gap = aim - delays[tap];
    const bend = gap / (DELAY_SECONDS * config.sampleRate);
    const isTooFar = Math.abs(bend) > MOST_BEND;
    volume[tap] = isNew ? 1 : Math.max(0, Math.min(1, volume[tap] + (isTooFar ? -1 : 1) / rampBlocks));
    this.panning.step(tap, 1, isNew);
    if (!this.#isOpen[tap]) this.#blocksLeft[tap] = isNew ? 0 : this.#blocksLeft[tap] - 1;
    const change = isTooFar ? 0 : Math.abs(gap) < 0.05 ? gap : bend * FRAMES;
    const from = this.#head - delays[tap];
    const whole = Math.floor(from) | 0;
    // The resampler reads one frame back.
    let row = line + 1 + ((whole - 1) & (this.#lineFrames - 1));
    if (change !== 0 || from !== whole) {
      memory.doubles[CURSOR_FRACTION] = from - whole;
      memory.doubles[CURSOR_STEP] = 1 - change / FRAMES;
      kernels.resampleCubic(row, this.#rows + tap * ROW, FRAMES);
      row = this.#rows + tap * ROW;
      delays[tap] = change === gap ? aim : delays[tap] + change;
    }
    router.queue(this.panning, tap, row, 1, submix, router.levelInto(submix));
  }
}
