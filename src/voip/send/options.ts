import { schema as s } from "../../platform/addon.ts";
import { LONGEST_PRE_ROLL } from "./blocks.ts";
import { type Audience, type Intent, NOBODY, type TransmitMode } from "./intent.ts";

/** In seconds. */
const LONGEST_HOLD = 5;

/** The most audio that Opus keeps: up to 4, 6, 8, 12 or 20 kHz. With `"auto"` it chooses by the bitrate. */
export type VoipBandwidth = "auto" | "narrow" | "medium" | "wide" | "superwide" | "full";

const processingOptions = s.options({
  /** Takes what loudspeakers play out of what the microphone hears. It leaves a headset alone. */
  echoCancellation: s.optional(s.boolean),
  /** Takes out whatever is not a voice. */
  noiseSuppression: s.optional(s.boolean),
  /** Brings quiet and loud talkers to one level. */
  automaticGain: s.optional(s.boolean),
});

/** The steps that clean up a microphone. Each is on by default. */
export interface ProcessingOptions extends s.Input<typeof processingOptions> {}

const opusOptions = s.options({
  /** In bits a second, from 6,000 to 128,000. Default 32,000. */
  bitrate: s.optional(s.integer(6000, 128000)),
  /** Default `"auto"`. */
  bandwidth: s.optional(s.choice<VoipBandwidth>(["auto", "narrow", "medium", "wide", "superwide", "full"])),
  /** The frames of 20 ms in a packet, from 1 (the default) to 3. More of them save headers and add delay. */
  framesPerPacket: s.optional(s.integer(1, 3)),
  /** Whether a packet also carries a rough copy of the one before, in case that is lost. Default true. */
  fec: s.optional(s.boolean),
  /** Whether packets that hold only silence are left unsent. Default false. */
  dtx: s.optional(s.boolean),
});

/** How speech is coded. */
export interface OpusOptions extends s.Input<typeof opusOptions> {}

const channelChoice = s.either(
  'an array of names, or "all"',
  s.custom<"all">('"all"', (value) => value === "all"),
  s.list(s.text()),
);

const keyOptions = s.options({
  /** The channels that the key speaks in. Default: none. */
  channels: s.optional(channelChoice),
  /** Whether the key speaks to those in range, and through loudspeakers. Default false. */
  proximity: s.optional(s.boolean),
});

/** Whom a push-to-talk key speaks to. It reaches only what it names. */
export interface KeyOptions extends s.Input<typeof keyOptions> {}

/** It fills in no defaults, since a change leaves what it doesn't name. */
export const speakOptions = s.options({
  /** Default `"speech"`, or `"push"` for a player who joins with `keys`. */
  transmit: s.optional(s.choice<TransmitMode>(["push", "open", "speech", "off"])),
  /** The channels to speak in, of those that the server has put the player in. Default `"all"`. */
  channels: s.optional(channelChoice),
  /** Whether to be heard in the world too: by those in range, and through loudspeakers. Default true. */
  proximity: s.optional(s.boolean),
  /** Push-to-talk keys by name, for `chat.key`. They work with any `transmit` but `"off"`. A change replaces them all. */
  keys: s.optional(s.dictionary(keyOptions)),
  /** `true` (the default) or `false` switches all three steps. An object switches those that it names. */
  processing: s.optional(s.either("true, false or an object", s.boolean, processingOptions)),
  /** The seconds, up to 5, for which speech counts as going on after it has stopped. Default 0.3. */
  hold: s.optional(s.number(0, LONGEST_HOLD)),
  /** The seconds, up to 5, for which push-to-talk goes on sending after the key is let go. Default 0. */
  pushHold: s.optional(s.number(0, LONGEST_HOLD)),
  /**
   * The most seconds, up to 0.3, that are sent from before speech was detected or the key was pressed. Silence at
   * their start is left out. Default 0.1.
   */
  preRoll: s.optional(s.number(0, LONGEST_PRE_ROLL)),
  /** Sound with a lower RMS level, in decibels of full scale, is never speech. From -90 to 0. Default -55. */
  speechThresholdDb: s.optional(s.number(-90, 0)),
  /** Whether the player counts as speaking while nothing is sent, as for a face that moves. Default false. */
  alwaysReportSpeaking: s.optional(s.boolean),
  /** How speech is coded. It changes only the settings that it names. */
  opus: s.optional(opusOptions),
});

/** What is sent, when, and to whom. All of these can be changed while the chat runs. */
export interface SpeakOptions extends s.Input<typeof speakOptions> {}

/** `SpeakOptions`, complete. Plain data, so it can be posted to a thread. */
export interface SpeakSettings extends Required<Omit<SpeakOptions, "processing" | "opus">> {
  processing: Required<ProcessingOptions>;
  opus: Required<OpusOptions>;
}

const allSteps = (isOn: boolean): SpeakSettings["processing"] => ({
  echoCancellation: isOn,
  noiseSuppression: isOn,
  automaticGain: isOn,
});

const DEFAULTS: SpeakSettings = {
  transmit: "speech",
  channels: "all",
  proximity: true,
  keys: {},
  processing: allSteps(true),
  hold: 0.3,
  pushHold: 0,
  preRoll: 0.1,
  speechThresholdDb: -55,
  alwaysReportSpeaking: false,
  opus: { bitrate: 32000, bandwidth: "auto", framesPerPacket: 1, fec: true, dtx: false },
};

/** Takes from `given` only the keys that `base` has. */
const overlay = <T extends object>(base: T, given: Partial<T> = {}): T =>
  Object.fromEntries(Object.entries(base).map(([key, value]) => [key, given[key as keyof T] ?? value])) as T;

/** Lays options that have been parsed over `base`. */
export function speakSettings({ processing, opus, ...rest }: SpeakOptions, base = DEFAULTS): SpeakSettings {
  // Whoever joins with keys does not expect an open microphone beside them.
  if (base === DEFAULTS && rest.keys) rest.transmit ??= "push";
  return {
    ...overlay(base, rest),
    processing: typeof processing === "boolean" ? allSteps(processing) : overlay(base.processing, processing),
    opus: overlay(base.opus, opus),
  };
}

/** Whom a key speaks to, which is nobody if there is none of that name. */
export function audienceOfKey({ keys }: SpeakSettings, name: string): Audience {
  return { ...NOBODY, ...(Object.hasOwn(keys, name) && s.definedOnly(keys[name])) };
}

/** `keys` are the names of those that are down. */
export function intentOf(settings: SpeakSettings, pushed = false, keys: readonly string[] = []): Intent {
  const { transmit, channels, proximity } = settings;
  const pushedKeys = transmit === "off" ? [] : keys.map((name) => ({ name, ...audienceOfKey(settings, name) }));
  return { transmit, channels, proximity, pushed, pushedKeys };
}
