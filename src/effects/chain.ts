import { Account } from "../kernels/cost-meter.ts";
import { FRAMES, ROW, SILENT } from "../kernels/layout.ts";
import type { EffectSlot, SlotContext } from "./slot.ts";

/** A slot's new place: before another, or last. */
interface Move {
  readonly slot: EffectSlot;
  readonly before: EffectSlot | undefined;
}

/** The effects of one voice or submix, in order. */
export class EffectChain {
  first: EffectSlot | undefined = undefined;
  /** The rows that `process` works on. A chain that has made stereo of mono stays stereo. */
  width = 0;
  readonly #context: SlotContext;
  readonly #release: (slot: EffectSlot) => void;
  /** Edits that wait, in order, for the first one's effect to fade out. */
  readonly #moves: Move[] = [];
  /** Whether a slot is new, or fading out to be changed. */
  #unsettled = false;
  #awake = false;
  #quietBlocks = 0;
  #outputSilent = true;

  constructor(context: SlotContext, release: (slot: EffectSlot) => void) {
    this.#context = context;
    this.#release = release;
  }

  insert(slot: EffectSlot, before: EffectSlot | undefined): void {
    this.#link(slot, before);
    // The places in waiting moves were chosen without this slot, so it takes its own again after them.
    if (this.#moves.length > 0) this.move(slot, before);
    this.#unsettled = true;
    this.#quietBlocks = 0;
  }

  move(slot: EffectSlot, before: EffectSlot | undefined): void {
    this.#moves.push({ slot, before });
    this.#unsettled = true;
    if (!this.#awake) this.#finishEdits();
  }

  remove(slot: EffectSlot): void {
    slot.leaving = true;
    this.#unsettled = true;
    if (!this.#awake) this.#finishEdits();
  }

  /** Drops every effect at once, for the chain's next owner. */
  clear(): void {
    while (this.first) this.#drop(this.first);
    if (this.#moves.length > 0) this.#moves.length = 0;
    this.width = 0;
    this.#awake = false;
    this.#outputSilent = true;
  }

  /**
   * Carries out the edits that are ready, and sets `width`. Call it before `process`. A chain that is sure to stay
   * silent in this block makes its processors one a block, which changes nothing that is heard.
   */
  prepare(channels: number, hasInput = true): void {
    if (!this.#unsettled) return;
    let canWait = !hasInput && !this.#awake;
    for (let slot = this.first; slot && canWait; slot = slot.next) canWait = slot.needsInput;
    this.#makeMoves();
    this.#unsettled = this.#moves.length > 0;
    let width = channels;
    for (let slot = this.first, next = slot?.next; slot; slot = next, next = slot?.next) {
      if (slot.leaving && this.#isUnheard(slot) && this.#moves.length === 0) {
        this.#drop(slot);
        continue;
      }
      // A mono processor that now follows a widening one is swapped for a stereo one.
      const tooNarrow = slot.instance !== undefined && slot.instance.channels < width;
      if (tooNarrow && this.#isUnheard(slot)) slot.unequip();
      slot.dipping = (tooNarrow && slot.instance !== undefined) || this.#moves[0]?.slot === slot;
      if (!slot.equip(width, canWait)) {
        this.#unsettled = true;
        // The width of those that follow depends on it.
        if (canWait) return;
      }
      width = Math.max(width, slot.width);
      if (slot.leaving || slot.dipping) this.#unsettled = true;
    }
    this.width = Math.max(this.width, width);
  }

  /** Works in place on `width` rows, of which the first `channels` hold the input. */
  process(row: number, channels: number, inputSilent: boolean): void {
    const { kernels, costs } = this.#context.workspace;
    let width = channels;
    for (let slot = this.first; slot; slot = slot.next) {
      if (!this.#awake) slot.settle();
      if (slot.width > width) kernels.copy(row, row + ROW * width++, ROW);
      costs.begin();
      slot.process(row, width);
      costs.end(Account.FirstEffect + slot.id);
    }
    if (this.width > width) kernels.copy(row, row + ROW, ROW);
    this.#awake = true;
    this.#quietBlocks = inputSilent ? Math.min(this.#quietBlocks + 1, 2 ** 29) : 0;
    this.#outputSilent = inputSilent && kernels.inspect(row, this.width) === SILENT;
  }

  /** Tells the chain that sound is passing its owner, so that an effect added next fades in. */
  wake(): void {
    this.#awake = true;
  }

  /** Tells the chain that it is skipped. Its effects start afresh when it next runs. */
  sleep(): void {
    this.#awake = false;
    this.#outputSilent = true;
    if (this.#unsettled) this.#finishEdits();
  }

  /** Whether the chain may still make sound without input. */
  isRinging(): boolean {
    if (!this.first) return false;
    let tailFrames = 0;
    for (let slot: EffectSlot | undefined = this.first; slot; slot = slot.next) {
      if (slot.instance && (slot.isOn || !slot.bypassed)) tailFrames += slot.tailFrames;
    }
    // An effect with an endless tail may make sound of its own, so it wakes a sleeping chain.
    if (!this.#awake) return tailFrames === Number.POSITIVE_INFINITY;
    return !this.#outputSilent || this.#quietBlocks * FRAMES < tailFrames;
  }

  #isUnheard(slot: EffectSlot): boolean {
    return !this.#awake || slot.isOut;
  }

  /** A sleeping chain has nothing to fade, and may not be prepared for a long time. */
  #finishEdits(): void {
    this.#makeMoves();
    for (let slot = this.first; slot; slot = slot.next) if (slot.leaving) this.#drop(slot);
  }

  #makeMoves(): void {
    while (this.#moves.length > 0 && this.#isUnheard(this.#moves[0].slot)) {
      const { slot, before } = this.#moves[0];
      this.#moves.shift();
      this.#unlink(slot);
      slot.unequip();
      this.#link(slot, before);
    }
  }

  #link(slot: EffectSlot, before: EffectSlot | undefined): void {
    slot.next = before;
    const previous = this.#slotBefore(before);
    if (previous) previous.next = slot;
    else this.first = slot;
  }

  #unlink(slot: EffectSlot): void {
    const previous = this.#slotBefore(slot);
    if (previous) previous.next = slot.next;
    else this.first = slot.next;
  }

  #slotBefore(target: EffectSlot | undefined): EffectSlot | undefined {
    let previous: EffectSlot | undefined;
    for (let slot = this.first; slot && slot !== target; slot = slot.next) previous = slot;
    return previous;
  }

  #drop(slot: EffectSlot): void {
    this.#unlink(slot);
    slot.close();
    this.#release(slot);
  }
}
