import { db, messageOf, toDb } from "../../platform/addon.ts";
import { BLOCK_FRAMES, BLOCK_SECONDS, blocksIn, crossFade, powerAtDb, powerOf } from "./blocks.ts";
import { EchoCanceller } from "./echo-canceller.ts";
import { HeadsetDetector } from "./headset-detector.ts";
import type { RnnoiseModule, SpeechLibraries } from "./libraries.ts";
import type { SpeakSettings } from "./options.ts";
import { SpeechDetector } from "./speech-detector.ts";

interface Processor {
  /** How far the output lags the input. */
  readonly delayFrames: number;
  /** Works on one block, in place. */
  process(block: Float32Array): void;
}

/** A processor with a switch. It loads when first switched on, fades in and out, and is left out if it fails. */
class Step<P extends Processor> {
  readonly #name: string;
  readonly #load: () => Promise<P>;
  readonly #warn: (message: string) => void;
  readonly #wet = new Float32Array(BLOCK_FRAMES);
  #loading: Promise<void> | undefined;
  #processor: P | undefined;
  #isOn = false;
  #isHeard = false;
  #isFirstBlock = true;
  /** Frames that the processor has run unheard, to fill its delay with fresh audio. */
  #primedFrames = 0;

  constructor(name: string, load: () => Promise<P>, warn: (message: string) => void) {
    this.#name = name;
    this.#load = load;
    this.#warn = warn;
  }

  /** The processor, while it is loaded and switched on. */
  get running(): P | undefined {
    return this.#isOn ? this.#processor : undefined;
  }

  get delayFrames(): number {
    return this.running?.delayFrames ?? 0;
  }

  /** Resolves when the processor has loaded or failed. After a failure, switching off and on tries again. */
  async switchTo(isOn: boolean): Promise<void> {
    const wasOn = this.#isOn;
    this.#isOn = isOn;
    if (!isOn) return;
    if (!wasOn) {
      this.#primedFrames = 0;
      this.#loading ??= this.#start();
    }
    await this.#loading;
  }

