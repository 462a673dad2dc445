import { Command } from "../../protocol/commands.ts";
import { messageOf } from "../../protocol/errors.ts";
import { Table } from "../../protocol/params.ts";
import { END_REASONS, type EndReason, type VoiceSnapshot } from "../../protocol/reports.ts";
import type { PathInfo, Vector } from "../../protocol/space.ts";
import type { Core } from "../core.ts";
import type { Kind } from "../registry.ts";
import type { Submix } from "../routing/submix.ts";
import { parse, wrong } from "../schema.ts";
import { UNLOADED } from "../sounds/source.ts";
import type { Portal, Room } from "../space/room.ts";
import { type Call, IMMEDIATE } from "../time/calls.ts";
import { estimateTime } from "../time/clock.ts";
import type { Cue, CuePlayer, Playable } from "./cue.ts";
import type { Layer } from "./layer.ts";
import {
  type Anchor,
  type Draw,
  type LayerPlan,
  overlay,
  PLACE_OPTIONS,
  Planner,
  type PlayOptions,
  type PlayRequest,
  plainDraw,
  playOptions,
  type ScorePlan,
  type VoicePlan,
} from "./plan.ts";
import { Voice, type VoiceHost } from "./voice.ts";

/** A voice as `mixer.inspect` found it. A layered cue has one for each layer. */
export interface VoiceInfo {
  readonly voice: Voice;
  /** The name of what it plays. */
  readonly name: string;
  /** Whether it only keeps its place in time. */
  readonly virtual: boolean;
  /** Linear: its own volume times its class's and its attenuation, as of a few blocks ago. */
  readonly volume: number;
  /** In metres. */
  readonly position: Vector | undefined;
  /** Of a stream: the seconds that are decoded ahead of it, and so play whatever else stalls. */
  readonly buffered: number | undefined;
  /** The room that it is in, if it has a position and the mixer has rooms. */
  readonly room: Room | undefined;
  /** For a real voice in another room than its listener: the ways by which it is heard, the loudest first. */
  readonly paths: readonly PathInfo<Portal>[];
}

/** What a mixer is doing, for a debug view. */
export interface Inspection {
  /** Oldest first. Each has its `parent`, `volume` and `effects`. */
  readonly submixes: readonly Submix[];
  /** Those that have started and not ended, oldest first. */
  readonly voices: readonly VoiceInfo[];
}

const CROSSFADE_SECONDS = 1;
/** A sound of this many seconds or more is music or speech, which is better late than lost. */
const LONG_SECONDS = 8;

/** Whether it is a short sound, which belongs to its moment. */
function isOneShot({ entry, loop, region, draw }: LayerPlan): boolean {
  return (
    entry.kind === "clip" &&
    !loop &&
    (draw.waitsFor ?? "end") === "end" &&
    region.endFrame - region.startFrame < LONG_SECONDS * entry.sampleRate
  );
}

/** Starts the loads of the sounds that load on first use. One that fails says so itself. */
export function fetchSounds(layers: readonly LayerPlan[]): void {
  for (const { entry } of layers) entry.fetch?.().catch(() => {});
}

/** @internal Starts a mixer's voices, and keeps them until the renderer is done with them. */
export class Player implements VoiceHost, CuePlayer {
  readonly core: Core;
  readonly planner: Planner;
  readonly layers: (Layer<Voice> | undefined)[] = [];
  onPlay: ((voice: Voice) => void) | undefined = undefined;
  /** Whether the mixer is locked or suspended. */
  readonly isSilenced: () => boolean;

  constructor(core: Core, isSilenced: () => boolean) {
    this.core = core;
    this.planner = new Planner(core);
    this.isSilenced = isSilenced;
    core.link.on({
      Stolen: ({ slot }) => this.layers[slot]?.endings.note(IMMEDIATE, "quick"),
      VoiceEnded: ({ slot, reason, hadStarted }) => {
        this.layers[slot]?.end(END_REASONS[reason], hadStarted);
        this.layers[slot] = undefined;
      },
    });
  }

