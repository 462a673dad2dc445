import type { VoiceEncoder } from "../codec/encoder.ts";
import { BLOCK_FRAMES, powerOf, SILENT_BLOCK } from "./blocks.ts";
import { type Audience, commonAudience, isSameAudience } from "./intent.ts";
import type { SpeakSettings } from "./options.ts";

const FRAME = 2 * BLOCK_FRAMES;
const LONGEST_PACKET = 3 * FRAME;
/** The bits of an Opus packet's first byte that say how it is coded. Alone, they stand for one frame with no data. */
const CODING_BITS = 0xfc;

export interface SentPacket {
  /** Counts the packets sent, from 0. It doesn't wrap. */
  sequence: number;
  /** Of the first sample, at 48 kHz. It keeps counting through pauses, and doesn't wrap. */
  position: number;
  /** Of a talk spurt. */
  first: boolean;
  last: boolean;
  /** The RMS level from 0 to 1, or the level that is fed from outside. */
  amplitude: number;
  /** Those for whom all the audio in it was meant. */
  audience: Audience;
  /** The receiver may keep it. */
  opus: Uint8Array;
}

type Coded = Omit<SentPacket, "sequence" | "first" | "last">;

/** Codes runs of blocks as talk spurts. A packet leaves as soon as its last block is in. */
export class Packetizer {
  /** Where the audio that has been added ends, at 48 kHz. */
  position = 0;
  readonly #encoder: VoiceEncoder;
  readonly #onPacket: (packet: SentPacket) => void;
  readonly #samples = new Float32Array(LONGEST_PACKET);
  #filled = 0;
  #framesPerPacket = 1;
  #sequence = 0;
  /** The first byte of the last packet, while a spurt is under way. */
  #coding: number | undefined;
  /** Whether DTX has found silence since the last packet was sent. */
  #isPaused = false;
  #heldBack: Coded | undefined;
  /** Of the packet that is being filled, and of the one before. */
  #audience: Audience = { channels: "all", proximity: true };
  #audienceBefore = this.#audience;

  constructor(encoder: VoiceEncoder, onPacket: (packet: SentPacket) => void) {
    this.#encoder = encoder;
    this.#onPacket = onPacket;
  }

  configure(settings: SpeakSettings["opus"]): void {
    this.#framesPerPacket = settings.framesPerPacket;
    this.#encoder.configure(settings);
  }

  /** The end of the last run was padded, so this one may have to begin later than `position`. */
  begin(position: number, audience: Audience): void {
    this.position = Math.max(this.position, position);
    // Or the first packet's FEC data would hold the end of what was said to others.
    if (this.#sequence > 0 && !isSameAudience(audience, this.#audienceBefore))
      this.#encoder.encode(new Float32Array(FRAME));
    this.#audienceBefore = audience;
  }

  add(block: Float32Array, audience: Audience): void {
    this.#audience = this.#filled === 0 ? audience : commonAudience(this.#audience, audience);
    this.#append(block);
    if (this.#filled % FRAME === 0 && this.#filled >= this.#framesPerPacket * FRAME) this.#encode(false);
  }

  /** One block of silence is more than the encoder looks ahead, so it brings out the last of the audio. */
  end(): void {
    do this.#append(SILENT_BLOCK);
    while (this.#filled % FRAME !== 0);
    this.#encode(true);
    this.#isPaused = false;
    this.#heldBack = undefined;
  }

  free(): void {
    this.#encoder.free();
  }

  #append(block: Float32Array): void {
    this.#samples.set(block, this.#filled);
    this.#filled += BLOCK_FRAMES;
    this.position += BLOCK_FRAMES;
  }

  #encode(isLast: boolean): void {
    const samples = this.#samples.subarray(0, this.#filled);
    const position = this.position - samples.length;
    this.#filled = 0;
    // A packet also holds audio of the one before: the encoder's look-ahead, and FEC data.
    const audience = commonAudience(this.#audience, this.#audienceBefore);
    this.#audienceBefore = this.#audience;
    const opus = this.#encoder.encode(samples);
    const amplitude = Math.min(1, Math.sqrt(powerOf(samples)));
    if (opus) this.#offer({ position, amplitude, audience, opus }, isLast);
    else this.#pause(position, audience);
  }

  /**
   * In a pause Opus codes one packet of the room's noise every 400 ms, which a listener would hear as a tick. Sound
   * always makes several, so the first waits for the second.
   */
  #offer(coded: Coded, isLast: boolean): void {
    if (this.#isPaused && !this.#heldBack) {
      this.#heldBack = coded;
      return;
    }
    if (this.#heldBack) this.#send(this.#heldBack, false);
    this.#heldBack = undefined;
    this.#isPaused = false;
    this.#send(coded, isLast);
  }

  /** An empty packet ends the spurt, so that a listener doesn't take the pause for a stall. */
  #pause(position: number, audience: Audience): void {
    this.#isPaused = true;
    this.#heldBack = undefined;
    if (this.#coding === undefined) return;
    this.#send({ position, amplitude: 0, audience, opus: Uint8Array.of(this.#coding & CODING_BITS) }, true);
  }

  #send(coded: Coded, last: boolean): void {
    const first = this.#coding === undefined;
    this.#coding = last ? undefined : coded.opus[0];
    this.#onPacket({ sequence: this.#sequence++, first, last, ...coded });
  }
}
