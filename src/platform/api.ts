import { type QueueBankHandle, QueueBankWriter } from "../control/bank-writer.ts";
import { wrong } from "../control/check.ts";
import { type DecodedSound, type DecodeOptions, decodeOn } from "../control/files.ts";
import type { Host } from "../control/host.ts";
import { Mixer } from "../control/mixer.ts";
import { type MixerOptions, type MixerPlan, type OfflineMixerOptions, planMixer } from "../control/mixer-options.ts";
import { OfflineMixer } from "../control/offline-mixer.ts";
import type { FileInput } from "../control/platform.ts";
import { QueueWriter, type QueueWriterHandle } from "../control/queue-writer.ts";
import type { Runtime } from "./runtime.ts";

/** The package's functions that depend on the platform. */
export interface Api {
  /** Starts a mixer that plays to the default device. Failures to start reject with a `TuttiError`. */
  createMixer(options?: MixerOptions): Promise<Mixer>;
  /** Makes a mixer with no device and no clock, which renders when it is asked to. */
  createOfflineMixer(options?: OfflineMixerOptions): Promise<OfflineMixer>;
  /** Decodes a file, or the first of a list that can be, at its own rate and off the calling thread. */
  decode(
    source: FileInput | readonly FileInput[],
    options?: DecodeOptions & { onWarning?: (message: string) => void },
  ): Promise<DecodedSound>;
  /** Loads a module that calls `defineCodec` on the decode threads, for every mixer and for `decode`. */
  addCodec(url: string | URL): Promise<void>;
  /** Opens, on this thread, the writer that `queue.transferWriter()` gave away. */
  openQueueWriter(handle: QueueWriterHandle): QueueWriter;
  /** Opens, on this thread, the writer that `bank.transferWriter()` gave away. */
  openQueueBank(handle: QueueBankHandle): QueueBankWriter;
  /** In a browser: names the folder that `dist/browser` was copied to, before anything loads. Node ignores it. */
  setAssetFolder(url: string | URL): void;
}

export function bindApi(runtime: Runtime, startHost: (plan: MixerPlan) => Promise<Host>): Api {
  return {
    async createMixer(options = {}) {
      const plan = planMixer(options, true);
      return new Mixer(await startHost(plan), runtime, plan);
    },
    async createOfflineMixer(options = {}) {
      const plan = planMixer(options, false);
      // On demand, so that a page which has only live mixers does not download the renderer twice.
      const { CallerHost } = await import("./offline-host.ts");
      return new OfflineMixer(new CallerHost(plan.config, runtime), runtime, plan);
    },
    decode: (source, options = {}) => decodeOn(runtime, source, options),
    async addCodec(url) {
      if (typeof url !== "string" && !(url instanceof URL)) throw wrong("url", "the URL of a module", url);
      await runtime.decoding.addCodec(runtime.moduleUrl(url));
    },
    openQueueWriter: (handle) => new QueueWriter(handle, runtime.openPipe),
    openQueueBank: (handle) => new QueueBankWriter(handle, runtime.openPipe),
    setAssetFolder(url) {
      if (typeof url !== "string" && !(url instanceof URL)) throw wrong("url", "the URL of a folder", url);
      runtime.useAssetFolder?.(String(url));
    },
  };
}
