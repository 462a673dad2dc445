import { createMixer } from "tutti-audio";
import { expect, onTestFinished, test } from "vitest";
import { DEADLINE_SECONDS, until } from "../support/deadline.ts";
import { audioOf } from "../support/mixing.ts";
import { RATE } from "../support/signals.ts";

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
  mixer.flush();
  const end = mixer.time + 3;
  for (let waits = 0; mixer.heardTime < end; waits++) {
    expect(waits, "the mixer's time stands still").toBeLessThan(50 * DEADLINE_SECONDS);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
  }

  const heard = (await until(take.stop())).getChannelData(0);
  const first = heard.findIndex((x) => x !== 0);
  const levels = [0, 1, 2, 3, 4].map((beat) => heard[first + ((beat + 0.5) * RATE) / 4]);
  // The music alone, ducked under each line, the same while the last voice is virtual, and then with that.
  expect(levels).toEqual([0.5, 0.55, 0.45, 0.45, 0.6].map((level) => expect.closeTo(level, 5)));
  expect(await until(stolen.ended)).toBe("stolen");
});
