// Game thread: checks the `output` option, and starts its adapter on the thread where that belongs.
import { builtInOutput, type ContextOutput, moduleOutput, type OutputAdapter } from "../../../control/output-node.ts";
import { check, choice, wrong } from "../../../control/schema.ts";
import { openOutlet } from "../adapters/pcm.ts";
import { contextAdapter } from "../adapters/web-audio-api.ts";
import type { SoundLibrary } from "../pulse.ts";
import { nodeRuntime } from "../runtime.ts";
import { endOf, packageFile, startWorker } from "../workers.ts";
import { checkAdapter } from "./contract.ts";
import { type OutputJob, type RingSetup, superviseOutput, supplyFrom } from "./supervisor.ts";

/** An adapter for the device thread to load. */
interface AdapterModule extends Pick<OutputJob, "options" | "isOptional"> {
  readonly url: string;
  readonly isolate?: boolean;
  readonly library?: SoundLibrary | undefined;
}

/** The device worker's `workerData`. It answers with `OutputNews`. */
export interface DeviceSetup extends AdapterModule, RingSetup {}

/**
 * Resolves when the ring has been played out or aborted, or when an adapter that is stuck has been `abandoned`. Rejects if
 * the output fails for good.
 */
type RunOutput = (setup: RingSetup, tell: OutputJob["tell"], abandoned: Promise<void>) => Promise<void>;

const NAMES = ["default", "silent", "speaker", "naudiodon", "web-audio-api"];

function onGameThread(adapter: OutputAdapter): RunOutput {
  return (setup, tell, abandoned) =>
    Promise.race([superviseOutput({ supply: supplyFrom(setup), adapter, tell }), abandoned]);
}

function onDeviceThread(module: AdapterModule, transfer: object[] = []): RunOutput {
  return async (setup, tell, abandoned) => {
    const data: DeviceSetup = { ...setup, ...module };
    const worker = startWorker("platform/node/threads/device.js", "Tutti device", data, transfer).on("message", tell);
    await Promise.race([endOf(worker), abandoned]);
    void worker.terminate();
    worker.unref();
  };
}

/** An adapter that plays through a `library` gets a process of its own. */
function builtIn(file: string, options: object, library?: SoundLibrary): AdapterModule {
  const url = packageFile(`platform/node/adapters/${file}.js`).href;
  return { url, options, isolate: library !== undefined, library: process.platform === "linux" ? library : undefined };
}

function chooseContext({ context, destination }: ContextOutput): RunOutput {
  if (destination && (destination as AudioNode).context !== context) {
    throw wrong("output.destination", "a node of output.context", destination);
  }
  if (!context) return onDeviceThread(builtIn("web-audio-api", {}, { name: "miniaudio" }));
  return onGameThread(contextAdapter(context as AudioContext, destination as AudioNode | undefined));
}

function chooseModule(output: object): RunOutput {
  const { module, options, isolate } = check("output", moduleOutput, output);
  try {
    structuredClone(options);
  } catch {
    throw wrong("output.options", "data that can be cloned for another thread", options);
  }
  return onDeviceThread({ url: nodeRuntime.moduleUrl(module), options, isolate });
}

/** Checks the `output` option, and gives what runs it. With `isPrompt` a sound server is asked for a short buffer. */
export function chooseOutput(given: unknown, isPrompt: boolean): RunOutput {
  const isObject = typeof given === "object" && given !== null;
  if (isObject && "open" in given) return onGameThread(checkAdapter("output", given as OutputAdapter));
  if (isObject && "module" in given) return chooseModule(given);
  const output = check("output", builtInOutput, isObject ? given : { type: check("output", choice(NAMES), given) });
  switch (output.type) {
    case "silent":
      return onDeviceThread(builtIn("silent", {}));
    case "web-audio-api":
      return chooseContext(output);
    case "pcm":
      return (setup, tell, abandoned) => {
        const { options, close } = openOutlet(output, setup.config);
        return onDeviceThread(builtIn("pcm", options), [options.port])(setup, tell, abandoned).finally(close);
      };
    case "default": {
      const module = builtIn("miniaudio", output, { name: "miniaudio", sink: output.device, isPrompt });
      return onDeviceThread({ ...module, isOptional: output.device === undefined });
    }
    default:
      return onDeviceThread(builtIn(output.type, output, { name: "alsa" }));
  }
}
