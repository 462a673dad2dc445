import type { AEC3, WebRtcAec3 } from "@ennuicastr/webrtcaec3.js";
import { VOIP_RATE } from "../codec/library.ts";
import { BLOCK_FRAMES, blocksIn, crossFade, powerAtDb, powerOf, SILENT_BLOCK } from "./blocks.ts";
import { Intake } from "./intake.ts";

const WINDOW_BLOCKS = blocksIn(1);
/** The canceller rides out this much lateness by itself. */
const TOLERATED_BLOCKS = 2;

/**
 * Keeps the echo reference in step with the capture. When a stall holds the reference up, AEC3 loses the echo's delay
 * and takes seconds to find it again. So silence stands in for late blocks, and they are dropped if they come after all.
 */
export class ReferencePacer {
  /** Blocks of reference given to the canceller, less blocks of capture. */
  #lead = 0;
  /** The lead's range in the last window with no stall. Until there has been one, anything goes. */
  #usualLeast = Number.NEGATIVE_INFINITY;
  #usualMost = Number.POSITIVE_INFINITY;
  #least = 0;
  #most = 0;
  #windowBlocks = 0;
  #stoodIn = 0;
  /** Whether the reference has come back from a stall in this window. */
  #hasResumed = false;
  #hasBegun = false;

  /** Call it for each block of reference. Returns whether the canceller should have it. */
  admitsReference(): boolean {
    this.#hasBegun = true;
    this.#hasResumed ||= this.#stoodIn > 0;
    if (this.#stoodIn > 0 && this.#lead >= this.#usualMost) {
      this.#stoodIn--;
      return false;
    }
    this.#most = Math.max(this.#most, ++this.#lead);
    return true;
  }

  /** Call it for each block of capture. Returns whether the canceller should first have a silent reference. */
  needsStandIn(): boolean {
    // AEC3 clicks when it is given its first reference, so that must not wait until someone is talking.
    if (!this.#hasBegun) return true;
    const isLate = this.#lead <= this.#usualLeast - TOLERATED_BLOCKS;
    if (isLate && this.#hasResumed) this.#forgetRange();
    else if (isLate) {
      this.#stoodIn++;
      this.#beginWindow();
      return true;
    }
    this.#least = Math.min(this.#least, --this.#lead);
    if (++this.#windowBlocks === WINDOW_BLOCKS) {
      this.#usualLeast = this.#least;
      this.#usualMost = this.#most;
      // What has not come by now was never played.
      this.#stoodIn = 0;
      this.#beginWindow();
    }
    return false;
  }

  /** Stalls in quick succession are how the reference comes now, and dropping from every burst would ruin it. */
  #forgetRange(): void {
    this.#usualLeast = Number.NEGATIVE_INFINITY;
    this.#usualMost = Number.POSITIVE_INFINITY;
    this.#stoodIn = 0;
    this.#beginWindow();
  }

  #beginWindow(): void {
    this.#hasResumed = false;
    this.#windowBlocks = 0;
    this.#least = Number.POSITIVE_INFINITY;
    this.#most = this.#lead;
  }
}

/** AEC3 ignores a reference below this. */
const LEAST_REFERENCE = powerAtDb(-50);
/** Of reference above that. By then AEC3 has found out for itself that there is no echo. */
const LEARNING_BLOCKS = blocksIn(8);
/** Longer than any echo takes. */
const LISTENING_BLOCKS = blocksIn(0.6);
const FAINTEST_ECHO_RATIO = powerAtDb(-30);

/**
 * Until it has heard some seconds of the game, AEC3 assumes a loud echo, and takes 20 dB or more off the first words of
 * a player who wears a headset. This goes round it for that time, once a sound has been played and has not come back.
 */
export class HeadsetBypass {
  /** The microphone, as late as the canceller's output and then the newest of it. */
  readonly #microphone: Float32Array;
  #referencePower = 0;
  #learntBlocks = 0;
  /** Of the sound whose echo is being listened for. */
  #probePower = 0;
  #quietBlocks = 0;
  #isBypassing = false;

  constructor(delayFrames: number) {
    this.#microphone = new Float32Array(delayFrames + BLOCK_FRAMES);
  }

  hearReference(power: number): void {
    this.#referencePower = power;
    if (power > LEAST_REFERENCE) this.#learntBlocks++;
  }

  /** Call it with each block before the canceller has it. */
  hearMicrophone(block: Float32Array, power: number): void {
    this.#microphone.copyWithin(0, BLOCK_FRAMES);
    this.#microphone.set(block, this.#microphone.length - BLOCK_FRAMES);
    if (this.#quietBlocks === LISTENING_BLOCKS) return;
    // A microphone that gives only zeros is muted, and proves nothing.
    const isQuiet = power > 0 && power < this.#probePower * FAINTEST_ECHO_RATIO;
    this.#quietBlocks = isQuiet ? this.#quietBlocks + 1 : 0;
    if (!isQuiet) this.#probePower = this.#referencePower > LEAST_REFERENCE ? this.#referencePower : 0;
  }

  /** Puts the microphone in place of the canceller's output while that is the better of the two. */
  apply(cancelled: Float32Array): void {
    const bypasses = this.#quietBlocks === LISTENING_BLOCKS && this.#learntBlocks < LEARNING_BLOCKS;
    if (bypasses !== this.#isBypassing) crossFade(cancelled, this.#microphone, bypasses);
    else if (bypasses) cancelled.set(this.#microphone.subarray(0, BLOCK_FRAMES));
    this.#isBypassing = bypasses;
  }
}

/** For each block. It is slower than a room's reverberation, whose tail is what AEC3 lets through. */
const ECHO_DECAY = powerAtDb(-0.3);

/** WebRTC's AEC3, which finds the echo's delay by itself. It takes samples from -1 to 1. */
export class EchoCanceller {
  /** Its band filters, and its regrouping into blocks of 4 ms. */
  readonly delayFrames = 431;
  /** The recent peak of the power that was taken out. */
  echoPower = 0;
  readonly #aec: AEC3;
  readonly #pacer = new ReferencePacer();
  readonly #bypass = new HeadsetBypass(this.delayFrames);
  readonly #reference = new Intake((block) => {
    if (!this.#pacer.admitsReference()) return;
    this.#bypass.hearReference(powerOf(block));
    this.#aec.analyze([block]);
  });
  /** Of the block before, which is about what comes out now. */
  #powerIn = 0;

  /** The module must be this canceller's own: it is freed by dropping both. */
  constructor(module: WebRtcAec3) {
    this.#aec = new module.AEC3(VOIP_RATE, 1, 1);
  }

  reference(samples: Float32Array, sampleRate: number): void {
    this.#reference.write(samples, sampleRate);
  }

  process(block: Float32Array): void {
    if (this.#pacer.needsStandIn()) this.#aec.analyze([SILENT_BLOCK]);
    const powerIn = powerOf(block);
    this.#bypass.hearMicrophone(block, powerIn);
    this.#aec.process([block], [block]);
    this.#bypass.apply(block);
    this.echoPower = Math.max(this.echoPower * ECHO_DECAY, this.#powerIn - powerOf(block));
    this.#powerIn = powerIn;
  }
}
