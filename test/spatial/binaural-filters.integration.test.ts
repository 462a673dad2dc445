import { buildSync } from "esbuild";
import { describe, expect, test } from "vitest";
import { designFilters } from "../../scripts/binaural/design.ts";
import { directionOf, KEMAR_RATE } from "../../scripts/binaural/kemar.ts";
import { kemarFilters } from "../../src/spatial/binaural/kemar-filters.ts";
import {
  compareWithHead,
  headResponses,
  headResponsesAvailable,
  LEVEL_LIMIT_DB,
  mean,
  OCTAVES,
  octaveDb,
  powerAt,
  TIME_LIMIT_SECONDS,
  timeDifference,
} from "../support/head-responses.ts";
import { point, testMixer } from "../support/mixing.ts";
import { releaseTest } from "../support/release.ts";
import { maxDifference, RATE } from "../support/signals.ts";
import { binauralRig } from "./binaural-rig.ts";

const AHEAD = directionOf(0, 0);
const LEFT = directionOf(90, 0);

/** Both ears' power for pink noise. Equal-power panning gives 0 dB. */
function loudnessDb(ears) {
  const powers = [63, 125, ...OCTAVES, 16000].flatMap((centre) =>
    ears.map((ear) => 10 ** (octaveDb(ear, centre, RATE) / 10)),
  );
  return 10 * Math.log10(ears.length * mean(powers));
}

describe.skipIf(!headResponsesAvailable())("against the measured head", () => {
  test.each([44100, 48000])("levels and time differences match in every direction at %i Hz", async (rate) => {
    const { responseTo } = await binauralRig(rate);
    const { directions, worstLevelErrorDb, worstTimeError } = await compareWithHead(responseTo, rate, headResponses());
    expect(directions).toHaveLength(710);
    expect(worstLevelErrorDb).toBeLessThan(LEVEL_LIMIT_DB);
    expect(worstTimeError).toBeLessThan(TIME_LIMIT_SECONDS);
  });

  test("the level difference between the ears is that of the head as it was measured", async () => {
    const { responseTo } = await binauralRig();
    const errors = headResponses().flatMap(({ direction, ears }) => {
      const [left, right] = responseTo(direction);
      return OCTAVES.map((centre) => {
        const measured = octaveDb(ears[0], centre, KEMAR_RATE) - octaveDb(ears[1], centre, KEMAR_RATE);
        return Math.abs(octaveDb(left, centre, RATE) - octaveDb(right, centre, RATE) - measured);
      });
    });
    expect(mean(errors)).toBeLessThan(1.5);
  });

  test("the comparison catches swapped ears, and front swapped with back", async () => {
    const { responseTo } = await binauralRig();
    const swapped = await compareWithHead((direction) => responseTo(direction).reverse(), RATE);
    expect(swapped.meanLevelErrorDb).toBeGreaterThan(LEVEL_LIMIT_DB);
    expect(swapped.worstTimeError).toBeGreaterThan(1e-3);
    const turned = await compareWithHead(([right, up, front]) => responseTo([right, up, -front]), RATE);
    expect(turned.worstLevelErrorDb).toBeGreaterThan(LEVEL_LIMIT_DB);
  });

  releaseTest("the committed filters are what the script derives", () => {
    const numbers = ({ sampleRate, unity, orderShares, leftEar }) =>
      Float32Array.of(sampleRate, unity, ...orderShares, ...leftEar.flat());
    // Another platform's trigonometry may tip a value's rounding.
    expect(maxDifference(numbers(designFilters(headResponses())), numbers(kemarFilters))).toBeLessThanOrEqual(1);
  });
});

test("a sound straight ahead is as loud as with equal-power panning, in stereo and mono", async () => {
  for (const outputChannels of [1, 2]) {
    const { responseTo } = await binauralRig(RATE, { outputChannels });
    expect(Math.abs(loudnessDb(responseTo(AHEAD)))).toBeLessThan(0.5);
  }
});

