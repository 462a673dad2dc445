import type { ZoneMessage } from "./space.ts";

export const LFO_SHAPES = ["sine", "triangle", "square", "sawtooth", "random"] as const;

/** A source of a control signal. Mixes and zones are modulators too, whose signal is how far they hold. */
export type ModulatorMessage =
  /** With no `phase`, a changed LFO runs on from where it is. */
  | { type: "lfo"; shape: (typeof LFO_SHAPES)[number]; phase: number | undefined; randomStream: number }
  | { type: "follower"; submix: number; attack: number; release: number }
  /** `weight` is a value that scales it. With `isHeld` it needs no push. */
  | { type: "mix"; soundClass: number; fadeIn: number; fadeOut: number; weight: number; isHeld: boolean }
  | ({ type: "zone" } & ZoneMessage);

/** What a modulation makes of a parameter's value `v`, with its signal times its depth as `s`, and its numbers `a`, `b`, `c`. */
export const Law = {
  /** v + a × s */
  Add: 0,
  /** v × 2^(a × s) */
  Octaves: 1,
  /** From v at s = 0 to v × a at s = 1. */
  Scale: 2,
  /** From v at s = 0 to a at s = 1. */
  Toward: 3,
  /** No more than a cutoff that falls, by octaves, from the parameter's highest at s = 0 to a at s = 1. */
  Cap: 4,
  /** v × s / a */
  Ratio: 5,
  /** v with an equal-power fade in as s goes from a to b, and out as it goes on to c. */
  Band: 6,
  /** No less than a × s. */
  Floor: 7,
  /** A voice's volume with an equal-power fade in as a goes from 0 to 1. At 0 the voice is virtual. With b, it keeps the a that it began with. */
  Gate: 8,
} as const;

/** What a modulation can follow in place of a modulator: its last signal, which is 1 at first, or a fact of a voice. */
export const SignalOf = { Nothing: -1, Distance: -2, Speed: -3, Age: -4 } as const;
