import { earlier, Onsets } from "../dsp/onsets.ts";
import { Curve } from "../dsp/tween-curves.ts";
import { TweenTable } from "../dsp/tween-table.ts";
import { FRAMES } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { MASTER, NONE } from "../protocol/commands.ts";
import { MAX_CLASSES } from "../protocol/limits.ts";
import { CLASS_COLUMNS, ClassColumn, defaultsOf, Table } from "../protocol/params.ts";
import { pauseFramesAt } from "../sources/fades.ts";

/** The tree of sound classes. Every voice belongs to its root, or to a class below that. */
export class Classes {
  readonly params = new TweenTable(MAX_CLASSES, ClassColumn.Count);
  /** Like `params.values`, with each class's ancestors taken in. */
  readonly effective = new Float64Array(MAX_CLASSES * ClassColumn.Count);
  /** Of `effective`. */
  readonly onsets = new Onsets(this.effective.length);
  /** By class: whether `effective` has changed in this block. */
  readonly changed = new Uint8Array(MAX_CLASSES);
  anyChanged = false;
  /** By class: the frame from which a pause of it or an ancestor holds its voices still. Infinite while it plays. */
  readonly haltFrame = new Float64Array(MAX_CLASSES);
  /** By class. */
  readonly parent = new Int32Array(MAX_CLASSES);
  readonly #workspace: Workspace;
  readonly #onGone: (id: number, parent: number) => void;
  /** By column: the values that change nothing. */
  readonly #neutral: Float64Array;
  /** Parents come before their children. */
  #order: number[] = [];
  // By class.
  readonly #pausedItself = new Uint8Array(MAX_CLASSES);

  /** Blocks until it has glided to what a new parent hands down. */
  readonly #moveBlocks = new Uint8Array(MAX_CLASSES);
  /** Blocks until it changes nothing and is taken out, or 0 if it is staying. */
  readonly #leaveBlocks = new Uint8Array(MAX_CLASSES);
  /** By cell: what its parent hands down. */
  readonly #inherited = new Float64Array(this.effective.length);

  /** `onGone` moves a class's voices to its parent, where they sound the same by then. */
  constructor(workspace: Workspace, onGone: (id: number, parent: number) => void) {
    this.#workspace = workspace;
    this.#onGone = onGone;
    this.#neutral = defaultsOf(CLASS_COLUMNS, workspace.config.sampleRate);
    this.create(MASTER, NONE);
  }

  create(id: number, parent: number): void {
    this.parent[id] = parent;
    this.#order.push(id);
    this.#moveBlocks[id] = 0;
    this.params.values.set(this.#neutral, id * ClassColumn.Count);
    this.effective.set(this.#neutral, id * ClassColumn.Count);
    this.params.changed[id] = 1;
    this.haltFrame[id] = parent === NONE ? Infinity : this.haltFrame[parent];
    this.#pausedItself[id] = 0;
  }

  move(id: number, parent: number): void {
    this.parent[id] = parent;
    this.#moveBlocks[id] = this.params.heard[id] ? this.#workspace.rampBlocks : 1;
    const depthOf = (each: number): number => (each === MASTER ? 0 : 1 + depthOf(this.parent[each]));
    this.#order.sort((a, b) => depthOf(a) - depthOf(b));
    this.#passPausesDown(0);
  }

  /** Makes a class change nothing, and then takes it out. */
  remove(id: number): void {
    const { params } = this;
    const blocks = params.heard[id] ? this.#workspace.rampBlocks : 0;
    params.epoch[id]++;
    this.#neutral.forEach((value, column) => {
      params.request.set([value, blocks * FRAMES, 0]);
      params.glide(id, column, column === ClassColumn.Lowpass ? Curve.Exponential : Curve.Linear);
    });
    this.#leaveBlocks[id] = this.#workspace.rampBlocks + 2;
    this.pause(id, 0, false);
  }

  pause(id: number, offset: number, paused: boolean): void {
    this.#pausedItself[id] = paused ? 1 : 0;
    this.#passPausesDown(offset);
  }

