import { builtinEffects } from "../effects/builtin/index.ts";
import type { Registered } from "../protocol/definitions.ts";
import { builtinSources } from "../sources/builtin/index.ts";
import { binauralRenderer } from "../spatial/binaural/renderer.ts";

/** What a renderer can make without a user's module. */
export const BUILT_INS: readonly Registered[] = [
  ...builtinEffects.map((definition) => ({ kind: "effect" as const, definition })),
  ...builtinSources.map((definition) => ({ kind: "source" as const, definition })),
  { kind: "spatializer", definition: binauralRenderer },
];
