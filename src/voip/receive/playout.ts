import type { VoiceDecoder } from "../codec/decoder.ts";
import { recoverableFrames } from "../codec/packet.ts";
import type { DelayTarget } from "./delay-target.ts";
import { type JitterCounters, MS, type PacketQueue, type PlacedPacket } from "./packets.ts";
import { PlayoutBuffer, Stretcher } from "./stretcher.ts";

/** Concealment is made in pieces of this length. libopus makes no less of speech: it would cut a longer piece short. */
export const CONCEALMENT_STEP = 10 * MS;
/** Concealment dies down to comfort noise by itself. This outlasts the 420 ms between the packets of DTX. */
export const LONGEST_CONCEALMENT = 500 * MS;
/** Packets that are missing for longer were not meant for us: the talker was out of range, or in another channel. */
const LONGEST_OUTAGE = 2000 * MS;

/** What lies between two packets, in frames. */
export interface Gap {
  /** Sent, but not here. */
  lost: number;
  /** Never sent. */
  paused: number;
}

export function gapBetween(before: PlacedPacket<unknown>, after: PlacedPacket<unknown>): Gap {
  const frames = Math.max(0, after.position - before.position - before.frames);
  const lost = Math.min(frames, (after.sequence - before.sequence - 1) * Math.max(before.frames, after.frames));
  return { lost, paused: frames - lost };
}

/**
 * Counts a gap within a talk spurt that has just ended. `unfilled` is what was lost and not recovered, `lasted` how
 * long there was no speech, and `overdue` how long after its time the speech goes on.
 */
export function countGap(counters: JitterCounters, unfilled: Gap, lasted: number, overdue: number): void {
  const { lost, paused } = unfilled;
  if (lost > LONGEST_OUTAGE) {
    counters.concealedFrames += Math.min(lasted, LONGEST_CONCEALMENT);
    return;
  }
  let stalled = lasted - lost - paused;
  // A pause may be drawn out on purpose, and it ends only with a piece of concealment.
  if (paused > 0) stalled = Math.min(stalled, overdue - CONCEALMENT_STEP);
  counters.concealedFrames += Math.min(lasted, lost) + Math.max(0, Math.round(stalled));
  if (stalled > (lost > 0 ? CONCEALMENT_STEP : 0)) counters.underruns++;
}

const FADE_IN = 2.5 * MS;
const FADE_OUT = 5 * MS;
const SILENCE_STEP = 2.5 * MS;
/** More packets than this missing in a row are an outage, against which FEC is no help. */
const LONGEST_LOSS_RUN = 3;

/** Chooses the next piece of audio whenever the last has been read: a packet, its FEC data, concealment or silence. */
export class Playout<Tag> {
  readonly buffer = new PlayoutBuffer();
  /** The packet that the present piece came from, if it came from one. */
  source: PlacedPacket<Tag> | undefined;
  /** False once the audio has been faded out. */
  sounding = false;
  readonly #queue: PacketQueue<Tag>;
  readonly #target: DelayTarget;
  readonly #counters: JitterCounters;
  readonly #stretcher = new Stretcher();
  /** The last packet that was played or skipped. */
  #previous: PlacedPacket<Tag> | undefined;
  /** Concealment made since the last packet. */
  #concealed = 0;
  #endsInConcealment = false;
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

