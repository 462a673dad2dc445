import { createMixer } from "tutti-audio";
import { expect, onTestFinished, test } from "vitest";
import { flat } from "../banks/support.ts";
import { BAR, stepsOf } from "../music/support.ts";
import { DEADLINE_SECONDS, until } from "../support/deadline.ts";
import { serveFiles } from "../support/file-server.ts";
import { audioOf } from "../support/mixing.ts";
import { RATE } from "../support/signals.ts";

/** Blocks this thread for so many seconds of the mixer's time. */
function stall(mixer, seconds: number) {
  mixer.flush();
  const end = mixer.time + seconds;
  for (let waits = 0; mixer.heardTime < end; waits++) {
    expect(waits, "the mixer's time stands still").toBeLessThan(50 * DEADLINE_SECONDS);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
  }
}

async function liveScore(b) {
  const mixer = await createMixer({ output: "silent", sampleRate: RATE, channels: 1 });
  onTestFinished(() => mixer.close());
  const stem = (level) => mixer.load(audioOf(new Float32Array(BAR).fill(level)));
  const segments = {
    a: { bars: 1, stems: [await stem(0.125)], markers: { m: 2.5 } },
    bridge: { bars: 1, stems: [await stem(0.25)] },
    b: { bars: 8, stems: [await mixer.load(b, { stream: true })] },
  };
  const take = mixer.master.record();
  const music = mixer.playMusic(mixer.createMusic({ tempo: 480, start: "a", segments }));
  const entered = [];
  music.onSegment(({ name }) => entered.push(name));
  await until(() => entered.length > 0);
  /** Each change of level, with how far into a bar it begins. */
  async function bars() {
    const heard = (await until(take.stop())).getChannelData(0);
    const steps = stepsOf(heard);
    return steps.map(([frame, level]) => [((frame - steps[0][0]) / BAR) % 1, level]);
  }
  return { mixer, music, entered, bars };
}

test("music crosses a bridge into a stream, each on its frame, while the game thread stalls", async () => {
  const { mixer, music, bars } = await liveScore(flat(0.5, 8 * BAR));
  music.goTo("b", { via: "bridge" });
  stall(mixer, 2.5);
  expect(await bars()).toEqual([
    [0, 0.125],
    [0, 0.25],
    [0, 0.5],
  ]);
});

test.each([
  ["beat", [0, 0.25, 0.5, 0.75]],
  ["marker", [0.625]],
  ["end", [0]],
])("a transition on %s is on its frame while the game thread stalls", async (on, places) => {
  const { mixer, music, bars } = await liveScore(flat(0.5, 8 * BAR));
  music.goTo("bridge", { on });
  stall(mixer, 1.5);
  const steps = await bars();
  expect(steps.map(([, level]) => level)).toEqual([0.125, 0.25]);
  expect(places).toContain(steps[1][0]);
});

test("music stays where it is while the network is late, and then goes on at a bar line", async () => {
  let gate = Promise.resolve(true);
  let open: (passes: boolean) => void;
  const server = await serveFiles({ "b.wav": flat(0.5, 80 * BAR) }, { gate: () => gate });
  onTestFinished(server.close);
  const { music, entered, bars } = await liveScore(`${server.url}b.wav`);
  gate = new Promise((resolve) => (open = resolve));
  music.goTo("b");
  const { length } = entered;
  await until(() => entered.length >= length + 3);
  expect(new Set(entered)).toEqual(new Set(["a"]));
  open(true);
  await until(() => music.position.segment === "b" && music.position.beat > 1);
  expect(await bars()).toEqual([
    [0, 0.125],
    [0, 0.5],
  ]);
});

test("a subtitle arrives when it is heard, and no sooner", async () => {
  const mixer = await createMixer({ output: "silent", sampleRate: RATE, channels: 1 });
  onTestFinished(() => mixer.close());
  const dialogue = mixer.createDialogue();
  const early = [];
  dialogue.onSubtitle(({ time }) => early.push(time - mixer.heardTime));
  dialogue.say(await mixer.load(audioOf(new Float32Array(BAR))), { text: "Hello" });
  await until(() => early.length === 2);
  expect(Math.max(...early)).toBeLessThanOrEqual(0);
});

test("clocks, passive mixes, groups and virtual voices go on while the game thread stalls", async () => {
  const options = { output: "silent", sampleRate: RATE, channels: 1, maxVoices: 2 };
  const mixer = await createMixer(options);
  onTestFinished(() => mixer.close());
  const one = await mixer.load(audioOf(new Float32Array(1000).fill(1)));
  for (const name of ["music", "dialogue"]) mixer.createSoundClass({ name });
  mixer.createMix({ classes: { music: { volume: 0.5 } }, whilePlaying: "dialogue", fadeIn: 0.02, fadeOut: 0.02 });
  mixer.createGroup({ name: "lines", limit: 1, rule: "oldest" });
  const take = mixer.master.record();
  const clock = mixer.createClock({ tempo: 240 });
  const play = (beat, volume, more) => mixer.play(one, { loop: true, at: clock.beat(beat), volume, ...more });
  const line = { class: "dialogue", group: "lines" };
  play(1, 0.5, { class: "music" });
  const stolen = play(2, 0.3, line);
  play(3, 0.2, line).stop({ at: clock.beat(5) });
  play(4, 0.1);
  stall(mixer, 3);

  const heard = (await until(take.stop())).getChannelData(0);
  const first = heard.findIndex((x) => x !== 0);
  const levels = [0, 1, 2, 3, 4].map((beat) => heard[first + ((beat + 0.5) * RATE) / 4]);
  // The music alone, ducked under each line, the same while the last voice is virtual, and then with that.
  expect(levels).toEqual([0.5, 0.55, 0.45, 0.45, 0.6].map((level) => expect.closeTo(level, 5)));
  expect(await until(stolen.ended)).toBe("stolen");
});
