import type { AEC3, WebRtcAec3 } from "@ennuicastr/webrtcaec3.js";
import { VOIP_RATE } from "../codec/library.ts";
import { powerAtDb, powerOf, SILENT_BLOCK } from "./blocks.ts";
import { HeadsetBypass } from "./headset-bypass.ts";
import { Intake } from "./intake.ts";
import { ReferencePacer } from "./reference-pacer.ts";
import type { Processor } from "./step.ts";

/** For each block. It is slower than a room's reverberation, whose tail is what AEC3 lets through. */
const ECHO_DECAY = powerAtDb(-0.3);

/** WebRTC's AEC3, which finds the echo's delay by itself. It takes samples from -1 to 1. */
export class EchoCanceller implements Processor {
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
    this.#reference.write([samples], sampleRate);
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
