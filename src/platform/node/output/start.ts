import { endOf, startWorker } from "../workers.ts";
import type { AdapterModule, OutputChoice } from "./choice.ts";
import { type OutputNews, type RingSetup, superviseOutput, supplyFrom } from "./supervisor.ts";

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
