import { onTestFinished } from "vitest";
import { wavOf } from "../banks/support.ts";
import { joined, testMixer } from "../support/mixing.ts";
import { RATE } from "../support/signals.ts";

/** In frames, at the tempo of `scoreMixer`. */
export const BEAT = 6000;
export const BAR = 4 * BEAT;

/** Each change of a signal that is otherwise level: the frame on which it begins, and the level that it comes to. */
export function stepsOf(samples: Float32Array) {
  const steps = [];
  for (let i = 0, level = 0; i < samples.length; i++) {
    if (samples[i] === level) continue;
    const from = i;
    while (i + 1 < samples.length && samples.subarray(i, i + 8).some((sample) => sample !== samples[i])) i++;
    level = samples[i];
    steps.push([from, Math.round(level * 1000) / 1000]);
  }
  return steps;
}

/** A mono mixer that keeps all that it renders. Its `flat` stems are of one level, so that the output tells which sound. */
export async function scoreMixer(options = {}) {
  const rig = await testMixer({ channels: 1, ...options });
  const { mixer, load } = rig;
  onTestFinished(() => mixer.close());
  let heard = new Float32Array(0);
  const flat = (level: number, frames = BAR) => load(new Float32Array(frames).fill(level));
  return {
    ...rig,
    flat,
    /** Its level is `base` and the beat that it is at. */
    ramp: (base: number, frames = BAR) => load(Float32Array.from({ length: frames }, (_, i) => base + i / BEAT)),
    segment: async (level: number, bars = 1, more = {}) => ({ bars, stems: [await flat(level, bars * BAR)], ...more }),
    play: (music, playOptions = {}) =>
      mixer.playMusic(mixer.createMusic({ tempo: 480, start: Object.keys(music.segments)[0], ...music }), playOptions),
    /** Renders up to a frame, and gives all so far. */
    async until(frame: number) {
      heard = joined(heard, (await rig.render((frame - heard.length) / RATE))[0]);
      return heard;
    },
  };
}

const words = (...values: number[]) => Buffer.from(Uint32Array.from(values).buffer);
function chunk(id: string, ...parts: Uint8Array[]) {
  const body = Buffer.concat(parts);
  return Buffer.concat([Buffer.from(id), words(body.length), body, Buffer.alloc(body.length % 2)]);
}

/** Each cue is its frame, its label and its length. */
export function markedWav(samples: Float32Array, rate: number, cues) {
  const points = cues.map(([frame], id) => words(id, frame, 0x61746164, 0, 0, frame));
  const notes = cues.flatMap(([, label, length], id) => [
    ...(label ? [chunk("labl", words(id), Buffer.from(label), Buffer.alloc(1))] : []),
    ...(length ? [chunk("ltxt", words(id, length, 0, 0, 0))] : []),
  ]);
  return Buffer.concat([
    wavOf(samples, rate),
    chunk("cue ", words(cues.length), ...points),
    chunk("LIST", Buffer.from("adtl"), ...notes),
  ]);
}
