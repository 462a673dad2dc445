import { earlier, Onsets } from "../dsp/onsets.ts";
import { TweenTable } from "../dsp/tween-table.ts";
import { ClassColumn, NONE } from "../protocol/commands.ts";
import { MAX_CLASSES } from "../protocol/limits.ts";

/** The tree of sound classes. Class 0 is its root, to which every voice belongs. A parent is older than its children. */
export class Classes {
  readonly params = new TweenTable(MAX_CLASSES, ClassColumn.Count);
  /** Like `params.values`, with each class's ancestors taken in. */
  readonly effective = new Float64Array(MAX_CLASSES * ClassColumn.Count);
  /** Of `effective`. */
  readonly onsets = new Onsets(this.effective.length);
  /** By class: whether `effective` has changed in this block. */
  readonly changed = new Uint8Array(MAX_CLASSES);
  anyChanged = false;
  /** By class: whether it or an ancestor is paused. */
  readonly paused = new Uint8Array(MAX_CLASSES);
  readonly #pausedItself = new Uint8Array(MAX_CLASSES);
  readonly #parent = new Int32Array(MAX_CLASSES);
  readonly #nyquist: number;
  #count = 0;

  constructor(sampleRate: number) {
    this.#nyquist = sampleRate / 2;
    this.create(0, NONE);
  }

  create(id: number, parent: number): void {
    this.#parent[id] = parent;
    this.#count = id + 1;
    this.params.values.set([1, 1, this.#nyquist], id * ClassColumn.Count);
    this.params.changed[id] = 1;
    this.pause(id, 0);
  }

  pause(id: number, paused: number): void {
    this.#pausedItself[id] = paused;
    for (let each = id; each < this.#count; each++) {
      this.paused[each] = this.#pausedItself[each] | (each > 0 ? this.paused[this.#parent[each]] : 0);
    }
  }

  isWithin(id: number, ancestor: number): boolean {
    let above = id;
    while (above > ancestor) above = this.#parent[above];
    return above === ancestor;
  }

  update(): void {
    const { params, changed } = this;
    this.onsets.clear();
    this.anyChanged = false;
    for (let id = 0; id < this.#count; id++) {
      const parent = this.#parent[id];
      changed[id] = params.changed[id] | (id > 0 ? changed[parent] : 0);
      params.changed[id] = 0;
      this.anyChanged ||= changed[id] === 1;
      for (let column = 0; changed[id] && column < ClassColumn.Count; column++) this.#inherit(id, column);
    }
  }

  #inherit(id: number, column: number): void {
    const { effective, onsets } = this;
    const { values, onsets: ownOnsets } = this.params;
    const cell = id * ClassColumn.Count + column;
    const parent = this.#parent[id] * ClassColumn.Count + column;
    const isCap = column === ClassColumn.Lowpass;
    const own = values[cell];
    const above = id > 0 ? effective[parent] : isCap ? own : 1;
    effective[cell] = isCap ? Math.min(own, above) : own * above;
    const onset = earlier(ownOnsets.frames[cell], id > 0 ? onsets.frames[parent] : 0);
    if (onset === 0) return;
    onsets.add(cell, onset, effective);
    const ownBefore = ownOnsets.without(cell, values);
    const aboveBefore = id > 0 ? onsets.without(parent, effective) : isCap ? ownBefore : 1;
    onsets.before[cell] = isCap ? Math.min(ownBefore, aboveBefore) : ownBefore * aboveBefore;
  }
}
