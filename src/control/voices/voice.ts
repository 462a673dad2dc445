import type { NoSpecs, ParamSpecs } from "../../effects/contract.ts";
import { Command, DEFAULT_RAMP, NONE } from "../../protocol/commands.ts";
import type { LayerFacts } from "../../protocol/inspection.ts";
import type { VOICE_PARAMS } from "../../protocol/params.ts";
import { type EndReason, Reason } from "../../protocol/reports.ts";
import type { Vector } from "../../protocol/space.ts";
import type { Core } from "../core.ts";
import type { Cause, Explanation } from "../inspection/causes.ts";
import type { Row } from "../link.ts";
import type { Param } from "../param.ts";
import type { ParameterOverrides } from "../parameters/parameter.ts";
import { refuseAssignments } from "../registry.ts";
import { Effects, type Params } from "../routing/effects.ts";
import { type Bus, Sends } from "../routing/sends.ts";
import type { SoundClass } from "../routing/sound-class.ts";
import type { Send, Submix } from "../routing/submix.ts";
import { boolean, check, parse } from "../schema.ts";
import type { Stop } from "../sounds/source.ts";
import { UNLOADED } from "../sounds/source.ts";
import { type Place, type Ray, UP } from "../space/poses.ts";
import { type EnvelopeOptions, onEnvelope } from "../taps/meters.ts";
import { type Call, IMMEDIATE, Timeline } from "../time/calls.ts";
import { beginCall, sendPause, type Time, type TimeOptions, timeOptions } from "../time/clock.ts";
import { checkMarker, type MarkerEvent, MarkerTrack, WHOLE } from "../time/markers.ts";
import { beginStop, type StopOptions } from "../time/stop.ts";
import type { Playable } from "./cue.ts";
import { Layer, offsetOfMarker, sendWaits } from "./layer.ts";
import {
  type Anchor,
  type LayerPlan,
  PLACE_OPTIONS,
  type PlayOptions,
  type PlaySettings,
  playOptions,
  type VoicePlan,
  waitingLayer,
} from "./plan.ts";
import { PARAM_NAMES, VoiceParameters } from "./voice-parameters.ts";

/** Where a voice is in its life, as of `mixer.time`. It is `"stopping"` while it fades out. */
export type VoiceState = "scheduled" | "playing" | "paused" | "stopping" | "ended";

/** A `Param` for each row of the table of voices' parameters. */
type VoiceParams = { readonly [Name in keyof typeof VOICE_PARAMS]: Param };

/** In seconds: what a voice takes to go over to its cue's or its sound's change. */
const REVISION_FADE = 0.05;

/** @internal What a voice needs of whoever plays it. */
export interface VoiceHost {
  readonly core: Core;
  /** By slot, until it ends. */
  readonly layers: (Layer<Voice> | undefined)[];
  play(source: Playable, options: PlayOptions, from: Voice): Voice;
}

/** For new layers of a voice, whose class, group or emitter has been removed since it was played. */
function withoutRemoved(plan: VoicePlan, soundClass: SoundClass): VoicePlan {
  const { group, emitter } = plan;
  return {
    ...plan,
    soundClass,
    group: group?.removed ? undefined : group,
    emitter: emitter?.removed ? undefined : emitter,
  };
}

const WithParams = class {} as new () => VoiceParams;

/**
 * A playing sound. It is the one emitter of all that a play started: the layers of a cue share its place, its
 * parameters, its effects and its sends. Once it has ended it ignores calls.
 */
