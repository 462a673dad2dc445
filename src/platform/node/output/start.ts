// Game thread: checks the `output` option, and starts its adapter on the thread where that belongs.
import type { MixerPlan } from "../../../control/mixer-options.ts";
import { builtInOutput, type ContextOutput, moduleOutput, type OutputAdapter } from "../../../control/output-node.ts";
import { check, choice, wrong } from "../../../control/schema.ts";
import { PcmOutlet } from "../adapters/pcm.ts";
import { contextAdapter } from "../adapters/web-audio-api.ts";
import { nodeRuntime } from "../runtime.ts";
import { endOf, startWorker } from "../workers.ts";
import { checkAdapter } from "./contract.ts";
import { type OutputNews, type RingSetup, superviseOutput, supplyFrom } from "./supervisor.ts";

/** An adapter for the device thread to load. */
interface AdapterModule {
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

/** The device worker's `workerData`. It answers with `OutputNews`. */
export interface DeviceSetup extends AdapterModule, RingSetup {}

/** The game thread's hold on an output. */
export interface RunningOutput {
  /** Resolves with the first news. */
  readonly opened: Promise<void>;
  /** Resolves when the ring has been played out or aborted, and rejects if the output fails for good. */
  readonly ended: Promise<void>;
  /** Stops waiting for an adapter that is stuck. */
  abandon(): void;
}

/** Starts an output on the thread where it belongs. */
export function startOutput(choice: OutputChoice, setup: RingSetup, onNews: (news: OutputNews) => void): RunningOutput {
  let onOpened!: () => void;
  let abandon!: () => void;
  const opened = new Promise<void>((resolve) => {
    onOpened = resolve;
  });
  const abandoned = new Promise<void>((resolve) => {
    abandon = resolve;
  });
  const tell = (news: OutputNews): void => {
    onNews(news);
    onOpened();
  };
  if ("adapter" in choice) {
    const job = { supply: supplyFrom(setup), adapter: choice.adapter, options: undefined, isOptional: false, tell };
    return { opened, ended: Promise.race([superviseOutput(job), abandoned]), abandon };
  }
  const { module, outlet } = choice;
  const entry = new URL("../threads/device.js", import.meta.url);
  const data: DeviceSetup = { ...setup, ...module };
  const worker = startWorker(entry, "Tutti device", data, outlet ? [outlet.options.port] : []);
  worker.on("message", tell);
  void abandoned.then(() => {
    void worker.terminate();
    worker.unref();
  });
  return { opened, ended: Promise.race([endOf(worker), abandoned]).finally(() => outlet?.close()), abandon };
}
