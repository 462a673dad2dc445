import type { FileInput, Host } from "../control/host.ts";
import { Mixer } from "../control/mixer.ts";
import { type MixerOptions, type MixerPlan, type OfflineMixerOptions, planMixer } from "../control/mixer-options.ts";
import type { OfflineMixer } from "../control/offline-mixer.ts";
import * as schema from "../control/schema.ts";
import { type DecodedSound, type DecodeOptions, decodeOn } from "../control/sounds/files.ts";
import { QueueWriter, type QueueWriterHandle } from "../control/sounds/queue-writer.ts";
import { MIXER_WATCHER } from "../protocol/definitions.ts";
import type { Runtime } from "./runtime.ts";

/** The package's functions that depend on the platform. Their doc comments are in `index.ts`. */
export interface Api {
  createMixer(options?: MixerOptions): Promise<Mixer>;
  createOfflineMixer(options?: OfflineMixerOptions): Promise<OfflineMixer>;
  decode(source: FileInput | readonly FileInput[], options?: DecodeOptions): Promise<DecodedSound>;
  addCodec(url: string | URL): Promise<void>;
  openQueueWriter(handle: QueueWriterHandle): QueueWriter;
  setAssetFolder(url: string | URL): void;
}

export function bindApi(runtime: Runtime, startHost: (plan: MixerPlan) => Promise<Host>): Api {
  return {
    async createMixer(options = {}) {
      const plan = planMixer(options, true);
      const mixer = new Mixer(await startHost(plan), runtime, plan);
      (globalThis as { [MIXER_WATCHER]?: (made: Mixer) => void })[MIXER_WATCHER]?.(mixer);
      return mixer;
    },
    async createOfflineMixer(options = {}) {
      const plan = planMixer(options, false);
      // On demand, so that a page which has only live mixers does not download the renderer twice.
      const [{ CallerHost }, { OfflineMixer }] = await Promise.all([
        import("./offline-host.ts"),
        import("../control/offline-mixer.ts"),
      ]);
      return new OfflineMixer(new CallerHost(plan.config, runtime), runtime, plan);
    },
    decode: (source, options = {}) => decodeOn(runtime, source, options),
    async addCodec(url) {
      schema.check("url", schema.url("the URL of a module"), url);
      await runtime.decoding.addCodec(runtime.moduleUrl(url));
    },
    openQueueWriter: (handle) => new QueueWriter(handle, runtime.openPipe),
    setAssetFolder(url) {
      schema.check("url", schema.url("the URL of a folder"), url);
      runtime.useAssetFolder?.(String(url));
    },
  };
}
