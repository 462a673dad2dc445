import { Curve } from "../dsp/tween-curves.ts";
import { TweenTable } from "../dsp/tween-table.ts";
import type { EffectChain } from "../effects/chain.ts";
import type { EffectRack } from "../effects/rack.ts";
import { Account } from "../kernels/cost-meter.ts";
import { BROKEN, FRAMES, RAMP_WORDS, ROW, SPARE_RAMP, UNITY } from "../kernels/layout.ts";
import { delayFactor } from "../kernels/onset.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { MASTER, NONE } from "../protocol/commands.ts";
import { MAX_SUBMIXES } from "../protocol/limits.ts";
import { defaultsOf, SUBMIX_COLUMNS, SubmixColumn, Table } from "../protocol/params.ts";
import { OutputLimiter } from "./output-limiter.ts";
import { processingOrder, Submix, type SubmixSend } from "./submix.ts";

/** Whoever routes sound into submixes, and so must hear when one goes. */
export interface Feeders {
  /** Sends to it should fade out. */
  submixLeaving(id: number): void;
  /** Whatever still plays into it should play into `parent`, which sounds the same by now. */
  submixGone(id: number, parent: number): void;
  /** For a submix's own send: the address of this block's ramp, or `NONE` if it is silent. */
  sendLevel(send: number, isMuted: boolean): number;
  sendLeaving(send: number): void;
  sendGone(send: number): void;
}

/** A new parent, a new send with its target, a send to take out, or with none of these the submix's removal. */
interface Edit {
  readonly submix: Submix;
  readonly to?: Submix | undefined;
  readonly send?: number;
}

/** The tree of submixes. It can be rearranged while it plays. */
export class SubmixGraph {
  readonly params = new TweenTable(MAX_SUBMIXES, SubmixColumn.Count);
  readonly master: Submix;
  /** Of every submix. */
  readonly channels: number;
  /** By id. */
  readonly submixes: (Submix | undefined)[] = Array.from({ length: MAX_SUBMIXES });
  readonly limiter: OutputLimiter | undefined;
  /** In kernel memory, by id: the ramp for the voices that play into it, which a solo takes to 0. */
  readonly admissions: number;
  readonly #workspace: Workspace;
  readonly #rack: EffectRack;
  readonly #feeders: Feeders;
  #oldestFirst: Submix[] = [];
  /** Children first. */
  order: readonly Submix[] = [];
  #orderIsStale = true;
  /** In the game's order. Each waits until no fade is in its way, so that there is never a loop. */
  readonly #edits: Edit[] = [];

  constructor(workspace: Workspace, rack: EffectRack, feeders: Feeders) {
    this.#workspace = workspace;
    this.channels = workspace.config.channels;
    this.#rack = rack;
    this.#feeders = feeders;
    this.admissions = workspace.memory.allot(MAX_SUBMIXES * RAMP_WORDS);
    this.master = this.create(MASTER, NONE);
    this.limiter = workspace.config.limiter ? new OutputLimiter(workspace) : undefined;
  }

