import { PowerSpectrum } from "../../platform/addon.ts";
import { BLOCK_FRAMES, blocksIn, Hold, powerAtDb, powerOf } from "./blocks.ts";

/** AEC3 ignores a reference below this. */
export const LEAST_REFERENCE = powerAtDb(-50);
/** Of reference above that. By then AEC3 has found out for itself whether there is an echo. */
export const LEARNING_BLOCKS = blocksIn(8);
/** Longer than any echo takes. */
const DELAYS = blocksIn(0.5);

const WINDOW = Float64Array.from({ length: 1024 }, (_, i) => Math.sin((Math.PI * i) / 1024) ** 2 / 256);
/** From 375 Hz to 6 kHz, which even a small loudspeaker plays. */
const BINS = [8, 128];
/** A bin of the reference counts from this power on, and is missing from a microphone that has this share of it. */
const LEAST_BIN = powerAtDb(-60);
const MISSING_RATIO = powerAtDb(-30);
/** A delay is judged after so many blocks of sound: before an echo passes for speech, or else after a syllable. */
const LEAST_BLOCKS = { quiet: 2, talking: blocksIn(0.25) };
/** A bin that has this much more power than the reference lately had there is the player's own. This share is a voice. */
const OWN_RATIO = powerAtDb(12);
const OWN_SHARE = 0.25;
/** The share of missing bins that rules out an echo within about 20 dB of the reference, and one within 30 dB. */
const NO_LOUD_ECHO = 0.04;
const NO_ECHO = 0.6;
/** Next to the reference's recent peak, a microphone above this is too loud to hold only a faint echo. */
const LOUD_RATIO = powerAtDb(-15);

const sum = (values: Float64Array): number => values.reduce((total, value) => total + value, 0);

/** The spectrum of the latest audio of a stream. */
class RunningSpectrum {
  readonly #samples = new Float64Array(WINDOW.length);
  readonly #spectrum = new PowerSpectrum(WINDOW.length);

  add(block: Float32Array): Float64Array {
    this.#samples.copyWithin(0, BLOCK_FRAMES).set(block, WINDOW.length - BLOCK_FRAMES);
    this.#spectrum.measure(this.#samples.map((x, i) => x * WINDOW[i]));
    return this.#spectrum.powers.slice(...BINS);
  }
}

/**
 * Until it has heard some seconds of the game, AEC3 assumes a loud echo, and takes 14 dB or more off a player who wears a
 * headset. This tells when to go round it. An echo brings all of the game's spectrum back at one delay, whereas a voice
 * leaves holes between its harmonics and syllables, so it can tell the two apart while the player talks.
 */
export class HeadsetDetector {
  /** Whether the microphone hears the mixer. It is not known until the mixer has sounded for about a second. */
  hearsEcho: boolean | undefined;
  readonly #referenceSpectrum = new RunningSpectrum();
  readonly #microphoneSpectrum = new RunningSpectrum();
  /** Oldest first. */
  readonly #reference: { bins: Float64Array; power: number }[] = [];
  /** How many of those have come ahead of the microphone. A sound is rendered before its echo is captured. */
  #lead = 0;
  readonly #counts = Array.from({ length: DELAYS }, () => ({ blocks: 0, bins: 0, missing: 0 }));
  readonly #talking = new Hold();
  readonly #loud = new Hold();
  #learntBlocks = 0;

  addReference(block: Float32Array): void {
    if (this.#learntBlocks >= LEARNING_BLOCKS) return;
    const power = powerOf(block);
    if (power > LEAST_REFERENCE) this.#learntBlocks++;
    if (this.#reference.push({ bins: this.#referenceSpectrum.add(block), power }) > 2 * DELAYS) this.#reference.shift();
    this.#lead = this.#lead < DELAYS ? this.#lead + 1 : 1;
  }

  /** Returns whether the block is better off without the canceller. */
  judge(block: Float32Array, power: number): boolean {
    if (this.#learntBlocks >= LEARNING_BLOCKS) return false;
    const heard = this.#microphoneSpectrum.add(block);
    this.#lead = Math.max(0, this.#lead - 1);
    const peaks = heard.map(() => 0);
    let peak = 0;
    for (const [delay, counts] of this.#counts.entries()) {
      const played = this.#reference.at(-1 - this.#lead - delay);
      // A microphone that gives only zeros is muted, and proves nothing.
      if (!played || played.power <= LEAST_REFERENCE || power === 0) continue;
      peak = Math.max(peak, played.power);
      counts.blocks++;
      for (let bin = 0; bin < heard.length; bin++) {
        if (played.bins[bin] < LEAST_BIN) continue;
        peaks[bin] = Math.max(peaks[bin], played.bins[bin]);
        counts.bins++;
        if (heard[bin] < MISSING_RATIO * played.bins[bin]) counts.missing++;
      }
    }
    const own = heard.filter((value, bin) => value > OWN_RATIO * (peaks[bin] || LEAST_BIN));
    this.#talking.advance(sum(own) > OWN_SHARE * sum(heard));
    this.#loud.advance(power > Math.max(LEAST_REFERENCE, LOUD_RATIO * peak));
    const isTalking = this.#talking.lasts(DELAYS);
    const leastBlocks = isTalking ? LEAST_BLOCKS.talking : LEAST_BLOCKS.quiet;
    const leastMissing = isTalking || this.#loud.lasts(DELAYS) ? NO_LOUD_ECHO : NO_ECHO;
    const isHeadset = this.#counts.every(
      ({ blocks, bins, missing }) => blocks < leastBlocks || missing >= leastMissing * bins,
    );
    if (this.#counts[DELAYS - 1].blocks >= DELAYS)
      this.hearsEcho = this.#counts.some(({ bins, missing }) => missing < NO_LOUD_ECHO * bins);
    return isHeadset;
  }
}
