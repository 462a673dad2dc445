import type { ParamSpecs } from "../effects/contract.ts";
import { generatorSource } from "../protocol/commands.ts";
import type { EndReason } from "../protocol/events.ts";
import type { SourceDescription } from "../sources/contract.ts";
import { Bus } from "./bus.ts";
import type { Recipe } from "./catalogue.ts";
import { wrong } from "./check.ts";
import type { Core } from "./core.ts";
import { SourceEntry } from "./entry.ts";
import { type PlayOptions, planVoice, type VoicePlan } from "./play-options.ts";
import { Queue } from "./queue.ts";
import { Sound } from "./sound.ts";
import { Voice } from "./voice.ts";

/** What a voice can play: a sound, a queue, a bus or its name, or a procedural source such as `oscillator()`. */
export type Playable<P extends ParamSpecs = ParamSpecs> = Sound | Queue | Bus | string | SourceDescription<P>;

function resolve(core: Core, source: Playable): [SourceEntry, Recipe?] {
  if (typeof source === "string") return [core.routes.bus("source", source).entry];
  if (source instanceof Sound || source instanceof Queue || source instanceof Bus) {
    if (source.entry.link !== core.link) throw new RangeError("source belongs to another mixer");
    return [source.entry];
  }
  if (typeof source?.type !== "string") {
    throw wrong("source", "a sound from mixer.load, a queue, a bus or a procedural source", source);
  }
  const recipe = core.catalogue.check("source", "source", source, []);
  const id = generatorSource(recipe.signature.channels ?? 1);
  return [new SourceEntry(core.link, id, "generator", core.link.sampleRate), recipe];
}

function refusalOf(core: Core, entry: SourceEntry, plan: VoicePlan): EndReason | undefined {
  if (core.link.closed) return "closed";
  if (entry.unloaded) return "unloaded";
  // These would otherwise all sound at once when the browser unlocks, or the game resumes.
  const isOneShot = entry.kind === "clip" && !plan.loop && plan.startFrame <= core.link.host.schedulableFrame;
  if (isOneShot && (core.suspension.state === "locked" || core.suspension.state === "suspended")) return "refused";
  const needs = [
    [core.voiceIds, 1],
    [core.sendIds, plan.sends.length],
    [core.effectIds, plan.effects.length + (entry.kind === "generator" ? 1 : 0)],
  ] as const;
  const full = needs.find(([pool, count]) => pool.room < count)?.[0];
  if (full) core.link.warnOnce("voice-limit", `A voice was refused. ${full.limitText}.`);
  return full && "refused";
}

export function play<P extends ParamSpecs>(core: Core, source: Playable<P>, options: PlayOptions): Voice<P> {
  const [entry, recipe] = resolve(core, source);
  const plan = planVoice(core, entry, options);
  return new Voice(core, entry, recipe, plan, refusalOf(core, entry, plan));
}
