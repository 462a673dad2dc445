import { contentsOf, type Definition, type Registered, registry } from "../protocol/definitions.ts";
import { takingTurns } from "../protocol/requests.ts";
import type { Host, Platform } from "./host.ts";
import { Mixer } from "./mixer.ts";
import type { MixerPlan } from "./mixer-options.ts";
import { check, number } from "./schema.ts";
import { type AudioBuffer, createAudioBuffer } from "./sounds/audio-buffer.ts";

/** A host that its caller paces. */
export interface OfflineHost extends Host {
  /**
   * Renders into `channels` from frame `from` on, and returns how far it got. It stops early wherever the game may
   * want to react, and at the same frames however the output is split.
   */
  renderInto(channels: readonly Float32Array[], from: number): number;
  /** Makes definitions known to the renderer. */
  adopt(definitions: readonly Registered[]): void;
  /** Delivers the reports so far, and resolves once the game has had its turn and the streams are filled. */
  yieldToEvents(): Promise<void>;
}

/** Samples in one `render` call: 4 GiB of them. */
const MAX_SAMPLES = 2 ** 30;

/** A mixer with no device and no clock. For one `seed` and one set of commands, its output is always the same. */
export class OfflineMixer extends Mixer {
  readonly #host: OfflineHost;
  readonly #inTurn = takingTurns();

  /** @internal */
  constructor(host: OfflineHost, platform: Platform, plan: MixerPlan) {
    super(host, platform, plan);
    this.#host = host;
  }

  /** Renders the next `seconds`, to the nearest frame, on the calling thread. Call it again to go on. */
  async render(seconds: number): Promise<AudioBuffer> {
    const longest = Math.floor(MAX_SAMPLES / this.channels / this.sampleRate);
    const frames = Math.round(check("seconds", number(0, longest), seconds) * this.sampleRate);
    return this.#inTurn(() => this.#render(frames));
  }

  /** As on any mixer. Here the render thread is the caller's, so what `defineEffect` or `defineSource` returned will do too. */
  override async addModule(module: string | URL | { readonly definition: Definition }): Promise<void> {
    const added = registry().find(
      ({ definition }) => definition === (module as { definition?: Definition })?.definition,
    );
    if (!added) return super.addModule(module as string);
    this.#host.adopt([added]);
    this.modules.take("The definition", contentsOf([added]), added);
  }

  /** An offline mixer's time passes only in `render`, so there is nothing to suspend. */
  override async suspend(): Promise<void> {}

  /** @internal */
  protected override async untilTimed(done: Promise<unknown>): Promise<void> {
    // After the caller's turn, in which it may begin to render.
    await Promise.resolve();
    await Promise.race([done, this.#inTurn(async () => {})]);
  }

  async #render(frames: number): Promise<AudioBuffer> {
    const { link, taps } = this.core;
    const { reloads } = this.loader;
    link.checkOpen();
    const buffer = createAudioBuffer(this.sampleRate, this.channels, frames);
    const channels = Array.from({ length: this.channels }, (_, channel) => buffer.getChannelData(channel));
    for (let done = 0; done < frames; ) {
      while (reloads.size > 0) await Promise.all(reloads);
      link.flush();
      link.checkOpen();
      done = this.#host.renderInto(channels, done);
      taps.deliverSoon();
      await this.#host.yieldToEvents();
      await taps.catchUp();
    }
    return buffer;
  }
}
