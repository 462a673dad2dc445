import type { Bus, Mixer, Playable, PlayOptions, QueueBankHandle, Submix, Voice } from "../../platform/addon.ts";
import { createQueueBank, type QueueBank } from "../../platform/addon.ts";

export const INPUT_OPTIONS = [
  "volume",
  "pitch",
  "lowpass",
  "highpass",
  "effects",
  "loop",
  "region",
  "offset",
  "at",
  "fade",
] as const;

/** As for `mixer.play`. */
export type VoipInputOptions = Pick<PlayOptions, (typeof INPUT_OPTIONS)[number]>;

const TOP_PRIORITY = 1000;

/**
 * Stands in for a microphone with what the mixer plays. The sound goes to a submix that nobody hears, and a bank's
 * monitor takes it from the render thread to the voip thread.
 */
export class SoundFeed {
  readonly handle: QueueBankHandle;
  readonly #mixer: Mixer;
  readonly #submixes: Submix[];
  readonly #bus: Bus;
  readonly #bank: QueueBank;
  readonly #voices = new Set<Voice>();

  constructor(mixer: Mixer) {
    const unheard = mixer.createSubmix({ muted: true });
    // The monitor is the mean of the channels, of which only one sounds.
    const monitor = mixer.createSubmix({ parent: unheard, volume: mixer.channels });
    this.#mixer = mixer;
    this.#submixes = [monitor, unheard];
    this.#bus = mixer.createBus({ channels: 1 });
    this.#bus.entry.carriesChat = true;
    this.#bank = createQueueBank(mixer, { monitor });
    this.handle = this.#bank.transferWriter();
    this.#voices.add(mixer.play(this.#bus, { submix: monitor, pan: -1, priority: TOP_PRIORITY }));
  }

  play(source: Playable, options: VoipInputOptions): Voice {
    const voice = this.#mixer.play(source, {
      ...options,
      sendsOnly: true,
      sends: [{ to: this.#bus }],
      priority: TOP_PRIORITY,
    }) as Voice;
    this.#voices.add(voice);
    void voice.ended.then(() => this.#voices.delete(voice));
    this.#mixer.flush();
    return voice;
  }

  /** Resolves when nothing is left of it. */
  async close(): Promise<void> {
    this.#bank.unload();
    for (const voice of this.#voices) voice.stop();
    // The voices of a submix that is removed would be heard in its parent.
    await Promise.all([...this.#voices].map(({ ended }) => ended));
    this.#bus.unload();
    for (const submix of this.#submixes) submix.remove();
  }
}
