import type { EffectDescription } from "../effects/factory.ts";
import { END_OF_STREAM, NONE, RESAMPLERS } from "../protocol/commands.ts";
import { MAX_PITCH, MAX_VOLUME, MIN_PITCH } from "../protocol/limits.ts";
import type { LoopPoints } from "../protocol/pcm.ts";
import { Bus } from "./bus.ts";
import { checkArray, checkBoolean, checkChoice, checkNumber, checkOptions, checkVector, type Vector } from "./check.ts";
import type { Core } from "./core.ts";
import { type EffectPlan, planEffects } from "./effects.ts";
import type { SourceEntry } from "./entry.ts";
import type { Route } from "./routes.ts";
import { type Span, spanInFrames } from "./spans.ts";
import type { Submix } from "./submix.ts";

/** How a positional voice fades with distance: `minDistance / (minDistance + rolloff × (distance − minDistance))`. */
export interface Attenuation {
  /** Metres within which it has its full volume. Default 1. */
  minDistance?: number;
  /** Metres from which it is silent. It fades out over the last tenth. Default: no limit. */
  maxDistance?: number;
  /** Default 1, which halves the volume at each doubling of distance. */
  rolloff?: number;
}

export interface SendOptions {
  to: Submix | Bus | string;
  /** Linear. Default 1. */
  volume?: number;
  /** For a bus: send the sound as it comes from its source, before effects, filters, volume and attenuation. */
  pre?: boolean;
}

export interface PlayOptions {
  /** Linear. Default 1. */
  volume?: number;
  /** A ratio of speed, from 1/256 to 64. Default 1. It does not act on a bus. */
  pitch?: number;
  /** The cutoff in hertz. Default: none, as at half the sample rate and above. */
  lowpass?: number;
  /** The cutoff in hertz. Default: none, as at 0. */
  highpass?: number;
  /** From −1 for left to 1 for right. It does not act on a voice with a position. */
  pan?: number;
  /** In metres. */
  position?: Vector;
  attenuation?: Attenuation;
  /** When it starts, in `mixer.time`. Default: at once. */
  at?: number;
  /** Seconds to fade in over. Default 0. */
  fade?: number;
  /** `true` repeats the file's own loop after its intro, or else all that plays. A span names the part to repeat. */
  loop?: boolean | Span;
  /** The part of the sound that plays, or the name of one of its `sprites`. */
  region?: Span | string;
  /** Seconds into the sound, or its region, to start from. */
  offset?: number;
  /** Default: the master. */
  submix?: Submix | string;
  sends?: readonly SendOptions[];
  /** Play into no submix, so that the voice is heard through its sends alone. */
  sendsOnly?: boolean;
  effects?: readonly EffectDescription[];
  /** Default `"cubic"` with a position, and `"sinc"` without. */
  resampler?: (typeof RESAMPLERS)[number];
}

/** A voice's options after they have been checked. */
export interface VoicePlan {
  /** By `VoiceColumn`. */
  readonly params: readonly number[];
  readonly position: Vector | undefined;
  readonly attenuation: readonly number[] | undefined;
  readonly startFrame: number;
  readonly fadeFrames: number;
  readonly region: LoopPoints;
  readonly loop: LoopPoints | undefined;
  readonly offsetFrames: number;
  readonly submix: number;
  readonly sends: readonly { to: Route; volume: number; pre: boolean }[];
  readonly effects: readonly EffectPlan[];
  readonly resampler: number;
}

const OPTIONS = [
  ...["volume", "pitch", "lowpass", "highpass", "pan", "position", "attenuation", "at", "fade", "loop", "region"],
  ...["offset", "submix", "sends", "sendsOnly", "effects", "resampler"],
];
const ENDLESS = Number.POSITIVE_INFINITY;

function planAttenuation(attenuation: Attenuation): number[] {
  const known = ["minDistance", "maxDistance", "rolloff"];
  const { minDistance = 1, maxDistance = ENDLESS, rolloff = 1 } = checkOptions("attenuation", attenuation, known);
  return [
    checkNumber("attenuation.minDistance", minDistance, Number.MIN_VALUE),
    checkNumber("attenuation.maxDistance", maxDistance, minDistance, ENDLESS),
    checkNumber("attenuation.rolloff", rolloff, 0, 1000),
  ];
}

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

export function planVoice(core: Core, entry: SourceEntry, options: PlayOptions): VoicePlan {
  const { link } = core;
  const nyquist = link.sampleRate / 2;
  const {
    volume = 1,
    pitch = 1,
    pan = 0,
    lowpass = nyquist,
    highpass = 0,
    position,
    attenuation,
    at,
    fade = 0,
  } = checkOptions("play's options", options, OPTIONS);
  const { submix = "master", sends = [], sendsOnly = false, resampler = position ? "cubic" : "sinc" } = options;
  const base = core.routes.submix("submix", submix).id;
  return {
    params: [
      checkNumber("volume", volume, 0, MAX_VOLUME),
      checkNumber("pitch", pitch, MIN_PITCH, MAX_PITCH),
      checkNumber("pan", pan, -1, 1),
      Math.min(nyquist, checkNumber("lowpass", lowpass, 1, ENDLESS)),
      Math.min(nyquist, checkNumber("highpass", highpass, 0)),
    ],
    position: position === undefined ? undefined : checkVector("position", position),
    attenuation: attenuation === undefined ? undefined : planAttenuation(attenuation),
    startFrame: link.frameAt(at === undefined ? undefined : checkNumber("at", at)),
    fadeFrames: link.framesIn(checkNumber("fade", fade, 0)),
    ...planRegion(entry, options),
    submix: checkBoolean("sendsOnly", sendsOnly) ? NONE : base,
    sends: checkArray("sends", sends).map((send, i) => planSend(core, `sends[${i}]`, send)),
    effects: planEffects(core, options.effects),
    resampler: RESAMPLERS.indexOf(checkChoice("resampler", resampler, RESAMPLERS)),
  };
}
