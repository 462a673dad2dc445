import type { VoiceDecoder } from "../codec/decoder.ts";
import { recoverableFrames } from "../codec/packet.ts";
import type { JitterCounters } from "./contract.ts";
import type { DelayTarget } from "./delay-target.ts";
import { CONCEALMENT_STEP, countGap, gapBetween, LONGEST_CONCEALMENT } from "./gap.ts";
import type { PacketQueue } from "./packet-queue.ts";
import { Stretcher } from "./stretcher.ts";
import { Tape } from "./tape.ts";
import { MS } from "./time.ts";
import type { PlacedPacket } from "./timeline.ts";

const FADE_IN = 2.5 * MS;
const FADE_OUT = 5 * MS;
const LONGEST_SILENCE = 2.5 * MS;
/** More packets than this missing in a row are an outage, against which FEC is no help. */
const LONGEST_LOSS_RUN = 3;

/** Chooses the next piece of audio whenever the tape has run out: a packet, its FEC data, concealment or silence. */
export class Playout<Tag> {
  readonly tape = new Tape();
  /** The packet that the piece on the tape came from, if it came from one. */
  source: PlacedPacket<Tag> | undefined;
  /** The last packet that was played or skipped. */
  previous: PlacedPacket<Tag> | undefined;
  /** False once the audio has been faded out. */
  sounding = false;
  readonly #queue: PacketQueue<Tag>;
  readonly #target: DelayTarget;
  readonly #counters: JitterCounters;
  readonly #stretcher = new Stretcher();
  /** Concealment made since the last packet. */
  #concealed = 0;
  /** When concealment gave way to silence, if it has. */
  #gaveUpAt: number | undefined;
  /** Whether the gap before the next packet has been dealt with. */
  #bridged = false;
  /** Whether packets have been skipped since the decoder last ran. */
  #skipped = false;

  constructor(queue: PacketQueue<Tag>, target: DelayTarget, counters: JitterCounters) {
    this.#queue = queue;
    this.#target = target;
    this.#counters = counters;
  }

  /** Loads the piece that will be read from `time` on. It may load nothing, having got rid of a packet instead. */
  advance(decoder: VoiceDecoder, time: number): void {
    const next = this.#queue.head;
    this.source = undefined;
    if (this.#skipped && this.sounding) this.#fadeAway(decoder);
    else if (!next) this.#fill(decoder, time, LONGEST_SILENCE);
    else if (this.#bridged) this.#play(decoder, next, time);
    else this.#approach(decoder, next, time);
  }

  /** Drops the packet whose turn is next. */
  skip(time: number): void {
    const next = this.#queue.head;
    if (!next) return;
    this.#endGap(next, time, 0);
    this.#pass(next);
    this.#counters.skippedFrames += next.frames;
    this.#skipped = true;
  }

  #approach(decoder: VoiceDecoder, next: PlacedPacket<Tag>, time: number): void {
    const { previous } = this;
    const missing = previous ? next.sequence - previous.sequence - 1 : 0;
    const gap = previous && gapBetween(previous, next);
    const isUnbroken = this.sounding && gap !== undefined && gap.paused === 0;
    if (missing > 0 && missing <= LONGEST_LOSS_RUN) this.#target.noteLoss(next.sequence - 1);
    const dueIn = Math.ceil(next.position + this.#target.delay - time);

    let fec = gap && !next.first ? recoverableFrames(next.opus) : 0;
    if (fec > (gap?.lost ?? 0)) fec = 0;
    // Where concealment has already stood in for the lost audio, playing that as well would add delay.
    const isCovered = isUnbroken ? this.#concealed > gap.lost - fec : this.sounding;
    if (isCovered && dueIn < fec - CONCEALMENT_STEP) fec = 0;

    // Speech keeps its rhythm across a loss. After a pause it can start at the target delay, with no stretching.
    const wait = (isUnbroken ? gap.lost - this.#concealed : dueIn) - fec;
    if (wait > 0) {
      this.#fill(decoder, time, Math.min(wait, LONGEST_SILENCE));
      return;
    }
    if (this.#skipped && previous) decoder.decode(previous.opus); // Its state is then near the encoder's.
    this.#skipped = false;
    const recovered = fec > 0 ? decoder.recover(next.opus, fec) : undefined;
    this.#endGap(next, time, recovered?.length ?? 0);
    this.#bridged = true;
    if (!recovered) return;
    this.#counters.recoveredFrames += recovered.length;
    this.#load(recovered, next, time - next.position + fec);
  }

  #play(decoder: VoiceDecoder, packet: PlacedPacket<Tag>, time: number): void {
    const audio = decoder.decode(packet.opus);
    if (!audio) {
      this.#counters.invalidPackets++;
      this.#queue.removeHead();
      this.#bridged = false;
      return;
    }
    this.#pass(packet);
    this.#counters.decodedFrames += audio.length;
    this.#load(audio, packet, time - packet.position);
    if (packet.last) this.#fadeOut(FADE_OUT);
  }

  #load(audio: Float32Array, source: PlacedPacket<Tag>, delay: number): void {
    const { tape } = this;
    tape.load(audio);
    this.source = source;
    const over = delay - this.#target.delay;
    const excess = over < 0 ? over : Math.max(0, Math.min(over, delay - this.#target.neededDelay));
    this.#counters.stretchedFrames += this.#stretcher.adjust(tape, this.sounding && !source.last ? excess : 0);
    if (!this.sounding) tape.fadeIn(FADE_IN);
    this.sounding = true;
  }

  #fill(decoder: VoiceDecoder, time: number, silence: number): void {
    if (!this.sounding) {
      this.tape.loadSilence(silence);
      return;
    }
    this.tape.load(decoder.conceal(CONCEALMENT_STEP));
    this.#concealed += CONCEALMENT_STEP;
    if (this.#concealed < LONGEST_CONCEALMENT) return;
    this.#fadeOut(CONCEALMENT_STEP);
    this.#gaveUpAt = time + CONCEALMENT_STEP;
  }

  /** Ends the sound where the packets that would have carried it on have been skipped. */
  #fadeAway(decoder: VoiceDecoder): void {
    this.tape.load(decoder.conceal(CONCEALMENT_STEP));
    this.#counters.concealedFrames += CONCEALMENT_STEP;
    this.#fadeOut(CONCEALMENT_STEP);
  }

  #fadeOut(frames: number): void {
    this.tape.fadeOut(frames);
    this.sounding = false;
  }

  #endGap(next: PlacedPacket<Tag>, time: number, recovered: number): void {
    if (this.previous && this.#concealed > 0) {
      const { lost, paused } = gapBetween(this.previous, next);
      const lasted = this.#concealed + Math.max(0, Math.round(time - (this.#gaveUpAt ?? time)));
      // A new spurt is never overdue: it may begin with pre-roll.
      const overdue = next.opens ? 0 : time - next.position - this.#target.delay;
      countGap(this.#counters, { lost: lost - recovered, paused }, lasted, overdue);
    }
    this.#concealed = 0;
    this.#gaveUpAt = undefined;
  }

  #pass(packet: PlacedPacket<Tag>): void {
    this.#queue.removeHead();
    this.previous = packet;
    this.#bridged = false;
  }

  /** Whether it is too late to play this packet. */
  hasPassed(packet: PlacedPacket<Tag>): boolean {
    const reached = this.#bridged ? this.#queue.head : this.previous;
    return reached !== undefined && packet.sequence <= reached.sequence;
  }
}
