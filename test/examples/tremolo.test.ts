import { readFileSync } from "node:fs";
import { checkEffect } from "tutti-audio/effects";
import { expect, test } from "vitest";
import tremolo from "../../examples/effects/tremolo.ts";
import { steadyMixer } from "../support/mixing.ts";
import { maxDifference, RATE } from "../support/signals.ts";

const source = new URL("../../examples/effects/tremolo.ts", import.meta.url);

test("the guide shows the example as it is, and that conforms", () => {
  expect(readFileSync("docs/custom-effects.md", "utf8")).toContain(readFileSync(source, "utf8"));
  expect(checkEffect(tremolo)).toEqual([]);
});

test("it loads by its URL, and follows its formula", async () => {
  const { mixer, play, render } = await steadyMixer();
  await mixer.addModule(source);
  play({ effects: [tremolo({ rate: 4, depth: 0.8 })] });
  const [out] = await render(0.5);
  const expected = out.map((_, i) => 1 - 0.4 * (1 + Math.sin((8 * Math.PI * i) / RATE)));
  expect(maxDifference(out, expected)).toBeLessThan(1e-5);
});
