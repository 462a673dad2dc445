import { TweenTable } from "../dsp/tween-table.ts";
import { Rows } from "../kernels/rows.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { FIRST_VOICE_CHAIN, NONE } from "../protocol/commands.ts";
import { MAX_CHANNELS, MAX_EFFECT_KINDS, MAX_EFFECTS, MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import { EffectColumn, Table } from "../protocol/params.ts";
import type { BorrowedPcm } from "../protocol/pcm.ts";
import { Report } from "../protocol/reports.ts";
import { EffectChain } from "./chain.ts";
import type { EffectDefinition } from "./contract.ts";
import { EffectKind } from "./instance.ts";
import { Pool } from "./pool.ts";
import { EffectSlot, SLOT_WORDS, type SlotContext } from "./slot.ts";

/** In place of a chain: the id only holds the parameters of a procedural source. */
const LENT = -2;

/** All of a renderer's effects. Chains and slots are made on first use and then kept, like their ids. */
export class EffectRack {
  readonly params = new TweenTable(MAX_EFFECTS, EffectColumn.Count);
  /** By chain number. */
  readonly chains: (EffectChain | undefined)[] = Array.from({ length: FIRST_VOICE_CHAIN + MAX_VOICE_SLOTS });
  readonly pool: Pool;
  readonly context: SlotContext;
  /** By kind number. */
  readonly kinds: (EffectKind | undefined)[] = Array.from({ length: MAX_EFFECT_KINDS });
  readonly #slots: (EffectSlot | undefined)[] = Array.from({ length: MAX_EFFECTS });

  constructor(workspace: Workspace, sidechainBlock: SlotContext["sidechainBlock"]) {
    const { memory } = workspace;
    const [wet, alignedDry] = [new Rows(memory, MAX_CHANNELS), new Rows(memory, MAX_CHANNELS)];
    this.context = {
      workspace,
      params: this.params,
      wet,
      alignedDry,
      words: memory.allot(SLOT_WORDS * MAX_EFFECTS),
      hasPrepared: false,
      sidechainBlock,
    };
    this.pool = new Pool(workspace.config.sampleRate);
  }

  /** Gives a kind's number a new meaning. `sounds` has the settings that are loaded sounds. */
  define(
    kind: number,
    definition: EffectDefinition | undefined,
    data: Record<string, unknown>,
    sounds: Record<string, BorrowedPcm | undefined>,
  ): void {
    this.forget(kind);
    const reportIdle = (): void => Report.KindIdle.write(this.context.workspace.reports, { kind });
    this.kinds[kind] = definition && new EffectKind(this.pool, definition, data, sounds, reportIdle);
  }

  forget(kind: number): void {
    this.kinds[kind]?.forget();
    this.kinds[kind] = undefined;
  }

  endBlock(): void {
    this.context.hasPrepared = false;
    this.pool.endBlock();
  }

  /** `heard` says whether sound is passing the chain's owner. */
  add(
    id: number,
    chain: number,
    before: number,
    kind: number,
    stream: number,
    sidechain: number,
    heard: boolean,
  ): void {
    this.chains[chain] ??= new EffectChain(this.context, this.#release);
    const slot = this.#occupy(id, chain);
    slot.open(this.kinds[kind], stream, sidechain);
    this.params.values[id * EffectColumn.Count + EffectColumn.Mix] = 1;
    if (heard) this.chains[chain].wake();
    else this.chains[chain].sleep();
    this.chains[chain].insert(slot, this.#find(before));
  }

  lend(id: number): void {
    this.#occupy(id, LENT);
  }

  takeBack(id: number): void {
    this.#release(this.#slots[id] as EffectSlot);
  }

  has(id: number): boolean {
    return this.#find(id) !== undefined;
  }

  remove(id: number): void {
    const slot = this.#find(id);
    if (slot) this.chains[slot.chain]?.remove(slot);
  }

  removeAll(chain: number): void {
    for (let slot = this.chains[chain]?.first; slot; slot = slot.next) this.remove(slot.id);
  }

  bypass(id: number, bypassed: boolean): void {
    const slot = this.#find(id);
    if (slot) slot.bypassed = bypassed;
  }

  move(id: number, before: number): void {
    const slot = this.#find(id);
    if (slot) this.chains[slot.chain]?.move(slot, this.#find(before));
  }

  /** Effects that listened to a submix that is gone listen to their own input. */
  forgetSidechain(submix: number): void {
    for (const slot of this.#slots) if (slot?.sidechain === submix) slot.sidechain = NONE;
  }

  #occupy(id: number, chain: number): EffectSlot {
    this.#slots[id] ??= new EffectSlot(id, this.context);
    this.#slots[id].chain = chain;
    return this.#slots[id];
  }

  #find(id: number): EffectSlot | undefined {
    const slot = id === NONE ? undefined : this.#slots[id];
    return slot?.chain === NONE ? undefined : slot;
  }

  readonly #release = (slot: EffectSlot): void => {
    slot.chain = NONE;
    this.params.release(slot.id);
    this.context.workspace.reportReleased(Table.Effect, slot.id);
  };
}