  create(id: number, parent: number): Submix {
    const submix = new Submix(this.#workspace, id, parent === NONE ? undefined : this.submixes[parent]);
    this.submixes[id] = submix;
    this.#oldestFirst.push(submix);
    this.params.values.set(defaultsOf(SUBMIX_COLUMNS, this.#workspace.config.sampleRate), id * SubmixColumn.Count);
    this.#orderIsStale = true;
    return submix;
  }

  /** A `parent` of `NONE` removes the submix. */
  move(id: number, parent: number): void {
    const submix = this.submixes[id];
    if (submix) this.#edits.push({ submix, to: parent === NONE ? undefined : this.submixes[parent] });
  }

  /** A `target` of `NONE` removes the send. */
  send(send: number, id: number, target: number): void {
    const submix = this.submixes[id];
    if (submix) this.#edits.push({ submix, send, to: target === NONE ? undefined : this.submixes[target] });
  }

  /** Notes that an effect on `chain` listens to the submix `source`. */
  addSidechain(chain: number, source: number): void {
    this.submixes[source]?.listenTo();
    if (chain < MAX_SUBMIXES) this.#orderIsStale = true;
  }

  /** Whether a voice in `source` is muted by a submix that its send to `target`, or to a bus, would go round, or by a solo. */
  mutesSend(source: number, target: number): boolean {
    const { values } = this.params;
    const admitted = SubmixColumn.Admitted;
    if (
      target >= 0 &&
      values[target * SubmixColumn.Count + admitted] < 1 &&
      !(values[source * SubmixColumn.Count + admitted] === 1)
    )
      return true;
    for (let above = source < 0 ? undefined : this.submixes[source]; above?.parent; above = above.parent) {
      if (values[above.id * SubmixColumn.Count + SubmixColumn.Unmuted] === 1) continue;
      if (target < 0 || !this.submixes[target]?.isWithin(above)) return true;
    }
    return false;
  }

  /** Writes to `into[0]` the volume that the submixes from `source` up have, of those that a send to `target` goes round. */
  volumeGoneRound(source: number, target: number, into: Float64Array): void {
    const { values } = this.params;
    into[0] = Math.max(
      values[source * SubmixColumn.Count + SubmixColumn.Admitted],
      source === MASTER || target === MASTER ? 0 : values[target * SubmixColumn.Count + SubmixColumn.Admitted],
    );
    for (
      let above = this.submixes[source];
      above?.parent && !this.submixes[target]?.isWithin(above);
      above = above.parent
    ) {
      into[0] *=
        values[above.id * SubmixColumn.Count + SubmixColumn.Volume] *
        values[above.id * SubmixColumn.Count + SubmixColumn.Unmuted];
    }
  }

  /** The address of a submix's rows, to add sound to. */
  feed(id: number): number {
    const submix = this.submixes[id] as Submix;
    submix.fed = true;
    return submix.rows.address;
  }

  /** Call it before any voice is mixed. */
  beginBlock(): void {
    if (this.#edits.length > 0) this.#makeEdits();
    for (let i = this.#oldestFirst.length - 1; i >= 0; i--) {
      const submix = this.#oldestFirst[i];
      if (submix.sounding) this.#workspace.kernels.clear(submix.rows.address, submix.rows.count * ROW);
      submix.fed = false;
      const { floats } = this.#workspace.memory;
      const ramp = this.admissions + submix.id * RAMP_WORDS;
      const admitted = this.params.values[submix.id * SubmixColumn.Count + SubmixColumn.Admitted];
      floats[ramp] = this.params.heard[submix.id] ? floats[ramp + 1] : admitted;
      floats[ramp + 1] = admitted;
      if (submix.sends.length > 0) this.#dropSends(submix);
      if (submix.dissolveBlocks > 0) submix.dissolveBlocks--;
      else if (submix.dissolveBlocks === 0) this.#takeOut(submix);
    }
    if (this.#orderIsStale) this.#sort();
  }

  /** Runs every submix, and leaves the output in the master's rows. */
  process(): void {
    const { costs } = this.#workspace;
    for (let i = 0; i < this.order.length; i++) {
      const submix = this.order[i];
      const wasSounding = submix.sounding;
      costs.begin();
      submix.sounding = this.#runChain(this.#rack.chains[submix.id], submix, submix.fed);
      this.#applyVolume(submix);
      costs.end(Account.FirstSubmix + submix.id);
      if (submix === this.master) this.#limit(submix);
      if (submix.sidechain && (submix.sounding || wasSounding)) {
        this.#workspace.kernels.copy(submix.rows.address, submix.sidechain.address, submix.sidechain.count * ROW);
      }
      if (submix.parent) this.#passUp(submix, submix.parent);
      if (submix.sends.length > 0) this.#mixSends(submix);
    }
  }

  /** Makes the next effect that a silent submix is waiting for, in place of the next block. Returns whether there was one. */
  prepareEffect(): boolean {
    const { context } = this.#rack;
    context.hasPrepared = false;
    // `order` lacks those that are new since the last block.
    for (const submix of this.submixes) {
      if (submix && !submix.sounding) this.#rack.chains[submix.id]?.prepare(this.#workspace.config.channels, false);
    }
    return context.hasPrepared;
  }

  /** Returns whether the rows hold sound afterwards. A silent submix is skipped once its tail has ended. */
  #runChain(chain: EffectChain | undefined, submix: Submix, fed: boolean): boolean {
    if (!chain?.first) return fed;
    const { kernels, memory, config } = this.#workspace;
    const { address } = submix.rows;
    chain.prepare(config.channels, fed);
    if (!fed && !chain.isRinging()) {
      chain.sleep();
      return false;
    }
    chain.process(address, config.channels, !fed);
    if (chain.width > config.channels) {
      memory.floats[SPARE_RAMP] = memory.floats[SPARE_RAMP + 1] = 0.5;
      kernels.accumulate(address + ROW, address, 1, UNITY);
      kernels.scale(address, 1, SPARE_RAMP);
    }
    return true;
  }

  #limit(master: Submix): void {
    const { kernels, config, costs } = this.#workspace;
    // Volumes in series can overflow, and neither the limiter nor the device may be given that.
    if (master.sounding && kernels.inspect(master.rows.address, config.channels) === BROKEN) {
      kernels.clear(master.rows.address, config.channels * ROW);
    }
    costs.begin();
    if (this.limiter) master.sounding = this.limiter.process(master.rows, master.sounding);
    costs.end(Account.Limiter);
  }

  #applyVolume({ id, gain, rows, sounding }: Submix): void {
    const { kernels, memory, config } = this.#workspace;
    const { floats } = memory;
    const { values, heard, onsets } = this.params;
    const first = id * SubmixColumn.Count;
    const volume = values[first + SubmixColumn.Volume] * values[first + SubmixColumn.Unmuted];
    floats[gain] = heard[id] ? floats[gain + 1] : volume;
    floats[gain + 1] = volume;
    if (sounding && heard[id])
      delayFactor(floats, rows.address, config.channels, onsets, values, first + SubmixColumn.Volume);
    heard[id] = sounding ? 1 : 0;
    if (sounding && (floats[gain] !== 1 || volume !== 1)) kernels.scale(rows.address, config.channels, gain);
  }

  #passUp(submix: Submix, parent: Submix): void {
    const { kernels, memory, config, rampBlocks } = this.#workspace;
    const { oldParent, rows, sounding } = submix;
    if (!oldParent) {
      if (sounding) kernels.accumulate(rows.address, this.feed(parent.id), config.channels, UNITY);
      return;
    }
    const { floats } = memory;
    if (sounding) {
      floats[SPARE_RAMP] = submix.crossfadeBlocks / rampBlocks;
      floats[SPARE_RAMP + 1] = (submix.crossfadeBlocks - 1) / rampBlocks;
      kernels.accumulate(rows.address, this.feed(oldParent.id), config.channels, SPARE_RAMP);
      floats[SPARE_RAMP] = 1 - floats[SPARE_RAMP];
      floats[SPARE_RAMP + 1] = 1 - floats[SPARE_RAMP + 1];
      kernels.accumulate(rows.address, this.feed(parent.id), config.channels, SPARE_RAMP);
    }
    if (--submix.crossfadeBlocks === 0) submix.oldParent = undefined;
  }

  #mixSends({ id, sends, rows, sounding }: Submix): void {
    for (let i = 0; i < sends.length; i++) {
      const { id: send, target } = sends[i];
      const level = this.#feeders.sendLevel(send, this.mutesSend(id, target.id));
      if (sounding && level !== NONE)
        this.#workspace.kernels.accumulate(rows.address, this.feed(target.id), this.channels, level);
    }
  }

