// The built-in effects and sources that a browser's render thread starts without.
import { builtinEffects } from "../../../effects/builtin/index.ts";
import { builtinSources } from "../../../sources/builtin/index.ts";
import { lateBuiltIns } from "../late-built-ins.ts";

lateBuiltIns().push(
  ...builtinEffects.map((definition) => ({ kind: "effect" as const, definition })),
  ...builtinSources.map((definition) => ({ kind: "source" as const, definition })),
);
