import { Director } from "../director/director.ts";
import { Ranking } from "../director/ranking.ts";
import type { EffectRack } from "../effects/rack.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { DEFAULT_RAMP, FIRST_VOICE_CHAIN, NONE } from "../protocol/commands.ts";
import { Reason, Report } from "../protocol/events.ts";
import { MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import { Bus } from "../sources/bus.ts";
import { Dozing } from "../sources/dozing.ts";
import type { Holding, Library } from "../sources/library.ts";
import { PausedBy, Transport } from "../sources/transport.ts";
import type { Feeders } from "../submix/graph.ts";
import type { Taps } from "../submix/taps.ts";
import { Sends } from "./sends.ts";

/** A voice is `Ringing` after its source has ended, while its effects and filters do. */
export const VoiceState = { Free: 0, Waiting: 1, Playing: 2, Stopping: 3, Ringing: 4 } as const;

/** A list of slots in the order that they joined it. */
export class SlotList {
  readonly slots = new Int32Array(MAX_VOICE_SLOTS);
  count = 0;

  add(slot: number): void {
    this.slots[this.count++] = slot;
  }
}

/** The voice table, and each voice's life from its creation to its release. */
export class Voices implements Feeders {
  readonly director: Director;
  readonly ranking: Ranking;
  readonly transport: Transport;
  readonly sends: Sends;
  readonly dozing: Dozing;
  // By slot.
  readonly state = new Uint8Array(MAX_VOICE_SLOTS);
  /** `NONE` for a voice that is heard through its sends alone. */
  readonly submix = new Int32Array(MAX_VOICE_SLOTS);
  /** Of its source. */
  readonly channels = new Uint8Array(MAX_VOICE_SLOTS);
  readonly holdings: (Holding | undefined)[] = Array.from({ length: MAX_VOICE_SLOTS });
  /** The bus that it plays, if any. Unlike its holding, this stays while it rings. */
  readonly bus: (Bus | undefined)[] = Array.from({ length: MAX_VOICE_SLOTS });
  /** Its concurrency group, or `NONE`. */
  readonly group = new Int32Array(MAX_VOICE_SLOTS);
  /** The layers of one play of a cue share a number above 0, and are refused or stolen together. */
  readonly family = new Int32Array(MAX_VOICE_SLOTS);
  /** Voices that start in the next block, if their group lets them. */
  readonly starting = new SlotList();
  /** Voices that have started and whose sources have not ended, real and virtual. It may hold ended ones until `tidy`. */
  readonly active = new SlotList();
  /** Of the active voices. */
  realCount = 0;
  ringingCount = 0;
  /** Whether the choice of real voices can't wait for its turn. */
  needsCasting = false;
  readonly isActive = new Uint8Array(MAX_VOICE_SLOTS);
  readonly #endReason = new Uint8Array(MAX_VOICE_SLOTS);
  #anyEnded = false;
  readonly #workspace: Workspace;
  readonly #library: Library;
  readonly #rack: EffectRack;
  readonly #taps: Taps;

  constructor(workspace: Workspace, library: Library, rack: EffectRack, taps: Taps, clock: Float64Array) {
    this.#workspace = workspace;
    this.#library = library;
    this.#rack = rack;
    this.#taps = taps;
    this.director = new Director(workspace, library.playheads);
    this.ranking = new Ranking(this.director);
    this.transport = new Transport(workspace, library.playheads);
    this.sends = new Sends(workspace);
    this.dozing = new Dozing(library.playheads, clock);
  }

  exists(slot: number): boolean {
    return this.state[slot] !== VoiceState.Free;
  }

  /** The voice's playhead is set already. */
  create(slot: number, source: number, submix: number): void {
    const holding = this.#library.find(source);
    if (!holding || holding.source.open?.(slot) === false) {
      this.#workspace.report(Report.VoiceEnded, slot, holding ? Reason.TooManyStreams : Reason.Unloaded);
      this.#workspace.report(Report.VoiceReleased, slot);
      return;
    }
    holding.voices++;
    this.holdings[slot] = holding;
    this.state[slot] = VoiceState.Waiting;
    this.submix[slot] = submix;
    this.channels[slot] = holding.source.channels;
    this.bus[slot] = holding.source instanceof Bus ? holding.source : undefined;
    this.#endReason[slot] = Reason.Finished;
    this.ranking.isHeardElsewhere[slot] = 0;
    this.ranking.isResting[slot] = this.#library.playheads.isDry[slot];
    this.director.reset(slot, holding.source);
    this.transport.reset(slot);
  }

  start(slot: number, offset: number, fadeFrames: number, equalPower: number): void {
    if (this.state[slot] !== VoiceState.Waiting) return;
    this.state[slot] = VoiceState.Playing;
    this.starting.add(slot);
    this.transport.start(slot, offset, fadeFrames, equalPower);
  }

  /** A starting voice has been let in. */
  activate(slot: number): void {
    this.isActive[slot] = 1;
    this.active.add(slot);
  }

  stop(slot: number, offset: number, fadeFrames: number, equalPower: number, reason: number): void {
    const state = this.state[slot];
    if (state === VoiceState.Waiting) this.cancel(slot, reason);
    if (state !== VoiceState.Playing && state !== VoiceState.Stopping) return;
    this.state[slot] = VoiceState.Stopping;
    this.dozing.wake(slot);
    if (this.transport.stop(slot, offset, fadeFrames, equalPower)) this.#endReason[slot] = reason;
  }

  /** `by` is a `PausedBy`. */
  pause(slot: number, offset: number, by: number, paused: boolean): void {
    this.dozing.wake(slot);
    // A voice that has yet to start has nothing to play up to the offset.
    const from = this.state[slot] === VoiceState.Waiting ? 0 : offset;
    if (!this.transport.pause(slot, from, by, paused) || !this.isActive[slot]) return;
    this.ranking.rate(slot, this.transport.isPaused(slot));
    if (!paused) this.needsCasting = true;
  }

  pauseClass(id: number, offset: number, paused: number): void {
    const { classes, soundClass } = this.director;
    classes.pause(id, paused);
    for (let i = 0; i < this.active.count; i++) {
      const slot = this.active.slots[i];
      this.pause(slot, offset, PausedBy.Class, classes.paused[soundClass[slot]] === 1);
    }
  }

  /** A dry source has something to play again. */
  rouse(slot: number): void {
    this.ranking.isResting[slot] = 0;
    if (!this.isActive[slot] || this.director.seats.isReal[slot]) return;
    this.dozing.wake(slot);
    this.ranking.rate(slot, this.transport.isPaused(slot));
    this.needsCasting = true;
  }

  /** Goes to the source frame at `words[at]`. */
  seek(slot: number, offset: number, words: Float64Array, at: number): void {
    const source = this.holdings[slot]?.source;
    this.dozing.wake(slot);
    if (source) this.transport.seek(slot, source, offset, words, at);
  }

  endLoop(slot: number): void {
    const source = this.holdings[slot]?.source;
    const { loopEnd } = this.#library.playheads;
    if (!source || loopEnd[slot] === 0) return;
    this.dozing.wake(slot);
    source.leaveLoop?.(slot);
    loopEnd[slot] = 0;
  }

  reportPlayhead(slot: number): void {
    this.dozing.wake(slot);
    this.#workspace.report(Report.Playhead, this.holdings[slot] ? this.transport.frameOf(slot) : NONE);
  }

  /** Stops the voices that play a source, and frees it once they have faded. */
  unload(source: number): void {
    const holding = this.#library.find(source);
    for (let slot = 0; holding && holding.voices > 0 && slot < MAX_VOICE_SLOTS; slot++) {
      if (this.holdings[slot] === holding) this.stop(slot, 0, DEFAULT_RAMP, 0, Reason.Unloaded);
    }
    this.#library.unload(source);
  }

  /** The voice's source has ended. */
  end(slot: number): void {
    this.realCount -= this.director.seats.isReal[slot];
    this.ringingCount++;
    this.state[slot] = VoiceState.Ringing;
    this.#anyEnded ||= this.isActive[slot] === 1;
    this.isActive[slot] = 0;
    this.#library.letGo(this.holdings[slot] as Holding, slot);
    this.holdings[slot] = undefined;
    this.#workspace.report(Report.VoiceEnded, slot, this.#endReason[slot]);
  }

  /** Frees a voice that has ended. */
  release(slot: number): void {
    const { seats, params } = this.director;
    this.state[slot] = VoiceState.Free;
    this.ringingCount--;
    seats.unseat(slot);
    seats.isReal[slot] = 0;
    params.release(slot);
    this.sends.releaseAll(slot, this.bus[slot]);
    this.#rack.chains[FIRST_VOICE_CHAIN + slot]?.clear();
    if (this.#taps.any) this.#taps.closeAll(FIRST_VOICE_CHAIN + slot);
    this.#workspace.report(Report.VoiceReleased, slot);
  }

  /** Ends a voice that has not been heard. */
  cancel(slot: number, reason: number): void {
    this.#endReason[slot] = reason;
    this.end(slot);
    this.release(slot);
  }

  /** Ends the voices that are fading out, for when time stands still and nothing is heard. */
  finishStops(): void {
    const { active, starting } = this;
    for (let i = 0; i < active.count; i++) this.#finishIfStopping(active.slots[i]);
    let kept = 0;
    for (let i = 0; i < starting.count; i++) {
      if (!this.#finishIfStopping(starting.slots[i])) starting.slots[kept++] = starting.slots[i];
    }
    starting.count = kept;
    this.tidy();
  }

  #finishIfStopping(slot: number): boolean {
    const stops = this.state[slot] === VoiceState.Stopping;
    if (stops) this.cancel(slot, this.#endReason[slot]);
    return stops;
  }

  /** Takes ended voices out of the lists. */
  tidy(): void {
    this.director.seats.tidy();
    if (!this.#anyEnded) return;
    const { slots, count } = this.active;
    let kept = 0;
    for (let i = 0; i < count; i++) if (this.isActive[slots[i]]) slots[kept++] = slots[i];
    this.active.count = kept;
    this.#anyEnded = false;
  }

  submixLeaving(id: number): void {
    this.sends.fadeOutAllTo(id);
  }

  submixGone(id: number, parent: number): void {
    this.sends.cutAllTo(id);
    this.#taps.closeAll(id);
    this.director.spatializers.submixGone(id, parent);
    for (let slot = this.submix.indexOf(id); slot >= 0; slot = this.submix.indexOf(id, slot + 1)) {
      this.submix[slot] = parent;
    }
  }
}
