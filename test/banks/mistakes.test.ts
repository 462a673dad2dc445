import { describe, expect, test } from "vitest";
import { ownMemory } from "../support/mixing.ts";
import { bankMixer, failureOf, flat } from "./support.ts";

test("all are reported at once, each with its file, its path and what was meant, and nothing is made", async () => {
  const { mixer, bank, path } = await bankMixer({ "bad.wav": "no audio at all" });
  const memory = await ownMemory(mixer);
  const curve = (by, target) => ({ by, target, points: [[0, 1]] });
  const error = await failureOf(
    bank({
      sounds: { grass: "one.wav", lost: "lost.wav", bad: "bad.wav", odd: { file: "one.wav", straem: true }, none: 4 },
      parameters: { storm: {}, surface: { values: ["grass", "stone"] } },
      submixes: { sfx: { effects: [{ type: "compresor" }, { type: "delay", tme: 1 }], volume: -1 } },
      classes: { world: { parent: "wrold" }, fine: { submix: "sfx" } },
      mixes: { duck: { classes: { fien: { volume: 0.5 }, fine: { volme: 1 } } } },
      cues: {
        step: {
          sounds: ["gras", "grass", "lost", { sound: "grass", pitch: 100 }, "grss"],
          defaults: { class: "fin" },
          curves: [curve("strom", "volume"), curve("storm", "volum")],
        },
        pick: { mode: "swich", by: "surface", sounds: [{ sound: "grass", value: "stone" }] },
        choose: { mode: "switch", by: "surface", sounds: [{ sound: "grass", value: "ston" }] },
        "a.b": { name: "c", sounds: [] },
      },
      cuse: {},
    }),
  );
  const meant = error.mistakes.map(({ path, message }) => [path, /Did you mean "(.*)"\?$/.exec(message)?.[1]]);
  expect(Object.fromEntries(meant)).toEqual({
    cuse: "cues",
    "sounds.bad.file": undefined,
    "sounds.lost.file": undefined,
    "sounds.none.file": undefined,
    "sounds.odd.straem": "stream",
    "submixes.sfx.volume": undefined,
    "submixes.sfx.effects[0]": "compressor",
    "submixes.sfx.effects[1].tme": "time",
    "classes.world.parent": "world",
    "mixes.duck.classes.fien": "fine",
    "mixes.duck.classes.fine.volme": "volume",
    "cues.a.b.name": undefined,
    "cues.a.b.sounds": undefined,
    "cues.choose.sounds[0].value": "stone",
    "cues.pick.mode": "switch",
    "cues.step.sounds[0]": "grass",
    "cues.step.sounds[3].pitch": undefined,
    "cues.step.sounds[4]": "grass",
    "cues.step.defaults.class": "fine",
    "cues.step.curves[0].by": "storm",
    "cues.step.curves[1].target": "volume",
  });
  expect(error.message.split("\n")).toContain(
    `${path("bank.json")}: cues.step.sounds[3].pitch must be a number from 0.00390625 to 64, but got 100`,
  );
  expect([error.code, error.mistakes.length, await ownMemory(mixer)]).toEqual(["bad-bank", meant.length, memory]);
  expect(() => mixer.parameters.get("storm")).toThrow(RangeError);
});

describe("a file as editors save it", () => {
  const text = '{\n  "version": 1,\n  "sounds": { "größe": "steps\\\\größe #1.wav" }\n}\n';
  const files = { "steps/größe #1.wav": flat(2) };

  test.each([
    ["with a byte order mark and CRLF", Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`)],
    ["in UTF-16", Buffer.from(`\ufeff${text}`, "utf16le")],
    ["in UTF-16, big-endian", Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
  ])("loads %s", async (_, bytes) => {
    const { bank, first } = await bankMixer(files);
    await bank(bytes);
    expect(await first("größe")).toBe(2);
  });

  test.each([
    [Buffer.from(text, "latin1"), "not text in UTF-8"],
    [text.replace("\\\\", "\\"), "a single backslash, where a path takes / or two, at line 3"],
    [text.replace("\\\\g", "\\n"), "a path with / between its folders"],
    [text.replace("1,", "1, // the first"), "there is a comment, at line 2, column 17"],
    [text.replace('" }', '", }'), "a comma before a closing bracket, at line 3"],
    [text.replace("1,", "True,"), "there is a stray True, at line 2, column 14"],
    [text.replace("1,", "1"), "line 3, column 3"],
    [text.replace('{ "g', '{ "größe": "a.wav",\n "g'), "sounds.größe is there twice, the second time at line 4"],
    [text.replace("1,", "2,"), "version 2, which is newer than this release"],
    [text.replace('"version": 1,', ""), "version must be"],
    ["<!doctype html>", "It is a web page"],
    ["", "It is not JSON"],
    ["[]", "must be an object"],
  ])("names the cause: %#", async (content, cause) => {
    const { bank } = await bankMixer(files);
    expect(await failureOf(bank(content))).toMatchObject({ code: "bad-bank", message: expect.stringContaining(cause) });
  });
});

test("a cycle is named once", async () => {
  const { bank } = await bankMixer();
  const { mistakes } = await failureOf(
    bank({
      submixes: { a: { parent: "b" }, b: { parent: "a" }, c: { sends: [{ to: "d" }] }, d: { parent: "c" } },
      classes: { a: { parent: "a" } },
      cues: { a: { sounds: ["b"] }, b: { sounds: ["c"] }, c: { sounds: ["a"] } },
    }),
  );
  expect(mistakes.map(({ message }) => message)).toEqual([
    'submixes.b.parent makes a cycle: "a" -> "b" -> "a"',
    expect.stringContaining('submixes.c.sends[0].to must be a submix whose sound does not come back to "c"'),
    'classes.a.parent makes a cycle: "a" -> "a"',
    'cues.c.sounds[0] makes a cycle: "a" -> "b" -> "c" -> "a"',
  ]);
});

test("a bank past a limit is refused", async () => {
  const { bank, mixer } = await bankMixer();
  const named = (count, make) => Object.fromEntries(Array.from({ length: count }, (_, i) => [`n${1e5 + i}`, make(i)]));
  const chain = (count, step) => ({
    sounds: { one: "one.wav" },
    cues: named(count, (i) => ({ sounds: [i + step < 0 || i + step === count ? "one" : `n${1e5 + i + step}`] })),
  });
  await expect(bank(" ".repeat(17 * 2 ** 20))).rejects.toThrow("over 16 MiB");
  await expect(bank("[".repeat(1e6))).rejects.toThrow("more than 32 deep");
  for (const step of [1, -1]) await expect(bank(chain(3000, step))).rejects.toThrow("more than 32 things deep");
  const { message, mistakes } = await failureOf(bank({ cues: named(2000, () => ({ sounds: ["nothing"] })) }));
  expect([message.split("\n")[0], mistakes.length]).toEqual(["There are at least 500 mistakes:", 500]);
  // It would fit a mixer of its own.
  for (let i = 0; i < 200; i++) mixer.createSoundClass();
  await expect(bank({ groups: { g: { limit: 1 } }, classes: named(100, () => ({})) })).rejects.toThrow(
    "256 sound classes",
  );
  expect(() => mixer.group("g")).toThrow(RangeError);
  await bank(chain(30, 1));
});
