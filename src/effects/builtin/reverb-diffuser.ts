import { copySamples, createBlock, resetAll } from "../../dsp/blocks.ts";
import { DelayLine } from "../../dsp/delay-line.ts";
import { hadamard } from "../../dsp/hadamard.ts";

const LANES = 4;
export const DIFFUSER_OUTPUTS = 8;

/** In milliseconds, four to a stage. They share no simple ratio, so that echoes don't pile up on a pitch. */
const STAGE_DELAYS = [0.13, 0.71, 2.23, 3.37, 4.93, 0.29, 7.79, 1.87, 10.61, 15.73, 5.57, 0.47];
const OUTPUT_DELAYS = [0.19, 17.11, 8.87, 26.03, 21.67, 4.21, 30.29, 12.59];

/** The longest that a sound takes to get through. */
export const DIFFUSER_SECONDS = 0.06;

/** Smears every sound into 512 echoes within 60 ms, by three rounds of delaying and mixing. It has no feedback to ring. */
export class Diffuser {
  /** Each is unrelated to the others, and together they have twice the energy of the input. */
  readonly outputs: Float32Array[];
  readonly #lanes: Float32Array[];
  readonly #stageDelays: number[];
  readonly #outputDelays: number[];
  readonly #stageLines: DelayLine[];
  readonly #outputLines: DelayLine[];

  constructor(sampleRate: number, maxFrames: number) {
    const toFrames = (milliseconds: number): number => Math.ceil((milliseconds * sampleRate) / 1000);
    this.outputs = createBlock(DIFFUSER_OUTPUTS, maxFrames);
    this.#lanes = createBlock(LANES, maxFrames);
    this.#stageDelays = STAGE_DELAYS.map(toFrames);
    this.#outputDelays = OUTPUT_DELAYS.map(toFrames);
    this.#stageLines = this.#stageDelays.map((frames) => new DelayLine(frames));
    this.#outputLines = this.#lanes.map(() => new DelayLine(Math.max(...this.#outputDelays) + maxFrames));
  }

  /** Each of the two `sides` goes in twice. */
  process(sides: readonly Float32Array[], frames: number): void {
    const lanes = this.#lanes;
    for (let lane = 0; lane < LANES; lane++) copySamples(sides[lane % 2], lanes[lane], frames);
    for (let line = 0; line < this.#stageLines.length; line++) {
      this.#stageLines[line].process(lanes[line % LANES], frames, this.#stageDelays[line]);
      if (line % LANES === LANES - 1) hadamard(lanes, 0, frames);
    }
    for (let lane = 0; lane < LANES; lane++) this.#outputLines[lane].writeSpan(lanes[lane], 0, frames);
    for (let tap = 0; tap < DIFFUSER_OUTPUTS; tap++) {
      this.#outputLines[tap % LANES].readSpan(this.outputs[tap], 0, frames, this.#outputDelays[tap] + frames);
    }
  }

  reset(): void {
    resetAll(this.#stageLines);
    resetAll(this.#outputLines);
  }
}
