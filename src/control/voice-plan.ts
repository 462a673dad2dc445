import { DEFAULT_RAMP, END_OF_STREAM, NONE, RESAMPLERS } from "../protocol/commands.ts";
import { MAX_PITCH, MAX_VOLUME, MIN_PITCH } from "../protocol/limits.ts";
import type { LoopPoints } from "../protocol/pcm.ts";
import type { Attenuation } from "./attenuation.ts";
import { Bus } from "./bus.ts";
import type { Recipe } from "./catalogue.ts";
import {
  checkArray,
  checkBoolean,
  checkChoice,
  checkInteger,
  checkNumber,
  checkOptions,
  checkVector,
  type Vector,
} from "./check.ts";
import type { Core } from "./core.ts";
import { type EffectPlan, planEffects } from "./effects.ts";
import type { SourceEntry } from "./entry.ts";
import type { ParamRange } from "./param.ts";
import { PLAY_OPTIONS, type PlayOptions, type SendOptions } from "./play-options.ts";
import type { Route } from "./routes.ts";
import type { SoundClass } from "./sound-class.ts";
import { spanInFrames } from "./spans.ts";
import { checkTime, type When } from "./time.ts";

/** A voice's options after they have been checked. */
export interface VoicePlan {
  readonly entry: SourceEntry;
  readonly recipe?: Recipe | undefined;
  /** By `VoiceColumn`. */
  readonly params: readonly number[];
  readonly position: Vector | undefined;
  readonly velocity: Vector | undefined;
  readonly orientation: Vector | undefined;
  /** What a cue drew: factors on the volume and the pitch. */
  readonly trims: readonly number[];
  readonly attenuation: Attenuation;
  readonly soundClass: SoundClass;
  readonly group: number;
  readonly priority: number;
  readonly family: number;
  readonly start: When;
  readonly equalPower: boolean;
  readonly fadeFrames: number;
  readonly region: LoopPoints;
  readonly loop: LoopPoints | undefined;
  readonly offsetFrames: number;
  readonly submix: number;
  readonly sends: readonly { to: Route; volume: number; pre: boolean; byDistance?: boolean }[];
  readonly effects: readonly EffectPlan[];
  readonly resampler: number;
}

const NO_TRIMS = [1, 1];
const ENDLESS = Number.POSITIVE_INFINITY;

export function checkPre(name: string, pre: boolean, to: Route): boolean {
  if (!checkBoolean(name, pre) || to instanceof Bus) return pre;
  throw new TypeError(`${name} is for sends to a bus, but "${to.name}" is a submix`);
}

function planSend(core: Core, name: string, send: SendOptions): VoicePlan["sends"][number] {
  const { volume = 1, pre = false } = checkOptions(name, send, ["to", "volume", "pre"]);
  const to = core.routes.any(`${name}.to`, send.to);
  return { to, volume: checkNumber(`${name}.volume`, volume, 0, MAX_VOLUME), pre: checkPre(`${name}.pre`, pre, to) };
}

function planRegion(entry: SourceEntry, options: PlayOptions): Pick<VoicePlan, "region" | "loop" | "offsetFrames"> {
  const { loop = false, offset = 0 } = options;
  const { sampleRate, sprites } = entry;
  const whole = { startFrame: 0, endFrame: entry.kind === "clip" ? entry.frames : END_OF_STREAM };
  if (!entry.isSeekable && (typeof loop !== "boolean" || options.region !== undefined || offset !== 0)) {
    throw new TypeError("region, offset and loop points are for loaded and streamed sounds");
  }
  let region = whole;
  if (typeof options.region === "string")
    region = sprites.get(checkChoice("region", options.region, [...sprites.keys()])) ?? whole;
  else if (options.region !== undefined) region = spanInFrames("region", options.region, sampleRate, whole);
  const offsetFrames = Math.round(checkNumber("offset", offset, 0, 1e9) * sampleRate);
  if (typeof loop === "object") return { region, offsetFrames, loop: spanInFrames("loop", loop, sampleRate, region) };
  const own = entry.loop;
  const fits = own && own.startFrame >= region.startFrame && own.endFrame <= region.endFrame;
  return {
    region,
    offsetFrames,
    loop: checkBoolean("loop", loop) && entry.isSeekable ? (fits ? own : region) : undefined,
  };
}

