import fc from "fast-check";
import { CALLS } from "./calls.ts";
import { Dice } from "./dice.ts";
import { expectNoLeaks, rowsOf } from "./leaks.ts";
import { Scene } from "./scene.ts";

const OPTIONS = fc.record({
  sampleRate: fc.constantFrom(8000, 8000, 22050, 44100, 48000),
  channels: fc.constantFrom(2, 2, 2, 1, 4, 6, 8),
  maxVoices: fc.constantFrom(512, 1, 3, 8),
  limiter: fc.constantFrom(true, true, true, false),
  simd: fc.constantFrom(true, true, true, false),
  memoryBudget: fc.constantFrom(undefined, undefined, 0, 100_000),
  seed: fc.nat(3),
});

/** A step is a seed, from which its call and arguments are drawn. Shrinking leaves steps out. */
export const steps = (most: number) => fc.array(fc.noShrink(fc.nat()), { maxLength: most, size: "max" });

export const plans = (mostSteps: number, tidy: fc.Arbitrary<boolean>) =>
  fc.record({
    options: OPTIONS,
    theme: fc.noShrink(fc.nat()),
    before: steps(mostSteps),
    tidy,
    after: steps(30),
  });

/** Each scene leaves some calls out and dwells on others, which reaches states that an even mixture seldom does. */
export function callsOf(theme: Dice, table = CALLS): string[] {
  return Object.entries(table).flatMap(([kind, calls]) =>
    Object.entries(calls).flatMap(([method, { weight = 1 }]) => {
      const factor = weight >= 10 ? theme.pick(1, 1, 2) : theme.pick(0, 0, 0, 1, 1, 1, 1, 6);
      return Array(Math.round(3 * weight * factor)).fill(`${kind}.${method}`);
    }),
  );
}

/** The calls that give the handles on which `wanted` are made. */
function makersOf(wanted: string[]): string[] {
  return Object.entries(CALLS).flatMap(([kind, calls]) =>
    Object.entries(calls).flatMap(([method, { gives }]) =>
      wanted.some((call) => call.startsWith(`${gives}.`)) ? [`${kind}.${method}`] : [],
    ),
  );
}

/** A scene that is not `tidy` is closed in the middle of whatever it was doing. Calls go on after the close. */
export async function runScene(
  create,
  { options, theme, before, tidy, after },
  folder: string,
  favoured: string[] = [],
) {
  const scene = await Scene.open(await create(options), options, folder);
  const { mixer, watch } = scene;
  const room = rowsOf(mixer);
  const dice = new Dice(theme);
  const calls = [...callsOf(dice), ...[...favoured, ...makersOf(favoured)].flatMap((call) => Array(30).fill(call))];
  const spoiltShare = dice.pick(0, 0.1, 0.4);
  const takeSteps = async (seeds) => {
    for (const seed of seeds) await scene.step(new Dice(seed), calls, spoiltShare);
  };
  try {
    for (let i = 0; i < 3; i++) await scene.step(dice, ["mixer.load"], 0);
    await takeSteps(before);
    watch.check();
    if (tidy) await expectNoLeaks(scene, room);
    scene.log.push("mixer.close()");
    const closing = watch.promise("close", mixer.close());
    await takeSteps(after);
    await watch.settle([closing]);
    await watch.settle();
  } catch (error) {
    void mixer.close();
    throw new Error([error.message, `With ${JSON.stringify(options)}:`, ...scene.log].join("\n"));
  }
  return scene;
}
