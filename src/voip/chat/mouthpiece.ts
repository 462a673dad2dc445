import type { Mixer, Playable, SoundInput, Voice } from "../../platform/addon.ts";
import { checkOptions, isAudioBuffer, packError, TuttiError, unpackError } from "../../platform/addon.ts";
import type { Microphone, RemoteMicrophoneReader } from "../microphone/microphone.ts";
import type { SeatOrder } from "./messages.ts";
import { INPUT_OPTIONS, SoundFeed, type VoipInputOptions } from "./sound-feed.ts";

type Ask = (order: SeatOrder, transfer?: readonly object[]) => Promise<void>;

/** One use of the microphone. `reader` is missing until the device has opened. */
interface Opening {
  done: Promise<void>;
  reader?: RemoteMicrophoneReader;
}

export function needsLoading(input: Playable | SoundInput): input is SoundInput {
  if (typeof input !== "object" || input === null) return true;
  return (
    [URL, Blob, ArrayBuffer, Array].some((kind) => input instanceof kind) || isAudioBuffer(input) || "buffer" in input
  );
}

/** What a local player speaks into: a microphone, which is open only while it is needed, or sounds in its place. */
export class Mouthpiece {
  microphone: Microphone | undefined;
  /** Why the microphone last failed to open. */
  error: TuttiError | undefined;
  /** Resolves when the speech libraries have loaded or failed, which comes before the device is asked for. */
  prepared: Promise<void> = Promise.resolve();
  readonly #mixer: Mixer;
  readonly #ask: Ask;
  #isNeeded = false;
  #isClosed = false;
  #opening: Opening | undefined;
  #feed: { feed: SoundFeed; isReady: boolean; ready: Promise<void> } | undefined;

  constructor(mixer: Mixer, ask: Ask) {
    this.#mixer = mixer;
    this.#ask = ask;
  }

  /** Rejects only the call that tried to open the device, so that a refusal is reported once. */
  async setNeeded(isNeeded: boolean): Promise<void> {
    if (isNeeded === this.#isNeeded) return this.#opening?.done.catch(() => {});
    this.#isNeeded = isNeeded;
    if (this.microphone) await this.use(this.microphone);
  }

  async use(microphone: Microphone | undefined): Promise<void> {
    if (this.#isClosed) return;
    this.#letGo();
    this.microphone = microphone;
    this.error = undefined;
    if (!microphone || !this.#isNeeded) return;
    const opening: Opening = { done: Promise.resolve() };
    this.#opening = opening;
    opening.done = this.#open(microphone, opening);
    await opening.done;
  }

  /** Waits for nothing if an earlier call has made the way, and the input is loaded. */
  async play(input: Playable | SoundInput, options: VoipInputOptions): Promise<Voice> {
    checkOptions("playInput's options", options, INPUT_OPTIONS);
    const loaded = needsLoading(input) ? await this.#mixer.load(input) : undefined;
    const { microphone } = this;
    try {
      if (this.#isClosed) throw new TuttiError("closed", "The player has left the chat");
      const way = this.#feed ?? this.#makeFeed();
      if (!way.isReady) await way.ready;
      way.isReady = true;
      if (way !== this.#feed) throw new TuttiError("closed", "The player's input was closed before the sound began");
      const voice = way.feed.play(loaded ?? (input as Playable), options);
      void voice.ended.then(() => loaded?.unload());
      return voice;
    } catch (thrown) {
      loaded?.unload();
      // A sound that was refused must not cost the player their microphone.
      if (microphone && this.#feed) await this.use(microphone).catch(() => {});
      throw thrown;
    }
  }

  close(): void {
    this.#letGo();
    this.#isClosed = true;
  }

  async #open(microphone: Microphone, opening: Opening): Promise<void> {
    try {
      // First, or the reader would fill up with stale sound meanwhile.
      const prepared = this.#ask({ type: "prepare" });
      this.prepared = prepared.catch(() => {});
      await prepared;
      if (opening !== this.#opening) return;
      const reader = await microphone.createRemoteReader();
      if (opening !== this.#opening) return reader.close();
      opening.reader = reader;
      await this.#ask({ type: "source", source: { microphone: reader.handle } }, [reader.handle.port]);
    } catch (thrown) {
      if (opening !== this.#opening) return;
      this.error = thrown instanceof TuttiError ? thrown : unpackError(packError(thrown, "device-failed"));
      throw this.error;
    }
  }

  #makeFeed(): { feed: SoundFeed; isReady: boolean; ready: Promise<void> } {
    const feed = new SoundFeed(this.#mixer);
    this.#letGo();
    this.microphone = this.error = undefined;
    const ready = this.#ask({ type: "prepare" }).then(async () => {
      if (feed === this.#feed?.feed)
        await this.#ask({ type: "source", source: { input: feed.handle } }, [feed.handle.port]);
    });
    this.#feed = { feed, isReady: false, ready };
    return this.#feed;
  }

  #letGo(): void {
    if (this.#opening || this.#feed) void this.#ask({ type: "source", source: undefined });
    this.#opening?.reader?.close();
    void this.#feed?.feed.close();
    this.#opening = this.#feed = undefined;
  }
}
