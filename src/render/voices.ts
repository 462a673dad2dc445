import { AudibilityRanker } from "../director/audibility.ts";
import { Director } from "../director/director.ts";
import type { EffectRack } from "../effects/rack.ts";
import { FRAMES } from "../kernels/layout.ts";
import { SlotList } from "../kernels/slot-lists.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { type Command, DEFAULT_RAMP, FIRST_VOICE_CHAIN } from "../protocol/commands.ts";
import { MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import { Table } from "../protocol/params.ts";
import type { ViewOf } from "../protocol/records.ts";
import { Reason, Report } from "../protocol/reports.ts";
import { Bus } from "../sources/bus.ts";
import type { SourceLibrary, SourceRef } from "../sources/library.ts";
import { IdlePlayheads, type Playheads } from "../sources/playheads.ts";
import { Stream } from "../sources/stream.ts";
import { PausedBy, Transport } from "../sources/transport.ts";
import type { Attenuation } from "../spatial/attenuation.ts";
import type { Feeders } from "../submix/graph.ts";
import type { Taps } from "../submix/taps.ts";
import { Sends, UNSCALED, VoiceOutputs } from "./routing.ts";

/** A voice is `Ringing` after its source has ended, while its effects and filters do. */
export const VoiceState = { Free: 0, Waiting: 1, Playing: 2, Stopping: 3, Ringing: 4 } as const;

/** A layer, for as long as its slot is its own. */
export interface Tenant {
  readonly slot: number;
  readonly tenancy: number;
}

/** The voice table, and each voice's life from its creation to its release. */
export class Voices implements Feeders {
  readonly director: Director;
  readonly ranker: AudibilityRanker;
  readonly transport: Transport;
  readonly outputs: VoiceOutputs;
  readonly sends: Sends;
  readonly playheads: Playheads;
  readonly idle: IdlePlayheads;
  /** Called when a voice begins to stop, and when it ends. */
  onLeave: ((slot: number) => void) | undefined = undefined;
  onSubmixGone: Feeders["submixGone"] | undefined = undefined;
  // By slot.
  readonly state = new Uint8Array(MAX_VOICE_SLOTS);

  /** How many its source has. */
  readonly channels = new Uint8Array(MAX_VOICE_SLOTS);
  readonly sources: (SourceRef | undefined)[] = Array.from({ length: MAX_VOICE_SLOTS });
  /** The bus that it plays, if any. Unlike its ref, this stays while it rings. */
  readonly bus: (Bus | undefined)[] = Array.from({ length: MAX_VOICE_SLOTS });
  /** The stream that it plays, if any. */
  readonly stream: (Stream | undefined)[] = Array.from({ length: MAX_VOICE_SLOTS });
  /** Its concurrency group, or `NONE`. */
  readonly group = new Int32Array(MAX_VOICE_SLOTS);
  /** The layers of one play of a cue share a number above 0, and are refused or stolen together. */
  readonly family = new Int32Array(MAX_VOICE_SLOTS);
  /** As `CreateVoice` has them. */
  readonly origin = new Int32Array(MAX_VOICE_SLOTS);
  readonly isOneShot = new Uint8Array(MAX_VOICE_SLOTS);
  /** For a stem: whether its curves must wait for a beat or a bar, and whether one of them does. */
  readonly holdsCurves = new Uint8Array(MAX_VOICE_SLOTS);
  readonly wantsCurves = new Uint8Array(MAX_VOICE_SLOTS);
  /** Voices that start in the next block, if their group lets them. */
  readonly starting = new SlotList();
  /** Voices that have started and whose sources have not ended, real and virtual. It may hold ended ones until `tidy`. */
  readonly active = new SlotList();
  /** How many of the active voices are real. */
  realCount = 0;
  ringingCount = 0;
  /** Of the voices that have not ended. */
  streamedCount = 0;
  /** Whether the choice of real voices can't wait for its turn. */
  needsAllocation = false;
  readonly isActive = new Uint8Array(MAX_VOICE_SLOTS);
  readonly #endReason = new Uint8Array(MAX_VOICE_SLOTS);
  readonly #stoppedAt = new Float64Array(MAX_VOICE_SLOTS);
  /** By slot, for a voice that is to crossfade: the voices that it takes over from, as they were told to it. */
  readonly #outgoing: ({ slot: number; tenancy: number }[] | undefined)[] = Array.from({ length: MAX_VOICE_SLOTS });
  readonly #startFadeFrames = new Int32Array(MAX_VOICE_SLOTS);
  /** Voices whose loops end once they have gone round in this block. */
  readonly #lastRounds = new SlotList();
  readonly #newlyStreamed = new SlotList();
  #anyEnded = false;
  readonly #workspace: Workspace;
  readonly #library: SourceLibrary;
  readonly #rack: EffectRack;
  readonly #taps: Taps;

  constructor(workspace: Workspace, library: SourceLibrary, rack: EffectRack, taps: Taps) {
    this.#workspace = workspace;
    this.#library = library;
    this.#rack = rack;
    this.#taps = taps;
    this.director = new Director(workspace, library.playheads);
    this.ranker = new AudibilityRanker(this.director);
    this.transport = new Transport(workspace, library.playheads);
    this.outputs = new VoiceOutputs(workspace);
    this.sends = new Sends(workspace, this.director.params.heard, this.ranker.preSends);
    library.onBusGone = (bus) => this.sends.releaseAllTo(bus);
    this.playheads = library.playheads;
    this.idle = new IdlePlayheads(library.playheads, workspace.now);
  }

  exists(slot: number): boolean {
    return this.state[slot] !== VoiceState.Free;
  }

  tenantOf(slot: number): Tenant {
    return { slot, tenancy: this.director.params.tenancy[slot] };
  }

  /** Whether a layer's source has yet to end. */
  has({ slot, tenancy }: Tenant): boolean {
    return this.director.params.tenancy[slot] === tenancy && this.sources[slot] !== undefined;
  }

  /** Between a block's commands and its rendering: how many of its frames pass before a voice moves. Its step is known then. */
  stillFramesOf(slot: number): number {
    if (this.state[slot] === VoiceState.Waiting) return FRAMES;
    if (!this.isActive[slot]) {
      this.followClassPause(slot, 0);
      this.director.placeVirtual(slot);
    }
    return this.transport.isHalted(slot) ? FRAMES : this.transport.leadOf(slot);
  }

  create(voice: ViewOf<typeof Command.CreateVoice>, attenuation: Attenuation): void {
    const { slot } = voice;
    const { director, ranker, playheads } = this;
    const ref = this.#library.find(voice.source);
    playheads.begin(voice);
    if (!ref) {
      this.#reportEnd(slot, Reason.Unloaded);
      this.#workspace.reportReleased(Table.Voice, slot);
      return;
    }
    ref.source.open?.(slot);
    ref.voices++;
    if (ref.source instanceof Stream) {
      this.stream[slot] = ref.source;
      this.streamedCount++;
      this.#newlyStreamed.add(slot);
    }
    this.sources[slot] = ref;
    this.state[slot] = VoiceState.Waiting;
    this.channels[slot] = ref.source.channels;
    this.bus[slot] = ref.source instanceof Bus ? ref.source : undefined;
    this.group[slot] = voice.group;
    this.family[slot] = voice.family;
    this.origin[slot] = voice.origin;
    this.isOneShot[slot] = voice.isOneShot ? 1 : 0;
    this.#endReason[slot] = Reason.Finished;
    this.#outgoing[slot] = undefined;
    this.outputs.move(slot, voice.submix, false);
    ranker.priority[slot] = voice.priority;
    ranker.runsUnheard[slot] = ranker.closedGates[slot] = this.holdsCurves[slot] = this.wantsCurves[slot] = 0;
    this.transport.delay[slot] = voice.delay;
    this.transport.reset(slot);
    ranker.isResting[slot] = playheads.isDry[slot];
    director.reset(slot, ref.source);
    director.placements.attenuations[slot] = attenuation;
    director.soundClass[slot] = voice.soundClass;
    director.cueFactors[2 * slot] = voice.volumeFactor;
    director.cueFactors[2 * slot + 1] = voice.pitchFactor;
  }

  /** Call it after a batch of commands, when new voices have their places. Those in earshot are decoded ahead of their start. */
  prefetchStreams(): void {
    const { slots, count } = this.#newlyStreamed;
    for (let i = 0; i < count; i++) {
      this.ranker.rate(slots[i], false);
      if (!this.ranker.isOutOfEarshot[slots[i]] && !this.playheads.isStem[slots[i]])
        this.stream[slots[i]]?.prefetch(slots[i]);
    }
    this.#newlyStreamed.count = 0;
  }

  /** `outgoing` is to fade out as the voice in `slot` fades in. */
  crossfade(slot: number, outgoing: number): void {
    if (!this.exists(slot) || !this.exists(outgoing)) return;
    this.#outgoing[slot] ??= [];
    this.#outgoing[slot].push({ slot: outgoing, tenancy: this.director.params.tenancy[outgoing] });
  }

  /** Whether the voice in `slot` is to take over from one that plays in its group. */
  replacesOneOfItsGroup(slot: number): boolean {
    const outgoing = this.#outgoing[slot];
    for (let i = 0; outgoing && i < outgoing.length; i++) {
      const { slot: other, tenancy } = outgoing[i];
      const plays = this.isActive[other] === 1 && this.state[other] === VoiceState.Playing;
      if (plays && tenancy === this.director.params.tenancy[other] && this.group[other] === this.group[slot])
        return true;
    }
    return false;
  }

  start(slot: number, offset: number, fadeFrames: number, equalPower: boolean, hasWaited: boolean): void {
    if (this.state[slot] !== VoiceState.Waiting) return;
    const { classes, soundClass } = this.director;
    this.state[slot] = VoiceState.Playing;
    this.#startFadeFrames[slot] = fadeFrames;
    // Were scheduled voices held by their class's pause, they would all sound together at its end.
    this.ranker.runsUnheard[slot] = hasWaited && this.#workspace.now[0] >= classes.haltFrame[soundClass[slot]] ? 1 : 0;
    this.starting.add(slot);
    this.transport.start(slot, offset, fadeFrames, equalPower);
  }

  /** A starting voice has been let in. */
  activate(slot: number): void {
    this.isActive[slot] = 1;
    this.active.add(slot);
    const outgoing = this.#outgoing[slot];
    for (let i = 0; outgoing && i < outgoing.length; i++) {
      const { slot: other, tenancy } = outgoing[i];
      if (tenancy !== this.director.params.tenancy[other]) continue;
      this.stop(other, this.transport.leadOf(slot), this.#startFadeFrames[slot], true, Reason.Stopped);
    }
  }

  stop(slot: number, offset: number, fadeFrames: number, equalPower: boolean, reason: number): void {
    const state = this.state[slot];
    if (state === VoiceState.Waiting) this.cancel(slot, reason);
    if (state !== VoiceState.Playing && state !== VoiceState.Stopping) return;
    this.state[slot] = VoiceState.Stopping;
    this.onLeave?.(slot);
    this.idle.catchUp(slot);
    if (this.transport.stop(slot, offset, fadeFrames, equalPower)) this.#endReason[slot] = reason;

    this.#stoppedAt[slot] = this.#workspace.now[0];
  }

  /** `by` is a `PausedBy`. */
  pause(slot: number, offset: number, by: number, paused: boolean): void {
    this.idle.catchUp(slot);
    // A voice that has yet to start has nothing to play up to the offset.
    const from = this.state[slot] === VoiceState.Waiting ? 0 : offset;
    if (!this.transport.pause(slot, from, by, paused) || !this.isActive[slot]) return;
    this.ranker.rate(slot, this.transport.isPaused(slot));
    if (!paused) this.needsAllocation = true;
  }

  /** Call it when a class has been paused or resumed, or has a new parent. */
  followClassPauses(offset: number): void {
    for (let i = 0; i < this.active.count; i++) this.followClassPause(this.active.slots[i], offset);
  }

  followClassPause(slot: number, offset: number): void {
    const { classes, soundClass } = this.director;
    const paused = classes.isPaused(soundClass[slot]);
    if (!this.ranker.runsUnheard[slot]) this.pause(slot, offset, PausedBy.Class, paused);
    else if (!paused) {
      this.ranker.runsUnheard[slot] = 0;
      this.#reconsider(slot);
    }
  }

  /** A dry source has something to play again. */
  readonly wake = (slot: number): void => {
    this.ranker.isResting[slot] = 0;
    this.#reconsider(slot);
  };

  /** One of its cue's switches has turned a voice on or off. */
  switched(slot: number, isOn: boolean): void {
    this.ranker.closedGates[slot] += isOn ? -1 : 1;
    if (isOn) this.#reconsider(slot);
  }

  /** Whether it has started, and is not paused. */
  isRunning(slot: number): boolean {
    return this.exists(slot) && this.state[slot] !== VoiceState.Waiting && !this.transport.isPaused(slot);
  }

  seek(slot: number, offset: number, sourceFrame: Float64Array): void {
    const source = this.sources[slot]?.source;
    this.idle.catchUp(slot);
    if (source) this.transport.seek(slot, source, offset, sourceFrame);
  }

  /** The two sounds may differ in rate and length. */
  copyPlayhead(slot: number, from: number): void {
    const [source, old] = [this.sources[slot]?.source, this.sources[from]?.source];
    if (!source || !old) return;
    const { frame, fraction, first, loopEnd, wrapped } = this.playheads;
    const ratio = source.sampleRate / old.sampleRate;
    this.idle.catchUp(from);
    const part = ratio === 1 ? fraction[from] : 0;
    frame[slot] = Math.max(first[slot], Math.floor(frame[from] * ratio));
    this.playheads.jumped(slot);
    fraction[slot] = part;
    if (wrapped[from] > 0) wrapped[slot] = loopEnd[slot];
    this.transport.delay[slot] = this.transport.delay[from] * ratio;
  }

  /** A loop's end that falls on the very frame of a scheduled call is the last. */
  endLoop(slot: number, offset: number, hasWaited: boolean): void {
    const source = this.sources[slot]?.source;
    const { frame, fraction, step, loopStart, loopEnd, wrapped } = this.playheads;
    if (!source || loopEnd[slot] === 0) return;
    this.idle.catchUp(slot);
    if (hasWaited && this.isActive[slot] && !this.transport.isPaused(slot)) {
      const justBefore = frame[slot] + fraction[slot] + step[slot] * (offset - 1);
      if (justBefore >= loopEnd[slot] && this.#lastRounds.count < MAX_VOICE_SLOTS) {
        this.#lastRounds.add(slot);
        return;
      }
      const hasJustWrapped = wrapped[slot] > 0 && justBefore < loopStart[slot];
      if (hasJustWrapped && !source.leaveLoop) frame[slot] += loopEnd[slot] - loopStart[slot];
    }
    source.leaveLoop?.(slot);
    loopEnd[slot] = 0;
  }

  /** Call it once the block is over, and time has moved on. */
  endBlock(): void {
    const rounds = this.#lastRounds;
    while (rounds.count > 0) this.endLoop(rounds.slots[--rounds.count], 0, false);
  }

  /** The frame of its source, or `NaN` if it has ended. */
  playheadOf(slot: number): number {
    this.idle.catchUp(slot);
    return this.sources[slot] ? this.transport.frameOf(slot) : NaN;
  }

  /** Stops the voices that play a source, and frees it once they have faded. */
  unload(source: number): void {
    const ref = this.#library.find(source);
    for (let slot = 0; ref && ref.voices > 0 && slot < MAX_VOICE_SLOTS; slot++) {
      if (this.sources[slot] === ref) this.stop(slot, 0, DEFAULT_RAMP, false, Reason.Unloaded);
    }
    this.#library.unload(source);
  }

  /** The voice's source has ended. */
  end(slot: number): void {
    const reason = this.#endReason[slot];
    const failed = reason === Reason.Finished && this.sources[slot]?.source.hasFailed?.(slot);
    this.#reportEnd(slot, failed ? Reason.Failed : reason);
    this.realCount -= this.director.strips.isReal[slot];
    this.ringingCount++;
    this.state[slot] = VoiceState.Ringing;
    this.onLeave?.(slot);
    this.#anyEnded ||= this.isActive[slot] === 1;
    this.isActive[slot] = 0;
    this.#library.letGo(this.sources[slot] as SourceRef, slot);
    if (this.stream[slot]) this.streamedCount--;
    this.sources[slot] = this.stream[slot] = undefined;
  }

  /** Frees a voice that has ended. */
  release(slot: number): void {
    const { strips, params } = this.director;
    this.state[slot] = VoiceState.Free;
    this.ringingCount--;
    strips.release(slot);
    strips.isReal[slot] = 0;
    params.release(slot);
    this.sends.releaseAllOf(slot);
    this.#rack.chains[FIRST_VOICE_CHAIN + slot]?.clear();
    if (this.#taps.any) this.#taps.closeAll(FIRST_VOICE_CHAIN + slot);
    this.#workspace.reportReleased(Table.Voice, slot);
  }

  /** Ends a voice that has not been heard. */
  cancel(slot: number, reason: number): void {
    this.#endReason[slot] = reason;
    this.end(slot);
    this.release(slot);
  }

  /** Ends the voices that have been stopped while time stands still, and whose fades nobody would hear. */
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
    const stops = this.state[slot] === VoiceState.Stopping && this.#stoppedAt[slot] === this.#workspace.now[0];
    if (stops) this.cancel(slot, this.#endReason[slot]);
    return stops;
  }

  /** Takes ended voices out of the lists. */
  tidy(): void {
    this.director.strips.tidy();
    if (!this.#anyEnded) return;
    const { slots, count } = this.active;
    let kept = 0;
    for (let i = 0; i < count; i++) if (this.isActive[slots[i]]) slots[kept++] = slots[i];
    this.active.count = kept;
    this.#anyEnded = false;
  }

  sendLevel(send: number, isMuted: boolean): number {
    return this.sends.step(send, UNSCALED, 0, isMuted);
  }

  sendLeaving(send: number): void {
    this.sends.fadeOut(send);
  }

  sendGone(send: number): void {
    this.sends.release(send);
  }

  submixLeaving(id: number): void {
    this.sends.fadeOutAllTo(id);
  }

  submixGone(id: number, parent: number): void {
    this.sends.releaseAllTo(id);
    this.outputs.submixGone(id, parent);
    this.#taps.closeAll(id);
    this.director.spatializers.submixGone(id, parent);
    this.onSubmixGone?.(id, parent);
  }

  /** A virtual voice may deserve to be real, and a real one must not lose its place by an old rating. */
  #reconsider(slot: number): void {
    if (!this.isActive[slot]) return;
    this.idle.catchUp(slot);
    this.ranker.rate(slot, this.transport.isPaused(slot));
    this.needsAllocation ||= !this.director.strips.isReal[slot];
  }

  #reportEnd(slot: number, reason: number): void {
    const report = Report.VoiceEnded.add(this.#workspace.reports);
    report.slot = slot;
    report.reason = reason;
    report.hadStarted = this.isActive[slot] === 1;
  }
}
