import { QueueGroupWriter, QueueWriter } from "../../../platform/addon.ts";
import { MicrophoneReader } from "../../microphone/reader.ts";
import type { MicrophoneChunk } from "../../microphone/types.ts";
import { powerOf } from "../../send/blocks.ts";
import { LEAST_REFERENCE } from "../../send/headset-detector.ts";
import { type Audience, type Intent, IntentTimeline } from "../../send/intent.ts";
import type { SpeakSettings } from "../../send/options.ts";
import type { SentPacket } from "../../send/packetizer.ts";
import { Sender } from "../../send/sender.ts";
import type { CaptureSource, PlayerNews, SendingOrder } from "../messages.ts";
import { AudioBatch, type ThreadContext } from "./environment.ts";

/** A source that has delivered nothing for this many milliseconds has stopped. */
const LONGEST_SILENCE = 500;
/** In milliseconds. A longer run of sending would hold up the speech of others, which plays on the same thread. */
const LONGEST_TURN = 5;
/** In seconds. Listeners would drop audio that has waited this long, so a thread that is so late skips its backlog. */
const STALE = 1;
/** In seconds. Music has no longer gap. */
const LONGEST_REST = 1;

export interface SendingEvents {
  packet(packet: SentPacket): void;
  speaking(speaking: boolean): void;
  news(news: PlayerNews): void;
}

/** A microphone or an input that is being read. */
interface Source {
  readonly intents: IntentTimeline;
  /** Those that wait for their turn, oldest first. */
  readonly chunks: MicrophoneChunk[];
  hasEcho: boolean;
  stop(): void;
}

/** One local player's way from a microphone to packets. Its sender is made when it is first needed. */
export class Sending {
  readonly #context: ThreadContext;
  readonly #events: SendingEvents;
  readonly #loopbacks = new Set<QueueWriter>();
  readonly #recorded = new AudioBatch();
  #settings: SpeakSettings;
  #intent: Intent;
  #sender: Sender | undefined;
  #prepared: Promise<void> | undefined;
  #fedLevel: number | undefined;
  #source: Source | undefined;
  #recorders = 0;
  #hasLoudspeakers = false;
  /** Since the mixer last sounded. */
  #quietSeconds = Number.POSITIVE_INFINITY;
  #isClosed = false;
  /** On the clock of `performance.now()`, unless the sender has been flushed since. */
  #capturedAt: number | undefined;

  constructor(context: ThreadContext, settings: SpeakSettings, events: SendingEvents) {
    this.#context = context;
    this.#settings = settings;
    this.#intent = { ...settings, pushed: false };
    this.#events = events;
  }

  get level(): number {
    return this.#sender?.level ?? 0;
  }

  get speaking(): boolean {
    return this.#sender?.speaking ?? false;
  }

  /**
   * A browser's echo cancellation knows of all that the page plays, but takes 20 dB off a headset for its first 3 s of
   * sound. So it stays off while the mixer's own sound shows a headset, or is about to tell.
   */
  get needsBrowserCanceller(): boolean {
    const hearsEcho = this.#sender?.hearsEcho;
    this.#hasLoudspeakers ||= hearsEcho === true;
    return this.#hasLoudspeakers || (hearsEcho === undefined && this.#quietSeconds > LONGEST_REST);
  }

  /** Whom the audio that is being processed is for. */
  get audience(): Audience {
    return this.#sender?.audience ?? this.#intent;
  }

