export {
  defineSpatializer,
  type FieldDecoder,
  type Spatializer,
  type SpatializerDefinition,
  type SpatializerProcessor,
  type SpatializerSetup,
} from "./spatial/contract.ts";