  /** Loads the piece that will be read from `time` on. It may only take a step towards one, and load nothing. */
  advance(decoder: VoiceDecoder, time: number): void {
    const next = this.#queue.head;
    this.source = undefined;
    if (this.#skipped && this.sounding) this.#fadeAway(decoder);
    else if (!next) this.#conceal(decoder, time, 1);
    else if (this.#bridged) this.#play(decoder, next, time);
    else this.#approach(decoder, next, time);
  }

  /** Whether it is too late to play this packet. */
  hasPassed(packet: PlacedPacket<Tag>): boolean {
    const reached = this.#bridged ? this.#queue.head : this.#previous;
    return reached !== undefined && packet.sequence <= reached.sequence;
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

  /** Fills the gap before `next` by one more piece, or finds that it is over. */
  #approach(decoder: VoiceDecoder, next: PlacedPacket<Tag>, time: number): void {
    const previous = this.#previous;
    const missing = previous ? next.sequence - previous.sequence - 1 : 0;
    if (missing > 0 && missing <= LONGEST_LOSS_RUN) this.#target.noteLoss(next.sequence - 1);
    const { lost, paused } = previous ? gapBetween(previous, next) : { lost: 0, paused: 0 };
    const dueIn = Math.ceil(this.#dueTime(next) - time);
    // Speech keeps its rhythm across a loss. After a pause it can start at the target delay, with no stretching.
    const isUnbroken = this.sounding && paused === 0;
    const left = isUnbroken ? lost - this.#concealed : dueIn;

    let fec = lost > 0 && !next.first ? recoverableFrames(next.opus) : 0;
    // Where concealment has stood in for the lost audio, playing that as well adds delay, which has to be wanted.
    const isCovered = this.sounding && left < fec && dueIn < fec - CONCEALMENT_STEP;
    if (fec > lost || isCovered) fec = 0;

    const wait = left - fec;
    if (wait <= 0) this.#bridge(decoder, next, time, fec);
    else if (!this.sounding) this.buffer.loadSilence(Math.min(wait, SILENCE_STEP));
    else if (!isUnbroken) this.#conceal(decoder, time, 1);
    // libopus lets one long piece die down more slowly than two short ones.
    else if (!this.#stretcher.isInLull || fec > 0) this.#conceal(decoder, time, wait < 2 * CONCEALMENT_STEP ? 1 : 2);
    else if (this.#concealed === 0 || wait > CONCEALMENT_STEP) this.#conceal(decoder, time, 1);
    else {
      // A second piece would sink 8 dB below the room's noise, so between words the hole is closed up instead.
      this.#counters.skippedFrames += wait;
      this.#bridge(decoder, next, time, 0);
    }
  }

  #dueTime(packet: PlacedPacket<Tag>): number {
    const due = packet.position + this.#target.delay;
    // Pre-roll is overdue when it comes, but the rest of its burst needs time to come too, in whatever order.
    const isPreRoll = due < packet.arrival && (this.#previous?.last ?? true);
    return isPreRoll ? packet.arrival + this.#target.wait : due;
  }

  /** Ends the gap before `next`, with `fec` frames rebuilt from that packet. */
  #bridge(decoder: VoiceDecoder, next: PlacedPacket<Tag>, time: number, fec: number): void {
    // This brings the decoder's state near the encoder's.
    if (this.#skipped && this.#previous) decoder.decode(this.#previous.opus);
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
    this.#pass(packet);
    this.#counters[audio ? "decodedFrames" : "concealedFrames"] += packet.frames;
    if (!audio) this.#counters.invalidPackets++;
    this.#load(audio ?? decoder.conceal(packet.frames), packet, time - packet.position);
    if (packet.last) this.#fadeOut(FADE_OUT);
  }

  #load(audio: Float32Array, source: PlacedPacket<Tag>, delay: number): void {
    const { buffer } = this;
    buffer.load(audio);
    if (this.#endsInConcealment) buffer.smoothStart();
    this.#endsInConcealment = false;
    this.source = source;
    // The ends of the speech are faded, which leaves no room for a splice.
    const excess = this.sounding && !source.last ? delay - this.#target.delay : 0;
    this.#counters.stretchedFrames += this.#stretcher.adjust(buffer, excess);
    if (!this.sounding) buffer.fadeIn(FADE_IN);
    this.sounding = true;
  }

  #conceal(decoder: VoiceDecoder, time: number, steps: number): void {
    if (!this.sounding) return;
    this.buffer.load(decoder.conceal(steps * CONCEALMENT_STEP));
    this.#concealed += this.buffer.unread;
    this.#endsInConcealment = true;
    if (this.#concealed < LONGEST_CONCEALMENT) return;
    this.#fadeOut(CONCEALMENT_STEP);
    this.#gaveUpAt = time + this.buffer.unread;
  }

  /** Ends the sound where the packets that would have carried it on have been skipped. */
  #fadeAway(decoder: VoiceDecoder): void {
    this.buffer.load(decoder.conceal(CONCEALMENT_STEP));
    this.#counters.concealedFrames += CONCEALMENT_STEP;
    this.#fadeOut(CONCEALMENT_STEP);
  }

  #fadeOut(frames: number): void {
    this.buffer.fadeOut(frames);
    this.sounding = false;
  }

  #endGap(next: PlacedPacket<Tag>, time: number, recovered: number): void {
    if (this.#previous && this.#concealed > 0) {
      const { lost, paused } = gapBetween(this.#previous, next);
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
    this.#previous = packet;
    this.#bridged = false;
  }
}
