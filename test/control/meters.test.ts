import { describe, expect, test } from "vitest";
import { joined } from "../support/mixing.ts";
import { noise, RATE, sine } from "../support/signals.ts";
import { readingsOf } from "./readings.ts";

const fullScale = (hertz) => sine(hertz, 0.2, { amplitude: 1 });
const spectrumOf = async (channels, options?) => (await readingsOf("onSpectrum", channels, options)).at(-1);

describe("onSpectrum", () => {
  test.each(["hann", "hamming", "blackman", "flatTop", "rectangular"])(
    "a sine on a bin reads 0 dB: %s",
    async (window) => {
      const { levelsDb, frequencies } = await spectrumOf([fullScale(1500)], { window, fftSize: 1024 });
      expect([levelsDb.length, frequencies[32], frequencies[512]]).toEqual([513, 1500, 24000]);
      expect(levelsDb[32]).toBeCloseTo(0, 3);
      expect(Math.max(...levelsDb.filter((_, bin) => Math.abs(bin - 32) > 4))).toBeLessThan(-120);
    },
  );

  test.each([
    ["hann", -1.42],
    ["rectangular", -3.92],
    ["flatTop", 0],
  ])("between two bins, %s reads %f dB", async (window, expected) => {
    const { levelsDb } = await spectrumOf([fullScale((500.5 * RATE) / 2048)], { window });
    expect(levelsDb[500]).toBeCloseTo(expected, 1);
  });

  test("a chosen frequency is exact off the bins, on the loudest channel or a chosen one", async () => {
    const channels = [fullScale(440), sine(3333, 0.2, { amplitude: 0.1 })];
    const frequencies = [440, 3333, 9000];
    const both = [...(await spectrumOf(channels, { frequencies })).levelsDb];
    expect(both.slice(0, 2)).toEqual([expect.closeTo(0, 2), expect.closeTo(-20, 2)]);
    expect(both[2]).toBeLessThan(-100);
    const { levelsDb } = await spectrumOf(channels, { frequencies, channel: 1 });
    expect(levelsDb[0]).toBeLessThan(-100);
    expect(levelsDb[1]).toBeCloseTo(-20, 2);
  });

  test.each([2, 4, 5, 9, 20, 29])("a sine in the centre of third-octave band %i reads 0 dB", async (band) => {
    const hertz = 20 * 1000 ** ((band + 0.5) / 30);
    const { levelsDb, frequencies } = await spectrumOf([fullScale(hertz)], { bands: 30, fftSize: 8192 });
    expect(frequencies[band]).toBeCloseTo(hertz, 6);
    expect(levelsDb[band]).toBeCloseTo(0, 1);
  });

  test("white noise has its share of the power in each octave", async () => {
    const options = { bands: 4, minFrequency: 1500, maxFrequency: 24000, fftSize: 32768 };
    const { levelsDb } = await spectrumOf([noise(RATE, { amplitude: 1 })], options);
    for (const [band, level] of levelsDb.entries()) {
      expect(Math.abs(level - 10 * Math.log10((2 / 3) * 2 ** (band - 4)))).toBeLessThan(0.4);
    }
  });

  test("readings come a hop apart, and silence and a constant have their levels", async () => {
    const readings = await readingsOf(
      "onSpectrum",
      [new Float32Array(900).fill(1)],
      { fftSize: 64, hopFrames: 100 },
      RATE,
      100 / RATE,
    );
    expect(readings.map(({ time }) => Math.round(time * RATE))).toEqual(
      Array.from({ length: 10 }, (_, i) => 100 * (i + 1)),
    );
    expect([readings[3].levelsDb[0], readings[9].levelsDb[0]]).toEqual([expect.closeTo(0, 3), -200]);
  });
});

describe("onLoudness", () => {
  const tone = (levelDb, seconds, rate = RATE) => sine(997, seconds, { amplitude: 10 ** (levelDb / 20), rate });
  const last = async (channels, rate?) => (await readingsOf("onLoudness", channels, undefined, rate)).at(-1);

  test.each([44100, 48000, 96000])("a stereo tone at −23 dB reads −23 LUFS at %i Hz", async (rate) => {
    const level = expect.closeTo(-23, 1);
    const reading = await last([tone(-23, 3, rate), tone(-23, 3, rate)], rate);
    expect(reading).toMatchObject({ momentary: level, shortTerm: level, integrated: level, time: 3 });
  });

  test("the maxima catch a burst that lies between two readings, and keep it", async () => {
    const samples = joined(tone(-Infinity, 0.05), tone(-23, 0.4), tone(-Infinity, 3.15));
    expect(await last([samples, samples])).toMatchObject({
      maxMomentary: expect.closeTo(-23, 1),
      maxShortTerm: expect.closeTo(-23 + 10 * Math.log10(0.4 / 3), 1),
    });
  });

  test("silence and quiet passages are gated out", async () => {
    const samples = joined(tone(-80, 2), tone(-40, 2), tone(-20, 10), tone(-40, 2));
    // Three blocks at each end of the loud passage lie partly in it, and pass the gate.
    expect((await last([samples, samples])).integrated).toBeCloseTo(-20 + 10 * Math.log10(100 / 103), 1);
    expect(await last([new Float32Array(RATE)])).toMatchObject({ integrated: -Infinity, truePeakDb: -Infinity });
  });

  test.each([
    [6, 2, 1],
    [6, 3, 0],
    [6, 4, 1.41],
    [8, 5, 1],
    [8, 7, 1.41],
  ])("of %i channels, number %i has the weight %f", async (count, loud, weight) => {
    const channels = Array.from({ length: count }, (_, channel) => tone(channel === loud ? 0 : -Infinity, 0.5));
    expect(2 * 10 ** ((await last(channels)).momentary / 10)).toBeCloseTo(weight, 2);
  });

  test("a peak between samples is found", async () => {
    const swell = sine(RATE / 4, 0.5, { phase: Math.PI / 4 }).map((x, i) => x * Math.min(1, i / 2000));
    expect((await last([swell])).truePeakDb).toBeCloseTo(-6.02, 1);
  });
});
