import { expect, test } from "vitest";
import { bankMixer, flat as flatFile } from "../banks/support.ts";
import { audioOf, point } from "../support/mixing.ts";
import { RATE } from "../support/signals.ts";
import { scoreMixer, stepsOf } from "./support.ts";

const [LINE, GAP] = [RATE / 2, RATE / 4];
const endsOf = (lines) => Promise.all(lines.map(({ ended }) => ended));

async function talking(options = {}) {
  const rig = await scoreMixer();
  const speech = rig.mixer.createSoundClass({ name: "speech" });
  const dialogue = rig.mixer.createDialogue({ class: speech, ...options });
  const sounds = await Promise.all([0, 1, 2, 3].map((level) => rig.flat(level, LINE)));
  const levels = async (frame) => stepsOf(await rig.until(frame)).flatMap(([, level]) => level || []);
  return {
    ...rig,
    speech,
    dialogue,
    levels,
    say: (level, lineOptions = {}) => dialogue.say(sounds[level], lineOptions),
  };
}

test("lines take turns by priority, with exact gaps", async () => {
  const { say, until } = await talking();
  const lines = [say(1), say(2, { gap: 0.5 }), say(3, { priority: 1 })];
  const [second, third] = [LINE + GAP, 2 * LINE + 3 * GAP];
  expect(stepsOf(await until(3 * RATE))).toEqual([
    [0, 1],
    [LINE, 0],
    [second, 3],
    [second + LINE, 0],
    [third, 2],
    [third + LINE, 0],
  ]);
  expect(await endsOf(lines)).toEqual(["finished", "finished", "finished"]);
});

test("a line interrupts one of no higher priority, and otherwise waits", async () => {
  const { say, until, levels } = await talking();
  const lines = [say(1)];
  await until(4800);
  lines.push(say(2, { rule: "interrupt", priority: 1 }), say(3, { rule: "interrupt" }));
  expect((await until(9600))[8000]).toBe(2);
  expect([(await levels(2 * RATE)).slice(-2), await endsOf(lines)]).toEqual([
    [2, 3],
    ["interrupted", "finished", "finished"],
  ]);
});

test("a line that is still in its gap makes way, and is spoken later", async () => {
  const { say, until, levels } = await talking();
  const lines = [say(1), say(2)];
  await until(LINE + GAP / 2);
  lines.push(say(3, { priority: 1 }));
  expect([await levels(3 * RATE), await endsOf(lines)]).toEqual([
    [1, 3, 2],
    ["finished", "finished", "finished"],
  ]);
});

test("a line is dropped once it is stale, and one that is stopped leaves the queue", async () => {
  const { say, levels } = await talking();
  const lines = [say(1), say(2, { rule: "drop" }), say(3, { rule: "drop" }), say(3), say(1, { staleAfter: 2 })];
  lines[3].stop();
  expect([await levels(3 * RATE), await endsOf(lines)]).toEqual([
    [1, 2, 1],
    ["finished", "finished", "dropped", "stopped", "finished"],
  ]);
});

test("a line that makes way keeps its cue's draw, unless it has been stopped", async () => {
  const { mixer, flat, dialogue, say, until, levels } = await talking();
  const bark = mixer.createCue({ sounds: [await flat(2, LINE)], cooldown: 9 });
  const lines = [say(1), dialogue.say(bark), say(1)];
  await until(LINE + GAP / 2);
  lines.push(say(3, { priority: 1 }));
  await until(3 * LINE + 2.5 * GAP);
  dialogue.stop();
  lines.push(say(3, { priority: 1 }));
  expect([await levels(5 * RATE), await endsOf(lines)]).toEqual([
    [1, 3, 2, 3],
    ["finished", "finished", "stopped", "finished", "finished"],
  ]);
});

test("a line goes stale during a pause too", async () => {
  const { speech, say, until, levels } = await talking();
  speech.pause();
  const lines = [say(1, { rule: "drop" }), say(2, { rule: "drop" })];
  await until(1.25 * RATE);
  expect(await endsOf(lines)).toEqual(["dropped", "dropped"]);
  speech.resume();
  expect(await levels(3 * RATE)).toEqual([]);
});

test("a pause in a gap loses no line", async () => {
  const { speech, say, until } = await talking();
  say(1);
  say(2);
  speech.pause({ at: 0.6 });
  speech.resume({ at: 2 });
  expect(stepsOf(await until(3 * RATE)).slice(2)).toEqual([
    [2 * RATE, 2],
    [2 * RATE + LINE, 0],
  ]);
});

test("its mix holds through the gaps, until no line is left", async () => {
  const { mixer, flat, dialogue, say, until } = await talking();
  mixer.play(await flat(1), { loop: true, class: mixer.createSoundClass({ name: "music" }) });
  dialogue.configure({ mix: mixer.createMix({ classes: { music: { volume: 0.25 } } }) });
  say(0);
  say(0);
  const heard = await until(2 * RATE);
  expect([0.4, 0.74, 1.2, 1.9].map((seconds) => heard[seconds * RATE])).toEqual([0.25, 0.25, 0.25, 1]);
});

test("subtitles are a line's text, or else its markers", async () => {
  const { mixer, dialogue, say, until } = await talking();
  const markers = { "Who goes there?": { start: 0.125, end: 0.25 }, "Halt!": 0.375 };
  const shown = [];
  dialogue.onSubtitle(({ text, time }) => shown.push([text, time]));
  say(1, { text: "<b>Hello</b>" });
  dialogue.say(await mixer.load(audioOf(new Float32Array(LINE)), { markers }));
  await until(2 * RATE);
  expect(shown).toEqual([
    ["<b>Hello</b>", 0],
    [undefined, 0.5],
    ["Who goes there?", 0.875],
    [undefined, 1],
    ["Halt!", 1.125],
    [undefined, 1.25],
  ]);
});

test("a line comes from its emitter, in the locale of its turn, and a wrong one throws at once", async () => {
  const { mixer, bank, level } = await bankMixer({ "de.wav": flatFile(1, LINE), "fr.wav": flatFile(2, LINE) });
  const lines = await bank({ sounds: { hello: "{locale}.wav" } }, { locale: "de" });
  const [dialogue, emitter] = [mixer.createDialogue(), mixer.createEmitter({ position: point(0, 0, -4) })];
  dialogue.say("hello");
  dialogue.say("hello", { emitter });
  const last = dialogue.say("hello");
  expect(() => dialogue.say("helo")).toThrow('Did you mean "hello"?');
  await lines.setLocale("fr");
  expect([await level(0.25), await level(0.75)]).toEqual([1, 0.5]);
  lines.unload();
  expect([await level(), await last.ended, dialogue.line]).toEqual([0, "unloaded", undefined]);
});