export class Voice<P extends ParamSpecs = NoSpecs> extends WithParams {
  /** Resolves when its source ends, before its effects' tails do. It never rejects. */
  readonly ended: Promise<EndReason>;
  /** @internal */
  readonly start: Call;
  /** @internal Why it was refused or stolen. */
  fate: Cause | undefined = undefined;
  readonly #host: VoiceHost;
  readonly #core: Core;
  readonly #effects: Effects;
  readonly #sends: Sends;
  readonly #params: VoiceParameters;
  readonly #pauses: Timeline<boolean>;
  #loops: Timeline<boolean>;
  #plan: VoicePlan;
  /** What it plays, or is to play once its sounds have loaded. */
  #drawn: readonly LayerPlan[];
  #layers: readonly Layer<Voice>[];
  /** Its layers' rows, which are no longer owned once the layers have ended. */
  #rows: readonly Row[];
  /** It was so many seconds into its sounds at this frame, or at its start if that is later. */
  #origin: { readonly seconds: number; readonly frame: number };
  /** The voice that it crossfades from, until it has started. */
  #from: Voice | undefined;
  /** For each of its taps, and for its markers: what puts that on its present layers. */
  #meters: Set<() => void> | undefined;
  #markerTrack: MarkerTrack | undefined;
  /** The submix that the renderer was last told of. */
  #submix: Submix | undefined;
  /** Where it was when it ended. */
  #lastPlace: Place | undefined;
  /** The voices that crossfades link it to, itself included. They share this, and leave it as they end. */
  #crossfaded: Set<Voice> | undefined;
  #hasStarted = false;
  #resolveEnded!: (reason: EndReason) => void;

  static {
    PARAM_NAMES.forEach((name, column) => {
      function get(this: Voice): Param {
        return this.#params.builtIn(column);
      }
      Object.defineProperty(Voice.prototype, name, { get, configurable: true });
    });
    const methods: Record<string, string> = {
      position: "setPosition",
      velocity: "setVelocity",
      orientation: "setOrientation",
      paused: "pause",
      muted: "volume.set",
    };
    const remedy = (name: string): string => (methods[name] ? `Call ${methods[name]}` : "Give it to play");
    refuseAssignments(Voice.prototype, Object.keys({ ...playOptions.entries, ...methods }), remedy);
  }

