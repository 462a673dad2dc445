import {
  type Bus,
  createQueueGroup,
  isAudioBuffer,
  type Mixer,
  outlastStops,
  type Playable,
  packError,
  type QueueGroup,
  type QueueGroupHandle,
  type SoundInput,
  type Submix,
  schema as s,
  TuttiError,
  unpackError,
  type Voice,
} from "../../platform/addon.ts";
import type { Remote } from "../channel.ts";
import type { Microphone, RemoteMicrophoneReader } from "../microphone/microphone.ts";
import { playOption } from "./route-voices.ts";
import type { Sending } from "./thread/sending.ts";

const inputOptions = s.options({
  volume: playOption<"volume">(),
  pitch: playOption<"pitch">(),
  lowpass: playOption<"lowpass">(),
  highpass: playOption<"highpass">(),
  effects: playOption<"effects">(),
  loop: playOption<"loop">(),
  region: playOption<"region">(),
  offset: playOption<"offset">(),
  at: playOption<"at">(),
  fade: playOption<"fade">(),
});

/** As for `mixer.play`. */
export type VoipInputOptions = s.Input<typeof inputOptions>;

const TOP_PRIORITY = 1000;

/**
 * Stands in for a microphone with what the mixer plays. The sound goes to a submix that nobody hears, and a group's
 * monitor takes it from the render thread to the voip thread.
 */
class SoundFeed {
  readonly handle: QueueGroupHandle;
  /** Until the voip thread reads it. */
  starting: Promise<void> | undefined;
  readonly #mixer: Mixer;
  readonly #submixes: Submix[];
  readonly #bus: Bus;
  readonly #group: QueueGroup;
  readonly #voices = new Set<Voice>();

  constructor(mixer: Mixer) {
    const unheard = mixer.createSubmix({ muted: true });
    // The monitor is the mean of the channels, of which only one sounds.
    const monitor = mixer.createSubmix({ parent: unheard, volume: mixer.channels });
    this.#mixer = mixer;
    this.#submixes = [monitor, unheard];
    this.#bus = mixer.createBus({ channels: 1 });
    outlastStops(this.#bus);
    this.#group = createQueueGroup(mixer, { monitor });
    this.handle = this.#group.transferWriter();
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
    this.#group.unload();
    for (const voice of this.#voices) voice.stop();
    // The voices of a submix that is removed would be heard in its parent.
    await Promise.all([...this.#voices].map(({ ended }) => ended));
    this.#bus.unload();
    for (const submix of this.#submixes) submix.remove();
  }
}

/** One use of the microphone. `reader` is missing until the device has opened. */
interface Opening {
  done: Promise<void>;
  /** Whether the device has been asked for. */
  hasAsked?: boolean;
  reader?: RemoteMicrophoneReader;
}

export function needsLoading(input: Playable | SoundInput): input is SoundInput {
  if (typeof input !== "object" || input === null) return true;
  return (
    [URL, Blob, ArrayBuffer, Array].some((kind) => input instanceof kind) || isAudioBuffer(input) || "buffer" in input
  );
}

/** @internal What a local player speaks into: a microphone, which is open only while it is needed, or sounds in its place. */
export class PlayerInput {
  microphone: Microphone | undefined;
  /** Why the microphone last failed to open. */
  error: TuttiError | undefined;
  /** Resolves when the speech libraries have loaded or failed, which comes before the device is asked for. */
  prepared: Promise<void> = Promise.resolve();
  readonly #mixer: Mixer;
  readonly #sending: Remote<Sending>;
  #isNeeded = false;
  #cancelsEcho = false;
  #needsCanceller = true;
  #isClosed = false;
  #opening: Opening | undefined;
  #feed: SoundFeed | undefined;

  constructor(mixer: Mixer, sending: Remote<Sending>) {
    this.#mixer = mixer;
    this.#sending = sending;
  }

  /** Rejects only the call that tried to open the device, so that a refusal is reported once. */
  async configure(isNeeded: boolean, cancelsEcho: boolean): Promise<void> {
    this.#cancelsEcho = cancelsEcho;
    this.#switchCanceller();
    if (isNeeded === this.#isNeeded) return this.#opening?.done.catch(() => {});
    this.#isNeeded = isNeeded;
    if (this.microphone) await this.use(this.microphone);
  }

  /** A browser's canceller hides the echo, so once it is on it stays on until the microphone closes. */
  adviseCanceller(isNeeded: boolean): void {
    this.#needsCanceller = isNeeded || (this.#needsCanceller && this.#opening?.hasAsked === true);
    this.#switchCanceller();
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
    s.parse("playInput", inputOptions, options);
    const loaded = needsLoading(input) ? await this.#mixer.load(input) : undefined;
    const { microphone } = this;
    try {
      if (this.#isClosed) throw new TuttiError("closed", "The player has left the chat");
      const feed = this.#feed ?? this.#makeFeed();
      if (feed.starting) await feed.starting;
      if (feed !== this.#feed) throw new TuttiError("closed", "The player's input was closed before the sound began");
      const voice = feed.play(loaded ?? (input as Playable), options);
      // A queue may carry the game's own capture. Any other sound holds no echo, even if it is played aloud as well.
      this.#sending.expectEcho("transferWriter" in Object(input));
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
      const prepared = this.#sending.ask.prepare();
      this.prepared = prepared.catch(() => {});
      await prepared;
      if (opening !== this.#opening) return;
      opening.hasAsked = true;
      this.#switchCanceller();
      const reader = await microphone.createRemoteReader();
      if (opening !== this.#opening) return reader.close();
      opening.reader = reader;
      await this.#sending.ask.readMicrophone(reader.handle);
    } catch (thrown) {
      if (opening !== this.#opening) return;
      this.error = thrown instanceof TuttiError ? thrown : unpackError(packError(thrown, "device-failed"));
      throw this.error;
    }
  }

  #makeFeed(): SoundFeed {
    const feed = new SoundFeed(this.#mixer);
    this.#letGo();
    this.microphone = this.error = undefined;
    this.#feed = feed;
    feed.starting = this.#sending.ask.prepare().then(async () => {
      if (feed === this.#feed) await this.#sending.ask.readInput(feed.handle);
      feed.starting = undefined;
    });
    return feed;
  }

  #switchCanceller(): void {
    if (this.#opening?.hasAsked) this.microphone?.wantEchoCancellation(this.#cancelsEcho && this.#needsCanceller);
  }

  #letGo(): void {
    if (this.#opening || this.#feed) this.#sending.stopReading();
    this.#opening?.reader?.close();
    if (this.#opening) this.microphone?.wantEchoCancellation(false);
    void this.#feed?.close();
    this.#opening = this.#feed = undefined;
  }
}