  /** Takes out the sends that have faded. */
  #dropSends({ sends }: Submix): void {
    for (let i = sends.length - 1; i >= 0; i--) {
      if (sends[i].leaveBlocks < 0 || sends[i].leaveBlocks-- > 0) continue;
      this.#feeders.sendGone(sends.splice(i, 1)[0].id);
    }
  }

  #fadeOut(send: SubmixSend): void {
    if (send.leaveBlocks >= 0) return;
    send.leaveBlocks = this.#workspace.rampBlocks;
    this.#feeders.sendLeaving(send.id);
  }

  #makeEdits(): void {
    for (let edit = this.#edits[0]; edit; this.#edits.shift(), edit = this.#edits[0]) {
      const { submix, to, send } = edit;
      if (to?.feeds(submix) || (to && send === undefined && submix.oldParent)) return;
      this.#orderIsStale = true;
      if (send !== undefined && to) submix.sends.push({ id: send, target: to, leaveBlocks: -1 });
      else if (send !== undefined) for (const own of submix.sends.filter(({ id }) => id === send)) this.#fadeOut(own);
      else if (!to) this.#dissolve(submix);
      else if (to !== submix.parent) {
        submix.oldParent = submix.sounding ? submix.parent : undefined;
        submix.crossfadeBlocks = this.#workspace.rampBlocks;
        submix.parent = to;
      }
    }
  }

  /** Makes a submix transparent, so that taking it out changes nothing. */
  #dissolve(submix: Submix): void {
    const { params } = this;
    const { rampBlocks } = this.#workspace;
    params.epoch[submix.id]++;
    params.request.set([1, submix.sounding ? rampBlocks * FRAMES : 0, 0]);
    params.glide(submix.id, SubmixColumn.Volume, Curve.Linear);
    params.glide(submix.id, SubmixColumn.Unmuted, Curve.Linear);
    this.#rack.removeAll(submix.id);
    this.#feeders.submixLeaving(submix.id);
    for (const other of this.#oldestFirst) {
      for (const send of other.sends) if (other === submix || send.target === submix) this.#fadeOut(send);
    }
    submix.dissolveBlocks = rampBlocks + 1;
  }

  #takeOut(submix: Submix): void {
    const parent = submix.parent as Submix;
    if (submix.oldParent) return;
    this.#oldestFirst = this.#oldestFirst.filter((other) => other !== submix);
    for (const other of this.#oldestFirst) {
      if (other.parent === submix) other.parent = parent;
      if (other.oldParent === submix) other.oldParent = parent;
    }
    this.#feeders.submixGone(submix.id, parent.id);
    this.#rack.chains[submix.id]?.clear();
    this.#rack.forgetSidechain(submix.id);
    this.params.release(submix.id);
    this.submixes[submix.id] = undefined;
    submix.dispose();
    this.#orderIsStale = true;
    this.#workspace.reportReleased(Table.Submix, submix.id);
  }

  #sort(): void {
    this.order = processingOrder(this.#oldestFirst, this.master, (submix) => {
      const sources: Submix[] = [];
      for (let slot = this.#rack.chains[submix.id]?.first; slot; slot = slot.next) {
        const source = this.submixes[slot.sidechain];
        if (source) sources.push(source);
      }
      return sources;
    });
    this.#orderIsStale = false;
  }
}
