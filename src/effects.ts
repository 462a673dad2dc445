export { type CheckEffectOptions, checkEffect } from "./control/routing/check-effect.ts";
export { DelayLine, FadingDelay } from "./dsp/delay-line.ts";
export { EnvelopeFollower, PeakHold } from "./dsp/envelopes.ts";
export { FirFilter } from "./dsp/fir-filter.ts";
export { flushDenormal } from "./dsp/levels.ts";
export { Oversampler } from "./dsp/oversampler.ts";
export { SineOscillator } from "./dsp/sine-oscillator.ts";
export { Ramp, Slew } from "./dsp/smoothing.ts";
export { type FilterMode, StateVariableFilter } from "./dsp/state-variable-filter.ts";
export * from "./effects/builtin/factories.ts";
export type { EffectProblem } from "./effects/conformance.ts";
export type {
  DataSpec,
  DataSpecs,
  DataValues,
  EffectDefinition,
  EffectProcessor,
  EffectSetup,
  NoSpecs,
  ParamSpec,
  ParamSpecs,
  ParamValues,
  ProcessContext,
} from "./effects/contract.ts";
export type {
  CommonEffectOptions,
  EffectDescription,
  EffectFactory,
  EffectOptions,
} from "./effects/factory.ts";
export { defineEffect } from "./effects/factory.ts";
export type { Pcm } from "./protocol/pcm.ts";
