import { createMixer } from "tutti-audio";
import { noise } from "tutti-audio/sources";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../support/deadline.ts";
import { audioOf } from "../support/mixing.ts";

test("a voice that is stopped while the mixer is suspended ends without waiting for it to resume", async () => {
  const mixer = await createMixer({ output: "silent" });
  onTestFinished(() => mixer.close());
  const voices = [mixer.play(noise())];
  await mixer.suspend();
  voices.push(mixer.play(noise()));
  for (const voice of voices) voice.stop({ fade: 1 });
  expect([await Promise.all(voices.map(({ ended }) => ended)), mixer.state]).toEqual([
    ["stopped", "stopped"],
    "suspended",
  ]);
});

test("a suspension holds a long fade out, whatever is called meanwhile", async () => {
  const mixer = await createMixer({ output: "silent" });
  onTestFinished(() => mixer.close());
  const voice = mixer.play(noise());
  await until(async () => (await mixer.inspect()).voices.length === 1);
  voice.stop({ fade: 1000 });
  await mixer.suspend();
  mixer.master.volume.set(0.5);
  await mixer.inspect();
  await mixer.resume();
  expect([(await mixer.inspect()).voices.length, voice.state]).toEqual([1, "stopping"]);
});

test("a mixer that is suspended again before its resume has begun can still resume", { timeout: 20_000 }, async () => {
  const mixer = await createMixer({ output: "silent" });
  onTestFinished(() => mixer.close());
  await mixer.suspend();
  for (let i = 0; i < 10; i++) {
    await mixer.resume();
    await mixer.suspend();
  }
  await mixer.resume();
  const voice = mixer.play(noise());
  voice.stop({ at: mixer.time + 0.05 });
  expect([await voice.ended, mixer.state]).toEqual(["stopped", "running"]);
});

test("while it is suspended a one-shot is refused, and a long sound waits", async () => {
  const mixer = await createMixer({ output: "silent" });
  onTestFinished(() => mixer.close());
  const intro = await mixer.load(audioOf(new Float32Array(24 * 8000).fill(0.1), 8000));
  await mixer.suspend();
  const [part, whole] = [mixer.play(intro, { region: { end: 1 } }), mixer.play(intro)];
  expect(await part.ended).toBe("refused");
  await mixer.resume();
  await until(async () => (await mixer.inspect()).voices.some(({ voice }) => voice === whole));
});
