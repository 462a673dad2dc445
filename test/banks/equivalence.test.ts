import fc from "fast-check";
import { expect, test } from "vitest";
import { point } from "../support/mixing.ts";
import { maxDifference, noise, peak } from "../support/signals.ts";
import { bankMixer, wavOf } from "./support.ts";

const FILES = Object.fromEntries(
  [0, 1, 2].map((i) => [`${i}.wav`, wavOf(noise(2000 + 900 * i, { seed: i + 1 }), [48000, 44100, 48000][i])]),
);
const some = (options, requiredKeys = []) => fc.record(options, { requiredKeys, noNullPrototype: true });
const among = (...values) => fc.constantFrom(...values);
const volume = among(0.25, 0.5, 0.8);
const curves = (...targets) =>
  fc.tuple(among(...targets), volume).map(([target, top]) => [
    {
      by: "storm",
      target,
      points: [
        [0, 0.1],
        [1, top],
      ],
    },
  ]);
const effects = fc.subarray([
  { type: "filter", frequency: 2000 },
  { type: "distortion", mix: 0.3 },
  { type: "eq", lowDb: 3 },
]);
const item = among("s0", "s1", "s2");

/** With `isSteady`, nothing that a loop draws is left to chance. Names come in the order that code must make them in. */
function banks(isSteady) {
  const cue = (...inner) =>
    fc
      .tuple(
        fc.oneof(
          some(
            {
              mode: among(...(isSteady ? ["layers"] : ["random", "sequence", "weighted", "layers", "scatter"])),
              sounds: fc.array(among("s0", "s1", "s2", ...inner), { minLength: 1, maxLength: 3 }),
            },
            ["mode", "sounds"],
          ),
          fc.tuple(item, item).map((pair) => ({
            mode: "switch",
            by: "surface",
            sounds: pair.map((sound, i) => ({ sound, value: ["grass", "stone"][i] })),
          })),
        ),
        some({ volume: isSteady ? volume : among(0.5, [0.2, 0.9]), curves: curves("volume") }),
      )
      .map(([contents, rest]) => ({
        ...contents,
        ...rest,
        ...(contents.mode === "scatter" && { interval: [0.02, 0.05] }),
      }));
  const defaults = some({
    class: among("c0", "c1"),
    submix: among("m0", "m1"),
    attenuation: among("near"),
    lowpass: among(3000),
    effects,
    sends: among([{ to: "m1", volume: 0.3 }]),
    group: among("few"),
    volume,
  });
  const played = fc.tuple(cue("a-inner"), defaults).map(([contents, given]) => ({ ...contents, defaults: given }));
  return fc.record({
    sounds: fc.record({ s0: among("0.wav", ...(isSteady ? [] : ["1.wav"])), s1: among("1.wav"), s2: among("2.wav") }),
    parameters: fc.record({
      storm: some({ default: volume }),
      surface: some({ values: among(["grass", "stone"], ["stone", "grass"]) }, ["values"]),
    }),
    submixes: fc.record({
      m0: some({ volume, effects, curves: curves("volume") }),
      m1: some({ parent: among("m0"), volume, effects, muted: fc.boolean() }),
    }),
    groups: fc.record({ few: some({ limit: isSteady ? among(8) : among(1, 2, 8) }, ["limit"]) }),
    attenuations: fc.record({ near: some({ minDistance: among(1, 2), rolloff: among(0.5, 2) }) }),
    classes: fc.record({
      c0: some({ volume, submix: among("m0", "m1") }),
      c1: some({ parent: among("c0"), lowpass: among(5000), curves: curves("volume") }),
    }),
    mixes: fc.record({
      duck: some({ classes: some({ c0: some({ volume }) }), submixes: some({ m0: some({ volume }) }), weight: volume }),
    }),
    cues: fc.record({ "a-inner": cue().filter(({ mode }) => mode !== "scatter"), x: played, y: played }),
  });
}

const CALLS = {
  parameters: "createParameter",
  submixes: "createSubmix",
  groups: "createGroup",
  attenuations: "createAttenuation",
  classes: "createSoundClass",
  mixes: "createMix",
  cues: "createCue",
};
const reversed = (object) => Object.fromEntries(Object.entries(object).reverse());

async function perform({ mixer, render }) {
  const hero = mixer.createEmitter({ position: point(3, 0, -1), parameters: { surface: "stone" } });
  mixer.mix("duck").push();
  mixer.parameters.get("storm").to(0.9, { seconds: 0.1 });
  for (const delay of [0, 0.03, 0.06]) {
    mixer.play("x", { at: mixer.time + delay });
    hero.play("y", { at: mixer.time + delay });
  }
  const [heard] = await render(0.16);
  await mixer.close();
  return heard;
}

test("a bank, in any order, and the same calls in code render the same samples", async () => {
  let loudest = 0;
  const property = fc.asyncProperty(banks(false), async (contents) => {
    const [fromBank, fromCode] = [await bankMixer(FILES, { seed: 7 }), await bankMixer(FILES, { seed: 7 })];
    await fromBank.bank(
      reversed(Object.fromEntries(Object.entries(contents).map(([name, all]) => [name, reversed(all)]))),
    );
    for (const [name, file] of Object.entries(contents.sounds))
      await fromCode.mixer.load(fromCode.path(file), { name });
    for (const [section, call] of Object.entries(CALLS)) {
      for (const [name, options] of Object.entries(contents[section])) fromCode.mixer[call]({ name, ...options });
    }
    const heard = await perform(fromBank);
    loudest = Math.max(loudest, peak(heard));
    expect(maxDifference(heard, await perform(fromCode))).toBe(0);
  });
  await fc.assert(property, { seed: 19, endOnFailure: true, numRuns: 20 });
  expect(loudest).toBeGreaterThan(0.02);
});

test.each([
  ["later plays", false],
  ["loops that play through it", true],
])("once the fades are over, a reload renders as a fresh load does, for %s", async (_, isSteady) => {
  let loudest = 0;
  const property = fc.asyncProperty(banks(isSteady), banks(isSteady), async (first, second) => {
    const heard = [];
    for (const reloads of [false, true]) {
      const rig = await bankMixer(FILES, { seed: 7 });
      const bank = await rig.bank(reloads ? first : second);
      if (isSteady) for (const name of ["x", "y"]) rig.mixer.play(name, { loop: true, position: point(0, 0, -3) });
      await rig.render(0.064);
      rig.write({ "bank.json": second });
      if (reloads) await bank.reload();
      await rig.render(0.64);
      const [through] = await rig.render(0.064);
      heard.push(isSteady ? through : await perform(rig));
      expect(rig.warnings).toEqual([]);
    }
    loudest = Math.max(loudest, peak(heard[0]));
    expect(maxDifference(heard[0], heard[1])).toBeLessThan(1e-5);
  });
  await fc.assert(property, { seed: 19, endOnFailure: true, numRuns: 15 });
  expect(loudest).toBeGreaterThan(0.02);
});
