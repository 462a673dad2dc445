import type { AEC3, WebRtcAec3 } from "@ennuicastr/webrtcaec3.js";
import { VOIP_RATE } from "../codec/library.ts";
import { BLOCK_FRAMES, blocksIn, crossFade, powerAtDb, powerOf, SILENT_BLOCK } from "./blocks.ts";
import { HeadsetDetector, LEARNING_BLOCKS, LEAST_REFERENCE } from "./headset-detector.ts";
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

/** For each block. It is slower than a room's reverberation, whose tail is what AEC3 lets through. */
const ECHO_DECAY = powerAtDb(-0.3);

/** WebRTC's AEC3, which finds the echo's delay by itself. It takes samples from -1 to 1. */
export class EchoCanceller {
  /** Its band filters, and its regrouping into blocks of 4 ms. */
  readonly delayFrames = 431;
  /** The recent peak of the power that was taken out. */
  echoPower = 0;
  /** For the present stream of the microphone. */
  headset = new HeadsetDetector();
  readonly #aec: AEC3;
  readonly #pacer = new ReferencePacer();
  #learntBlocks = 0;
  /** The microphone, as late as the canceller's output and then the newest of it. */
  readonly #uncancelled = new Float32Array(this.delayFrames + BLOCK_FRAMES);
  #isBypassed = false;
  readonly #reference = new Intake((block) => {
    if (!this.#pacer.admitsReference()) return;
    if (powerOf(block) > LEAST_REFERENCE) this.#learntBlocks++;
    this.headset.addReference(block);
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
    const isBypassed = this.headset.judge(block, powerIn) && this.#learntBlocks < LEARNING_BLOCKS;
    this.#uncancelled.copyWithin(0, BLOCK_FRAMES).set(block, this.delayFrames);
    this.#aec.process([block], [block]);
    if (isBypassed !== this.#isBypassed) crossFade(block, this.#uncancelled, isBypassed);
    else if (isBypassed) block.set(this.#uncancelled.subarray(0, BLOCK_FRAMES));
    this.#isBypassed = isBypassed;
    this.echoPower = isBypassed ? 0 : Math.max(this.echoPower * ECHO_DECAY, this.#powerIn - powerOf(block));
    this.#powerIn = powerIn;
  }
}
