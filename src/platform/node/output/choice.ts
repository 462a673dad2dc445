import { checkBoolean, checkChoice, checkName, checkOptions, checkUrl, wrong } from "../../../control/check.ts";
import type { MixerPlan } from "../../../control/mixer-options.ts";
import type {
  ContextOutput,
  DeviceOutput,
  ModuleOutput,
  OutputAdapter,
  PcmOutput,
} from "../../../control/output-node.ts";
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

function chooseDevice(output: DeviceOutput): OutputChoice {
  const { type, device } = checkOptions("output", output, ["type", "device"]);
  if (device !== undefined) checkName("output.device", device);
  if (type !== "default") return builtIn(type, { device }, true);
  return builtIn("miniaudio", { device }, true, device === undefined);
}

function chooseContext(output: ContextOutput): OutputChoice {
  const { context, destination } = checkOptions("output", output, ["type", "context", "destination"]);
  if (context === undefined && destination === undefined) return builtIn("web-audio-api", {}, true);
  if (typeof (context as AudioContext)?.createScriptProcessor !== "function") {
    throw wrong("output.context", "an AudioContext", context);
  }
  if (destination !== undefined && (destination as AudioNode)?.context !== context) {
    throw wrong("output.destination", "a node of output.context", destination);
  }
  return { adapter: contextAdapter(context as AudioContext, destination as AudioNode | undefined) };
}

function chooseModule(output: ModuleOutput): OutputChoice {
  const { module, options, isolate = false } = checkOptions("output", output, ["module", "options", "isolate"]);
  checkUrl("output.module", module, "a path or a URL");
  checkBoolean("output.isolate", isolate);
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
  const output = isObject ? given : { type: checkChoice("output", given, NAMES) };
  if ("open" in output) return { adapter: checkAdapter("output", output as OutputAdapter) };
  if ("module" in output) return chooseModule(output as ModuleOutput);
  switch (checkChoice("output.type", (output as { type?: string }).type, [...NAMES, "pcm"])) {
    case "silent":
      return builtIn("silent", checkOptions("output", output, ["type"]), false);
    case "web-audio-api":
      return chooseContext(output as ContextOutput);
    case "pcm": {
      const outlet = new PcmOutlet(output as PcmOutput, config);
      return { ...builtIn("pcm", outlet.options, false), outlet };
    }
    default:
      return chooseDevice(output as DeviceOutput);
  }
}