test.each([44100, 48000, 96000])("averaged over directions, it has the colour of panning at %i Hz", async (rate) => {
  const { responseTo } = await binauralRig(rate);
  // A spiral that covers the sphere evenly.
  const responses = Array.from({ length: 100 }, (_, i) =>
    responseTo(directionOf(137.508 * i, (Math.asin((2 * i + 1) / 100 - 1) * 180) / Math.PI)),
  );
  for (let hertz = 100; hertz < 13000; hertz *= 2 ** (1 / 6)) {
    const power = mean(responses.map(([left, right]) => powerAt(left, hertz, rate) + powerAt(right, hertz, rate)));
    expect(Math.abs(10 * Math.log10(power))).toBeLessThan(0.5);
  }
});

test("loudness holds as a sound spreads all round", async () => {
  const { responseTo } = await binauralRig();
  for (const direction of [AHEAD, LEFT, directionOf(180, 0), directionOf(0, 90), directionOf(-45, -30)]) {
    const levels = [1, 0.75, 0.5, 0.25, 0].map((length) => loudnessDb(responseTo(direction.map((x) => x * length))));
    expect(Math.max(...levels) - Math.min(...levels)).toBeLessThan(2.5);
  }
});

test("the bass stays level with the 250 Hz octave", async () => {
  const { responseTo } = await binauralRig();
  for (const ear of [AHEAD, LEFT, directionOf(180, 60)].flatMap(responseTo)) {
    for (const centre of [31, 63, 125]) {
      expect(Math.abs(octaveDb(ear, centre, RATE) - octaveDb(ear, 250, RATE))).toBeLessThan(2);
    }
  }
});

test("a sound from under the measured directions keeps its loudness and its side", async () => {
  const { responseTo } = await binauralRig();
  for (const elevation of [-50, -70, -90]) {
    for (let azimuth = 0; azimuth < 360; azimuth += 45) {
      const [below, above] = [elevation, -elevation].map((each) => responseTo(directionOf(azimuth, each)));
      expect(Math.abs(loudnessDb(below))).toBeLessThan(3);
      expect(Math.abs(timeDifference(below, RATE) - timeDifference(above, RATE))).toBeLessThan(TIME_LIMIT_SECONDS);
    }
  }
});

test.each([8000, 11025, 22050, 32000, 96000, 192000])("the filters sound the same at %i Hz", async (rate) => {
  const [here, native] = [await binauralRig(rate), await binauralRig(44100)];
  for (const direction of [AHEAD, LEFT]) {
    const [heard, wanted] = [here.responseTo(direction), native.responseTo(direction)];
    for (const centre of [63, ...OCTAVES].filter((each) => each * Math.SQRT2 < 0.38 * rate)) {
      for (const ear of [0, 1]) {
        expect(Math.abs(octaveDb(heard[ear], centre, rate) - octaveDb(wanted[ear], centre, 44100))).toBeLessThan(0.2);
      }
    }
    expect(Math.abs(timeDifference(heard, rate) - timeDifference(wanted, 44100))).toBeLessThan(10e-6);
  }
});

test("only load brings the filters in, and as a download of their own", () => {
  const credited = (entry) =>
    buildSync({
      entryPoints: [`src/spatial/binaural/${entry}.ts`],
      bundle: true,
      splitting: true,
      format: "esm",
      outdir: "bundle",
      write: false,
    })
      .outputFiles.filter(({ text }) => text.includes("Copyright 1994 MIT Media Laboratory"))
      .map(({ path }) => path);
  expect(credited("renderer")).toEqual([]);
  expect(credited("index")).toEqual([expect.stringMatching(/kemar-filters-\w+\.js$/)]);
});

test.runIf(headResponsesAvailable())("the mixer's binaural output matches the measured head", async () => {
  const { mixer, load, render } = await testMixer();
  await mixer.setSpatializer("binaural");
  const impulse = await load(Float32Array.of(1));
  const result = await compareWithHead(async ([right, up, front]) => {
    mixer.play(impulse, { position: point(right, up, -front) });
    return render(1024 / RATE);
  }, RATE);
  expect(result.worstLevelErrorDb).toBeLessThan(LEVEL_LIMIT_DB);
  expect(result.worstTimeError).toBeLessThan(TIME_LIMIT_SECONDS);
});
