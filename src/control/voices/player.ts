import { Command, NONE } from "../../protocol/commands.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { VoiceSnapshot } from "../../protocol/inspection.ts";
import { Table } from "../../protocol/params.ts";
import { END_REASONS, type EndReason, Reason } from "../../protocol/reports.ts";
import type { PathInfo, Vector } from "../../protocol/space.ts";
import type { Core } from "../core.ts";
import { type Cause, named, refusal, silence } from "../inspection/causes.ts";
import type { Submix } from "../routing/submix.ts";
import { parse, wrong } from "../schema.ts";
import { UNLOADED } from "../sounds/source.ts";
import type { Portal, Room } from "../space/room.ts";
import { type Call, IMMEDIATE } from "../time/calls.ts";
import { estimateTime } from "../time/clock.ts";
import type { Cue, CuePlayer, Playable } from "./cue.ts";
import type { Group } from "./group.ts";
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

/** Why a play ends at once: a refusal, or another reason. */
type Obstacle = Cause | EndReason;

function refusalBy(
  cue: Cue | undefined,
  isHeldOff: boolean,
  drewNothing: boolean,
  emitter?: Anchor,
): Cause | undefined {
  if (isHeldOff) return refusal("cooldown", `${named("cue", cue?.name)} is in its cooldown`, cue?.name);
  if (drewNothing)
    return refusal(
      "chance",
      `${named("cue", cue?.name)} drew no sound, by chance or for its parameter's value`,
      cue?.name,
    );
  return emitter?.removed ? refusal("emitter-removed", "Its emitter has been removed") : undefined;
}

/** For a voice that the renderer has refused. */
function ruleThatRefused({ plan: { group, soundClass } }: Voice, hadStarted: boolean): Cause {
  if (hadStarted || !group)
    return refusal("class-paused", "Its class is paused, and a later play of it waits in its place", soundClass.name);
  const { limit, rule } = group.settings;
  return refusal(
    "group",
    `${named("group", group.name)} is at its limit of ${limit}, with the rule "${rule}"`,
    group.name,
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
  /** Each is told of every play, refused or not. */
  readonly onPlay = new Set<(voice: Voice) => void>();

  constructor(core: Core) {
    this.core = core;
    this.planner = new Planner(core);

    core.link.on({
      Stolen: ({ slot, by }) => this.#noteTheft(this.layers[slot], this.layers[by]?.voice.name),
      VoiceEnded: ({ slot, reason, hadStarted }) => {
        const layer = this.layers[slot];
        if (layer && reason === Reason.Refused)
          this.#noteRefusal(layer.voice, ruleThatRefused(layer.voice, hadStarted));
        layer?.end(END_REASONS[reason], hadStarted);
        this.layers[slot] = undefined;
      },
    });
  }

  /** Whether the mixer is locked or suspended. */
  isSilenced(): boolean {
    const state = this.core.state();
    return state === "locked" || state === "suspended";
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
    const obstacle = this.#refusalOf(plan, layers, start) ?? refusalBy(cue, isHeldOff, draws?.length === 0, emitter);
    const isHeard = (): boolean =>
      plan.sends.some(({ pre }) => pre) || poses.isInEarshot(plan.place, plan.attenuation.falloff);
    if (time !== undefined && !obstacle && isHeard()) cue?.startCooldown(start, time);
    return this.#start(plan, layers, start, obstacle, from);
  }

  playScore(plan: VoicePlan & { score: ScorePlan }): Voice {
    const layers = plan.score.draw().map((draw) => this.planner.planLayer("source", draw, plan.settings));
    const start = this.core.calls.begin(plan.when);
    return this.#start(plan, layers, start, this.#refusalOf(plan, layers, start));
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
    const asked = link.ask(Command.Inspect, { slot: NONE });
    for (const { slot, room: id, paths: ways, ...facts } of (await asked.catch(() => [])) as VoiceSnapshot[]) {
      const layer = layers[slot];
      const room = link.holderOf(Table.Room, id as number) as Room | undefined;
      const paths = ways.map((path) => ({
        ...path,
        portals: path.portals.flatMap((each) => (link.holderOf(Table.Portal, each) as Portal) ?? []),
      }));
      if (layer) voices.push({ voice: layer.voice, name: layer.plan.entry.name, ...facts, room, paths });
    }
    return { submixes: registry.all<Submix>("submix"), voices };
  }

  close(): void {
    for (const layer of this.layers) layer?.end("closed", true);
  }

  #start(
    plan: VoicePlan,
    layers: readonly LayerPlan[],
    start: Call,
    obstacle: Obstacle | undefined,
    from?: Voice,
  ): Voice {
    const voice = new Voice(this, plan, layers, start, typeof obstacle === "object" ? "refused" : obstacle, from);
    if (typeof obstacle === "object") this.#noteRefusal(voice, obstacle);
    for (const tell of this.onPlay) tell(voice);
    if (!obstacle) fetchSounds(layers);
    return voice;
  }

  /** The event comes once `play` has returned. */
  #noteRefusal(voice: Voice, cause: Cause): void {
    if (voice.fate) return;
    voice.fate = cause;
    void Promise.resolve().then(() => this.core.link.events.emit("refused", { name: voice.name, cause }));
  }

  #noteTheft(layer: Layer<Voice> | undefined, by: string | undefined): void {
    if (!layer) return;
    const { name, settings } = layer.voice.plan.group as Group;
    const thief = by === undefined ? "its limit was lowered" : `"${by}" took its place by the rule "${settings.rule}"`;
    layer.voice.fate ??= {
      ...silence("stolen", `It was stolen. ${named("group", name)} was full, and ${thief}`, name),
      by,
    };
    layer.endings.note(IMMEDIATE, "quick");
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
    const obstacle = layers.length === 0 ? refusalBy(cue, false, true) : this.#refusalOf(plan, layers, voice.start);
    if (typeof obstacle === "object") this.#noteRefusal(voice, obstacle);
    if (obstacle)
      voice.stopBy({
        ...UNLOADED,
        reason: typeof obstacle === "object" ? Reason.Refused : END_REASONS.indexOf(obstacle),
      });
    else {
      voice.revise(plan, layers);
      fetchSounds(layers);
    }
  }

  /** Why none of the layers can start, if they can't. */
  #refusalOf(plan: VoicePlan, layers: readonly LayerPlan[], start: Call): Obstacle | undefined {
    const { link, calls } = this.core;
    if (link.closed) return "closed";
    if (layers.some(({ entry }) => entry.unloaded)) return "unloaded";
    if (start.calledOff) return "stopped";
    // These would otherwise all sound at once when the browser unlocks, or the game resumes.
    if (this.isSilenced() && calls.isDue(start) && layers.every(isOneShot)) {
      const state = this.core.state() as "locked" | "suspended";
      return refusal(state, `The mixer is ${state}, and a short sound would be too late afterwards`);
    }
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
    return lack === undefined ? undefined : refusal("limit", lack);
  }
}
