import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import ts from "typescript";
import { expect, test } from "vitest";
import { available } from "../support/requirements.ts";
import { maxDifference, peak, sine } from "../support/signals.ts";
import { turns, wav } from "../tools/support.ts";
import { workshop } from "./support.ts";

const tone = wav(sine(500, 0.1));

/** A game's folder, with the package installed. An object is written as JSON. */
function project(files) {
  const shop = workshop();
  const { at } = shop;
  for (const [name, content] of Object.entries<object>(files)) {
    mkdirSync(dirname(at(name)), { recursive: true });
    writeFileSync(at(name), content.constructor === Object ? JSON.stringify(content) : content);
  }
  mkdirSync(at("node_modules"));
  symlinkSync(fileURLToPath(new URL("../..", import.meta.url)), at("node_modules/tutti-audio"), "junction");
  return {
    ...shop,
    run: (line: string) => shop.tutti(...line.split(" ")),
    json: (name: string) => JSON.parse(readFileSync(at(name), "utf8")),
  };
}

test("init drafts a bank that passes check, and keeps one that is there", async () => {
  const takes = ["step", ...[1, 2, 3, 4, 5, 6, 7, 8, 9, 10].map((take) => `step-${take}`)];
  const { run, json } = project({
    ...Object.fromEntries(takes.map((name) => [`audio/feet/${name}.wav`, tone])),
    ...Object.fromEntries(
      ["orc/hit_1", "orc/hit_2", "elf/hit_1", "bark/01", "bark/02"].map((name) => [`audio/${name}.WAV`, tone]),
    ),
    "audio/theme.wav": wav(new Float32Array(21 * 8000), 8000),
    "audio/hum.wav": wav(turns(10, 4800), 48000, [480, 960]),
    "audio/broken.ogg": "text",
    "audio/._theme.wav": "a Mac's",
  });
  const drafted = await run("init audio");
  expect(drafted).toMatchObject({ code: 0, stdout: "Wrote audio/audio.bank.json: 18 sounds and 4 cues\n" });
  expect(drafted.stderr).toMatch(/^tutti: warning: left out audio\/broken.ogg: .*\n$/);
  const bank = json("audio/audio.bank.json");
  expect(bank).toMatchObject({
    $schema: "../node_modules/tutti-audio/bank.schema.json",
    sounds: { step: "feet/step.wav", "elf/hit_1": "elf/hit_1.WAV", theme: { file: "theme.wav", stream: true } },
  });
  expect(bank.cues).toEqual({
    step: { sounds: takes },
    hit: { sounds: ["orc/hit_1", "hit_2"] },
    bark: { sounds: ["01", "02"] },
    hum: { sounds: ["hum"], defaults: { loop: true } },
  });
  expect(await run("check audio/audio.bank.json")).toEqual({
    code: 0,
    stdout: "Checked 1 bank with 18 sounds: no problems\n",
    stderr: "",
  });
  expect(await run("init audio")).toMatchObject({ code: 2, stderr: expect.stringContaining("--replace") });
  expect(json("audio/audio.bank.json")).toEqual(bank);
  expect(await run("init audio/orc -o audio/audio.bank.json --replace -q")).toEqual({
    code: 0,
    stdout: "",
    stderr: "",
  });
  expect(json("audio/audio.bank.json").sounds).toEqual({ hit_1: "orc/hit_1.WAV", hit_2: "orc/hit_2.WAV" });
});

test("init takes the sprite maps of howler and audiosprite", async () => {
  const { run, json } = project({
    ...Object.fromEntries(["ui.wav", "ui.aiff", "fx.wav", "old.wav"].map((name) => [name, tone])),
    "howl.json": {
      src: ["/sounds/ui.ac3", "/sounds/ui.wav?v=2"],
      sprite: { tap1: [0, 10], tap2: [20, 10], whir: [40, 20, true], past: [900, 1] },
    },
    "fx.json": { resources: ["out/fx.wav"], spritemap: { boom: { start: 0.01, end: 0.05, loop: false } } },
    "old.json": { src: "old.wav", data: { audioSprite: [{ id: "ping", startTime: 30, duration: 40 }] } },
  });
  expect((await run("init howl.json -o game.bank.json")).stderr).toContain('left out the sprite "past"');
  const { sounds, cues } = json("game.bank.json");
  expect(sounds).toEqual({
    ui: {
      file: ["ui.wav", "ui.aiff"],
      sprites: { tap1: { start: 0, end: 0.01 }, tap2: { start: 0.02, end: 0.03 }, whir: { start: 0.04, end: 0.06 } },
    },
    fx: { file: "fx.wav", sprites: { boom: { start: 0.01, end: 0.05 } } },
    old: { file: "old.wav", sprites: { ping: { start: 0.03, end: 0.07 } } },
  });
  expect(cues).toEqual({
    tap: { sounds: ["tap1", "tap2"].map((region) => ({ sound: "ui", region })) },
    whir: { sounds: [{ sound: "ui", region: "whir" }], defaults: { loop: true } },
    boom: { sounds: [{ sound: "fx", region: "boom" }] },
    ping: { sounds: [{ sound: "old", region: "ping" }] },
  });
  expect((await run("check game.bank.json")).code).toBe(0);
  expect(await run("init -o fx.json --replace")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("not a bank"),
  });
});

