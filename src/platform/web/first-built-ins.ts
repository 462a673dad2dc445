// In the bundles that render, the build puts this in place of the lists of built-in effects and sources.
import { eq } from "../../effects/builtin/eq.ts";
import { limiter } from "../../effects/builtin/limiter.ts";
import { reverb } from "../../effects/builtin/reverb.ts";

/** Those that every mixer starts with. `held-commands.ts` names them too. */
export const builtinEffects = [eq.definition, limiter.definition, reverb.definition];
export const builtinSources = [];
