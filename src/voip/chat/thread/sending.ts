import { QueueBankWriter, QueueWriter, type QueueWriterHandle } from "../../../platform/addon.ts";
import { MicrophoneReader } from "../../microphone/reader.ts";
import type { Sender, SentPacket } from "../../send/contract.ts";
import type { SendSettings } from "../../send/options.ts";
import { openSender } from "../../send/sender.ts";
import type { CaptureSource, SeatNews } from "../messages.ts";
import { AudioBatch } from "./audio-batch.ts";
import type { Facilities } from "./environment.ts";

/** A source that has delivered nothing for this many milliseconds has stopped. */
const LONGEST_SILENCE = 500;

export interface SendingEvents {
  packet(packet: SentPacket): void;
  speaking(speaking: boolean): void;
  news(news: SeatNews): void;
}

/** One local player's way from a microphone to packets. Its sender is made when it is first needed. */
export class Sending {
  readonly #facilities: Facilities;
  readonly #events: SendingEvents;
  #settings: SendSettings;
  #sender: Sender | undefined;
  #prepared: Promise<void> | undefined;
  #pushed = false;
  #fedLevel: number | undefined;
  #stopSource: (() => void) | undefined;
  /** A sound that stands in for a microphone holds no echo. */
  #hearsRoom = false;
  readonly #loopbacks = new Set<QueueWriter>();
  readonly #recorded = new AudioBatch();
  #recorders = 0;
  #isClosed = false;
  /** On the clock of `performance.now()`, unless the sender has been flushed since. */
  #capturedAt: number | undefined;

  constructor(facilities: Facilities, settings: SendSettings, events: SendingEvents) {
    this.#facilities = facilities;
    this.#settings = settings;
    this.#events = events;
  }

  get level(): number {
    return this.#sender?.level ?? 0;
  }

  get speaking(): boolean {
    return this.#sender?.speaking ?? false;
  }

  prepare(): Promise<void> {
    this.#prepared ??= this.#facilities.whileLoading(this.#openSender());
    return this.#prepared;
  }

  async configure(settings: SendSettings): Promise<void> {
    this.#settings = settings;
    await (this.#sender?.configure(settings) ?? this.#prepared);
  }

  setPushed(pushed: boolean): void {
    this.#pushed = pushed;
    this.#sender?.setPushed(pushed);
  }

  async feedLevel(level: number | undefined): Promise<void> {
    this.#fedLevel = level;
    if (this.#sender) this.#sender.feedLevel(level);
    else await this.prepare();
  }

  /** After `prepare`. */
  setSource(source: CaptureSource | undefined): void {
    this.#stopSource?.();
    this.#sender?.flush();
    this.#stopSource = undefined;
    this.#hearsRoom = source !== undefined && "microphone" in source;
    if (source && "input" in source) {
      const monitor = new QueueBankWriter(source.input, this.#facilities.openPipe);
      this.#stopSource = monitor.onRender((_frames, samples) => this.#capture(samples, monitor.sampleRate));
    } else if (source) {
      this.#readMicrophone(new MicrophoneReader(source.microphone));
    }
  }

  /** What the mixer has just rendered, for the echo canceller. */
  reference(samples: Float32Array, sampleRate: number): void {
    if (this.#hearsRoom) this.#sender?.reference(samples, sampleRate);
  }

  addLoopback(handle: QueueWriterHandle): void {
    this.#loopbacks.add(new QueueWriter(handle, this.#facilities.openPipe));
  }

  /** Counts recordings as they start and stop. */
  record(starts: boolean): void {
    this.#sendRecorded();
    this.#recorders += starts ? 1 : -1;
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
    this.setSource(undefined);
    this.#sender?.close();
    this.#sendRecorded();
  }

  async #openSender(): Promise<void> {
    const { opus, libraries, tell } = this.#facilities;
    const sender = await openSender(opus, this.#settings, {
      libraries,
      onPacket: this.#events.packet,
      onSpeaking: this.#events.speaking,
      onAudio: (samples) => this.#share(samples),
      onWarning: (message) => tell({ type: "warning", warning: { code: "processing-failed", message } }),
    });
    if (this.#isClosed) return sender.close();
    this.#sender = sender;
    sender.setPushed(this.#pushed);
    sender.feedLevel(this.#fedLevel);
    // They may have changed while the libraries loaded.
    await sender.configure(this.#settings);
  }

  #readMicrophone(reader: MicrophoneReader): void {
    const stop = (): void => reader.close();
    this.#stopSource = stop;
    reader.onChunk(({ samples, sampleRate, isFirst, lostFrames }) => {
      if (isFirst) this.#sender?.flush();
      this.#sender?.skip(lostFrames / sampleRate);
      this.#capture(samples, sampleRate);
    });
    void reader.ended.then(() => stop === this.#stopSource && this.setSource(undefined));
  }

  #capture(samples: Float32Array, sampleRate: number): void {
    const start = performance.now();
    this.#capturedAt = start;
    this.#sender?.capture([samples], sampleRate);
    this.#facilities.profile.endStage("capture", start);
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
