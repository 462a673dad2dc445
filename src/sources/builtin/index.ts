import type { SourceDefinition } from "../contract.ts";
import { noise } from "./noise.ts";
import { oscillator } from "./oscillator.ts";

export const builtinSources = [noise.definition, oscillator.definition] as readonly SourceDefinition[];
