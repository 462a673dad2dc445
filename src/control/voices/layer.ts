import { Command, NONE, RESAMPLERS, SILENT_SOURCE, type Variation } from "../../protocol/commands.ts";
import { RAMP_SECONDS } from "../../protocol/limits.ts";
import { Table } from "../../protocol/params.ts";
import type { EndReason } from "../../protocol/reports.ts";
import type { Core } from "../core.ts";
import { Row } from "../link.ts";
import { beginRecipe, Effects } from "../routing/effects.ts";
import type { Playing, Stop } from "../sounds/source.ts";
import { type Call, IMMEDIATE, Timeline } from "../time/calls.ts";
import { checkMarker } from "../time/markers.ts";
import type { LayerPlan, ScatterChoice, VoicePlan } from "./plan.ts";

/** A `"fading"` stop is long enough for a pause to hold it. */
type Ending = "none" | "quick" | "fading";

/** What a layer needs of its voice. */
export interface LayerOwner {
  readonly start: Call;
  readonly isPaused: boolean;
  readonly isEndless: boolean;
  layerEnded(layer: { readonly row: Row }, hadStarted: boolean): void;
  lostSound(wasLoop: boolean): void;
}

/** As `CreateVoice` has it. */
export const originOf = ({ draw, entry }: LayerPlan): number => (draw.cue ? -draw.cue : entry.id - SILENT_SOURCE);

/** One source of a voice, and the renderer's slot for it. A voice has one, unless a cue gives it more. */
export class Layer<Owner extends LayerOwner = LayerOwner> implements Playing {
  readonly voice: Owner;
  readonly plan: LayerPlan;
  readonly row: Row;
  /** For a procedural source: the row of its parameters. */
  sourceRow: Row | undefined = undefined;
  /** Those that its cue's item has. */
  effects: Effects | undefined = undefined;
  /** Each comes with what does the same to a layer that takes its place. */
  readonly endings: Timeline<Ending, (heir: Layer) => void>;
  reason: EndReason | undefined;
  readonly #core: Core;

  /** With a `refusal`, the renderer never hears of it. */
  constructor(core: Core, voice: Owner, plan: LayerPlan, refusal: EndReason | undefined) {
    this.#core = core;
    this.voice = voice;
    this.plan = plan;
    this.reason = refusal;
    this.row = refusal ? new Row(Table.Voice, NONE) : core.link.takeRow(Table.Voice);
    this.endings = new Timeline(core.calls, "none" as Ending);
  }

  /** `family` is a number above 0 for one of several layers. It is where it would be `played` seconds after starting `seconds` into its sound. */
  create(
    { settings, place, soundClass, group, attenuation, emitter }: VoicePlan,
    submix: number,
    family: number,
    seconds: number,
    played: number,
  ): void {
    const core = this.#core;
    const { link } = core;
    const { draw, entry, recipe, region, loop } = this.plan;
    const slot = this.row.id;
    const [offset, delay] = draw.waitsFor
      ? [region.startFrame, Infinity]
      : this.playheadAt(seconds, true, played * draw.pitch[0] * (settings.pitch ?? 1));
    entry.voices.add(this);
    entry.storage?.use(true);
    link.send(Command.CreateVoice, {
      slot,
      source: entry.id,
      resampler: RESAMPLERS.indexOf(settings.resampler ?? "sinc"),
      first: region.startFrame,
      end: region.endFrame,
      loopStart: loop?.startFrame ?? 0,
      loopEnd: loop?.endFrame ?? 0,
      offset,
      submix,
      attenuation: attenuation.id,
      soundClass: soundClass.row.id,
      group: group?.row.id ?? NONE,
      priority: settings.priority ?? 0,
      family,
      origin: originOf(this.plan),
      isOneShot: !this.voice.isEndless,
      volumeFactor: draw.volume[0],
      pitchFactor: draw.pitch[0],
      delay,
    });
    core.poses.begin(slot, emitter ? {} : place);
    if (emitter) core.poses.attach(slot, emitter.pose);
    if (draw.effects.length > 0) this.effects = new Effects(core, [this.row], draw.effects);
    if (!recipe) return;
    this.sourceRow = link.takeRow(Table.Effect, this.row);
    const kind = core.catalogue.kindOf(recipe);
    link.send(Command.Generate, { slot, effect: this.sourceRow.id, kind, randomStream: core.nextRandomStream() });
    beginRecipe(core, this.sourceRow, recipe);
  }

  /** Its delay, in the seconds of its source. */
  get delay(): number {
    return this.plan.draw.delay[0] * this.plan.draw.pitch[0];
  }

