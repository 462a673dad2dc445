import { earlier } from "../dsp/onsets.ts";
import { Curve } from "../dsp/tween-curves.ts";
import { TweenTable } from "../dsp/tween-table.ts";
import { FRAMES } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import type { Command } from "../protocol/commands.ts";
import { NONE } from "../protocol/commands.ts";
import { MAX_MODULATIONS } from "../protocol/limits.ts";
import { Law, SignalOf } from "../protocol/modulation.ts";
import { Table } from "../protocol/params.ts";
import type { ViewOf } from "../protocol/records.ts";
import { Spatial } from "../spatial/attenuation.ts";
import type { Modulators } from "./modulators.ts";
import type { ModulatorInputs } from "./signals.ts";

// A modulation's state: first the fields of its command.
const MODULATOR = 0;
const TABLE = 1;
const ROW = 2;
const COLUMN = 3;
const LAW = 4;
const RANK = 5;
const MIN = 6;
const MAX = 7;
const A = 8;
const B = 9;
const C = 10;
/** Of the row that it acts on, so that it ends with the row's owner. */
const TENANCY = 11;
const VALUE_BEFORE = 12;
const LAST_VALUE = 13;
/** Blocks until it has faded out and goes, or −1. */
const LEAVING = 14;
const SIGNAL = 15;
/** The signal times the depth, as the law is about to be applied. */
const STRENGTH = 16;
const SLOT = 17;
/** The modulator's signal, or the voice's fact. It is the `SIGNAL`, unless a curve takes it. */
const INPUT = 18;
/** How far that still is from a new modulator's signal, and the blocks until it has joined it. */
const LAG = 19;
const LAG_BLOCKS = 20;
/** The numbers in its curve. With none, `A` heads for `NEXT_A`. */
const CURVE_LENGTH = 21;
const NEXT_A = 22;
const IN_OCTAVES = 23;
/** `A` or its logarithm, and the furthest that it moves in a block. */
const LEVEL = 24;
const SLEW = 25;
const IS_SHUT = 26;
const STRIDE = 27;

/** Many more would make an infinite factor, and NaN of a cutoff of 0. */
const MOST_OCTAVES = 1000;
const NO_POINTS = new Float64Array(0);

/**
 * Applies control signals to parameters for the length of a block, and then puts the parameters back. So tweens and
 * readers need know nothing of modulation, and any parameter can have it.
 */
export class Modulations {
  /** Each one's depth. */
  readonly params = new TweenTable(MAX_MODULATIONS, 1);
  readonly #workspace: Workspace;
  readonly #modulators: Modulators;
  readonly #inputs: ModulatorInputs;
  /** By id. Each is kept for the next modulation, so only a new high-water mark allocates. */
  readonly #curves: Float64Array[] = [];
  readonly #state = new Float64Array(MAX_MODULATIONS * STRIDE);
  /** Lowest rank first, and of equal ones the newest, so that one on another's depth comes before that. */
  readonly #order = new Int32Array(MAX_MODULATIONS);
  readonly #inUse = new Uint8Array(MAX_MODULATIONS);
  #count = 0;
  /** Those of `#order` that are applied: all but the ones whose modulator sleeps. */
  readonly #live = new Int32Array(MAX_MODULATIONS);
  #liveCount = 0;
  #liveIsStale = false;

  constructor(workspace: Workspace, modulators: Modulators, inputs: ModulatorInputs) {
    this.#workspace = workspace;
    this.#inputs = inputs;
    this.#modulators = modulators;
  }

  has(id: number): boolean {
    return this.#inUse[id] === 1;
  }

