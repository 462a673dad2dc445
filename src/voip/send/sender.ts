import type { VoiceEncoder } from "../codec/encoder.ts";
import { VOIP_RATE } from "../codec/library.ts";
import { blocksIn, powerOf } from "./blocks.ts";
import { Gate } from "./gate.ts";
import { Intake } from "./intake.ts";
import { type Audience, commonIntent, type Intent } from "./intent.ts";
import type { SpeechLibraries } from "./libraries.ts";
import type { SpeakSettings } from "./options.ts";
import { Packetizer, type SentPacket } from "./packetizer.ts";
import { Processing } from "./processing.ts";
import { Spurts } from "./spurts.ts";

/** What a sender needs of its thread. The callbacks are called from within the sender's methods. */
export interface SenderHost {
  libraries: SpeechLibraries;
  onPacket(packet: SentPacket): void;
  /** Once for each change. It starts as false. */
  onSpeaking(speaking: boolean): void;
  /** Every 10 ms of processed audio, mono at 48 kHz, for loopback and local recording. The array is used again. */
  onAudio?(samples: Float32Array): void;
  onWarning(message: string): void;
}

/** In seconds. A loss of capture up to this long is sent as silence, and a longer one ends the talk spurt. */
const LONGEST_BRIDGED_LOSS = 0.1;
/** Up to this long, lost capture is made up as silence, which keeps the echo canceller in step with its reference. */
const LONGEST_MADE_UP = 1;
/** The share of the way to a block's level that the smoothed level goes: 15 ms up and 100 ms down. */
const LEVEL_RISE = 0.5;
const LEVEL_FALL = 0.1;

/** Turns one microphone into packets, on the voip thread. It has no timer: its clock is the audio that it is given. */
export class Sender {
  speaking = false;
  readonly #host: SenderHost;
  readonly #intake = new Intake((block) => this.#takeBlock(block));
  readonly #processing: Processing;
  readonly #gate: Gate;
  readonly #packetizer: Packetizer;
  readonly #spurts: Spurts;
  /** That of the last chunk, and what all the chunks in the unfinished block allow. Missing while nothing is captured. */
  #intents: { chunk: Intent; block: Intent } | undefined;
  #level = 0;
  #isPrepared = false;
  #isClosed = false;

  constructor(encoder: VoiceEncoder, settings: SpeakSettings, host: SenderHost) {
    this.#host = host;
    this.#processing = new Processing(host.libraries, (message) => host.onWarning(message));
    this.#gate = new Gate(settings);
    this.#packetizer = new Packetizer(encoder, (packet) => {
      host.onPacket({ ...packet, amplitude: this.#gate.fedLevel ?? packet.amplitude });
    });
    this.#spurts = new Spurts(this.#packetizer);
    void this.configure(settings);
  }

  /** The smoothed RMS level of the processed audio from 0 to 1, whether or not it is sent; or the level that is fed. */
  get level(): number {
    return this.#gate.fedLevel ?? this.#level;
  }

  get hearsEcho(): boolean | undefined {
    return this.#processing.hearsEcho;
  }

  /** Whom the audio that is being processed is for. */
  get audience(): Audience {
    return this.#intents ? this.#gate.audience : this.#gate.settings;
  }

  /** Loads the speech libraries, which a player who only listens never needs. Resolves when they run, or have warned. */
  prepare(): Promise<void> {
    this.#isPrepared = true;
    return this.configure(this.#gate.settings);
  }

  /** Resolves when the steps that are on run, or have warned. When and to whom to send comes with the audio instead. */
  async configure(settings: SpeakSettings): Promise<void> {
    if (this.#isClosed) return;
    this.#gate.settings = settings;
    this.#spurts.preRollBlocks = blocksIn(settings.preRoll);
    this.#packetizer.configure(settings.opus);
    this.#reportSpeaking();
    if (this.#isPrepared) await this.#processing.configure(settings);
  }

  /** A level from 0 to 1 that stands in for the microphone's until `undefined` is fed. */
  feedLevel(level: number | undefined): void {
    this.#gate.fedLevel = level;
    this.#reportSpeaking();
  }

  /** Mono, of any length. The rate may differ from one call to the next. */
  capture(samples: Float32Array, sampleRate: number, intent: Intent): void {
    if (this.#isClosed) return;
    const earlier = this.#intake.holdsAudio ? this.#intents?.block : undefined;
    this.#intents = { chunk: intent, block: commonIntent(earlier ?? intent, intent) };
    this.#intake.write(samples, sampleRate);
  }

  /** So many seconds of capture were lost. */
  skip(seconds: number): void {
    const frames = Math.round(seconds * VOIP_RATE);
    if (frames === 0) return;
    if (!this.#intents) this.#spurts.skip(frames);
    else if (seconds <= LONGEST_BRIDGED_LOSS) this.#makeUp(frames);
    else {
      const rest = frames - this.#breakOff();
      const madeUp = Math.min(rest, LONGEST_MADE_UP * VOIP_RATE);
      this.#makeUp(madeUp);
      this.#spurts.skip(rest - madeUp);
    }
  }

  /** The mixer's output in mono, as it is rendered. */
  reference(samples: Float32Array, sampleRate: number): void {
    if (this.#intents) this.#processing.reference(samples, sampleRate);
  }

  /** The capture has stopped: sends what is held back, and ends the talk spurt. It may start again. */
  flush(): void {
    if (!this.#intents) return;
    this.#breakOff();
    this.#processing.forgetDevice();
  }

  /** Flushes, and frees the encoder. */
  close(): void {
    if (this.#isClosed) return;
    this.flush();
    this.#isClosed = true;
    this.#packetizer.free();
    this.#reportSpeaking();
  }

  #makeUp(frames: number): void {
    this.#processing.expectMadeUp(frames);
    this.#intake.writeSilence(frames);
  }

  /** Pushes out what the processing holds, and returns how many frames of silence that took. */
  #breakOff(): number {
    this.#processing.expectMadeUp(this.#processing.delayFrames);
    const frames = this.#intake.finish(this.#processing.delayFrames);
    this.#intents = undefined;
    this.#level = 0;
    this.#gate.stop();
    this.#spurts.breakOff();
    this.#reportSpeaking();
    return frames;
  }

  #takeBlock(block: Float32Array): void {
    const { detector, delayFrames } = this.#processing;
    const gate = this.#gate;
    this.#processing.process(block);
    const level = Math.min(1, Math.sqrt(powerOf(block)));
    this.#level += (level - this.#level) * (level > this.#level ? LEVEL_RISE : LEVEL_FALL);
    if (this.#intents) {
      gate.advance(detector.isSpeech, this.#intents.block, delayFrames);
      this.#intents.block = this.#intents.chunk;
    }
    this.#reportSpeaking();
    if (gate.hasNewIntent) this.#spurts.forgetPreRoll();
    if (gate.isOpen) this.#spurts.send(block, gate.audience);
    else this.#spurts.withhold(block, detector.isAudible);
    this.#host.onAudio?.(block);
  }

  #reportSpeaking(): void {
    const speaking = this.#gate.isSpeaking && !this.#isClosed;
    if (speaking === this.speaking) return;
    this.speaking = speaking;
    this.#host.onSpeaking(speaking);
  }
}