test("check exits with 1 unless all that it finds is allowed, and build stops at a mistake", async () => {
  const { run, list } = project({
    "a.wav": tone,
    "spare\x1b.wav": tone,
    "mute.mjs": `import { defineEffect } from "tutti-audio/effects";
      defineEffect({ name: "mute", create: () => ({ process() {} }) });`,
    "bank.json": { version: 1, sounds: { a: "a.wav" }, submixes: { odd: { effects: [{ type: "mute" }] } } },
  });
  const unused = '"spare\\x1b.wav" is in no bank [unused]\n';
  expect(await run("check bank.json --module mute.mjs")).toEqual({
    code: 1,
    stdout: `bank.json: ${unused}`,
    stderr: "tutti: found 1 problem\n",
  });
  expect(await run("check bank.json --module mute.mjs --allow unused --allow clicks -q")).toEqual({
    code: 0,
    stdout: `bank.json: warning: ${unused}`,
    stderr: "",
  });
  expect(await run("build bank.json -o out")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^tutti: bank.json: submixes.odd.effects\[0\].*"mute".*\n$/),
  });
  expect(list()).not.toContain("out");
  expect((await run("build bank.json -o out --module mute.mjs")).code).toBe(0);
});

test.runIf(available("opusdec", "opusinfo"))("opusdec finds the length and the channels that were built", async () => {
  const given = { hum: [turns(25, 11025)], wide: [20, 33, 46, 6, 72, 85].map((cycles) => turns(cycles, 11025, 0.2)) };
  const { run, json, at, read } = project({
    "hum.wav": wav(given.hum, 44100, [441, 4851]),
    "wide.wav": wav(given.wide, 44100),
    "bank.json": { version: 1, sounds: { hum: "hum.wav", wide: "wide.wav" } },
  });
  expect((await run("build bank.json -o out --bitrate 160")).stdout).toMatch(
    /^Wrote out\/bank.json: 2 sounds in 1 file, \d+ kB\n/,
  );
  expect((await run("check out/bank.json")).code).toBe(0);
  for (const [name, { file, bytes }] of Object.entries(json("out/bank.json").sounds)) {
    writeFileSync(at("cut.opus"), readFileSync(at(`out/${file}`)).subarray(...bytes));
    execFileSync("opusdec", ["--quiet", "--float", at("cut.opus"), at("theirs.wav")]);
    const theirs = await read("theirs.wav");
    const expected =
      name === "hum" ? [turns(25, 12000)] : [20, 33, 46, 6, 72, 85].map((cycles) => turns(cycles, 12000, 0.2));
    expect(theirs.map(({ length }) => length)).toEqual(expected.map(() => 12000));
    for (const [channel, samples] of theirs.entries())
      expect(maxDifference(samples, expected[channel])).toBeLessThan(0.03);
    if (name === "hum")
      expect(String(execFileSync("opusinfo", [at("cut.opus")]))).toMatch(/LOOPSTART=480\s+LOOPLENGTH=4800/);
  }
});