  isPaused(id: number): boolean {
    return this.haltFrame[id] !== Infinity;
  }

  /** With its ancestors', but without modulation. Unlike `effective`, it is right before a new class's first block. */
  pitchOf(id: number): number {
    return id === NONE
      ? 1
      : this.params.values[id * ClassColumn.Count + ClassColumn.Pitch] * this.pitchOf(this.parent[id]);
  }

  isMuted(id: number): boolean {
    return this.effective[id * ClassColumn.Count + ClassColumn.Unmuted] < 1;
  }

  isWithin(id: number, ancestor: number): boolean {
    let above = id;
    while (above !== ancestor && above !== NONE) above = this.parent[above];
    return above !== NONE;
  }

  update(): void {
    const { params, changed } = this;
    this.onsets.clear();
    this.anyChanged = false;
    for (let i = this.#order.length - 1; i > 0; i--) {
      const id = this.#order[i];
      if (this.#leaveBlocks[id] > 0 && --this.#leaveBlocks[id] === 0) this.#takeOut(id);
    }
    for (let i = 0; i < this.#order.length; i++) {
      const id = this.#order[i];
      const moves = this.#moveBlocks[id] > 0;
      changed[id] = moves ? 1 : params.changed[id] | (id === MASTER ? 0 : changed[this.parent[id]]);
      params.changed[id] = 0;
      this.anyChanged ||= changed[id] === 1;
      for (let column = 0; changed[id] && column < ClassColumn.Count; column++) this.#inherit(id, column);
      if (moves) this.#moveBlocks[id]--;
    }
  }

  #passPausesDown(offset: number): void {
    const { haltFrame } = this;
    const { now, config } = this.#workspace;
    for (let i = 0; i < this.#order.length; i++) {
      const id = this.#order[i];
      const paused = this.#pausedItself[id] === 1 || (id !== MASTER && this.isPaused(this.parent[id]));
      haltFrame[id] = paused ? Math.min(haltFrame[id], now[0] + pauseFramesAt(config.sampleRate, offset)) : Infinity;
    }
  }

  #takeOut(id: number): void {
    const parent = this.parent[id];
    this.#order = this.#order.filter((other) => other !== id);
    for (const other of this.#order) if (this.parent[other] === id) this.move(other, parent);
    this.params.release(id);
    this.#onGone(id, parent);
    this.#workspace.reportReleased(Table.Class, id);
  }

  #inherit(id: number, column: number): void {
    const { effective, onsets } = this;
    const { values, onsets: ownOnsets } = this.params;
    const inherited = this.#inherited;
    // A solo is worked out for each class by itself.
    const isRoot = id === MASTER || column === ClassColumn.Admitted;
    const cell = id * ClassColumn.Count + column;
    const parent = this.parent[id] * ClassColumn.Count + column;
    const isCap = column === ClassColumn.Lowpass;
    const handedDown = isRoot ? this.#neutral[column] : effective[parent];
    const blocksLeft = this.#moveBlocks[id];
    if (blocksLeft <= 1) inherited[cell] = handedDown;
    else if (isCap) inherited[cell] *= Math.exp(Math.log(handedDown / inherited[cell]) / blocksLeft);
    else inherited[cell] += (handedDown - inherited[cell]) / blocksLeft;
    effective[cell] = isCap ? Math.min(values[cell], inherited[cell]) : values[cell] * inherited[cell];
    const onsetAbove = isRoot || blocksLeft > 0 ? 0 : onsets.frames[parent];
    const onset = earlier(ownOnsets.frames[cell], onsetAbove);
    if (onset === 0) return;
    onsets.add(cell, onset, effective);
    const ownBefore = ownOnsets.without(cell, values);
    const aboveBefore = onsetAbove > 0 ? onsets.before[parent] : inherited[cell];
    onsets.before[cell] = isCap ? Math.min(ownBefore, aboveBefore) : ownBefore * aboveBefore;
  }
}
