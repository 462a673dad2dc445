import {
  joinSamples,
  type QueueGroupHandle,
  QueueGroupWriter,
  QueueWriter,
  type QueueWriterHandle,
} from "../../../platform/addon.ts";
import type { VoiceEncoder } from "../../codec/encoder.ts";
import { MicrophoneReader, type MicrophoneReaderHandle } from "../../microphone/reader.ts";
import type { MicrophoneChunk } from "../../microphone/types.ts";
import { powerOf } from "../../send/blocks.ts";
import { LEAST_REFERENCE } from "../../send/headset-detector.ts";
import { type Intent, IntentTimeline } from "../../send/intent.ts";
import { intentOf, type SpeakSettings } from "../../send/options.ts";
import { Sender, type SenderHost } from "../../send/sender.ts";
import type { ThreadContext } from "./environment.ts";

/** A source that has delivered nothing for this many milliseconds has stopped. */
const LONGEST_SILENCE = 500;
/** In milliseconds. A longer run of sending would hold up the speech of others, which plays on the same thread. */
const LONGEST_TURN = 5;
/** In seconds. Listeners would drop audio that has waited this long, so a thread that is so late skips its backlog. */
const STALE = 1;
/** In seconds. Music has no longer gap. */
const LONGEST_REST = 1;

interface SendingEvents extends Pick<SenderHost, "onPacket" | "onSpeaking" | "onAudio"> {
  onRecorded(samples: Float32Array): void;
}

/** A microphone or an input that is being read. */
interface Source {
  readonly intents: IntentTimeline;
  /** Those that wait for their turn, oldest first. */
  readonly chunks: MicrophoneChunk[];
  hasEcho: boolean;
  stop(): void;
}

/** Feeds one local player's sender from a microphone or an input. The game calls it as "sending" and their key. */
export class Sending {
  readonly sender: Sender;
  readonly #context: ThreadContext;
  readonly #events: SendingEvents;
  readonly #loopbacks = new Set<QueueWriter>();
  readonly #recorded: Float32Array[] = [];
  /** The game's. */
  #intent: Intent;
  #isMuted = false;
  #prepared: Promise<void> | undefined;
  #source: Source | undefined;
  #recorders = 0;
  #hasLoudspeakers = false;
  /** Since the mixer last sounded. */
  #quietSeconds = Number.POSITIVE_INFINITY;
  /** On the clock of `performance.now()`. */
  #capturedAt = 0;

  constructor(context: ThreadContext, encoder: VoiceEncoder, settings: SpeakSettings, events: SendingEvents) {
    this.#context = context;
    this.#intent = intentOf(settings);
    this.#events = events;
    this.sender = new Sender(encoder, settings, {
      ...events,
      libraries: context.libraries,
      onAudio: (samples) => this.#share(samples),
      onWarning: (message) => context.game.warn("processing-failed", message),
    });
  }

  /**
   * A browser's echo cancellation knows of all that the page plays, but takes 20 dB off a headset for its first 3 s of
   * sound. So it stays off while the mixer's own sound shows a headset, or is about to tell.
   */
  get needsBrowserCanceller(): boolean {
    const hearsEcho = this.sender.hearsEcho;
    this.#hasLoudspeakers ||= hearsEcho === true;
    return this.#hasLoudspeakers || (hearsEcho === undefined && this.#quietSeconds > LONGEST_REST);
  }

  prepare(): Promise<void> {
    this.#prepared ??= this.#context.whileLoading(this.sender.prepare());
    return this.#prepared;
  }

  /** `at` is when the game made the call, by `Date.now()`. */
  configure(settings: SpeakSettings, intent: Intent, at: number): Promise<void> {
    this.#intent = intent;
    this.#source?.intents.change(this.#allowed, at);
    return this.sender.configure(settings);
  }

