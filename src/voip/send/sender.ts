import { checkNumber, wrong } from "../../platform/addon.ts";
import { VoiceEncoder } from "../codec/encoder.ts";
import { type OpusLibrary, VOIP_RATE } from "../codec/library.ts";
import { BLOCK_FRAMES, blocksIn, powerOf } from "./blocks.ts";
import type { Sender, SenderHost } from "./contract.ts";
import { Gate } from "./gate.ts";
import { Intake } from "./intake.ts";
import type { SendSettings } from "./options.ts";
import { Packetizer } from "./packetizer.ts";
import { Processing } from "./processing.ts";
import { Spurts } from "./spurts.ts";

/** In seconds. A loss of capture up to this long is sent as silence, and a longer one ends the talk spurt. */
const LONGEST_BRIDGED_LOSS = 0.1;
/** Up to this long, lost capture is made up as silence, which keeps the echo canceller in step with its reference. */
const LONGEST_MADE_UP = 1;
/** The share of the way to a block's level that the smoothed level goes: 15 ms up and 100 ms down. */
const LEVEL_RISE = 0.5;
const LEVEL_FALL = 0.1;
const LOWEST_RATE = 3000;
const HIGHEST_RATE = 768000;

class MicrophoneSender implements Sender {
  speaking = false;
  readonly #host: SenderHost;
  readonly #intake = new Intake((block) => this.#takeBlock(block));
  readonly #processing: Processing;
  readonly #gate: Gate;
  readonly #packetizer: Packetizer;
  readonly #spurts: Spurts;
  #level = 0;
  #isCapturing = false;
  #isClosed = false;

  constructor(encoder: VoiceEncoder, settings: SendSettings, host: SenderHost) {
    this.#host = host;
    this.#processing = new Processing(host.libraries, (message) => host.onWarning(message));
    this.#gate = new Gate(settings);
    this.#packetizer = new Packetizer(encoder, (packet) => {
      host.onPacket({ ...packet, amplitude: this.#gate.fedLevel ?? packet.amplitude });
    });
    this.#spurts = new Spurts(this.#packetizer);
  }

  get level(): number {
    return this.#gate.fedLevel ?? this.#level;
  }

  get sending(): boolean {
    return this.#spurts.isUnderWay;
  }

  async configure(settings: SendSettings): Promise<void> {
    if (this.#isClosed) return;
    // What was said under one mode was not meant for the next.
    if (settings.transmit !== this.#gate.settings.transmit) this.#spurts.forgetPreRoll();
    this.#gate.settings = settings;
    this.#spurts.preRollBlocks = blocksIn(settings.preRoll);
    this.#packetizer.configure(settings.opus);
    this.#reportSpeaking();
    await this.#processing.configure(settings);
  }

  setPushed(pushed: boolean): void {
    this.#gate.setPushed(pushed);
  }

  feedLevel(level: number | undefined): void {
    this.#gate.fedLevel = level === undefined ? undefined : checkNumber("level", level, 0, 1);
    this.#reportSpeaking();
  }

  capture(channels: readonly Float32Array[], sampleRate: number): void {
    checkNumber("sampleRate", sampleRate, LOWEST_RATE, HIGHEST_RATE);
    if (channels.length === 0 || channels.some((samples) => samples.length !== channels[0].length)) {
      throw wrong("channels", "one or more arrays of the same length", channels);
    }
    if (this.#isClosed) return;
    this.#isCapturing = true;
    this.#intake.write(channels, sampleRate);
  }

  skip(seconds: number): void {
    const frames = Math.round(checkNumber("seconds", seconds, 0) * VOIP_RATE);
    if (frames === 0) return;
    if (!this.#isCapturing) this.#spurts.skip(frames);
    else if (seconds <= LONGEST_BRIDGED_LOSS) this.#makeUp(frames);
    else {
      const rest = frames - this.#breakOff();
      const madeUp = Math.min(rest, LONGEST_MADE_UP * VOIP_RATE);
      this.#makeUp(madeUp);
      this.#spurts.skip(rest - madeUp);
    }
  }

  reference(samples: Float32Array, sampleRate: number): void {
    checkNumber("sampleRate", sampleRate, LOWEST_RATE, HIGHEST_RATE);
    if (this.#isCapturing) this.#processing.reference(samples, sampleRate);
  }

  flush(): void {
    if (this.#isCapturing) this.#breakOff();
  }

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
    this.#isCapturing = false;
    this.#level = 0;
    this.#gate.stop();
    this.#spurts.breakOff();
    this.#reportSpeaking();
    return frames;
  }

  #takeBlock(block: Float32Array): void {
    const { detector, delayFrames } = this.#processing;
    this.#processing.process(block);
    const level = Math.min(1, Math.sqrt(powerOf(block)));
    this.#level += (level - this.#level) * (level > this.#level ? LEVEL_RISE : LEVEL_FALL);
    if (this.#isCapturing) this.#gate.advance(detector.isSpeech, Math.ceil(delayFrames / BLOCK_FRAMES));
    this.#reportSpeaking();
    if (this.#gate.isOpen) this.#spurts.send(block);
    else this.#spurts.withhold(block, detector.isAudible);
    if (this.#gate.isMuted) this.#spurts.forgetPreRoll();
    this.#host.onAudio?.(block, this.#gate.isOpen);
  }

  #reportSpeaking(): void {
    const speaking = this.#gate.isSpeaking && !this.#isClosed;
    if (speaking === this.speaking) return;
    this.speaking = speaking;
    this.#host.onSpeaking(speaking);
  }
}

/**
 * Makes a sender on the voip thread. It resolves when the libraries that `settings` need have loaded or warned, so that
 * the first words are treated like the rest.
 */
export async function openSender(opus: OpusLibrary, settings: SendSettings, host: SenderHost): Promise<Sender> {
  const sender = new MicrophoneSender(await VoiceEncoder.create(opus), settings, host);
  await sender.configure(settings);
  return sender;
}