  async obey(order: SendingOrder): Promise<void> {
    switch (order.type) {
      case "prepare":
        return this.#prepare();
      case "configure":
        this.#settings = order.settings;
        this.#intent = { ...order.settings, pushed: order.pushed };
        this.#source?.intents.change(this.#intent, order.at);
        return this.#sender?.configure(order.settings) ?? this.#prepared;
      case "level":
        this.#fedLevel = order.level;
        return this.#sender ? this.#sender.feedLevel(order.level) : this.#prepare();
      case "source":
        return this.#setSource(order.source);
      case "echo":
        if (this.#source) this.#source.hasEcho = order.on;
        break;
      case "loopback":
        this.#loopbacks.add(new QueueWriter(order.writer, this.#context.openPipe));
        break;
      case "record":
        this.#sendRecorded();
        this.#recorders += order.on ? 1 : -1;
    }
  }

  /** What the mixer has just rendered, for the echo canceller. */
  reference(samples: Float32Array, sampleRate: number): void {
    this.#quietSeconds = powerOf(samples) > LEAST_REFERENCE ? 0 : this.#quietSeconds + samples.length / sampleRate;
    if (this.#source?.hasEcho) this.#sender?.reference(samples, sampleRate);
  }

  /** From a timer. An unplugged microphone or a suspended mixer must not leave the player speaking for ever. */
  tick(): void {
    this.#sendRecorded();
    if (this.#capturedAt === undefined || performance.now() - this.#capturedAt < LONGEST_SILENCE) return;
    this.#capturedAt = undefined;
    this.#sender?.flush();
  }

  close(): void {
    this.#isClosed = true;
    this.#setSource(undefined);
    this.#sender?.close();
    this.#sendRecorded();
  }

  #prepare(): Promise<void> {
    this.#prepared ??= this.#context.whileLoading(this.#openSender());
    return this.#prepared;
  }

  async #openSender(): Promise<void> {
    const { opus, libraries, tell } = this.#context;
    const sender = await Sender.open(opus, this.#settings, {
      libraries,
      onPacket: this.#events.packet,
      onSpeaking: this.#events.speaking,
      onAudio: (samples) => this.#share(samples),
      onWarning: (message) => tell({ type: "warning", warning: { code: "processing-failed", message } }),
    });
    if (this.#isClosed) return sender.close();
    this.#sender = sender;
    sender.feedLevel(this.#fedLevel);
    // They may have changed while the libraries loaded.
    await sender.configure(this.#settings);
  }

  #setSource(given: CaptureSource | undefined): void {
    this.#source?.stop();
    this.#source = undefined;
    this.#sender?.flush();
    if (!given) return;
    const source: Source = { intents: new IntentTimeline(this.#intent), chunks: [], hasEcho: false, stop() {} };
    this.#source = source;
    if ("input" in given) {
      const monitor = new QueueGroupWriter(given.input, this.#context.openPipe);
      const format = { sampleRate: monitor.sampleRate, isFirst: false, lostFrames: 0 };
      source.stop = monitor.onRender((_frames, samples) =>
        this.#queue(source, { ...format, samples: samples.slice(), deliveredAt: Date.now() / 1000 }),
      );
    } else {
      const reader = new MicrophoneReader(given.microphone);
      source.hasEcho = true;
      source.stop = () => reader.close();
      reader.onChunk((chunk) => this.#queue(source, chunk));
      void reader.ended.then(() => source === this.#source && this.#setSource(undefined));
    }
  }

  #queue(source: Source, chunk: MicrophoneChunk): void {
    if (source.chunks.push(chunk) === 1) queueMicrotask(() => this.#takeTurn(source));
  }

  /** Audio and orders come by different ways, and audio must not overtake an order that was given before its capture. */
  #takeTurn(source: Source): void {
    const { chunks, intents } = source;
    let left = chunks.length;
    this.#context.afterOrders(() => {
      if (source !== this.#source) return;
      const start = performance.now();
      const isStale = Date.now() / 1000 - chunks[0].deliveredAt > STALE;
      do this.#capture(chunks.shift() as MicrophoneChunk, intents, isStale);
      while (--left > 0 && (isStale || performance.now() - start < LONGEST_TURN));
      this.#capturedAt = start;
      this.#context.profile.endStage("capture", start);
      if (chunks.length > 0) setTimeout(() => this.#takeTurn(source));
    });
  }

  #capture(chunk: MicrophoneChunk, intents: IntentTimeline, isStale: boolean): void {
    const { samples, sampleRate, isFirst, lostFrames, deliveredAt } = chunk;
    const seconds = (lostFrames + samples.length) / sampleRate;
    const intent = intents.next(1000 * seconds, Math.round(1000 * deliveredAt));
    if (isFirst || isStale) this.#sender?.flush();
    this.#sender?.skip(isStale ? seconds : lostFrames / sampleRate);
    if (!isStale) this.#sender?.capture(samples, sampleRate, intent);
  }

  #sendRecorded(): void {
    const samples = this.#recorded.take();
    if (samples) this.#events.news({ type: "recorded", samples });
  }

  #share(samples: Float32Array): void {
    if (this.#recorders > 0) this.#recorded.add(samples);
    for (const writer of this.#loopbacks) {
      if (writer.closed) this.#loopbacks.delete(writer);
      else void writer.write([samples]);
    }
  }
}
