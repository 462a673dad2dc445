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

// A modulation's words: first the fields of its command.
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
const WORDS = 17;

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
  readonly #words = new Float64Array(MAX_MODULATIONS * WORDS);
  /** Lowest rank first, and of equal ones the newest, so that one on another's depth comes before that. */
  readonly #order = new Int32Array(MAX_MODULATIONS);
  readonly #inUse = new Uint8Array(MAX_MODULATIONS);
  #count = 0;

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
    const words = this.#words;
    const first = id * WORDS;
    words[first + MODULATOR] = command.modulator;
    words[first + TABLE] = command.table;
    words[first + ROW] = row;
    words[first + COLUMN] = command.column;
    words[first + LAW] = command.law;
    words[first + RANK] = command.rank;
    words[first + MIN] = command.min;
    words[first + MAX] = command.max;
    words[first + A] = command.a;
    words[first + B] = command.b;
    words[first + C] = command.c;
    words[first + TENANCY] = target.tenancy[row];
    words[first + LEAVING] = -1;
    words[first + LAST_VALUE] = Number.NaN;
    this.params.values[id] = 0;
    this.params.heard[id] = target.heard[row];
    this.#inUse[id] = 1;
    let place = this.#count++;
    for (; place > 0 && words[this.#order[place - 1] * WORDS + RANK] >= words[first + RANK]; place--) {
      this.#order[place] = this.#order[place - 1];
    }
    this.#order[place] = id;
  }

  /** Fades it out, with its signal held where it is. */
  remove(id: number): void {
    if (!this.has(id) || this.#words[id * WORDS + LEAVING] >= 0) return;
    const { params } = this;
    const { rampBlocks } = this.#workspace;
    params.epoch[id]++;
    params.request[0] = params.request[2] = 0;
    params.request[1] = rampBlocks * FRAMES;
    params.glide(id, 0, Curve.Linear);
    this.#words[id * WORDS + LEAVING] = rampBlocks;
  }

  removeAllFrom(modulator: number): void {
    for (let i = 0; i < this.#count; i++) {
      if (this.#words[this.#order[i] * WORDS + MODULATOR] === modulator) this.remove(this.#order[i]);
    }
  }

  removeAllOn(isTarget: (table: number, row: number) => boolean): void {
    for (const id of this.#order.subarray(0, this.#count)) {
      if (isTarget(this.#words[id * WORDS + TABLE], this.#words[id * WORDS + ROW])) this.remove(id);
    }
  }

  apply(tables: readonly TweenTable[]): void {
    const words = this.#words;
    let kept = 0;
    for (let i = 0; i < this.#count; i++) {
      const id = this.#order[i];
      const first = id * WORDS;
      const table = tables[words[first + TABLE] | 0];
      const row = words[first + ROW] | 0;
      if (table.tenancy[row] !== words[first + TENANCY] || words[first + LEAVING] === 0) {
        this.#release(id);
        table.touch(row);
        continue;
      }
      this.#order[kept++] = id;
      if (words[first + LEAVING] > 0) words[first + LEAVING]--;
      else words[first + SIGNAL] = this.#modulators.signals[words[first + MODULATOR] | 0];
      const cell = row * table.columns + (words[first + COLUMN] | 0);
      this.#passOnset(id, table, cell);
      words[first + VALUE_BEFORE] = table.values[cell];
      words[first + STRENGTH] = words[first + SIGNAL] * this.params.values[id];
      this.#modulate(id, table.values, cell);
      if (table.values[cell] !== words[first + LAST_VALUE]) table.touch(row);
      words[first + LAST_VALUE] = table.values[cell];
    }
    this.#count = kept;
  }

  restore(tables: readonly TweenTable[]): void {
    const words = this.#words;
    for (let i = this.#count - 1; i >= 0; i--) {
      const first = this.#order[i] * WORDS;
      const table = tables[words[first + TABLE] | 0];
      const row = words[first + ROW] | 0;
      table.values[row * table.columns + (words[first + COLUMN] | 0)] = words[first + VALUE_BEFORE];
      this.params.heard[this.#order[i]] = table.heard[row];
    }
  }

  /** A tween of the depth, or a mix's fade, begins to move the parameter on its own frame. */
  #passOnset(id: number, { onsets, values }: TweenTable, cell: number): void {
    const words = this.#words;
    const first = id * WORDS;
    const modulator = words[first + MODULATOR] | 0;
    const { params: source } = this.#modulators;
    const signal = words[first + SIGNAL];
    const signalOnset = signal === source.values[modulator] ? source.onsets.frames[modulator] : 0;
    const depthOnset = this.params.onsets.frames[id];
    onsets.add(cell, earlier(signalOnset, depthOnset), values);
    if (onsets.frames[cell] === 0) return;
    const depth = depthOnset > 0 ? this.params.onsets.before[id] : this.params.values[id];
    words[first + STRENGTH] = depth * (signalOnset > 0 ? source.onsets.before[modulator] : signal);
    this.#modulate(id, onsets.before, cell);
  }

  #modulate(id: number, values: Float64Array, cell: number): void {
    const words = this.#words;
    const first = id * WORDS;
    const law = words[first + LAW];
    const a = words[first + A];
    const max = words[first + MAX];
    const s = words[first + STRENGTH];
    let value = values[cell];
    if (law === Law.Add) value += s;
    else if (law === Law.Octaves) value *= Math.exp(Math.min(s, MOST_OCTAVES) * Math.LN2);
    else if (law === Law.Scale) value *= 1 + (a - 1) * s;
    else if (law === Law.Toward) value += (a - value) * s;
    else if (law === Law.Cap) value = Math.min(value, max * Math.exp(Math.log(a / max) * s));
    else if (law === Law.Ratio) value *= s / a;
    else {
      const b = words[first + B];
      const away = s < b ? (b - s) / (b - a) : (s - b) / (words[first + C] - b);
      value *= Math.sin((Math.PI / 2) * Math.max(0, 1 - away));
    }
    values[cell] = Math.max(words[first + MIN], Math.min(max, value));
  }

  #release(id: number): void {
    this.#inUse[id] = 0;
    this.params.release(id);
    this.#workspace.reportReleased(Table.Modulation, id);
  }
}
