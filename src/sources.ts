export { noise } from "./sources/builtin/noise.ts";
export { oscillator } from "./sources/builtin/oscillator.ts";
export {
  defineSource,
  type SourceDefinition,
  type SourceDescription,
  type SourceFactory,
  type SourceProcessor,
} from "./sources/contract.ts";