  /** With `from` it is a crossfade. */
  play(source: Playable, given: PlayOptions, from?: Voice, on?: Anchor): Voice {
    const { registry, calls, poses } = this.core;
    const { planner } = this;
    const cue = registry.lookUp<Cue>("cue", source);
    const own = parse("play", playOptions, given);
    const passedOn = from?.settingsToPassOn(source);
    const ownPlace = PLACE_OPTIONS.find((name) => own[name] !== undefined);
    if (on && ownPlace) throw wrong(ownPlace, "left out for a voice of an emitter", own[ownPlace]);
    const emitter = on ?? (ownPlace || own.pan !== undefined ? undefined : passedOn?.emitter);
    let plan = this.#planVoice({ source, own, inherited: passedOn?.settings }, cue, emitter);
    const { settings } = plan;
    if (passedOn && !emitter && !settings.orientation)
      plan = { ...plan, place: { ...plan.place, axes: passedOn.axes } };
    // The first source is planned before a cue draws, so that wrong options throw while it is as it was.
    const first = planner.planLayer("source", cue?.drawer.peek() ?? this.#plainDraw(source), settings);
    if (own.parameter !== undefined && !cue?.blends)
      throw wrong("parameter", 'left out unless a cue in "blend" mode is played', own.parameter);
    if (!cue && first.entry.kind === "bus" && (own.pitch ?? 1) !== 1)
      throw wrong("pitch", "left out for a bus", own.pitch);

    const start = calls.begin(plan.when);
    const time = cue?.settings.cooldown ? estimateTime(this.core, plan.when) : undefined;
    const isHeldOff = time !== undefined && !cue?.isCool(time);
    const draws = cue && !isHeldOff && !start.calledOff ? cue.drawer.draw(plan) : undefined;
    const layers = draws?.length ? draws.map((draw) => planner.planLayer("source", draw, settings)) : [first];
    const isRefused = isHeldOff || draws?.length === 0 || emitter?.removed;
    const refusal = this.#refusalOf(plan, layers, start) ?? (isRefused ? "refused" : undefined);
    const isHeard = (): boolean =>
      plan.sends.some(({ pre }) => pre) || poses.isInEarshot(plan.place, plan.attenuation.falloff);
    if (time !== undefined && !refusal && isHeard()) cue?.startCooldown(start, time);
    const voice = new Voice(this, plan, layers, start, refusal, from);
    this.onPlay?.(voice);
    if (!refusal) fetchSounds(layers);
    return voice;
  }

  playScore(plan: VoicePlan & { score: ScorePlan }): Voice {
    const layers = plan.score.draw().map((draw) => this.planner.planLayer("source", draw, plan.settings));
    const start = this.core.calls.begin(plan.when);
    const refusal = this.#refusalOf(plan, layers, start);
    if (!refusal) fetchSounds(layers);
    return new Voice(this, plan, layers, start, refusal);
  }

  revise(changed: ReadonlySet<unknown>): void {
    const { registry, link } = this.core;
    const isChanged = new Map<Cue, boolean>();
    for (const voice of new Set(this.layers.flatMap((layer) => layer?.voice ?? []))) {
      if (!(voice.isEndless || voice.awaitsSounds) || ["stopping", "ended"].includes(voice.state)) continue;
      const named = registry.lookUp<Cue>("cue", voice.plan.request?.source);
      // A cue may have taken the name since.
      const cue = named?.voices === voice.plan.ofCue ? named : undefined;
      if (cue && !isChanged.has(cue))
        isChanged.set(
          cue,
          [...cue.drawer.family].some((drawer) => changed.has(drawer)),
        );
      const hasNewCue = cue !== undefined && isChanged.get(cue) === true;
      const hasNewScore = voice.plan.score !== undefined && changed.has(voice.plan.score.music);
      if (!hasNewCue && !hasNewScore && !voice.drawn.some(({ draw }) => changed.has(draw.source))) continue;
      try {
        this.#redraw(voice, cue, hasNewCue);
      } catch (error) {
        const message = `A voice of "${cue?.name ?? voice.drawn[0].entry.name}" could not take a change: ${messageOf(error)}`;
        link.warn({ code: "bad-value", message });
        if (voice.awaitsSounds) voice.stopBy(UNLOADED);
      }
    }
  }

  async inspect(): Promise<Inspection> {
    const { link, registry } = this.core;
    const voices: VoiceInfo[] = [];
    // A copy, since slots may change hands before the reply is read.
    const layers = [...this.layers];
    const byId = <T extends Room | Portal>(kind: Kind): Map<number | undefined, T> =>
      new Map(registry.all<T>(kind).map((part) => [part.row.id, part]));
    const [rooms, portals] = [byId<Room>("room"), byId<Portal>("portal")];
    const asked = link.requests.ask((request) => link.send(Command.Inspect, { request }));
    for (const { slot, room, paths, ...facts } of (await asked.catch(() => [])) as VoiceSnapshot[]) {
      const layer = layers[slot];
      const named = paths.map((path) => ({ ...path, portals: path.portals.map((id) => portals.get(id) as Portal) }));
      if (layer)
        voices.push({ voice: layer.voice, name: layer.plan.entry.name, ...facts, room: rooms.get(room), paths: named });
    }
    return { submixes: registry.all<Submix>("submix"), voices };
  }

  close(): void {
    for (const layer of this.layers) layer?.end("closed", true);
  }

  #planVoice(request: PlayRequest, cue: Cue | undefined, emitter: Anchor | undefined): VoicePlan {
    const { own, inherited } = request;
    let settings = cue ? overlay(cue.settings.defaults, own) : own;
    if (inherited) settings = overlay({ ...inherited, fade: CROSSFADE_SECONDS }, settings);
    // An emitter's position takes the place of a cue's pan, as a play's does.
    if (emitter && own.pan === undefined)
      settings = overlay(settings, { position: this.core.poses.placeOf(emitter.pose).position });
    return Object.assign(this.planner.planVoice(settings, emitter), { request, ofCue: cue?.voices });
  }

