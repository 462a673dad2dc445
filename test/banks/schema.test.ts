import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { Ajv } from "ajv";
import { expect, test } from "vitest";

const schema = createRequire(import.meta.url)("tutti-audio/bank.schema.json");
const fits = new Ajv({ strictTuples: true }).compile(schema);

test("the bank of version 1 fits the JSON Schema", () => {
  const bank = JSON.parse(readFileSync(new URL("../fixtures/version-1.bank.json", import.meta.url), "utf8"));
  expect([fits(bank), fits.errors]).toEqual([true, null]);
});

test.each([
  { version: 2 },
  { cuse: {} },
  { sounds: { a: { file: "a.wav", straem: true } } },
  { cues: { a: { sounds: ["a"], mode: "swich" } } },
  { cues: { a: { sounds: [{ sound: "a", pitch: 100 }] } } },
  { cues: { a: { sounds: [{ type: "oscillator", frequncy: 1 }] } } },
  { submixes: { a: { effects: [{ type: "delay", time: 100 }] } } },
  { groups: { a: {} } },
])("%j does not", (mistake) => {
  expect([fits({ version: 1 }), fits({ version: 1, ...mistake })]).toEqual([true, false]);
});

test("an effect of the game's own does", () => {
  expect(fits({ version: 1, submixes: { a: { effects: [{ type: "crush", amount: 3 }] } } })).toBe(true);
});

test("every field has a description, but for those that are explained where they stand", () => {
  const bare = [];
  function visit(node, path) {
    for (const [key, value] of Object.entries(node instanceof Object ? node : {})) {
      if (key === "if") continue;
      if (path.at(-1) === "properties" && !value.description) bare.push(path.concat(key).join("."));
      visit(value, [...path, key]);
    }
  }
  visit(schema, []);
  expect(bare.filter((path) => !/\.[xyz]$|\.shape\.|then\.properties\.(type|preset)$/.test(path))).toEqual([]);
});
