import type { NoSpecs, ParamSpecs } from "../effects/contract.ts";
import { Command, DEFAULT_RAMP, FIRST_VOICE_CHAIN, NONE, Table, VoiceColumn } from "../protocol/commands.ts";
import type { EndReason } from "../protocol/events.ts";
import { MAX_PITCH, MAX_VOLUME, MIN_PITCH } from "../protocol/limits.ts";
import type { Bus } from "./bus.ts";
import type { Recipe } from "./catalogue.ts";
import { checkOptions, isVector, type Vector } from "./check.ts";
import type { Core } from "./core.ts";
import { type EnvelopeDelegate, type EnvelopeOptions, onEnvelope } from "./delegates.ts";
import { beginParams, Effects, type Params } from "./effects.ts";
import type { SourceEntry } from "./entry.ts";
import { NOW } from "./link.ts";
import { type Param, type ParamRange, ParamRow, RowParam } from "./param.ts";
import type { VoicePlan } from "./play-options.ts";
import { type Send, Sends } from "./sends.ts";
import type { Submix } from "./submix.ts";

/** Where a voice is in its life, as of `mixer.time`. It is `"stopping"` while it fades out. */
export type VoiceState = "scheduled" | "playing" | "paused" | "stopping" | "ended";

export interface TimeOptions {
  /** In `mixer.time`. Default: at once. */
  at?: number;
}

export interface StopOptions extends TimeOptions {
  /** Seconds to fade out over, from `at` on. The default of 10 ms leaves no click, and 0 cuts on the frame. */
  fade?: number;
}

/** By `VoiceColumn`. */
export function voiceRanges(sampleRate: number): readonly ParamRange[] {
  return [
    { name: "voice.volume", min: 0, max: MAX_VOLUME },
    { name: "voice.pitch", min: MIN_PITCH, max: MAX_PITCH },
    { name: "voice.pan", min: -1, max: 1 },
    { name: "voice.lowpass", min: 1, max: sampleRate / 2, unit: "Hz" },
    { name: "voice.highpass", min: 0, max: sampleRate / 2, unit: "Hz" },
  ];
}

/** A playing sound. Once it has ended it ignores calls. */
export class Voice<P extends ParamSpecs = NoSpecs> {
  /** Linear. */
  readonly volume: Param;
  /** A ratio of speed. */
  readonly pitch: Param;
  /** From −1 for left to 1 for right. */
  readonly pan: Param;
  /** In hertz. Half the sample rate turns it off. */
  readonly lowpass: Param;
  /** In hertz. 0 turns it off. */
  readonly highpass: Param;
  readonly effects: Effects;
  /** The parameters of a procedural source. */
  readonly source: Params<P>;
  /** Resolves when its source ends, before its effects' tails do. It never rejects. */
  readonly ended: Promise<EndReason>;
  readonly #core: Core;
  readonly #entry: SourceEntry;
  readonly #row: ParamRow;
  readonly #sourceRow: ParamRow | undefined;
  readonly #sends: Sends;
  readonly #plan: VoicePlan;
  #resolveEnded!: (reason: EndReason) => void;
  #stopFrame = Number.POSITIVE_INFINITY;
  /** Pauses and resumptions, in the order that they take effect. */
  #pauses: { frame: number; paused: boolean }[] = [];
  /** The `Position` command that has not left yet, which the next one overwrites. */
  #positionAt = 0;
  #positionInBatch = -1;

