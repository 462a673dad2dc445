import type { SpeakOptions } from "../../../src/voip/send/options.ts";
import { decibels, noise, RATE, rms } from "../../support/signals.ts";
import { atLevel, between, joined, mixed, recording, silence } from "./recordings.ts";
import { BLOCK, heard, openRig } from "./rig.ts";

export const levelOf = (samples: Float32Array) => decibels(rms(samples));

export const ONLY_ECHO = { echoCancellation: true, noiseSuppression: false, automaticGain: false };
export const ONLY_NOISE = { echoCancellation: false, noiseSuppression: true, automaticGain: false };
export const ONLY_GAIN = { echoCancellation: false, noiseSuppression: false, automaticGain: true };

/** In frames. */
export const ECHO_DELAY = 431;
export const NOISE_DELAY = 960;

const looped = (samples: Float32Array) =>
  between(joined(...Array(Math.ceil((9 * RATE) / samples.length)).fill(samples)), 0, 9);

export const NOISES = {
  hiss: () => noise(9 * RATE),
  engine: () => looped(recording("scene/loop-engine.ogg")),
  footsteps: () => looped(recording("scene/loop-footsteps.ogg")),
  clicks: () => looped(joined(recording("scene/ui-toggle.ogg"), silence(0.17))),
};

/** Three seconds of noise at -40 dB, and then speech at -26 dB over it. */
export async function speakOverNoise(speech: Float32Array, background: Float32Array) {
  const clean = joined(silence(3), atLevel(speech, -26));
  const microphone = mixed(clean, atLevel(background, -40));
  const rig = await openRig({ processing: ONLY_NOISE });
  rig.capture(microphone);
  const output = rig.processed().subarray(NOISE_DELAY);
  return {
    removedDb: levelOf(between(microphone, 1, 3)) - levelOf(between(output, 1, 3)),
    speechLostDb: levelOf(between(clean, 3)) - levelOf(between(output, 3)),
    /** The times at which the noise was taken for speech. */
    falseStarts: rig.changes.filter(({ speaking, at }) => speaking && at < 3).map(({ at }) => at),
  };
}

/** The gain in decibels that speech is given in each second. */
export async function gainBySecond(speech: Float32Array) {
  const rig = await openRig({ processing: ONLY_GAIN });
  rig.capture(speech);
  const output = rig.processed();
  const gainAt = (second: number) =>
    levelOf(between(output, second, second + 1)) - levelOf(between(speech, second, second + 1));
  return { output, gains: Array.from({ length: Math.floor(output.length / RATE) }, (_, second) => gainAt(second)) };
}

/**
 * Sends a sentence by speech detection, and decodes it. Of its 10 ms blocks that are within 15 dB of its level, counts
 * those that the listener gets more than 10 dB too quiet.
 */
export async function sendSentence(speech: Float32Array, levelDb: number, options: SpeakOptions, delayFrames = 0) {
  const clean = joined(silence(1), atLevel(speech, levelDb), silence(1));
  const rig = await openRig(options);
  rig.capture(mixed(clean, atLevel(noise(clean.length), -65)));
  const output = joined((await heard(rig.packets)).subarray(delayFrames), silence(2));
  const starts = Array.from({ length: Math.floor(clean.length / BLOCK) }, (_, i) => i * BLOCK);
  const levelAt = (samples: Float32Array, start: number) => levelOf(samples.subarray(start, start + BLOCK));
  const loud = starts.filter((start) => levelAt(clean, start) > levelDb - 15);
  const lost = loud.filter((start) => levelAt(output, start) < levelAt(clean, start) - 10);
  const lostAtEnds = lost.filter((start) => start < loud[0] + 0.2 * RATE || start > loud.at(-1) - 0.2 * RATE);
  return { rig, loud: loud.length, lost: lost.length, lostAtEnds: lostAtEnds.length };
}