  /** The source's frame, and the frames left of its delay, `seconds` and `played` into the voice. A loop goes round, and otherwise it stops at the end. */
  playheadAt(seconds: number, loops: boolean, played = 0): [frame: number, delay: number] {
    const { entry, region, loop } = this.plan;
    const frames = Math.min(Number.MAX_SAFE_INTEGER, (Math.max(0, seconds) + played - this.delay) * entry.sampleRate);
    // A fraction that is only rounding would send the sound through the resampler for good.
    const steps = played > 0 ? 2 ** 16 : 1;
    const frame = region.startFrame + Math.max(0, Math.round(frames * steps) / steps);
    // A stream that ends before its loop does is taken round by the stream thread, which knows its true length.
    if (!loop || !loops || frame < loop.endFrame) return [Math.min(frame, region.endFrame), Math.max(0, -frames)];
    return [loop.startFrame + ((frame - loop.startFrame) % (loop.endFrame - loop.startFrame)), 0];
  }

  stopBy(stop: Stop): void {
    const { call, fadeFrames, reason } = stop;
    if (!this.row.owned) return;
    this.#core.calls.send(Command.Stop, call, this.row, { fadeFrames, reason });
    this.#noteFadeOut(call, fadeFrames, (heir) => heir.stopBy(stop));
    // A note of a clock would sound for ever if its end were called off.
    if (call.when.clock && call.when.clock === this.voice.start.when.clock) {
      call.onClockRemoved.push(() => this.stopBy({ ...stop, call: IMMEDIATE }));
    }
  }

  onUnload(): void {
    this.voice.lostSound(this.plan.loop !== undefined);
  }

  /** Fades it out as the voice whose first layer is in `next()` fades in. */
  crossfade(start: Call, next: () => Row, fadeFrames: number): void {
    this.#core.link.send(Command.Crossfade, { slot: next().id, outgoing: this.row.id });
    this.#noteFadeOut(start, fadeFrames, (heir) => heir.crossfade(start, next, fadeFrames));
  }

  #noteFadeOut(call: Call, fadeFrames: number, again: (heir: Layer) => void): void {
    const isLong = fadeFrames > this.#core.link.framesIn(RAMP_SECONDS) && !this.voice.isPaused;
    this.endings.note(call, isLong ? "fading" : "quick", again);
  }

  end(reason: EndReason, hadStarted: boolean): void {
    if (!this.row.owned) return;
    const { entry } = this.plan;
    this.reason = reason;
    this.row.disown();
    entry.voiceEnded(this);
    this.voice.layerEnded(this, hadStarted);
  }
}

/** The seconds into a voice at which the first marker of a name lies, as `seek` takes them. */
export function offsetOfMarker(layers: readonly LayerPlan[], name: string): number {
  const markers = layers.flatMap(({ entry: { markers, sampleRate }, region, draw }) => {
    const [first, last] = [region.startFrame / sampleRate, region.endFrame / sampleRate];
    const inside = draw.waitsFor
      ? []
      : markers.filter(({ start }) => start > first - 0.5 / sampleRate && start <= last);
    return inside.map((marker) => ({ ...marker, start: marker.start - first + draw.delay[0] * draw.pitch[0] }));
  });
  checkMarker("to", name, markers);
  return Math.min(...markers.flatMap((marker) => (marker.name === name ? marker.start : [])));
}

/** Tells the renderer of the layers that wait for it, once all have been created. Their voice is so many `seconds` in. */
export function sendWaits(core: Core, layers: readonly Layer[], seconds: number): void {
  const slots = layers.map(({ row }) => row.id);
  const scatters = new Map<ScatterChoice["of"], Map<ScatterChoice, (Variation & { slot: number })[]>>();
  for (const [i, { plan, row }] of layers.entries()) {
    const { waitsFor, follows, volume, pitch, delay, chance } = plan.draw;
    if (follows) core.link.send(Command.Ending, { slot: row.id, after: slots.slice(i + follows[0], i + follows[1]) });
    if (typeof waitsFor !== "object") continue;
    const choices = scatters.get(waitsFor.of) ?? new Map();
    choices.set(waitsFor, [...(choices.get(waitsFor) ?? []), { slot: row.id, volume, pitch, delay, chance }]);
    scatters.set(waitsFor.of, choices);
  }
  for (const [timing, layersOf] of scatters) {
    const choices = Array.from(layersOf, ([{ variant, weight }, layers]) => ({ variant, weight, layers }));
    const delay = Math.max(0, timing.delay - seconds);
    core.link.send(Command.Scatter, { settings: { ...timing, delay, choices, randomStream: core.nextRandomStream() } });
  }
}
