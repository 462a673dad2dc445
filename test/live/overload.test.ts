import { createMixer } from "tutti-audio";
import { oscillator } from "tutti-audio/sources";
import { expect, onTestFinished, test } from "vitest";

test("an overloaded mixer makes the quietest voices virtual, names the culprit, and recovers", async () => {
  const mixer = await createMixer({ output: "silent" });
  onTestFinished(() => mixer.close());
  await mixer.addModule(new URL("../fixtures/burn.mjs", import.meta.url));
  const reports = [];
  mixer.on("overload", (report) => reports.push(report));
  const until = (holds) => new Promise((resolve) => mixer.on("overload", (report) => holds(report) && resolve(report)));

  const effects = [{ type: "burn", milliseconds: 0.1 }];
  const voices = Array.from({ length: 40 }, (_, i) =>
    mixer.play(oscillator(), { volume: 0.001 * 1.5 ** (i / 4), effects }),
  );
  await until(({ maxVoices }) => maxVoices < 40);
  expect(reports.at(-1)).toMatchObject({ overloaded: true, resampler: "sinc", culprit: { effect: "burn" } });
  const isVirtual = async () => (await mixer.inspect()).voices.map(({ virtual }) => virtual);
  const shed = await isVirtual();
  expect([shed[0], shed[39]]).toEqual([true, false]);

  for (const voice of voices) voice.effects.get("burn").remove();
  await until(({ overloaded }) => !overloaded);
  expect(await isVirtual()).toEqual(Array(40).fill(false));
});