  #plainDraw(source: Playable): Draw {
    const { registry } = this.core;
    const isSound = typeof source === "string" && !registry.lookUp("bus", source);
    return plainDraw((isSound && registry.lookUp("sound", source)) || source);
  }

  /** A voice keeps its choices unless its cue has changed. A start and a scatter are laid out again, for their sounds' lengths. */
  #redraw(voice: Voice, cue: Cue | undefined, hasNewCue: boolean): void {
    const { request, emitter, outcomes } = voice.plan;
    const isAfresh = hasNewCue || cue?.drawer.any(({ mode, start }) => mode === "scatter" || start !== undefined);
    const plan = isAfresh
      ? this.#planVoice(request as PlayRequest, cue, emitter?.removed ? undefined : emitter)
      : voice.plan;
    const draws =
      cue && isAfresh
        ? cue.drawer.draw(plan, hasNewCue ? [] : outcomes)
        : (plan.score?.draw() ?? voice.drawn.map(({ draw }) => draw));
    const layers = draws.map((draw) => this.planner.planLayer("source", draw, plan.settings));
    const refusal = layers.length === 0 ? "refused" : this.#refusalOf(plan, layers, voice.start);
    if (refusal) voice.stopBy({ ...UNLOADED, reason: END_REASONS.indexOf(refusal) });
    else {
      voice.revise(plan, layers);
      fetchSounds(layers);
    }
  }

  /** Why none of the layers can start, if they can't. */
  #refusalOf(plan: VoicePlan, layers: readonly LayerPlan[], start: Call): EndReason | undefined {
    const { link, calls } = this.core;
    if (link.closed) return "closed";
    if (layers.some(({ entry }) => entry.unloaded)) return "unloaded";
    if (start.calledOff) return "stopped";
    // These would otherwise all sound at once when the browser unlocks, or the game resumes.
    if (this.isSilenced() && calls.isDue(start) && layers.every(isOneShot)) return "refused";
    const count = layers.length;
    let [effects, curves] = [0, 0];
    for (const { draw, recipe } of layers) {
      effects += plan.effects.length + draw.effects.length + Number(recipe !== undefined);
      curves += plan.curves.length + draw.curves.length;
    }
    const reverbSends = Number(plan.soundClass.reverb > 0) + Number(plan.attenuation.settings.reverb !== undefined);
    const lack =
      link.lackOfRoom(Table.Voice, count) ??
      link.lackOfRoom(Table.Send, count * (plan.sends.length + reverbSends)) ??
      link.lackOfRoom(Table.Effect, effects) ??
      link.lackOfRoom(Table.Modulator, plan.values.size + Number(curves > 0)) ??
      link.lackOfRoom(Table.Modulation, curves);
    if (lack) link.warnOnce("voice-limit", `A voice was refused. ${lack}.`);
    return lack === undefined ? undefined : "refused";
  }
}