  process(block: Float32Array): void {
    const processor = this.#processor;
    // There is nothing to fade from yet, and no unprocessed audio should get out.
    if (this.#isFirstBlock) this.#isHeard = this.running !== undefined;
    this.#isFirstBlock = false;
    if (!processor || !(this.#isOn || this.#isHeard)) return;
    const wet = this.#wet;
    wet.set(block);
    try {
      processor.process(wet);
    } catch (error) {
      this.fail(error);
      return;
    }
    if (this.#isOn && this.#isHeard) block.set(wet);
    else if (this.#isOn && this.#primedFrames < processor.delayFrames) this.#primedFrames += BLOCK_FRAMES;
    else this.#crossFade(block);
  }

  fail(error: unknown): void {
    this.#processor = undefined;
    this.#loading = undefined;
    this.#isHeard = false;
    this.#warn(`Voice chat goes on without ${this.#name}, which failed: ${messageOf(error)}`);
  }

  async #start(): Promise<void> {
    try {
      this.#processor = await this.#load();
    } catch (error) {
      this.fail(error);
    }
  }

  #crossFade(block: Float32Array): void {
    crossFade(block, this.#wet, this.#isOn);
    this.#isHeard = this.#isOn;
  }
}

/** RNNoise takes floats in the range of 16-bit samples. */
const SCALE = 32768;
const BUILT_IN_MODEL = 0;
const WARM_UP_BLOCKS = 20;

/** RNNoise, which also tells speech from other sound. */
class NoiseSuppressor implements Processor {
  /** One block of overlap, and one of looking ahead. */
  readonly delayFrames = 2 * BLOCK_FRAMES;
  /** From 0 to 1, for the last block. */
  speechProbability = 0;
  readonly #module: RnnoiseModule;
  readonly #state: number;
  readonly #address: number;

  /** The module must be this suppressor's own: it is freed by dropping both. */
  constructor(module: RnnoiseModule) {
    this.#module = module;
    this.#state = module._rnnoise_create(BUILT_IN_MODEL);
    this.#address = module._malloc(BLOCK_FRAMES * Float32Array.BYTES_PER_ELEMENT);
    // RNNoise skips its network in silence, which would leave that to be compiled during the first word.
    const spareState = module._rnnoise_create(BUILT_IN_MODEL);
    const at = this.#address / Float32Array.BYTES_PER_ELEMENT;
    for (let block = 0; block < WARM_UP_BLOCKS; block++) {
      for (let i = 0; i < BLOCK_FRAMES; i++) module.HEAPF32[at + i] = 0.1 * SCALE * Math.sin(i * i);
      module._rnnoise_process_frame(spareState, this.#address, this.#address);
    }
  }

  process(block: Float32Array): void {
    const module = this.#module;
    const at = this.#address / Float32Array.BYTES_PER_ELEMENT;
    for (let i = 0; i < BLOCK_FRAMES; i++) module.HEAPF32[at + i] = block[i] * SCALE;
    this.speechProbability = module._rnnoise_process_frame(this.#state, this.#address, this.#address);
    for (let i = 0; i < BLOCK_FRAMES; i++) block[i] = module.HEAPF32[at + i] / SCALE;
  }
}

/** The RMS level of speech. It leaves room for peaks. */
const TARGET_DB = -22;
const LEAST_GAIN_DB = -15;
const MOST_GAIN_DB = 24;
const RISE_DB = 12 * BLOCK_SECONDS;
const FALL_DB = 30 * BLOCK_SECONDS;
/** Long enough to leave a sentence its stresses. */
const AVERAGED_BLOCKS = blocksIn(2);
const CEILING = db(-1);
/** How fast the gain comes back after a peak, for each block. */
const RECOVERY = db(40 * BLOCK_SECONDS);

/** Brings speech to one level, with no delay. The gain rests in pauses, so that it never lifts the room's noise. */
class AutomaticGain implements Processor {
  readonly delayFrames = 0;
  /** Whether the next block is speech. */
  isSpeech = false;
  #speechPower = 0;
  #speechBlocks = 0;
  #wantedDb = 0;
  /** At the end of the last block. It is below what is wanted after a peak. */
  #gain = 1;

  process(block: Float32Array): void {
    if (this.isSpeech) this.#learn(powerOf(block));
    const from = this.#gain;
    let to = Math.min(db(this.#wantedDb), from * RECOVERY);
    let slope = (to - from) / BLOCK_FRAMES;
    // The gain falls just fast enough to get under each peak.
    for (let i = 0; i < BLOCK_FRAMES; i++) {
      const most = CEILING / Math.abs(block[i]);
      to = Math.min(to, most);
      slope = Math.min(slope, (most - from) / (i + 1));
    }
    const least = Math.min(from, to);
    for (let i = 0; i < BLOCK_FRAMES; i++) {
      this.#gain = Math.max(least, from + slope * (i + 1));
      block[i] *= this.#gain;
    }
  }

  #learn(power: number): void {
    this.#speechBlocks = Math.min(this.#speechBlocks + 1, AVERAGED_BLOCKS);
    this.#speechPower += (power - this.#speechPower) / this.#speechBlocks;
    const idealDb = Math.max(LEAST_GAIN_DB, Math.min(MOST_GAIN_DB, TARGET_DB - toDb(Math.sqrt(this.#speechPower))));
    this.#wantedDb += Math.max(-FALL_DB, Math.min(RISE_DB, idealDb - this.#wantedDb));
  }
}

/** Cleans up each block, and finds out whether it is speech. */
export class Processing {
  readonly detector = new SpeechDetector();
  readonly #echo: Step<EchoCanceller>;
  readonly #noise: Step<NoiseSuppressor>;
  readonly #gain: Step<AutomaticGain>;

  constructor(libraries: SpeechLibraries, warn: (message: string) => void) {
    const loadEcho = async () => new EchoCanceller(await (await libraries.aec3()).createAec3());
    const loadNoise = async () => new NoiseSuppressor((await libraries.rnnoise()).createRnnoise());
    this.#echo = new Step("echo cancellation", loadEcho, warn);
    this.#noise = new Step("noise suppression", loadNoise, warn);
    this.#gain = new Step("automatic gain", async () => new AutomaticGain(), warn);
  }

  get delayFrames(): number {
    return this.#echo.delayFrames + this.#noise.delayFrames;
  }

  /** Whether the microphone hears the mixer, where that is known. */
  get hearsEcho(): boolean | undefined {
    return this.#echo.running?.headset.hearsEcho;
  }

  /** What is captured next may come from another device. */
  forgetDevice(): void {
    if (this.#echo.running) this.#echo.running.headset = new HeadsetDetector();
  }

  async configure({ processing, speechThresholdDb }: SpeakSettings): Promise<void> {
    this.detector.threshold = powerAtDb(speechThresholdDb);
    await Promise.all([
      this.#echo.switchTo(processing.echoCancellation),
      this.#noise.switchTo(processing.noiseSuppression),
      this.#gain.switchTo(processing.automaticGain),
    ]);
  }

  /** The next `frames` are silence that the microphone never heard. */
  expectMadeUp(frames: number): void {
    // The silence shares a block with real sound at each end.
    this.detector.expectMadeUp(Math.ceil((frames + this.delayFrames) / BLOCK_FRAMES) + 2);
  }

  reference(samples: Float32Array, sampleRate: number): void {
    try {
      this.#echo.running?.reference(samples, sampleRate);
    } catch (error) {
      this.#echo.fail(error);
    }
  }

  /** The canceller comes first, as it needs the echo undistorted. The gain comes last, so that it sways no verdict. */
  process(block: Float32Array): void {
    this.#echo.process(block);
    this.#noise.process(block);
    this.detector.judge(block, this.#noise.running?.speechProbability, this.#echo.running?.echoPower);
    const gain = this.#gain.running;
    if (gain) gain.isSpeech = this.detector.isClearSpeech;
    this.#gain.process(block);
  }
}
