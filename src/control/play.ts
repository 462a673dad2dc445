import type { ParamSpecs } from "../effects/contract.ts";
import { generatorSource } from "../protocol/commands.ts";
import type { EndReason } from "../protocol/events.ts";
import type { SourceDescription } from "../sources/contract.ts";
import type { Bus } from "./bus.ts";
import type { Recipe } from "./catalogue.ts";
import { checkNumber, checkOptions, definedOnly, wrong } from "./check.ts";
import type { Core } from "./core.ts";
import type { Cue, Layer } from "./cue.ts";
import { SourceEntry } from "./entry.ts";
import { asOne, blend } from "./layers.ts";
import { PLAY_OPTIONS, type PlayOptions } from "./play-options.ts";
import type { Queue } from "./queue.ts";
import type { BankQueue } from "./queue-bank.ts";
import type { Sound } from "./sound.ts";
import { soonestTime } from "./time.ts";
import { Voice } from "./voice.ts";
import { planVoice, type VoicePlan } from "./voice-plan.ts";

/** What a voice can play: a sound, a queue, a cue or a bus or its name, or a procedural source such as `oscillator()`. */
export type Playable<P extends ParamSpecs = ParamSpecs> = Sound | Queue | Bus | Cue | string | SourceDescription<P>;

/** `where` names the argument in errors. */
export function resolveSource(
  core: Core,
  where: string,
  source: Playable | BankQueue,
): Pick<VoicePlan, "entry" | "recipe"> {
  if (typeof source === "string") return { entry: core.routes.bus(where, source).entry };
  const entry = (source as Sound | undefined)?.entry;
  if (entry instanceof SourceEntry) {
    if (entry.link !== core.link) throw new RangeError(`${where} belongs to another mixer`);
    return { entry };
  }
  if (typeof (source as SourceDescription)?.type !== "string") {
    throw wrong(where, "a sound, cue, queue or bus of this mixer, or a procedural source", source);
  }
  const recipe: Recipe = core.catalogue.check("source", where, source as SourceDescription, []);
  const { name, channels = 1 } = recipe.signature;
  return {
    entry: new SourceEntry(core.link, generatorSource(channels), "generator", core.link.sampleRate, name),
    recipe,
  };
}

/** Why none of the voices can start, if they can't. */
function refusalOf(core: Core, plans: readonly VoicePlan[], blends: boolean): EndReason | undefined {
  const { link, suspension } = core;
  if (link.closed) return "closed";
  if (plans.some(({ entry }) => entry.unloaded)) return "unloaded";
  // These would otherwise all sound at once when the browser unlocks, or the game resumes.
  const isOneShot = ({ entry, loop, start }: VoicePlan): boolean =>
    entry.kind === "clip" && !loop && typeof start === "number" && start <= link.host.schedulableFrame;
  if ((suspension.state === "locked" || suspension.state === "suspended") && plans.every(isOneShot)) return "refused";
  const [{ sends, effects }] = plans;
  const needs = [
    [core.voiceIds, 1],
    [core.sendIds, sends.length],
    [core.effectIds, effects.length + (plans.some(({ recipe }) => recipe) ? 1 : 0)],
    [link.modulatorIds, blends ? 1 : 0],
    [link.modulationIds, blends ? 2 : 0],
  ] as const;
  const full = needs.find(([pool, each]) => pool.room < each * plans.length)?.[0];
  if (full) link.warnOnce("voice-limit", `A voice was refused. ${full.limitText}.`);
  return full && "refused";
}

function withDefaults(core: Core, source: Playable, given: PlayOptions): PlayOptions {
  const defaults = core.cues.has(source) ? core.cues.find("source", source as Cue).defaults : {};
  return { ...defaults, ...definedOnly(checkOptions("play's options", given, PLAY_OPTIONS)) };
}

function playCue(core: Core, cue: Cue, given: PlayOptions, equalPower: boolean): Voice {
  const { link } = core;
  const options = withDefaults(core, cue, given);
  const planLayer = ({ source, region = options.region, volume, pitch }: Layer): VoicePlan => ({
    ...planVoice(core, resolveSource(core, "source", source), { ...options, region }, equalPower),
    trims: [volume, pitch],
  });
  // Planned first, so that wrong options throw before the cue has drawn anything.
  const standIn = planLayer(cue.peek());
  if (!cue.allows(soonestTime(link, standIn.start)))
    return new Voice(core, standIn, link.closed ? "closed" : "refused");

  const layers = cue.draw();
  const firstBand = layers.find(({ band }) => band)?.band;
  const value = firstBand && checkNumber("parameter", options.parameter ?? firstBand[1], -1e15, 1e15);
  const family = layers.length > 1 ? core.nextRandomStream() : 0;
  const plans = layers.map((layer) => ({ ...planLayer(layer), family }));
  const refusal = refusalOf(core, plans, value !== undefined);
  const voices = plans.map((plan) => new Voice(core, plan, refusal));
  if (value !== undefined && !refusal) blend(core, voices, layers, value);
  return voices.length > 1 ? asOne(voices) : voices[0];
}

export function play<P extends ParamSpecs>(
  core: Core,
  source: Playable<P>,
  options: PlayOptions,
  equalPower = false,
): Voice<P> {
  if (core.cues.has(source))
    return playCue(core, core.cues.find("source", source as Cue), options, equalPower) as unknown as Voice<P>;
  const plan = planVoice(core, resolveSource(core, "source", source), options, equalPower);
  return new Voice(core, plan, refusalOf(core, [plan], false));
}

/** @internal */
export function crossfade<P extends ParamSpecs>(
  core: Core,
  from: readonly Pick<Voice, "fadeOut">[],
  to: Playable<P>,
  options: PlayOptions,
): Voice<P> {
  const { fade = 1, at } = withDefaults(core, to, options);
  const voice = play(core, to, { ...options, fade }, true);
  // A play that is refused on the spot must not leave silence.
  if (voice.state !== "ended") for (const old of from) old.fadeOut({ fade, at }, true);
  return voice;
}