/** The sends that `play` was given, and those to the reverb that the class and the attenuation add. */
function planSends(
  core: Core,
  given: readonly SendOptions[],
  soundClass: SoundClass,
  attenuation: Attenuation,
): VoicePlan["sends"] {
  const sends = checkArray("sends", given).map((send, i) => planSend(core, `sends[${i}]`, send));
  const to = core.routes.submix("reverb", "reverb");
  if (soundClass.reverb > 0 && !sends.some((send) => send.to === to))
    sends.push({ to, volume: soundClass.reverb, pre: false });
  if (attenuation.plan.message.reverb) sends.push({ to, volume: 1, pre: false, byDistance: true });
  return sends;
}

const optionalVector = (name: string, vector: Vector | undefined): Vector | undefined =>
  vector === undefined ? undefined : checkVector(name, vector);

/** By `VoiceColumn`. */
export function voiceRanges(sampleRate: number): readonly ParamRange[] {
  return [
    { name: "voice.volume", min: 0, max: MAX_VOLUME },
    { name: "voice.pitch", min: MIN_PITCH, max: MAX_PITCH },
    { name: "voice.pan", min: -1, max: 1 },
    { name: "voice.lowpass", min: 1, max: sampleRate / 2, unit: "Hz" },
    { name: "voice.highpass", min: 0, max: sampleRate / 2, unit: "Hz" },
    { name: "voice.occlusion", min: 0, max: 1 },
  ];
}

export function planVoice(
  core: Core,
  source: Pick<VoicePlan, "entry" | "recipe">,
  options: PlayOptions,
  equalPower: boolean,
): VoicePlan {
  const { link } = core;
  const nyquist = link.sampleRate / 2;
  const {
    volume = 1,
    pitch = 1,
    pan = 0,
    lowpass = nyquist,
    highpass = 0,
    position,
    fade,
  } = checkOptions("play's options", options, PLAY_OPTIONS);
  const { sends = [], sendsOnly = false, resampler = position ? "cubic" : "sinc", group, priority = 0 } = options;
  const soundClass = core.classes.find("class", options.class ?? "master");
  const submix = core.routes.submix("submix", options.submix ?? soundClass.submix).id;
  const attenuation = core.attenuations.find(options.attenuation);
  const { region, loop, offsetFrames } = planRegion(source.entry, options);
  return {
    entry: source.entry,
    recipe: source.recipe,
    params: [
      checkNumber("volume", volume, 0, MAX_VOLUME),
      checkNumber("pitch", pitch, MIN_PITCH, MAX_PITCH),
      checkNumber("pan", pan, -1, 1),
      Math.min(nyquist, checkNumber("lowpass", lowpass, 1, ENDLESS)),
      Math.min(nyquist, checkNumber("highpass", highpass, 0)),
      0,
    ],
    trims: NO_TRIMS,
    position: optionalVector("position", position),
    velocity: optionalVector("velocity", options.velocity),
    orientation: optionalVector("orientation", options.orientation),
    attenuation,
    soundClass,
    group: group === undefined ? NONE : core.groups.find("group", group).id,
    priority: checkInteger("priority", priority, -1000, 1000),
    family: 0,
    start: checkTime(link, options.at),
    fadeFrames: fade === undefined ? DEFAULT_RAMP : link.framesIn(checkNumber("fade", fade, 0)),
    equalPower,
    region,
    loop,
    offsetFrames,
    submix: checkBoolean("sendsOnly", sendsOnly) ? NONE : submix,
    sends: planSends(core, sends, soundClass, attenuation),
    effects: planEffects(core, options.effects),
    resampler: RESAMPLERS.indexOf(checkChoice("resampler", resampler, RESAMPLERS)),
  };
}

/** The source's frame that lies `frames` into a voice's region. A loop goes round, and otherwise it stops at the end. */
export function sourceFrameAt({ entry, region, loop }: VoicePlan, frames: number): number {
  const frame = region.startFrame + Math.max(0, Math.min(Number.MAX_SAFE_INTEGER, Math.round(frames)));
  const loopEnd = Math.min(loop?.endFrame ?? 0, entry.frames);
  if (!loop || frame < loopEnd || loopEnd <= loop.startFrame) return Math.min(frame, region.endFrame);
  return loop.startFrame + ((frame - loop.startFrame) % (loopEnd - loop.startFrame));
}
