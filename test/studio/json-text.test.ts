import { expect, test } from "vitest";
import { changesBetween, withValue } from "../../src/studio/page/bank/json-text.ts";
import { noise } from "../support/signals.ts";

const TEXT = `{
\t"version":1,\r
\t"cues": {
\t\t"a": { "sounds": ["x", "y"],   "volume": 0.50 },
\t\t"b \\u00e9": {
\t\t\t"sounds": [],
\t\t\t"pitch": 1e0
\t\t}
\t}
}
`;

test.each([
  ["changes a number", ["cues", "a", "volume"], 0.25, "0.50", "0.25"],
  ["finds a name with an escape", ["cues", "b é", "pitch"], [1, 2], "1e0", "[1, 2]"],
  ["adds to a line", ["cues", "a", "pitch"], 2, "0.50 }", '0.50,   "pitch": 2 }'],
  ["adds a line", ["cues", "b é", "volume"], 2, "1e0", '1e0,\n\t\t\t"volume": 2'],
  ["adds to a list", ["cues", "a", "sounds", 2], "z", '"y"]', '"y", "z"]'],
  ["adds to an empty list", ["cues", "b é", "sounds", 0], "z", "[]", '["z"]'],
  ["makes what is missing", ["cues", "a", "defaults", "loop"], true, "0.50", '0.50,   "defaults": { "loop": true }'],
  ["takes out the last", ["cues", "a", "volume"], undefined, ',   "volume": 0.50', ""],
  ["takes out the first", ["cues", "a", "sounds", 0], undefined, '"x", ', ""],
])("it %s, and leaves every other character", (_, path, value, from, to) => {
  expect(withValue(TEXT, path, value)).toBe(TEXT.replace(from, to));
});

test("the changes between two values turn the text of one into the other", () => {
  const draws = noise(100_000).values();
  const below = (count: number) => Math.floor((draws.next().value + 0.5) * count);
  const members = (depth) => Array.from({ length: below(4) }, () => [["a", "b", '"', "é"][below(4)], anyValue(depth)]);
  const anyValue = (depth: number) =>
    [
      () => below(3),
      () => "text",
      () => members(depth - 1).map(([, value]) => value),
      () => Object.fromEntries(members(depth - 1)),
    ][below(depth > 0 ? 4 : 2)]();
  for (let round = 0; round < 300; round++) {
    const [from, to] = [0, 1].map(() => Object.fromEntries(members(3)));
    const text = changesBetween(from, to).reduce(
      (last, change) => withValue(last, change.path, change.to),
      JSON.stringify(from, null, round % 3),
    );
    expect(JSON.parse(text)).toEqual(to);
  }
});
