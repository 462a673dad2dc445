import type { EffectDescription } from "../effects/factory.ts";
import type { RESAMPLERS } from "../protocol/commands.ts";
import type { Attenuation } from "./attenuation.ts";
import type { AttenuationOptions } from "./attenuation-options.ts";
import type { Bus } from "./bus.ts";
import type { Vector } from "./check.ts";
import type { Group } from "./group.ts";
import type { SoundClass } from "./sound-class.ts";
import type { Span } from "./spans.ts";
import type { Submix } from "./submix.ts";
import type { Time } from "./time.ts";

/** One of a voice's sends, for `mixer.play`. */
export interface SendOptions {
  /** A submix or a bus, or its name. */
  to: Submix | Bus | string;
  /** Linear. Default 1. */
  volume?: number;
  /** For a bus: send the sound as it comes from its source, before effects, filters, volume and attenuation. Default false. */
  pre?: boolean;
}

/** For `mixer.play`. With names in place of handles they can be kept as JSON. */
export interface PlayOptions {
  /** Linear. Default 1. */
  volume?: number;
  /** A ratio of speed, from 1/256 to 64. Default 1. It does not act on a bus. */
  pitch?: number;
  /** The cutoff in hertz. Default: none, as at half the sample rate and above. */
  lowpass?: number;
  /** The cutoff in hertz. Default: none, as at 0. */
  highpass?: number;
  /** From −1 for left to 1 for right. Default 0. It does not act on a voice with a position. */
  pan?: number;
  /** In metres. Default: none. */
  position?: Vector;
  /** In metres a second, for the Doppler shift. Default: none. */
  velocity?: Vector;
  /** Which way its attenuation's shape faces. Default −Z. */
  orientation?: Vector;
  /** Default: the inverse of distance, from 1 metre on. */
  attenuation?: Attenuation | AttenuationOptions | string;
  /** When it starts. Default: at once. */
  at?: Time;
  /** Seconds to fade in over. Default: none from a sound's first frame, and 10 ms from further in. */
  fade?: number;
  /** `true` repeats the file's own loop after its intro, or else all that plays. A span names the part to repeat. Default false. */
  loop?: boolean | Span;
  /** The part of the sound that plays, or the name of one of its `sprites`. Default: all of it. */
  region?: Span | string;
  /** Seconds into the sound, or its region, to start from. Default 0. */
  offset?: number;
  /** Default: its class's, or else the master. */
  submix?: Submix | string;
  /** Copies of it for other submixes and for buses. Default: none but its class's and its attenuation's reverb. */
  sends?: readonly SendOptions[];
  /** Play into no submix, so that the voice is heard through its sends alone. Default false. */
  sendsOnly?: boolean;
  /** Its own chain, in the order that sound passes it. Default: none. */
  effects?: readonly EffectDescription[];
  /** Default `"cubic"` with a position, and `"sinc"` without. */
  resampler?: (typeof RESAMPLERS)[number];
  /** Default: `mixer.masterClass`. */
  class?: SoundClass | string;
  /** Its concurrency group. Default: none. */
  group?: Group | string;
  /** From −1,000 to 1,000. Beyond `maxVoices`, the lowest become virtual first. Default 0. */
  priority?: number;
  /** For a cue in `"blend"` mode: what `voice.parameter` starts at. Default: the first item's value. */
  parameter?: number;
}

export const PLAY_OPTIONS = [
  ...[
    "volume",
    "pitch",
    "lowpass",
    "highpass",
    "pan",
    "position",
    "velocity",
    "orientation",
    "attenuation",
    "at",
    "fade",
  ],
  ...["loop", "region", "offset", "submix", "sends", "sendsOnly", "effects", "resampler", "class", "group", "priority"],
  "parameter",
];