  /** @internal With a `refusal`, the renderer never hears of the voice. */
  constructor(core: Core, entry: SourceEntry, recipe: Recipe | undefined, plan: VoicePlan, refusal?: EndReason) {
    const { link } = core;
    const row = new ParamRow(link, Table.Voice, refusal ? NONE : core.voiceIds.take());
    this.#core = core;
    this.#entry = entry;
    this.#row = row;
    this.#plan = plan;
    this.ended = new Promise((resolve) => {
      this.#resolveEnded = resolve;
    });
    [this.volume, this.pitch, this.pan, this.lowpass, this.highpass] = core.voiceRanges.map(
      (range, column) => new RowParam(row, column, range, plan.params[column]),
    );
    if (refusal) this.#resolveEnded(refusal);
    else this.#create();

    this.#sourceRow = recipe && new ParamRow(link, Table.Effect, refusal ? NONE : core.effectIds.take());
    if (recipe && this.#sourceRow?.owned) {
      link.send(Command.Generate, row.id, this.#sourceRow.id, core.catalogue.kindOf(recipe), core.nextRandomStream());
    }
    this.source = (recipe && this.#sourceRow ? beginParams(this.#sourceRow, recipe) : {}) as Params<P>;
    this.effects = new Effects(core, FIRST_VOICE_CHAIN + row.id, row, plan.effects);
    this.#sends = new Sends(core, row, plan.sends);
    this.#command(Command.Start, plan.startFrame, plan.fadeFrames);
  }

  get state(): VoiceState {
    if (!this.#row.owned) return "ended";
    const now = this.#core.link.host.schedulableFrame;
    if (this.#stopFrame <= now) return "stopping";
    if (this.#pauses.findLast(({ frame }) => frame <= now)?.paused) return "paused";
    return this.#plan.startFrame > now ? "scheduled" : "playing";
  }

  /** In metres. A voice that had no position is positional from now on. */
  setPosition(position: Vector): void {
    const { link, id, owned } = this.#row;
    if (!owned) return;
    if (!isVector(position)) {
      link.ignoreBadValue("voice.setPosition");
      return;
    }
    const { commands } = link;
    if (this.#positionInBatch !== commands.serial) {
      this.#positionAt = link.send(Command.Position, id, 0, 0, 0);
      this.#positionInBatch = commands.serial;
    }
    commands.words[this.#positionAt + 1] = position.x;
    commands.words[this.#positionAt + 2] = position.y;
    commands.words[this.#positionAt + 3] = position.z;
  }

  /** Its send to a submix or a bus. One that it does not have yet is made, at volume 0. */
  send(to: Submix | Bus | string, options: { pre?: boolean } = {}): Send {
    return this.#sends.get(to, options);
  }

  stop(options: StopOptions = {}): void {
    const { link } = this.#core;
    const { fade } = checkOptions("stop's options", options, ["at", "fade"]);
    const frame = this.#frameFor("voice.stop", options.at);
    // A stop with a bad number must still stop.
    if (!Number.isFinite(fade ?? 0))
      link.warnOnce("bad-value", "voice.stop was given a fade that is no number, and used its default.");
    this.#stopFrame = Math.min(this.#stopFrame, frame);
    this.#command(Command.Stop, frame, Number.isFinite(fade) ? link.framesIn(fade as number) : DEFAULT_RAMP);
  }

  /** Fades it out and holds its place. Its effects ring on. */
  pause(options: TimeOptions = {}): void {
    this.#setPaused("voice.pause", true, options);
  }

  resume(options: TimeOptions = {}): void {
    this.#setPaused("voice.resume", false, options);
  }

  /** Goes to a time in its sound, or its region. A sounding voice takes 10 ms to fade out first. */
  seek(seconds: number, options: TimeOptions = {}): void {
    const frame = this.#frameFor("voice.seek", checkOptions("seek's options", options, ["at"]).at);
    if (!this.#row.owned) return;
    if (!this.#entry.isSeekable) throw new TypeError("Only a loaded or streamed sound can seek");
    if (Number.isFinite(seconds))
      this.#command(Command.Seek, frame, this.#sourceFrame(seconds * this.#entry.sampleRate));
    else this.#core.link.ignoreBadValue("voice.seek");
  }

  /**
   * Follows the amplitude of each of its channels: after its effects, filters and volume, but before distance and
   * panning. Returns a function that removes the delegate.
   */
  onEnvelope(delegate: EnvelopeDelegate, options: EnvelopeOptions = {}): () => void {
    return onEnvelope(this.#core.taps, this.#row, FIRST_VOICE_CHAIN + this.#row.id, delegate, options);
  }

  /** @internal */
  markEnded(reason: EndReason): void {
    if (!this.#row.owned) return;
    this.#row.owned = false;
    if (this.#sourceRow) this.#sourceRow.owned = false;
    this.effects.disown();
    this.#sends.disown();
    this.#entry.voices--;
    this.#entry.onUse?.(false);
    this.#resolveEnded(reason);
  }

  /** @internal */
  freeIds(): void {
    this.#sends.freeIds();
    this.#core.voiceIds.free(this.#row.id);
  }

  #create(): void {
    const row = this.#row;
    const { params, region, loop, submix, resampler, position, attenuation, offsetFrames } = this.#plan;
    const span = [region.startFrame, region.endFrame, loop?.startFrame ?? 0, loop?.endFrame ?? 0];
    this.#core.voices[row.id] = this;
    this.#entry.voices++;
    this.#entry.onUse?.(true);
    row.link.send(
      Command.CreateVoice,
      row.id,
      this.#entry.id,
      submix,
      resampler,
      ...span,
      this.#sourceFrame(offsetFrames),
    );
    for (let column = 0; column < VoiceColumn.Count; column++) row.begin(column, params[column]);
    if (position) this.setPosition(position);
    if (attenuation) row.link.send(Command.Attenuation, row.id, ...attenuation);
  }

  /** The source's frame that lies `frames` into the region. A loop goes round, and otherwise it stops at the end. */
  #sourceFrame(frames: number): number {
    const { region, loop } = this.#plan;
    const frame = region.startFrame + Math.max(0, Math.round(frames));
    const loopEnd = Math.min(loop?.endFrame ?? 0, this.#entry.frames);
    if (!loop || frame < loopEnd || loopEnd <= loop.startFrame) return Math.min(frame, region.endFrame);
    return loop.startFrame + ((frame - loop.startFrame) % (loopEnd - loop.startFrame));
  }

  #setPaused(name: string, paused: boolean, options: TimeOptions): void {
    const frame = this.#frameFor(name, checkOptions(`${name}'s options`, options, ["at"]).at);
    const now = this.#core.link.host.schedulableFrame;
    const changes = [...this.#pauses, { frame: Math.max(frame, now), paused }].sort((a, b) => a.frame - b.frame);
    this.#pauses = changes.slice(
      Math.max(
        0,
        changes.findLastIndex((change) => change.frame <= now),
      ),
    );
    this.#command(Command.Pause, frame, paused ? 1 : 0);
  }

  #frameFor(name: string, at: number | undefined): number {
    if (Number.isFinite(at ?? 0)) return this.#core.link.frameAt(at ?? undefined);
    this.#core.link.warnOnce("bad-value", `${name} was given a time that is no number, and acted at once.`);
    return NOW;
  }

  #command(code: number, frame: number, value: number): void {
    const { link, id, owned } = this.#row;
    if (owned) link.send(code, frame, Table.Voice, id, value);
  }
}
