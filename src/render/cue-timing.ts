// The parts of a cue that sound when the renderer says so. Their layers start with the others, and wait with an infinite delay.

import { NO_STRIP } from "../director/strips.ts";
import { Random } from "../dsp/random.ts";
import { FRAMES } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { NONE, type ScatterMessage } from "../protocol/commands.ts";
import type { SourceRef } from "../sources/library.ts";
import { type Tenant, VoiceState, type Voices } from "./voices.ts";

/** How likely a choice is, beside its weight, if it was the last to sound, and if its effects may still ring. */
const REPEAT = 1e-24;
const RINGING = 1e-8;

/** Sounds one of its choices after each random wait, at a random place on a level with its centre. */
class Scatter {
  readonly #voices: Voices;
  readonly #sampleRate: number;
  readonly #settings: ScatterMessage;
  /** By choice. */
  readonly #tenants: Tenant[][];
  readonly #odds: Float64Array;
  readonly #random = new Random();
  /** Frames until the next sound. */
  readonly #wait = new Float64Array(1);
  readonly #offset = new Float64Array(3);
  #lastVariant = NONE;

  constructor({ config }: Workspace, voices: Voices, settings: ScatterMessage) {
    this.#voices = voices;
    this.#sampleRate = config.sampleRate;
    this.#settings = settings;
    this.#tenants = settings.choices.map(({ layers }) => layers.map(({ slot }) => voices.tenantOf(slot)));
    this.#odds = new Float64Array(settings.choices.length);
    this.#random.seed(config.seed, settings.randomStream);
    for (const { slot } of this.#tenants.flat()) voices.transport.rewinds[slot] = 1;
    // It comes in partway through a wait, so that scatters which start together don't sound together.
    this.#wait[0] = (settings.delay + this.#random.next() * settings.interval[0]) * config.sampleRate;
  }

  /** Returns whether any of its layers is left. */
  run(): boolean {
    const slot = this.#anySlot();
    if (slot === NONE || !this.#voices.isRunning(slot) || !this.#voices.isActive[slot]) return slot !== NONE;
    const { interval } = this.#settings;
    while (this.#wait[0] < FRAMES) {
      const choice = this.#choose();
      if (choice !== NONE) this.#sound(choice, this.#wait[0] | 0);
      const share = this.#random.nextInteger() / 2 ** 30;
      this.#wait[0] += (interval[0] + (interval[1] - interval[0]) * share) * this.#sampleRate;
    }
    this.#wait[0] -= FRAMES;
    return true;
  }

  #anySlot(): number {
    for (let choice = 0; choice < this.#tenants.length; choice++) {
      const tenants = this.#tenants[choice];
      for (let i = 0; i < tenants.length; i++) if (this.#voices.has(tenants[i])) return tenants[i].slot;
    }
    return NONE;
  }

  /** One whose layers all wait, or `NONE`. */
  #choose(): number {
    const { transport, director } = this.#voices;
    const { choices } = this.#settings;
    const odds = this.#odds;
    let total = 0;
    for (let choice = 0; choice < choices.length; choice++) {
      const tenants = this.#tenants[choice];
      odds[choice] = choices[choice].weight * (choices[choice].variant === this.#lastVariant ? REPEAT : 1);
      for (let i = 0; i < tenants.length; i++) {
        if (!this.#voices.has(tenants[i]) || transport.delay[tenants[i].slot] !== Infinity) odds[choice] = 0;
        else if (director.strips.of[tenants[i].slot] !== NO_STRIP) odds[choice] *= RINGING;
      }
      total += odds[choice];
    }
    let left = total * this.#random.next();
    for (let choice = 0; choice < choices.length; left -= odds[choice++]) if (left < odds[choice]) return choice;
    return NONE;
  }

  #sound(choice: number, offset: number): void {
    const voices = this.#voices;
    const { director, transport } = voices;
    const { distance, choices } = this.#settings;
    const { variant, layers } = choices[choice];
    const random = this.#random;
    const angle = 2 * Math.PI * random.next();
    const metres = distance[0] + (distance[1] - distance[0]) * random.next();
    // Its layers vary together, so that they stay in tune.
    const loudness = random.next();
    const height = random.next();
    this.#offset[0] = metres * Math.sin(angle);
    this.#offset[2] = metres * Math.cos(angle);
    this.#lastVariant = variant;
    for (let i = 0; i < layers.length; i++) {
      const { slot, volume, pitch, delay, chance } = layers[i];
      if (random.next() >= chance) continue;
      const ratio = pitch[0] + (pitch[1] - pitch[0]) * height;
      const seconds = delay[0] + (delay[1] - delay[0]) * random.next();
      director.cueFactors[2 * slot] = volume[0] + (volume[1] - volume[0]) * loudness;
      director.cueFactors[2 * slot + 1] = ratio;
      director.params.touch(slot);
      if (distance[1] > 0) director.placements.scatter(slot, this.#offset);
      transport.delay[slot] = seconds * ratio * (voices.sources[slot] as SourceRef).source.sampleRate;
      transport.fire(slot, offset);
      voices.wake(slot);
    }
  }
}

interface Ending extends Tenant {
  /** The layers that it follows. */
  readonly body: readonly Tenant[];
}

/** Runs the scatters and endings of all cues. */
export class CueTiming {
  readonly #workspace: Workspace;
  readonly #voices: Voices;
  readonly #scatters: Scatter[] = [];
  /** Those that have yet to sound. */
  readonly #endings: Ending[] = [];
  /** By slot. */
  readonly #endingOf: (Ending | undefined)[] = [];

  constructor(workspace: Workspace, voices: Voices) {
    this.#workspace = workspace;
    this.#voices = voices;
  }

  addScatter(settings: ScatterMessage): void {
    this.#scatters.push(new Scatter(this.#workspace, this.#voices, settings));
  }

  addEnding(slot: number, after: readonly number[]): void {
    const ending = { ...this.#voices.tenantOf(slot), body: after.map((other) => this.#voices.tenantOf(other)) };
    this.#endings.push(ending);
    this.#endingOf[slot] = ending;
  }

  /** An ending sounds where it would be stopped, if its cue is being heard. Returns whether it does. */
  soundsForStop(slot: number, offset: number): boolean {
    const ending = slot < this.#endingOf.length ? this.#endingOf[slot] : undefined;
    if (!ending || !this.#waits(ending) || !this.#canSound(slot)) return false;
    this.#sound(slot, offset);
    // Its voice is stopping, and so counts in no group.
    this.#voices.onLeave?.(slot);
    return true;
  }

  /** Call it before the real voices are chosen. */
  run(): void {
    const scatters = this.#scatters;
    const endings = this.#endings;
    for (let i = scatters.length - 1; i >= 0; i--) if (!scatters[i].run()) scatters.splice(i, 1);
    for (let i = endings.length - 1; i >= 0; i--) {
      const ending = endings[i];
      if (!this.#waits(ending)) endings.splice(i, 1);
      else if (this.#canSound(ending.slot)) {
        const frames = this.#framesLeft(ending.body);
        if (frames < FRAMES) this.#sound(ending.slot, frames);
      }
    }
  }

  #waits(ending: Ending): boolean {
    return this.#voices.has(ending) && this.#voices.transport.delay[ending.slot] === Infinity;
  }

  #canSound(slot: number): boolean {
    const { state, isActive, transport } = this.#voices;
    return state[slot] === VoiceState.Playing && isActive[slot] === 1 && !transport.isPaused(slot);
  }

  /** Until the last of the layers has finished, and no more than a block. */
  #framesLeft(layers: readonly Tenant[]): number {
    const { playheads, transport, idle, stream } = this.#voices;
    const { frame, fraction, end, loopEnd, step } = playheads;
    let frames = 0;
    for (let i = 0; i < layers.length; i++) {
      const { slot } = layers[i];
      if (!this.#voices.has(layers[i])) continue;
      if (loopEnd[slot] > 0 || transport.rewinds[slot]) return FRAMES;
      idle.catchUp(slot);
      const last = Math.min(end[slot], stream[slot]?.frames ?? Infinity);
      frames = Math.max(frames, (last - frame[slot] - fraction[slot] + transport.delay[slot]) / step[slot]);
    }
    return Math.min(FRAMES, Math.ceil(frames)) | 0;
  }

  #sound(slot: number, offset: number): void {
    this.#voices.transport.delay[slot] = 0;
    this.#voices.transport.fire(slot, offset);
    this.#voices.wake(slot);
  }
}
