import { AutomaticGain } from "./automatic-gain.ts";
import { BLOCK_FRAMES, powerAtDb } from "./blocks.ts";
import { EchoCanceller } from "./echo-canceller.ts";
import type { SpeechLibraries } from "./libraries.ts";
import { NoiseSuppressor } from "./noise-suppressor.ts";
import type { SendSettings } from "./options.ts";
import { SpeechDetector } from "./speech-detector.ts";
import { Step } from "./step.ts";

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

  async configure({ processing, speechThresholdDb }: SendSettings): Promise<void> {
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