test("with the types of two banks, a misspelt name fails the type check", async () => {
  const right = [
    'mixer.play("step"); mixer.play("grass"); emitter.play("wind"); mixer.cue("wind"); mixer.play(\'"odd"\');',
    'mixer.parameters.get("storm"); emitter.parameters.get("surface"); mixer.play("step", { parameters: { storm: 1 } });',
    'mixer.createCue({ sounds: ["grass", { sound: "wind" }] });',
  ];
  const wrong = [
    'mixer.play("stpe");',
    'emitter.play("stpe");',
    'mixer.cue("wnid");',
    'mixer.parameters.get("strom");',
    'emitter.parameters.get("strom");',
    'mixer.play("step").parameters.get("strom");',
    'mixer.play("step", { parameters: { strom: 1 } });',
    "mixer.createEmitter({ parameters: { strom: 1 } });",
    'mixer.createCue({ sounds: ["gras"] });',
  ];
  const start = 'import type { Emitter, Mixer } from "tutti-audio"; declare const mixer: Mixer, emitter: Emitter;';
  const { run, at } = project({
    "a.wav": tone,
    "one.bank.json": {
      version: 1,
      sounds: { grass: "a.wav" },
      cues: { step: { sounds: ["grass"] } },
      parameters: { surface: {} },
    },
    "two.bank.json": {
      version: 1,
      cues: { wind: { sounds: ["grass"] }, '"odd"': { sounds: ["step"] } },
      parameters: { storm: {} },
    },
    "game.mts": [start, ...wrong, ...right].join("\n"),
  });
  expect((await run("build one.bank.json two.bank.json -o out")).code).toBe(0);
  const options = { strict: true, module: ts.ModuleKind.Preserve, target: ts.ScriptTarget.ES2022, types: [] };
  const roots = ["game.mts", "one.bank.d.ts", "two.bank.d.ts"].map(at);
  const program = ts.createProgram(roots, options);
  const errors = roots.flatMap((name) => program.getSemanticDiagnostics(program.getSourceFile(name)));
  expect(
    errors.map(({ file, start }) => file.text.split("\n")[file.getLineAndCharacterOfPosition(start).line]),
  ).toEqual(wrong);
});

const level = (value: number) => wav(new Float32Array(4800).fill(value));
const LEVEL = {
  "low.wav": level(0.2),
  "lines/de.wav": level(0.6),
  "level.json": {
    version: 1,
    sounds: { low: "low.wav", line: { file: "lines/{locale}.wav", lazy: true } },
    fallbackLocale: "en",
    parameters: { surface: { values: ["grass", "stone"] }, storm: { glide: 5 } },
    submixes: { half: { volume: 0.5 } },
    cues: {
      step: {
        mode: "switch",
        by: "surface",
        sounds: [
          { sound: "low", value: "grass" },
          { sound: "line", value: "stone" },
        ],
        defaults: { submix: "half", volume: 0.5 },
      },
      wind: {
        sounds: ["low"],
        defaults: { loop: true },
        curves: [
          {
            by: "storm",
            target: "volume",
            points: [
              [0, 0],
              [1, 1],
            ],
          },
        ],
      },
    },
  },
};

test("mix and play take a bank's cues, with parameters that hold from the first frame", async () => {
  const { run, read } = project(LEVEL);
  async function mixed(line: string) {
    expect(await run(`mix level.json ${line} -c 1 -o out.wav --replace -q`)).toEqual({
      code: 0,
      stdout: "",
      stderr: "",
    });
    return (await read("out.wav"))[0];
  }
  const step = await mixed("step --gain 2 low.wav --at 0.1 --set surface=stone --locale de");
  expect([step.length, step[0], step[4799], step[4800]]).toEqual([
    9600,
    ...[0.3, 0.3, 0.2].map((x) => expect.closeTo(x, 4)),
  ]);
  const wind = await mixed("wind --set storm=0.5 --duration 0.5 --volume 0.5");
  expect([wind.length, wind[0], wind[20000], peak(wind)]).toEqual([24000, ...Array(3).fill(expect.closeTo(0.05, 4))]);
  expect(await run("play --silent level.json step --locale de")).toMatchObject({ code: 0, stdout: "step: a cue\n" });
});

test.each([
  ["mix level.json wind -o out.wav", 2, "needs a --duration"],
  ["mix level.json stpe -o out.wav", 1, 'Did you mean "step"'],
  ["mix level.json step --set strom=1 -o out.wav", 1, 'Did you mean "storm"'],
  ["mix level.json step --set storm=2 -o out.wav", 2, 'takes a number from 0 to 1, not "2"'],
  ["mix level.json step -o low.wav --replace", 2, "is also an input"],
  ["play level.json", 2, "name a cue"],
  ["play low.wav --set storm=1", 2, "--set needs a bank"],
  ["build level.json", 2, "name the folder"],
])("tutti %s is refused", async (line, code, reason) => {
  const { run, list } = project(LEVEL);
  const before = list();
  expect(await run(line)).toEqual({ code, stdout: "", stderr: expect.stringContaining(reason) });
  expect(list()).toEqual(before);
});
