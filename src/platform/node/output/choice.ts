import type { MixerPlan } from "../../../control/mixer-options.ts";
import { builtInOutput, type ContextOutput, moduleOutput, type OutputAdapter } from "../../../control/output-node.ts";
import { check, choice, wrong } from "../../../control/schema.ts";
import { PcmOutlet } from "../adapters/pcm.ts";
import { contextAdapter } from "../adapters/web-audio-api.ts";
import { nodeRuntime } from "../runtime.ts";
import { checkAdapter } from "./contract.ts";

/** An adapter for the device thread to load. */
export interface AdapterModule {
  readonly url: string;
  readonly options: unknown;
  readonly isolate: boolean;
  /** Whether to run silently, and not to fail, when there is no device at the start. */
  readonly isOptional: boolean;
}

/** An `adapter` runs on the game thread. An `outlet` is the game thread's end of a module. */
export type OutputChoice = { adapter: OutputAdapter } | { module: AdapterModule; outlet?: PcmOutlet };

const NAMES = ["default", "silent", "speaker", "naudiodon", "web-audio-api"];

function builtIn(file: string, options: object, isolate: boolean, isOptional = false): { module: AdapterModule } {
  return { module: { url: new URL(`../adapters/${file}.js`, import.meta.url).href, options, isolate, isOptional } };
}

function chooseContext({ context, destination }: ContextOutput): OutputChoice {
  if (destination && (destination as AudioNode).context !== context) {
    throw wrong("output.destination", "a node of output.context", destination);
  }
  if (!context) return builtIn("web-audio-api", {}, true);
  return { adapter: contextAdapter(context as AudioContext, destination as AudioNode | undefined) };
}

function chooseModule(output: object): OutputChoice {
  const { module, options, isolate } = check("output", moduleOutput, output);
  try {
    structuredClone(options);
  } catch {
    throw wrong("output.options", "data that can be cloned for another thread", options);
  }
  return { module: { url: nodeRuntime.moduleUrl(module), options, isolate, isOptional: false } };
}

/** Checks the `output` option, and says which adapter serves it and where. */
export function chooseOutput({ output: given, config }: MixerPlan): OutputChoice {
  const isObject = typeof given === "object" && given !== null;
  if (isObject && "open" in given) return { adapter: checkAdapter("output", given as OutputAdapter) };
  if (isObject && "module" in given) return chooseModule(given);
  const output = check("output", builtInOutput, isObject ? given : { type: check("output", choice(NAMES), given) });
  switch (output.type) {
    case "silent":
      return builtIn("silent", {}, false);
    case "web-audio-api":
      return chooseContext(output);
    case "pcm": {
      const outlet = new PcmOutlet(output, config);
      return { ...builtIn("pcm", outlet.options, false), outlet };
    }
    case "default":
      return builtIn("miniaudio", { device: output.device }, true, output.device === undefined);
    default:
      return builtIn(output.type, { device: output.device }, true);
  }
}
