// Why a voice is as loud as it is, or is not heard at all.
import type { GainCode } from "../../protocol/inspection.ts";

/** What keeps a voice from being heard, and is no gain. */
export type SilenceCode =
  | "closed"
  | "locked"
  | "suspended"
  | "no-device"
  | "paused"
  | "class-paused"
  | "scheduled"
  | "delayed"
  | "loading"
  | "starved"
  | "silent-sound"
  | "virtual"
  | "sends-only"
  | "finished"
  | "stopped"
  | "unloaded"
  | "failed"
  | "stolen"
  | "refused";

/** By which a play can be refused. */
export type RefusalRule =
  "group" | "cooldown" | "chance" | "emitter-removed" | "locked" | "suspended" | "class-paused" | "limit";

/** One thing between a sound and the device. */
export interface Cause {
  /** Stable, unlike the message. */
  readonly code: GainCode | SilenceCode;
  /** That of the class, mix, submix, attenuation, zone, portal, effect or the like, if it has one. */
  readonly name?: string | undefined;
  /** What it does to the level. It is `-Infinity` for whatever silences the voice. */
  readonly gainDb: number;
  /** For a filter, in hertz. */
  readonly cutoff?: number;
  /** For a refusal. */
  readonly rule?: RefusalRule;
  /** For a stolen voice: the name of what took its place. */
  readonly by?: string | undefined;
  readonly message: string;
}

/** What `voice.explain` finds. */
export interface Explanation {
  /** Whether `levelDb` is above −80. */
  readonly audible: boolean;
  /** Its RMS level at the output over about the last 85 ms, in dBFS, with the powers of all channels summed. */
  readonly levelDb: number;
  /** Whatever changes its level by 0.05 dB or more, the weightiest first. */
  readonly causes: readonly Cause[];
}

/** A play that was refused. */
export interface Refusal {
  /** Of the cue or the sound. */
  readonly name: string;
  readonly cause: Cause;
}

/** "The class "music"", or "A class" for one with no name. */
export const named = (noun: string, name: string | undefined): string =>
  name === undefined ? `${/^[aeiou]/.test(noun) ? "An" : "A"} ${noun}` : `The ${noun} "${name}"`;

export const silence = (code: SilenceCode, message: string, name?: string): Cause => ({
  code,
  name,
  gainDb: -Infinity,
  message,
});

export const refusal = (rule: RefusalRule, reason: string, name?: string): Cause => ({
  ...silence("refused", `It was refused. ${reason}`, name),
  rule,
});
