export { DelayLine } from "./dsp/delay-line.ts";
export { EnvelopeFollower } from "./dsp/envelope-follower.ts";
export { FadingDelay } from "./dsp/fading-delay.ts";
export { FirFilter } from "./dsp/fir-filter.ts";
export { Oversampler } from "./dsp/oversampler.ts";
export { PeakHold } from "./dsp/peak-hold.ts";
export { Ramp } from "./dsp/ramp.ts";
export { flushDenormal } from "./dsp/silence.ts";
export { SineOscillator } from "./dsp/sine-oscillator.ts";
export { Slew } from "./dsp/slew.ts";
export { type FilterMode, StateVariableFilter } from "./dsp/state-variable-filter.ts";
export { bitCrusher } from "./effects/builtin/bit-crusher.ts";
export { chorus } from "./effects/builtin/chorus.ts";
export { compressor } from "./effects/builtin/compressor.ts";
export { convolution } from "./effects/builtin/convolution.ts";
export { delay } from "./effects/builtin/delay.ts";
export { distortion } from "./effects/builtin/distortion.ts";
export { eq } from "./effects/builtin/eq.ts";
export { filter } from "./effects/builtin/filter.ts";
export { flanger } from "./effects/builtin/flanger.ts";
export { gate } from "./effects/builtin/gate.ts";
export { limiter } from "./effects/builtin/limiter.ts";
export { phaser } from "./effects/builtin/phaser.ts";
export { pitchShifter } from "./effects/builtin/pitch-shifter.ts";
export { reverb } from "./effects/builtin/reverb.ts";
export { ringModulator } from "./effects/builtin/ring-modulator.ts";
export { stereoWidth } from "./effects/builtin/stereo-width.ts";
export { type CheckEffectOptions, checkEffect, type EffectProblem } from "./effects/conformance.ts";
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
export { defineEffect } from "./effects/define.ts";
export type {
  CommonEffectOptions,
  EffectDescription,
  EffectFactory,
  EffectOptions,
} from "./effects/factory.ts";
export type { Pcm } from "./protocol/pcm.ts";