  /** It starts at depth 0. */
  add(command: ViewOf<typeof Command.Modulate>, target: TweenTable): void {
    const { modulation: id, row } = command;
    const state = this.#state;
    const first = id * STRIDE;
    state[first + MODULATOR] = command.modulator;
    state[first + TABLE] = command.table;
    state[first + ROW] = row;
    state[first + COLUMN] = command.column;
    state[first + LAW] = command.law;
    state[first + RANK] = command.rank;
    state[first + MIN] = command.min;
    state[first + MAX] = command.max;
    state[first + A] = command.a;
    state[first + B] = command.b;
    state[first + C] = command.c;
    state[first + TENANCY] = target.tenancy[row];
    state[first + LEAVING] = -1;
    state[first + SLOT] = command.slot;
    state[first + INPUT] = command.modulator === SignalOf.Nothing ? 1 : 0;
    state[first + SIGNAL] = state[first + LAG_BLOCKS] = state[first + CURVE_LENGTH] = 0;
    state[first + IN_OCTAVES] = state[first + SLEW] = state[first + IS_SHUT] = 0;
    state[first + LEVEL] = command.a;
    state[first + LAST_VALUE] = Number.NaN;
    this.params.values[id] = 0;
    this.params.heard[id] = target.heard[row];
    this.#inUse[id] = 1;
    let place = 0;
    for (let end = this.#count; place < end; ) {
      const middle = (place + end) >> 1;
      if (state[this.#order[middle] * STRIDE + RANK] < state[first + RANK]) place = middle + 1;
      else end = middle;
    }
    this.#order.copyWithin(place + 1, place, this.#count++);
    this.#order[place] = id;
    this.#liveIsStale = true;
  }

  reshape(command: ViewOf<typeof Command.Reshape>): void {
    const { modulation: id, points } = command;
    if (!this.has(id)) return;
    const state = this.#state;
    const first = id * STRIDE;
    while (this.#curves.length <= id) this.#curves.push(NO_POINTS);
    if (this.#curves[id].length < points.length) this.#curves[id] = new Float64Array(points.length);
    const curve = this.#curves[id];
    let lowest = points.length > 0 ? Infinity : command.a;
    let highest = points.length > 0 ? -Infinity : command.a;
    for (let i = 0; i < points.length; i++) {
      curve[i] = points.words[points.start + i];
      if (i % 2 === 1) lowest = Math.min(lowest, curve[i]);
      if (i % 2 === 1) highest = Math.max(highest, curve[i]);
    }
    // One that has been applied has to get there from where it is.
    const level = Number.isNaN(state[first + LAST_VALUE]) ? lowest : state[first + LEVEL];
    const blocks = Math.max(this.#workspace.rampBlocks, command.frames / FRAMES);
    state[first + SLEW] = Math.max(Number.MIN_VALUE, (Math.max(highest, level) - Math.min(lowest, level)) / blocks);
    state[first + CURVE_LENGTH] = points.length;
    state[first + NEXT_A] = command.a;
    state[first + IN_OCTAVES] = command.inOctaves ? 1 : 0;
  }

  rebind(id: number, modulator: number, frames: number): void {
    if (!this.has(id)) return;
    const state = this.#state;
    const first = id * STRIDE;
    state[first + MODULATOR] = modulator;
    const source = this.#modulators.sourceOf(modulator);
    state[first + LAG] = state[first + INPUT] - this.#modulators.levelsFor(source)[source];
    state[first + LAG_BLOCKS] = Number.isNaN(state[first + LAST_VALUE]) ? 0 : Math.ceil(frames / FRAMES);
  }

  /** Fades it out, with its signal held where it is. */
  remove(id: number): void {
    if (!this.has(id) || this.#state[id * STRIDE + LEAVING] >= 0) return;
    const { params } = this;
    const { rampBlocks } = this.#workspace;
    params.epoch[id]++;
    params.request[0] = params.request[2] = 0;
    params.request[1] = rampBlocks * FRAMES;
    params.glide(id, 0, Curve.Linear);
    this.#state[id * STRIDE + LEAVING] = rampBlocks;
    this.#liveIsStale = true;
  }

  /** What follows a value keeps its last signal, since a switch or a blend that let go would sound all at once. */
  removeAllFrom(modulator: number): void {
    const holds = this.#modulators.isValue(modulator);
    for (let i = 0; i < this.#count; i++) {
      const first = this.#order[i] * STRIDE;
      if (this.#state[first + MODULATOR] !== modulator) continue;
      if (!holds) this.remove(this.#order[i]);
      else this.#state[first + INPUT] = this.#modulators.params.values[this.#modulators.sourceOf(modulator)];
      this.#state[first + MODULATOR] = SignalOf.Nothing;
    }
  }

  removeAllOn(isTarget: (table: number, row: number) => boolean): void {
    for (const id of this.#order.subarray(0, this.#count)) {
      if (isTarget(this.#state[id * STRIDE + TABLE], this.#state[id * STRIDE + ROW])) this.remove(id);
    }
  }

  /** What each modulation made of a parameter in the last block, in order. */
  actingOn(
    table: number,
    row: number,
    column: number,
  ): { signal: number; law: number; before: number; after: number }[] {
    const state = this.#state;
    const found = [];
    for (let i = 0; i < this.#liveCount; i++) {
      const first = this.#live[i] * STRIDE;
      if (state[first + ROW] !== row || state[first + TABLE] !== table || state[first + COLUMN] !== column) continue;
      found.push({
        signal: state[first + MODULATOR],
        law: state[first + LAW],
        before: state[first + VALUE_BEFORE],
        after: state[first + LAST_VALUE],
      });
    }
    return found;
  }

  apply(tables: readonly TweenTable[]): void {
    const state = this.#state;
    if (this.#liveIsStale || this.#modulators.anyWokeOrSlept) this.#listLive(tables);
    let kept = 0;
    for (let i = 0; i < this.#liveCount; i++) {
      const id = this.#live[i];
      const first = id * STRIDE;
      const table = tables[state[first + TABLE] | 0];
      const row = state[first + ROW] | 0;
      if (table.tenancy[row] !== state[first + TENANCY] || state[first + LEAVING] === 0) {
        this.#release(id);
        table.touch(row);
        continue;
      }
      this.#live[kept++] = id;
      if (state[first + LEAVING] > 0) state[first + LEAVING]--;
      else this.#readSignal(first);
      if (state[first + SLEW] > 0) this.#followCurve(id);
      const cell = row * table.columns + (state[first + COLUMN] | 0);
      this.#passOnset(id, table, cell);
      state[first + VALUE_BEFORE] = table.values[cell];
      state[first + STRENGTH] = state[first + SIGNAL] * this.params.values[id];
      this.#modulate(id, table.values, cell);
      if (table.values[cell] !== state[first + LAST_VALUE]) table.touch(row);
      state[first + LAST_VALUE] = table.values[cell];
      // Modulations of values come first, so all that follow a value get it with them.
      if (state[first + TABLE] === Table.Modulator && this.#modulators.isValue(row))
        this.#modulators.signals[row] = table.values[cell];
    }
    if (kept < this.#liveCount) this.#dropReleased();
    this.#liveCount = kept;
  }

  restore(tables: readonly TweenTable[]): void {
    const state = this.#state;
    for (let i = this.#liveCount - 1; i >= 0; i--) {
      const first = this.#live[i] * STRIDE;
      const table = tables[state[first + TABLE] | 0];
      const row = state[first + ROW] | 0;
      table.values[row * table.columns + (state[first + COLUMN] | 0)] = state[first + VALUE_BEFORE];
      this.params.heard[this.#live[i]] = table.heard[row];
      if (table.heard[row] && state[first + MODULATOR] >= 0) this.#modulators.markHeard(state[first + MODULATOR] | 0);
    }
  }

  #readSignal(first: number): void {
    const state = this.#state;
    const modulator = state[first + MODULATOR] | 0;
    const slot = state[first + SLOT] | 0;
    const { signals, scaledBy } = this.#modulators;
    const { placements } = this.#inputs.director;
    const before = state[first + INPUT];
    if (modulator >= 0) {
      const source = this.#modulators.sourceOf(modulator);
      state[first + INPUT] = signals[source] * (scaledBy[source] === NONE ? 1 : signals[scaledBy[source]]);
      if (state[first + LAG_BLOCKS] > 0) {
        state[first + LAG] *= 1 - 1 / state[first + LAG_BLOCKS]--;
        state[first + INPUT] += state[first + LAG];
      }
    } else if (modulator === SignalOf.Distance && placements.positional[slot]) {
      state[first + INPUT] = placements.measureGain(slot)[Spatial.Distance];
    } else if (modulator === SignalOf.Speed) {
      const { velocities } = placements;
      state[first + INPUT] = Math.sqrt(
        velocities[3 * slot] ** 2 + velocities[3 * slot + 1] ** 2 + velocities[3 * slot + 2] ** 2,
      );
    } else if (modulator === SignalOf.Age && this.#inputs.isRunning(slot)) {
      state[first + INPUT] += FRAMES / this.#workspace.config.sampleRate;
    }
    const moves = slot !== NONE && state[first + INPUT] !== before && !Number.isNaN(state[first + LAST_VALUE]);
    if (moves && this.#inputs.holdsCurves(slot)) state[first + INPUT] = before;
    state[first + SIGNAL] = state[first + CURVE_LENGTH] > 0 ? 1 : state[first + INPUT];
  }

  /** Moves `A` toward what the curve says, no faster than leaves a click where the curve is steep. */
  #followCurve(id: number): void {
    const state = this.#state;
    const first = id * STRIDE;
    const curve = this.#curves[id];
    const length = state[first + CURVE_LENGTH] | 0;
    const x = state[first + INPUT];
    let wanted = state[first + NEXT_A];
    if (length > 0) {
      let next = 0;
      while (next < length && curve[next] <= x) next += 2;
      wanted = curve[Math.max(1, next - 1)];
      if (next > 0 && next < length)
        wanted += ((curve[next + 1] - wanted) * (x - curve[next - 2])) / (curve[next] - curve[next - 2]);
    }
    const keeps = state[first + LAW] === Law.Gate && state[first + B] === 1;
    const slot = state[first + (keeps ? ROW : SLOT)] | 0;
    // A scattered sound has a new place each time, and must be right for it from its first frame.
    const mayJump = (keeps || state[first + MODULATOR] === SignalOf.Distance) && !this.#inputs.isUnderWay(slot);
    const slew = mayJump || Number.isNaN(state[first + LAST_VALUE]) ? Infinity : keeps ? 0 : state[first + SLEW];
    if (slew === 0 && state[first + IS_SHUT] === 1) this.#inputs.passOver(slot);
    const level = Math.max(state[first + LEVEL] - slew, Math.min(state[first + LEVEL] + slew, wanted));
    state[first + LEVEL] = level;
    state[first + A] = state[first + IN_OCTAVES] ? Math.exp(level) : level;
    if (state[first + LAW] !== Law.Gate || (level === 0) === (state[first + IS_SHUT] === 1)) return;
    state[first + IS_SHUT] = level === 0 ? 1 : 0;
    this.#inputs.switched(state[first + ROW] | 0, level > 0);
  }

  #listLive(tables: readonly TweenTable[]): void {
    const state = this.#state;
    this.#liveCount = 0;
    this.#liveIsStale = false;
    for (let i = 0; i < this.#count; i++) {
      const id = this.#order[i];
      const first = id * STRIDE;
      const isOrphan = tables[state[first + TABLE] | 0].tenancy[state[first + ROW] | 0] !== state[first + TENANCY];
      const isGoing = isOrphan || state[first + LEAVING] >= 0;
      const modulator = state[first + MODULATOR] | 0;
      if (isGoing || modulator < 0 || this.#modulators.isAwake[modulator]) this.#live[this.#liveCount++] = id;
    }
  }

  #dropReleased(): void {
    let kept = 0;
    for (let i = 0; i < this.#count; i++) if (this.#inUse[this.#order[i]]) this.#order[kept++] = this.#order[i];
    this.#count = kept;
  }

  /** A tween of the depth, or a mix's fade, begins to move the parameter on its own frame. */
  #passOnset(id: number, { onsets, values }: TweenTable, cell: number): void {
    const state = this.#state;
    const first = id * STRIDE;
    const modulator = state[first + MODULATOR] | 0;
    const { params: source } = this.#modulators;
    const signal = state[first + SIGNAL];
    const isPlain = modulator >= 0 && state[first + CURVE_LENGTH] === 0;
    const signalOnset = isPlain && signal === source.values[modulator] ? source.onsets.frames[modulator] : 0;
    const depthOnset = this.params.onsets.frames[id];
    onsets.add(cell, earlier(signalOnset, depthOnset), values);
    if (onsets.frames[cell] === 0) return;
    const depth = depthOnset > 0 ? this.params.onsets.before[id] : this.params.values[id];
    state[first + STRENGTH] = depth * (signalOnset > 0 ? source.onsets.before[modulator] : signal);
    this.#modulate(id, onsets.before, cell);
  }

  #modulate(id: number, values: Float64Array, cell: number): void {
    const state = this.#state;
    const first = id * STRIDE;
    const law = state[first + LAW];
    const a = state[first + A];
    const max = state[first + MAX];
    const s = state[first + STRENGTH];
    let value = values[cell];
    if (law === Law.Add) value += a * s;
    else if (law === Law.Octaves) value *= Math.exp(Math.min(a * s, MOST_OCTAVES) * Math.LN2);
    else if (law === Law.Scale) value *= 1 + (a - 1) * s;
    else if (law === Law.Toward) value += (a - value) * s;
    else if (law === Law.Cap) value = Math.min(value, max * Math.exp(Math.log(a / max) * s));
    else if (law === Law.Floor) value = Math.max(value, a * s);
    else if (law === Law.Gate) value *= Math.sin((Math.PI / 2) * a);
    else if (law === Law.Ratio) value *= s / a;
    else {
      const b = state[first + B];
      const away = s < b ? (b - s) / (b - a) : (s - b) / (state[first + C] - b);
      value *= Math.sin((Math.PI / 2) * Math.max(0, 1 - away));
    }
    values[cell] = Math.max(state[first + MIN], Math.min(max, value));
  }

  #release(id: number): void {
    this.#inUse[id] = 0;
    this.params.release(id);
    this.#workspace.reportReleased(Table.Modulation, id);
  }
}
