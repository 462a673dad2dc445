import { followMouth } from "tutti-audio";
import { expect, test } from "vitest";
import { testMixer } from "../support/mixing.ts";
import { available, sharedPath } from "../support/requirements.ts";

/**
 * The middle in seconds of each sound of 60 ms or more, model-labelled by PocketSphinx's alignment of the transcripts.
 * In its phones they are AA and AE, IY and EY, AO, UH and W, P, B and M, and S, SH and F.
 */
const SOUNDS = {
  "0870": {
    open: [0.84, 1.14, 1.72],
    spread: [4.88, 5.42],
    rounded: [1.41, 6.53],
    shut: [4.57, 4.8, 4.99, 5.78, 6.75],
    hiss: [0.48, 1.28, 3.13, 6.41],
  },
  "0880": { open: [0.73, 1.19, 2.51], spread: [0.31], rounded: [0.38], shut: [1.71], hiss: [1.61] },
  "0890": {
    open: [1.0, 1.85, 2.53],
    spread: [0.8, 4.09],
    rounded: [],
    shut: [4.59],
    hiss: [0.55, 2.86, 3.16, 3.48, 4.5],
  },
  "0920": {
    open: [0.38, 5.43],
    spread: [0.52, 0.86, 1.54, 1.72, 2.68, 3.54],
    rounded: [1.19, 2.09, 2.2, 4.16, 5.26],
    shut: [0.59, 1.08, 1.66, 1.86, 2.26, 2.77, 3.4, 4.52, 4.82],
    hiss: [3.76, 4.42],
  },
  "0930": {
    open: [0.98],
    spread: [0.34, 0.7, 1.51, 1.74, 1.92],
    rounded: [],
    shut: [1.11, 1.35, 1.85, 2.07, 2.36],
    hiss: [2.5, 2.92],
  },
};
/** Nothing is rendered ahead of an offline mixer's listener, so its mouth is this much late. */
const LAG = 0.03;

test.runIf(available("shared"))("read speech gives each kind of sound its shape", async () => {
  const shapes = { open: [], spread: [], rounded: [], shut: [], hiss: [] };
  for (const [number, sounds] of Object.entries(SOUNDS)) {
    const { mixer } = await testMixer();
    const mouth = followMouth(mixer.play(await mixer.load(sharedPath(`speech/austen-${number}.wav`))));
    const moments = Object.entries(sounds).flatMap(([kind, times]) => times.map((time) => ({ kind, time })));
    for (const { kind, time } of moments.sort((a, b) => a.time - b.time)) {
      await mixer.render(time + LAG - mixer.time);
      shapes[kind].push({ open: mouth.open, wide: mouth.wide, round: mouth.round });
    }
    await mixer.close();
  }
  const mean = (kind: string, name: string) =>
    shapes[kind].reduce((sum, shape) => sum + shape[name], 0) / shapes[kind].length;
  const row = (kind: string) => ["open", "wide", "round"].map((name) => mean(kind, name).toFixed(2)).join(" ");
  console.info(
    Object.keys(shapes)
      .map((kind) => `${shapes[kind].length} ${kind}: ${row(kind)}`)
      .join("\n"),
  );
  for (const [kind, name] of [
    ["open", "open"],
    ["spread", "wide"],
    ["rounded", "round"],
  ]) {
    expect(mean(kind, name)).toBeGreaterThan(0.6);
    for (const other of Object.keys(shapes).filter((each) => each !== kind))
      expect(mean(other, name)).toBeLessThan(mean(kind, name) - 0.25);
  }
  for (const kind of ["shut", "hiss"]) expect(mean(kind, "open")).toBeLessThan(0.2);
});
