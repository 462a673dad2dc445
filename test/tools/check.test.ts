import { expect, test } from "vitest";
import { checkBanks } from "../../dist/tools/check.js";
import { useFolder } from "../banks/support.ts";
import { noise } from "../support/signals.ts";
import { turns, wav } from "./support.ts";

const smooth = wav(turns(10, 4800));
/** It ends at its crest, and starts at zero. */
const broken = turns(10.25, 4800);

async function check(files, banks = ["bank.json"]) {
  const { path } = useFolder(files);
  const { findings } = await checkBanks({ banks: banks.map(path), modules: [], signal: new AbortController().signal });
  return findings.map(({ message, kind }) => (kind ? `${message} [${kind}]` : message));
}

test("a missing file is told of once, with what was meant, and so is a path in the wrong case", async () => {
  const sounds = {
    a: "steps/gras.wav",
    b: { file: "Steps/Stone.wav", lazy: true },
    c: "steps\\mud.ogg",
    d: ["steps/sand.wav", "nowhere/at-all.ogg"],
  };
  const files = Object.fromEntries(["grass", "stone", "mud", "sand"].map((name) => [`steps/${name}.wav`, smooth]));
  expect(await check({ ...files, "bank.json": { sounds, groups: { few: { limit: 1, rul: "oldest" } } } })).toEqual([
    'sounds.a.file: there is no file "steps/gras.wav". Did you mean "steps/grass.wav"?',
    'sounds.b.file: "Steps/Stone.wav" is "steps/stone.wav" on disk, and a server tells capitals apart',
    'sounds.c.file: there is no file "steps/mud.ogg". Did you mean "steps/mud.wav"?',
    'sounds.d.file: there is no file "nowhere/at-all.ogg"',
    expect.stringMatching(/^groups.few.*Did you mean "rule"/),
  ]);
});

test("lazy sounds and every locale are decoded, and a line needs its fallback", async () => {
  const files = { "en/hi.wav": smooth, "de/hi.wav": "text", "de/bye.wav": smooth, "late.wav": smooth };
  const sounds = {
    hi: "{locale}/hi.wav",
    bye: "{locale}/bye.wav",
    late: { file: "late.wav", lazy: true, sprites: { far: { start: 5 } } },
  };
  const expected = [
    'sounds.bye.file: there is no file "en/bye.wav"',
    expect.stringMatching(/^sounds.hi: de\/hi.wav: /),
    'sounds.late: "late.wav" ends at 0.100 s, and has nothing for the sprite "far"',
  ];
  expect(await check({ ...files, "bank.json": { sounds } })).toEqual(expected);
  expect(await check({ ...files, "bank.json": { sounds, fallbackLocale: "en" } })).toEqual(expected);
  expect(await check({ ...files, "bank.json": { sounds, fallbackLocale: "de" } })).toEqual(expected.slice(1));
});

test("a file is unused if no bank near it names it", async () => {
  const names = [
    "used",
    "theirs",
    "deep/spare",
    "node_modules/x",
    ".hidden/x",
    "built/x",
    "../far/used",
    "../far/spare",
  ];
  const findings = await check(
    {
      ...Object.fromEntries(names.map((name) => [`audio/${name}.wav`, smooth])),
      "audio/built/.tutti-build.json": "{}",
      "audio/notes.json": "[1, 2]",
      "audio/level.json": { sounds: { used: "theirs.wav" } },
      "audio/bank.json": { sounds: { used: "used.wav", far: "../far/used.wav" } },
    },
    ["audio/bank.json"],
  );
  expect(findings).toEqual(['"deep/spare.wav" is in no bank [unused]', '"../far/spare.wav" is in no bank [unused]']);
});

test("a cut-off crest is clipping, and one that only reaches full scale is not", async () => {
  const findings = await check({
    "hot.wav": wav(turns(2, 4800, 1.2).map((x) => Math.max(-1, Math.min(1, x)))),
    "full.wav": wav(turns(2, 4800, 1)),
    "noise.wav": wav(noise(48000, { amplitude: 1 })),
    "bank.json": { sounds: { hot: "hot.wav", full: "full.wav", noise: "noise.wav" } },
  });
  expect(findings).toEqual(['sounds.hot: "hot.wav" clips in 4 places, first at 0.008 s [clipping]']);
});

test("a seam is judged where a sound loops, and nowhere else", async () => {
  const clicking = ["byDefaults", "byItem", "byOuter", "bySpan", "bySprite", "withEnd"];
  const quiet = ["once", "scattered", "start", "overruled", "goodSpan"];
  const sprites = { half: { endFrame: 2400 } };
  const findings = await check({
    "broken.wav": wav(broken),
    "own.wav": wav(turns(10, 4800), 48000, [0, 600]),
    "good.wav": wav(broken, 48000, [0, Math.round((4 * 4800) / 10.25)]),
    "smooth.wav": smooth,
    "noise.wav": wav(noise(4800)),
    "bank.json": {
      sounds: {
        ...Object.fromEntries([...clicking, ...quiet].map((name) => [name, { file: "broken.wav", sprites }])),
        ...Object.fromEntries(["own", "good", "smooth", "noise"].map((name) => [name, `${name}.wav`])),
      },
      cues: {
        a: {
          sounds: ["byDefaults", "inner", "good", "smooth", "noise", { sound: "overruled", loop: false }],
          defaults: { loop: true },
        },
        inner: { sounds: ["byOuter"] },
        b: { sounds: ["once", { sound: "byItem", loop: true }, { sound: "bySprite", region: "half", loop: true }] },
        c: {
          sounds: [
            { sound: "bySpan", loop: { endFrame: 600 } },
            { sound: "goodSpan", loop: { endFrame: 1873 } },
          ],
        },
        d: { start: "start", sounds: ["withEnd"] },
        e: { mode: "scatter", sounds: ["scattered"] },
      },
    },
  });
  expect(findings.map((text) => /^sounds\.(\w+): .* clicks where .* \[clicks\]$/.exec(text)?.[1])).toEqual(
    [...clicking, "own"].sort(),
  );
  expect(findings[0]).toContain("from 0.100 s to 0.000 s, with a jump of -6 dB");
});

test("banks name each other's things, and one that is refused brings no blame on the other", async () => {
  const files = {
    "a.wav": wav(broken),
    "one.json": { sounds: { a: "a.wav" }, classes: { world: { submix: "sfx" } } },
    "two.json": { submixes: { sfx: {} }, cues: { hum: { sounds: ["a"], defaults: { class: "world", loop: true } } } },
  };
  const both = ["one.json", "two.json"];
  expect(await check(files, both)).toEqual([expect.stringContaining("[clicks]")]);
  const wrong = { ...files["one.json"], groups: { few: { limit: 0 } } };
  expect(await check({ ...files, "a.wav": smooth, "one.json": wrong }, both)).toEqual([
    expect.stringMatching(/^groups.few.limit/),
  ]);
  expect(await check({ "one.json": "{ // mine" }, both)).toEqual([
    expect.stringContaining("comment"),
    "there is no such file",
  ]);
});
