import { StateVariableFilter } from "../../platform/addon.ts";
import { VOIP_RATE } from "../codec/library.ts";
import { BLOCK_FRAMES, blocksIn, Hold, powerAtDb, powerOf } from "./blocks.ts";

/** In hertz. Below it lie hum and rumble, whose power swings widely from block to block. */
const LOWEST_FREQUENCY = 150;
/** The noise floor is the least power in this time, in which any talker leaves a gap. */
const FLOOR_BLOCKS = blocksIn(2);
/** Steady sound above this is more likely a held note than a room. */
const HIGHEST_FLOOR = powerAtDb(-36);
const POWER_KEPT = 0.6;
/** Over the floor: for speech to begin, for it to go on, and for a sound to be worth a pre-roll. */
const ONSET_RATIO = powerAtDb(12);
const SUSTAIN_RATIO = powerAtDb(8);
const AUDIBLE_RATIO = powerAtDb(5);
/** A syllable's first sound can lie this far under the threshold. */
const FAINTEST_RATIO = powerAtDb(-10);
const ONSET_PROBABILITY = 0.8;
const SUSTAIN_PROBABILITY = 0.5;
/** A key's click is shorter. */
const ONSET_BLOCKS = 3;
/** Sound this far under the echo that was taken out may be what is left of it: at first, and within a sentence. */
const ONSET_ECHO_RATIO = powerAtDb(-10);
const SUSTAIN_ECHO_RATIO = powerAtDb(-20);
const SENTENCE_GAP_BLOCKS = blocksIn(0.5);

/** Says whether each block is speech: by RNNoise's opinion where there is one, and else by its level over the noise. */
export class SpeechDetector {
  /** The least power of speech. */
  threshold = 0;
  isSpeech = false;
  /** Whether it is also too loud to be an echo that slipped through. */
  isClearSpeech = false;
  /** Whether the block stands out of the noise at all. */
  isAudible = false;
  readonly #highPass = new StateVariableFilter("highpass", VOIP_RATE);
  readonly #filtered = [new Float32Array(BLOCK_FRAMES)];
  readonly #recentPowers = new Float32Array(FLOOR_BLOCKS).fill(HIGHEST_FLOOR);
  readonly #sentence = new Hold();
  #next = 0;
  #smoothedPower: number | undefined;
  #likelyBlocks = 0;
  #madeUpBlocks = 0;

  constructor() {
    this.#highPass.frequency = LOWEST_FREQUENCY;
  }

  /** So many blocks to come hold made-up silence, next to which the room's noise would pass for speech. */
  expectMadeUp(blocks: number): void {
    this.#madeUpBlocks = Math.max(this.#madeUpBlocks, blocks);
  }

  /** `probability` is the noise suppressor's and `echoPower` the echo canceller's, where those run. */
  judge(block: Float32Array, probability: number | undefined, echoPower = 0): void {
    this.#filtered[0].set(block);
    this.#highPass.process(this.#filtered, BLOCK_FRAMES);
    const power = powerOf(this.#filtered[0]);
    const floor = this.#trackFloor(power);
    const soundsLikeSpeech =
      probability === undefined
        ? power > floor * (this.isSpeech ? SUSTAIN_RATIO : ONSET_RATIO)
        : probability > (this.isSpeech ? SUSTAIN_PROBABILITY : ONSET_PROBABILITY);
    const echoRatio = this.#sentence.lasts(SENTENCE_GAP_BLOCKS) ? SUSTAIN_ECHO_RATIO : ONSET_ECHO_RATIO;
    const isLikely = soundsLikeSpeech && power > Math.max(this.threshold, echoPower * echoRatio);
    this.#likelyBlocks = isLikely ? this.#likelyBlocks + 1 : 0;
    this.isSpeech = this.#likelyBlocks >= ONSET_BLOCKS;
    this.isClearSpeech = this.isSpeech && power > echoPower;
    this.#sentence.advance(this.isSpeech);
    this.isAudible = isLikely || power > Math.max(floor * AUDIBLE_RATIO, this.threshold * FAINTEST_RATIO);
  }

  #trackFloor(power: number): number {
    if (this.#madeUpBlocks > 0) this.#madeUpBlocks--;
    else {
      this.#smoothedPower = (this.#smoothedPower ?? power) * POWER_KEPT + power * (1 - POWER_KEPT);
      this.#recentPowers[this.#next] = this.#smoothedPower;
      this.#next = (this.#next + 1) % FLOOR_BLOCKS;
    }
    let floor = HIGHEST_FLOOR;
    for (let i = 0; i < FLOOR_BLOCKS; i++) floor = Math.min(floor, this.#recentPowers[i]);
    return floor;
  }
}