  /** While the server has muted the player nothing is coded or sent, whatever the game asks for. */
  setMuted(isMuted: boolean): void {
    if (isMuted === this.#isMuted) return;
    this.#isMuted = isMuted;
    this.#source?.intents.change(this.#allowed, Date.now());
  }

  feedLevel(level: number | undefined): void {
    this.sender.feedLevel(level);
  }

  readMicrophone(handle: MicrophoneReaderHandle): void {
    const reader = new MicrophoneReader(handle);
    const source = this.#read(true, () => reader.close());
    reader.onChunk((chunk) => this.#queue(source, chunk));
    void reader.ended.then(() => source === this.#source && this.stopReading());
  }

  /** Reads what the mixer renders to a group's monitor. */
  readInput(handle: QueueGroupHandle): void {
    const monitor = new QueueGroupWriter(handle, this.#context.openPipe);
    const format = { sampleRate: monitor.sampleRate, isFirst: false, lostFrames: 0 };
    const stop = monitor.onRender((_frames, samples) =>
      this.#queue(source, { ...format, samples: samples.slice(), deliveredAt: Date.now() / 1000 }),
    );
    const source = this.#read(false, stop);
  }

  stopReading(): void {
    this.#source?.stop();
    this.#source = undefined;
    this.sender.flush();
  }

  /** Whether the input can hold an echo of the mixer. */
  expectEcho(hasEcho: boolean): void {
    if (this.#source) this.#source.hasEcho = hasEcho;
  }

  loopBack(writer: QueueWriterHandle): void {
    this.#loopbacks.add(new QueueWriter(writer, this.#context.openPipe));
  }

  record(isStarting: boolean): void {
    this.#sendRecorded();
    this.#recorders += isStarting ? 1 : -1;
  }

  /** What the mixer has just rendered, for the echo canceller. */
  reference(samples: Float32Array, sampleRate: number): void {
    this.#quietSeconds = powerOf(samples) > LEAST_REFERENCE ? 0 : this.#quietSeconds + samples.length / sampleRate;
    if (this.#source?.hasEcho) this.sender.reference(samples, sampleRate);
  }

  /** From a timer. An unplugged microphone or a suspended mixer must not leave the player speaking for ever. */
  tick(): void {
    this.#sendRecorded();
    if (performance.now() - this.#capturedAt >= LONGEST_SILENCE && !this.#source?.chunks.length) this.sender.flush();
  }

  close(): void {
    this.stopReading();
    this.sender.close();
    this.#sendRecorded();
  }

  get #allowed(): Intent {
    return this.#isMuted ? { ...this.#intent, transmit: "off", pushedKeys: [] } : this.#intent;
  }

  #read(hasEcho: boolean, stop: () => void): Source {
    this.stopReading();
    this.#source = { intents: new IntentTimeline(this.#allowed), chunks: [], hasEcho, stop };
    return this.#source;
  }

  #queue(source: Source, chunk: MicrophoneChunk): void {
    if (source.chunks.push(chunk) === 1) queueMicrotask(() => this.#takeTurn(source));
  }

  /** Audio and the game's calls come by different ways, and audio must not overtake a call that was made before its capture. */
  #takeTurn(source: Source): void {
    const { chunks, intents } = source;
    let left = chunks.length;
    this.#context.afterCalls(() => {
      if (source !== this.#source) return;
      const start = performance.now();
      const isStale = Date.now() / 1000 - chunks[0].deliveredAt > STALE;
      do this.#capture(chunks.shift() as MicrophoneChunk, intents, isStale);
      while (--left > 0 && (isStale || performance.now() - start < LONGEST_TURN));
      this.#capturedAt = start;
      this.#context.profile.endStage("capture", start);
      if (chunks.length > 0) this.#takeTurn(source);
    });
  }

  #capture(chunk: MicrophoneChunk, intents: IntentTimeline, isStale: boolean): void {
    const { samples, sampleRate, isFirst, lostFrames, deliveredAt } = chunk;
    const seconds = (lostFrames + samples.length) / sampleRate;
    const intent = intents.next(1000 * seconds, Math.round(1000 * deliveredAt));
    if (isFirst || isStale) this.sender.flush();
    this.sender.skip(isStale ? seconds : lostFrames / sampleRate);
    if (!isStale) this.sender.capture(samples, sampleRate, intent);
  }

  #sendRecorded(): void {
    if (this.#recorded.length > 0) this.#events.onRecorded(joinSamples(this.#recorded.splice(0)));
  }

  #share(samples: Float32Array): void {
    this.#events.onAudio?.(samples);
    if (this.#recorders > 0) this.#recorded.push(samples.slice());
    for (const writer of this.#loopbacks) {
      if (writer.closed) this.#loopbacks.delete(writer);
      else void writer.write([samples]);
    }
  }
}
