export { compressor } from "./effects/builtin/compressor.ts";
export { delay } from "./effects/builtin/delay.ts";
export { eq } from "./effects/builtin/eq.ts";
export { limiter } from "./effects/builtin/limiter.ts";
export { reverb } from "./effects/builtin/reverb.ts";
export type {
  DataSpec,
  DataSpecs,
  DataValues,
  EffectDefinition,
  EffectProcessor,
  EffectSetup,
  ParamSpec,
  ParamSpecs,
  ParamValues,
  ProcessContext,
} from "./effects/contract.ts";
export { defineEffect } from "./effects/define.ts";
export type {
  AudioLike,
  CommonEffectOptions,
  EffectDescription,
  EffectFactory,
  EffectOptions,
} from "./effects/factory.ts";
