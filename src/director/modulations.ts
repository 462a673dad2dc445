import { earlier } from "../dsp/onsets.ts";
import { Curve, TweenTable } from "../dsp/tween-table.ts";
import { FRAMES } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import type { Command } from "../protocol/commands.ts";
import { MAX_MODULATIONS } from "../protocol/limits.ts";
import { Law } from "../protocol/modulation.ts";
import { Table } from "../protocol/params.ts";
import type { ViewOf } from "../protocol/records.ts";
import type { Modulators } from "./modulators.ts";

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
const STRIDE = 17;

/** Many more would make an infinite factor, and NaN of a cutoff of 0. */
const MOST_OCTAVES = 1000;

/**
 * Applies control signals to parameters for the length of a block, and then puts the parameters back. So tweens and
 * readers need know nothing of modulation, and any parameter can have it.
 */
export class Modulations {
  /** Each one's depth. */
  readonly params = new TweenTable(MAX_MODULATIONS, 1);
  readonly #workspace: Workspace;
  readonly #modulators: Modulators;
  readonly #state = new Float64Array(MAX_MODULATIONS * STRIDE);
  /** Lowest rank first, and of equal ones the newest, so that one on another's depth comes before that. */
  readonly #order = new Int32Array(MAX_MODULATIONS);
  readonly #inUse = new Uint8Array(MAX_MODULATIONS);
  #count = 0;
  /** Those of `#order` that are applied: all but the ones whose modulator sleeps. */
  readonly #live = new Int32Array(MAX_MODULATIONS);
  #liveCount = 0;
  #liveIsStale = false;

  constructor(workspace: Workspace, modulators: Modulators) {
    this.#workspace = workspace;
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
    state[first + SIGNAL] = 0;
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

  removeAllFrom(modulator: number): void {
    for (let i = 0; i < this.#count; i++) {
      if (this.#state[this.#order[i] * STRIDE + MODULATOR] === modulator) this.remove(this.#order[i]);
    }
  }

  removeAllOn(isTarget: (table: number, row: number) => boolean): void {
    for (const id of this.#order.subarray(0, this.#count)) {
      if (isTarget(this.#state[id * STRIDE + TABLE], this.#state[id * STRIDE + ROW])) this.remove(id);
    }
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
      else state[first + SIGNAL] = this.#modulators.signals[state[first + MODULATOR] | 0];
      const cell = row * table.columns + (state[first + COLUMN] | 0);
      this.#passOnset(id, table, cell);
      state[first + VALUE_BEFORE] = table.values[cell];
      state[first + STRENGTH] = state[first + SIGNAL] * this.params.values[id];
      this.#modulate(id, table.values, cell);
      if (table.values[cell] !== state[first + LAST_VALUE]) table.touch(row);
      state[first + LAST_VALUE] = table.values[cell];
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
    }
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
      if (isGoing || this.#modulators.isAwake[state[first + MODULATOR] | 0]) this.#live[this.#liveCount++] = id;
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
    const signalOnset = signal === source.values[modulator] ? source.onsets.frames[modulator] : 0;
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
    if (law === Law.Add) value += s;
    else if (law === Law.Octaves) value *= Math.exp(Math.min(s, MOST_OCTAVES) * Math.LN2);
    else if (law === Law.Scale) value *= 1 + (a - 1) * s;
    else if (law === Law.Toward) value += (a - value) * s;
    else if (law === Law.Cap) value = Math.min(value, max * Math.exp(Math.log(a / max) * s));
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
