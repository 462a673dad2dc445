import type { AEC3, WebRtcAec3 } from "@ennuicastr/webrtcaec3.js";
import { VOIP_RATE } from "../codec/library.ts";
import { BLOCK_FRAMES, powerOf } from "./blocks.ts";
import { Intake } from "./intake.ts";
import { ReferencePacer } from "./reference-pacer.ts";
import type { Processor } from "./step.ts";

const SILENCE = [new Float32Array(BLOCK_FRAMES)];
/** The share of a smoothed power that is left after a block. */
const POWER_KEPT = 0.8;

/** WebRTC's AEC3, which finds the echo's delay by itself. It takes samples from -1 to 1. */
export class EchoCanceller implements Processor {
  /** Its band filters, and its regrouping into blocks of 4 ms. */
  readonly delayFrames = 431;
  readonly #aec: AEC3;
  readonly #pacer = new ReferencePacer();
  readonly #reference = new Intake((block) => {
    if (this.#pacer.admitsReference()) this.#aec.analyze([block]);
  });
  #powerIn = 0;
  #powerOut = 0;

  /** The module must be this canceller's own: it is freed by dropping both. */
  constructor(module: WebRtcAec3) {
    this.#aec = new module.AEC3(VOIP_RATE, 1, 1);
  }

  /** The share of the microphone's recent power that was let through. */
  get passedShare(): number {
    return this.#powerOut < this.#powerIn ? this.#powerOut / this.#powerIn : 1;
  }

  reference(samples: Float32Array, sampleRate: number): void {
    this.#reference.write([samples], sampleRate);
  }

  process(block: Float32Array): void {
    if (this.#pacer.needsStandIn()) this.#aec.analyze(SILENCE);
    this.#powerIn = this.#powerIn * POWER_KEPT + powerOf(block);
    this.#aec.process([block], [block]);
    this.#powerOut = this.#powerOut * POWER_KEPT + powerOf(block);
  }
}