  /** @internal With a `refusal`, the renderer never hears of it. With `from` it fades in as that fades out. */
  constructor(
    host: VoiceHost,
    plan: VoicePlan,
    layers: readonly LayerPlan[],
    start: Call,
    refusal?: EndReason,
    from?: Voice,
  ) {
    super();
    const { core } = host;
    this.start = start;
    this.#host = host;
    this.#core = core;
    this.#plan = plan;
    this.#drawn = layers;
    this.#from = from;
    this.#origin = { seconds: plan.settings.offset ?? 0, frame: core.link.host.schedulableFrame };
    this.#layers = this.#makeLayers(refusal);
    this.#rows = this.#layers.map(({ row }) => row);
    this.#params = new VoiceParameters(core, plan, this.#layers);
    this.#pauses = new Timeline(core.calls, false);
    this.#loops = new Timeline(
      core.calls,
      layers.some(({ loop }) => loop),
    );
    this.ended = new Promise((resolve) => {
      this.#resolveEnded = resolve;
    });
    if (refusal) {
      this.#lastPlace = plan.place;
      this.#resolveEnded(refusal);
    } else this.#create(0);
    this.#effects = new Effects(core, this.#rows, plan.effects);
    this.#sends = new Sends(core, this.#rows, plan.sends);
    if (refusal) return;
    this.#begin(start, plan.settings.fade);
  }

  /** A virtual voice is `"playing"` too. */
  get state(): VoiceState {
    const endings = this.#layers.filter(({ row }) => row.owned).map(({ endings }) => endings.now);
    if (endings.length === 0) return "ended";
    const isHeld = this.isPaused && endings.includes("fading");
    if (this.start.calledOff || (!endings.includes("none") && !isHeld)) return "stopping";
    if (this.#pauses.now) return "paused";
    return !this.#core.calls.isDue(this.start) ? "scheduled" : this.isPaused ? "paused" : "playing";
  }

  /** They act before its filters and volume. */
  get effects(): Effects {
    return this.#effects;
  }

  /** The parameters of a procedural source. */
  get source(): Params<P> {
    return this.#params.source as unknown as Params<P>;
  }

  /** For a cue in `"blend"` mode: the game's number that crossfades its layers. */
  get parameter(): Param | undefined {
    return this.#params.blend?.param;
  }

  /** Its values of the game's parameters, which are its emitter's or the mixer's until they are set. */
  get parameters(): ParameterOverrides {
    return this.#params.overrides;
  }

  /** Whether it goes round, as of `mixer.time`. Setting it to `false` is `endLoop()`, and `true` calls off one that waits. */
  get loop(): boolean {
    return this.#loops.now;
  }

  set loop(loops: boolean) {
    if (!check("loop", boolean, loops)) this.endLoop();
    else if (this.loop) this.#loops.callOffWaiting();
    else if (this.state !== "ended")
      throw new TypeError("A voice can't begin to loop while it plays. Give loop to play");
  }

  /** In metres. A voice that had no position is positional from now on. */
  setPosition(position: Vector): void {
    if (this.#followsEmitter()) return;
    for (const row of this.#rows) if (row.owned) this.#core.poses.setPosition(row.id, position);
  }

  /** In metres a second, for the Doppler shift. It does not move the voice. */
  setVelocity(velocity: Vector): void {
    if (this.#followsEmitter()) return;
    for (const row of this.#rows) if (row.owned) this.#core.poses.setVelocity(row.id, velocity);
  }

  /** Turns its attenuation's shape. `up` defaults to +Y. */
  setOrientation(forward: Vector, up: Vector = UP): void {
    if (this.#followsEmitter()) return;
    for (const row of this.#rows) if (row.owned) this.#core.poses.setOrientation(row.id, forward, up);
  }

  /** Its send to a submix or a bus. One that it does not have yet is made, at volume 0. */
  send(to: Submix | Bus | string, options: { pre?: boolean } = {}): Send {
    return this.#sends.get(to, options);
  }

  /** Fades it out, by default at once and over 10 ms. It ends as `"stopped"`, and one that has not started never does. */
  stop(options: StopOptions = {}): void {
    this.stopBy(beginStop(this.#core, options));
  }

  /**
   * Starts a voice that takes over from it with constant power, and keeps its routing and place unless told otherwise.
   * `fade`, by default 1 second, and `at` hold for both. If the new voice never starts, this one plays on.
   */
  crossfadeTo<Q extends ParamSpecs = NoSpecs>(source: Playable<Q>, options: PlayOptions = {}): Voice<Q> {
    return this.#host.play(source as Playable, options, this as Voice) as Voice<Q>;
  }

  /** Fades it out and holds its place, and any fade that is under way. Its effects ring on. */
  pause(options: TimeOptions = {}): void {
    sendPause(this.#core, "voice.pause", this.#rows, this.#pauses, options);
  }

  /** Fades it in where it was paused. */
  resume(options: TimeOptions = {}): void {
    sendPause(this.#core, "voice.resume", this.#rows, this.#pauses, options);
  }

  /** Goes to so many seconds into its sound, or its region, or to a marker by its name. A sounding voice takes 10 ms to fade out first. */
  seek(to: number | string, options: TimeOptions = {}): void {
    const timing = parse("seek", timeOptions, options);
    const layers = this.#layers.filter(({ plan }) => plan.entry.isSeekable && !plan.draw.waitsFor);
    if (this.state === "ended") return;
    if (layers.length === 0 && !this.awaitsSounds) throw new TypeError("Only a loaded or streamed sound can seek");
    const seconds = typeof to === "string" ? offsetOfMarker(this.#drawn, to) : to;
    if (!Number.isFinite(seconds)) {
      this.#core.link.ignoreBadValue("voice.seek");
      return;
    }
    const call = beginCall(this.#core, "voice.seek", timing);
    if (this.#core.calls.isDue(call)) this.#origin = { seconds, frame: this.#core.link.host.schedulableFrame };
    for (const layer of layers) {
      this.#core.calls.send(Command.Seek, call, layer.row, { sourceFrame: layer.playheadAt(seconds, this.loop) });
    }
  }

  /**
   * Resolves with the seconds into its sound, or its region, as `seek` takes them. That is ahead of what is heard by
   * `mixer.stats.latency`. It is `undefined` once the voice has ended, and for all but a loaded or streamed sound.
   */
  async readOffset(): Promise<number | undefined> {
    const { link } = this.#core;
    for (const { row, plan, delay } of this.#layers.toSorted((a, b) => a.delay - b.delay)) {
      if (!row.owned || !plan.entry.isSeekable || plan.draw.waitsFor) continue;
      const asked = link.ask(Command.ReadPlayhead, { slot: row.id });
      const frame = (await asked.catch(() => NaN)) as number;
      if (!Number.isNaN(frame)) return Math.max(0, delay + (frame - plan.region.startFrame) / plan.entry.sampleRate);
    }
    return undefined;
  }

  /** Lets it play on past its loop's end, and finish. A stream within 0.1 s of that end goes round once more. */
  endLoop(options: TimeOptions = {}): void {
    this.#endLoop(beginCall(this.#core, "voice.endLoop", parse("endLoop", timeOptions, options)));
  }

  /**
   * Follows the amplitude of each of its channels, which is 0 while it is virtual: after its effects, filters and volume, but before
   * distance and panning. Of a cue's layers the loudest counts. Returns a function that removes the delegate.
   */
  onEnvelope(delegate: (levels: number[], time: number) => void, options: EnvelopeOptions = {}): () => void {
    return this.tapLayers((taps, rows) => onEnvelope(taps, rows, delegate, options));
  }

  /** @internal Calls `open` for its layers, and again whenever it gets new ones. Both return their removers. */
  tapLayers(open: (taps: Core["taps"], rows: readonly Row[]) => () => void): () => void {
    let remove = open(this.#core.taps, this.#rows);
    const move = (): void => {
      remove();
      remove = open(this.#core.taps, this.#rows);
    };
    this.#meters ??= new Set();
    this.#meters.add(move);
    return () => {
      this.#meters?.delete(move);
      remove();
    };
  }

  /** Why it is as loud as it is, or is not heard: each gain and filter on its way, and whatever else holds it back. */
  async explain(): Promise<Explanation> {
    const asked = this.#layers.map(async ({ row, plan }) => {
      const facts = row.owned && (await this.#core.link.ask(Command.Explain, { slot: row.id }).catch(() => undefined));
      return facts ? { name: plan.entry.name, facts: facts as LayerFacts } : [];
    });
    const [{ explain }, ...layers] = await Promise.all([import("../inspection/explain.ts"), ...asked]);
    const reason = layers.flat().length === 0 && this.state === "ended" ? await this.ended : undefined;
    return explain(this.#core, this, layers.flat(), reason);
  }

  /** The next time that it passes a marker, for any `at`. */
  marker(name: string): Time {
    if (!this.awaitsSounds)
      checkMarker(
        "name",
        name,
        this.#drawn.flatMap(({ entry }) => entry.markers),
      );
    return this.markerTrack.timeOf(name);
  }

  /** Tells of each marker of its sounds that it passes. Returns a function that removes the delegate. */
  onMarker(delegate: (marker: MarkerEvent) => void): () => void {
    return this.markerTrack.delegates.add(delegate, ({ name }) => name !== WHOLE);
  }

  /** @internal */
  get markerTrack(): MarkerTrack {
    if (this.#markerTrack) return this.#markerTrack;
    const track = new MarkerTrack(this.#core);
    const move = (): void => track.watch(this.#layers);
    this.#markerTrack = track;
    this.#meters ??= new Set();
    this.#meters.add(move);
    if (this.state === "ended") track.clock.end();
    move();
    return track;
  }

  /** @internal That of its cue, its music or its sound. */
  get name(): string {
    const { request, score } = this.#plan;
    const played = (score?.music ?? request?.source) as string | { name?: string } | undefined;
    return (typeof played === "string" ? played : played?.name) ?? this.#drawn[0].entry.name;
  }

  /** @internal */
  get isPaused(): boolean {
    return this.#pauses.now || this.soundClass.paused;
  }

  /** @internal Whether it may go on until it is stopped. */
  get isEndless(): boolean {
    return (
      this.loop ||
      this.#plan.score !== undefined ||
      this.#drawn.some(({ entry, draw }) => !entry.isSeekable || typeof draw.waitsFor === "object")
    );
  }

  /** @internal Whether it is silent until a sound has loaded. */
  get awaitsSounds(): boolean {
    return this.#layers[0].plan.entry.fetch !== undefined;
  }

  /** @internal */
  get plan(): VoicePlan {
    return this.#plan;
  }

  /** @internal */
  get drawn(): readonly LayerPlan[] {
    return this.#drawn;
  }

  /** @internal Crossfades to new layers, which take over its place in time and all that the game has done to it. */
  revise(plan: VoicePlan, drawn: readonly LayerPlan[]): void {
    const { link, calls } = this.#core;
    const [was, place, loops] = [this.#plan, this.#place, this.#loops];
    const old = this.#layers.filter(({ row }) => row.owned);
    const [isDue, now] = [calls.isDue(this.start), link.host.schedulableFrame];
    const isUnderWay = isDue && !this.awaitsSounds;
    const hasLeftLoop = !loops.now && this.#drawn.some(({ loop }) => loop);
    const played = isUnderWay ? (now - Math.max(this.#origin.frame, this.start.frame)) / link.sampleRate : 0;
    if (!isUnderWay) this.#origin = { ...this.#origin, frame: now };
    this.#leaveSets();
    // It stays where it is, unless its cue's defaults now put it elsewhere.
    const placeIn = ({ settings }: VoicePlan): string => JSON.stringify(PLACE_OPTIONS.map((name) => settings[name]));
    const isMoved = placeIn(plan) !== placeIn(was) && !plan.emitter && !was.emitter;
    this.#plan = { ...plan, place: isMoved ? plan.place : place };
    this.#drawn = drawn;
    this.#layers = this.#makeLayers(undefined);
    this.#rows = this.#layers.map(({ row }) => row);
    this.#loops = new Timeline(
      calls,
      drawn.some(({ loop }) => loop),
    );
    this.#create(played);
    this.#params.moveTo(this.#plan, this.#layers);
    this.#effects.moveTo(this.#rows, was.effects, plan.effects);
    this.#sends.moveTo(this.#rows, was.sends, plan.sends);
    for (const move of this.#meters ?? []) move();
    this.#copyTransport(old, isUnderWay);
    if (hasLeftLoop) this.#endLoop(IMMEDIATE);
    for (const { call } of loops.waiting) this.#endLoop(call);
    // First, so that their places in a group are free.
    for (const layer of old) layer.stopBy({ ...UNLOADED, fadeFrames: link.framesIn(REVISION_FADE) });
    if (isUnderWay) this.#from = undefined;
    this.#begin(isDue ? IMMEDIATE : this.start, isUnderWay ? REVISION_FADE : plan.settings.fade, played);
  }

  /** @internal Gives its effects, and those of its layers, their newest code. */
  renewEffects(): void {
    const renewed = [this.#effects, ...this.#layers.map(({ effects }) => effects)].flatMap(
      (chain) => chain?.renew() ?? [],
    );
    if (renewed.length > 0) this.#params.followCurves(this.#effects, this.#sends, renewed);
  }

  /** @internal */
  get outlastsStops(): boolean {
    return this.#layers[0].plan.entry.outlastsStops;
  }

  /** @internal Its routing and place as they are now, for a voice of `source` that takes over from it. */
  settingsToPassOn(source: Playable): { settings: PlaySettings; axes: Place["axes"]; emitter: Anchor | undefined } {
    const { settings, submix, sharedAttenuation, attenuation, emitter } = this.#plan;
    const { position, velocity, axes } = this.#place;
    // A bus that was sent to itself would feed back.
    const bus = this.#core.registry.lookUp<Bus>("bus", source);
    const sends = this.#sends.chosen.filter(({ to }) => to !== bus);
    return {
      axes,
      emitter: emitter?.removed ? undefined : emitter,
      settings: {
        position,
        velocity,
        pan: position ? undefined : this.pan.value,
        attenuation: sharedAttenuation?.removed === false ? sharedAttenuation : attenuation.settings,
        class: this.soundClass,
        submix: submix?.removed ? submix.parent : submix,
        sendsOnly: settings.sendsOnly && sends.length > 0,
        sends,
      },
    };
  }

  /** @internal */
  stopBy(stop: Stop): void {
    // The renderer will say so too, but a cue's cooldown needs to know at once.
    if (stop.call === IMMEDIATE && this.state === "scheduled") this.start.calledOff = true;
    for (const layer of this.#layers) layer.stopBy(stop);
    // To the game its crossfade has begun, though the other voice plays on until this one's sounds have loaded.
    if (stop.reason === Reason.Stopped && this.awaitsSounds && this.#core.calls.isDue(this.start))
      this.#from?.stopBy(stop);
  }

  /** @internal A cue whose sound is unloaded falls silent, and does not go on to its end. Music can't do without any. */
  lostSound(wasLoop: boolean): void {
    if (this.#plan.score) this.stopBy(UNLOADED);
    const goesOn = ({ row, plan }: Layer): boolean =>
      row.owned && !plan.draw.follows && !plan.entry.unloaded && (plan.loop !== undefined || !wasLoop);
    if (this.#layers.some(goesOn)) return;
    for (const layer of this.#layers) if (layer.plan.draw.follows) layer.stopBy(UNLOADED);
  }

  /** @internal */
  reroute(): void {
    const submix = this.submix;
    const { link } = this.#core;
    for (const row of this.#rows) {
      if (submix && submix !== this.#submix && row.owned)
        link.send(Command.MoveVoice, { slot: row.id, submix: submix.row.id });
    }
    this.#submix = submix;
    this.#sends.followReverb(this.soundClass.reverb, this.#plan.attenuation.settings.reverb !== undefined);
  }

  /** @internal The line from its listener, if it is about to be heard and the game has not said how occluded it is. */
  firstRay(): Ray | undefined {
    const { attenuation } = this.#plan;
    const isOpen = this.state === "playing" && this.volume.value > 0 && this.occlusion.value === 0;
    return isOpen ? this.#core.poses.rayTo(this.#rows[0].id, attenuation.falloff) : undefined;
  }

  /** @internal The first answer for a voice is not glided to, as it only corrects a guess. */
  occlude(amount: number, isFirst: boolean): void {
    if (amount === this.occlusion.value) return;
    this.occlusion.to(amount, isFirst ? {} : { seconds: this.#plan.attenuation.occlusionSeconds });
  }

  /** @internal */
  layerEnded(layer: { readonly row: Row }, hadStarted: boolean): void {
    this.#hasStarted ||= hadStarted;
    if (!this.#rows.includes(layer.row) || this.#rows.some(({ owned }) => owned)) return;
    // Then it has taken no cooldown, and no voice has faded out for it.
    if (!this.#hasStarted) this.start.calledOff = true;
    this.#lastPlace = this.#core.poses.placeOf(layer.row.id);
    this.#crossfaded?.delete(this as Voice);
    this.#markerTrack?.clock.end();
    this.#leaveSets();
    this.#resolveEnded(this.#layers.find(({ reason }) => reason !== "finished")?.reason ?? "finished");
  }

  /** @internal */
  get soundClass(): SoundClass {
    const { soundClass } = this.#plan;
    return soundClass.removed ? (soundClass.parent as SoundClass) : soundClass;
  }

  /** @internal */
  get submix(): Submix | undefined {
    const submix = this.#plan.submix ?? this.soundClass.submix;
    return this.#plan.settings.sendsOnly ? undefined : submix.removed ? submix.parent : submix;
  }

  get #place(): Place {
    return this.#lastPlace ?? this.#core.poses.placeOf((this.#rows.find(({ owned }) => owned) as Row).id);
  }

  #makeLayers(refusal: EndReason | undefined): Layer<Voice>[] {
    const waiting = waitingLayer(this.#drawn);
    return (waiting ? [waiting] : this.#drawn).map((plan) => new Layer(this.#core, this as Voice, plan, refusal));
  }

  /** Tells the renderer of its layers, which are as if it had `played` so many seconds. */
  #create(played: number): void {
    // Its place in a group is that of the voice that it is to take over from.
    const plan = this.awaitsSounds && this.#from ? { ...this.#plan, group: undefined } : this.#plan;
    const family = this.#layers.length > 1 ? this.#core.nextRandomStream() : 0;
    this.#submix = this.submix;
    const soundClass = this.soundClass;
    const present = soundClass === plan.soundClass && !plan.group?.removed && !plan.emitter?.removed;
    soundClass.voices.add(this);
    plan.attenuation.voices.add(this);
    plan.emitter?.voices.add(this);
    plan.ofCue?.add(this);
    for (const layer of this.#layers) {
      this.#host.layers[layer.row.id] = layer;
      layer.create(
        present ? plan : withoutRemoved(plan, soundClass),
        this.#submix?.row.id ?? NONE,
        family,
        this.#origin.seconds,
        played,
      );
    }
  }

  /** `fade` and `played` are in seconds. */
  #begin(start: Call, fade: number | undefined, played = 0): void {
    const core = this.#core;
    const from = this.#from;
    const fadeFrames = fade === undefined ? DEFAULT_RAMP : core.link.framesIn(fade);
    this.reroute();
    if (this.awaitsSounds) this.#params.prepareBlend(this.#drawn);
    this.#params.begin(this.#effects, this.#sends);
    if (this.#layers.some(({ plan }) => plan.draw.waitsFor))
      sendWaits(core, this.#layers, this.#origin.seconds + played);
    if (!this.awaitsSounds) this.#plan.score?.announce(this.#rows.map(({ id }) => id));
    if (from) from.#handOverTo(this as Voice, fadeFrames);
    if (from && core.calls.isDue(start) && !this.awaitsSounds) this.#from = undefined;
    for (const row of this.#rows)
      core.calls.send(Command.Start, start, row, { fadeFrames, equalPower: from !== undefined });
  }

  /** Gives new layers the playheads, the fade in, the pauses and the coming stops of the old. */
  #copyTransport(old: readonly Layer<Voice>[], isUnderWay: boolean): void {
    const { link, calls } = this.#core;
    const loops = old.filter(({ plan }) => plan.loop && isUnderWay);
    const sounding = isUnderWay ? old.find(({ plan }) => !plan.draw.waitsFor) : undefined;
    for (const layer of this.#layers) {
      if (sounding) link.send(Command.CopyFade, { slot: layer.row.id, from: sounding.row.id });
      const twin = loops.findIndex(({ plan }) => layer.plan.loop && plan.draw.source === layer.plan.draw.source);
      if (twin >= 0) link.send(Command.CopyPlayhead, { slot: layer.row.id, from: loops.splice(twin, 1)[0].row.id });
      if (this.#pauses.now) calls.send(Command.Pause, IMMEDIATE, layer.row, { paused: true });
      for (const { call, value } of this.#pauses.waiting) calls.send(Command.Pause, call, layer.row, { paused: value });
      for (const { how } of old[0].endings.waiting) how(layer);
    }
  }

  #endLoop(call: Call): void {
    for (const row of this.#rows) this.#core.calls.send(Command.EndLoop, call, row, {});
    this.#loops.note(call, false);
  }

  #leaveSets(): void {
    this.soundClass.voices.delete(this);
    this.#plan.attenuation.voices.delete(this);
    this.#plan.emitter?.voices.delete(this);
    this.#plan.ofCue?.delete(this);
  }

  #followsEmitter(): boolean {
    const follows = this.#plan.emitter?.removed === false;
    if (follows)
      this.#core.link.warnOnce("bad-value", "A voice of an emitter has no place of its own. Move the emitter.");
    return follows;
  }

  /** `next` also takes over from all that this one was to crossfade to or from, so that the last call wins. It waits for its sounds. */
  #handOverTo(next: Voice, fadeFrames: number): void {
    this.#crossfaded ??= new Set(this.state === "ended" ? [] : [this as Voice]);
    for (const voice of this.#crossfaded) {
      if (voice === next || next.awaitsSounds) break;
      if (voice !== this && voice.state === "stopping") continue;
      for (const layer of voice.#layers)
        if (layer.row.owned) layer.crossfade(next.start, () => next.#rows[0], fadeFrames);
    }
    next.#crossfaded = this.#crossfaded.add(next);
  }
}
