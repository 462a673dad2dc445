import { delay } from "tutti-audio/effects";
import { expect, test } from "vitest";
import { joined, testMixer } from "../support/mixing.ts";
import { createQueueGroup, openQueueGroup } from "../support/queue-groups.ts";
import {
  CLICK_LIMIT,
  fitTone,
  maxDifference,
  noise,
  peak,
  RATE,
  sine,
  worstSecondDifference,
} from "../support/signals.ts";

async function groupRig(options = {}, channels = 1) {
  const rig = await testMixer({ channels });
  const group = createQueueGroup(rig.mixer, options);
  const writer = openQueueGroup(group.transferWriter());
  let reported = 0;
  let onReport = () => {};
  const monitored = [];
  writer.onRender((frames, monitor) => {
    reported += frames;
    monitored.push(monitor.slice());
    onReport();
  });
  /** Renders whole blocks, and waits until the writer has heard of them. */
  const play = async (blocks) => {
    writer.flush();
    const wanted = reported + Math.floor((blocks * 128 * group.sampleRate) / RATE);
    const output = await rig.render((blocks * 128) / RATE);
    while (reported < wanted) await new Promise((resolve) => (onReport = resolve));
    return output;
  };
  return { ...rig, group, writer, play, monitored };
}

test("voices stand by as virtual ones, and one sounds in the block in which its audio arrives", async () => {
  const { mixer, group, writer, play } = await groupRig();
  const queues = Array.from({ length: 2000 }, () => group.createQueue());
  for (const queue of queues) mixer.play(queue);
  await play(40);
  expect(mixer.stats).toMatchObject({ voices: 0, virtualVoices: 2000 });

  const samples = noise(4800);
  writer.write(queues[1234].key, samples);
  const [first] = await play(30);
  expect(peak(first.subarray(0, 128))).toBeGreaterThan(0);
  expect(maxDifference(first.subarray(480), samples.subarray(480, first.length))).toBe(0);
  expect([mixer.stats.voices, writer.queued(queues[1234].key)]).toEqual([1, 4800 - 30 * 128]);

  await play(100);
  expect([mixer.stats.voices, mixer.stats.starvations, writer.queued(queues[1234].key)]).toEqual([0, 0, 0]);
});

test("starting, running dry, overflowing and unloading make no click", async () => {
  const { mixer, group, writer, play } = await groupRig();
  const queue = group.createQueue();
  const voice = mixer.play(queue);
  const parts = [];
  for (const [seconds, blocks] of [
    [0.1, 45],
    [0.1, 150],
    [0.2, 10],
    [0.2, 30],
    [0.1, 10],
  ]) {
    writer.write(queue.key, sine(100, seconds + 0.0025).subarray(120));
    parts.push((await play(blocks))[0]);
  }
  group.unload();
  parts.push((await mixer.render(0.1)).getChannelData(0));
  expect(parts.map((part) => peak(part) > 0.1)).toEqual(parts.map(() => true));
  expect(worstSecondDifference(joined(...parts))).toBeLessThan(CLICK_LIMIT);
  expect(await voice.ended).toBe("unloaded");
  await expect.poll(() => writer.closed).toBe(true);
  expect(() => group.createQueue()).toThrow(/has been unloaded/);
});

test("a voice's effects ring out before it rests", async () => {
  const { mixer, group, writer, play } = await groupRig();
  const queue = group.createQueue();
  mixer.play(queue, { effects: [delay({ time: 0.5, feedback: 0, mix: 1 })] });
  writer.write(queue.key, sine(1000, 0.1));
  const [output] = await play(300);
  expect(peak(output.subarray(0.52 * RATE, 0.58 * RATE))).toBeCloseTo(0.5, 2);
  await play(400);
  expect(mixer.stats.voices).toBe(0);
});

test("the writer places the voice, converts its rate, and hears the monitor", async () => {
  const { mixer, group, writer, play, monitored } = await groupRig({ sampleRate: 16000, monitor: "master" }, 2);
  const queue = group.createQueue();
  mixer.play(queue, { position: { x: -5000, y: 0, z: 0 }, resampler: "sinc" });
  await play(30);
  monitored.length = 0;
  writer.place(queue.key, { x: 2, y: 0, z: 0 });
  writer.write(queue.key, sine(1000, 0.2, { rate: 16000 }));
  const [left, right] = await play(60);
  expect([peak(left), fitTone(right.subarray(1000), 1000).amplitude]).toEqual([0, expect.closeTo(0.25, 3)]);
  expect(joined(...monitored)).toEqual(right.map((sample) => sample / 2));
});

test("a queue that joins in plays in step with its leader", async () => {
  const { mixer, group, writer, play } = await groupRig({}, 2);
  const [first, second] = [-1, 1].map((pan) => {
    const queue = group.createQueue();
    mixer.play(queue, { pan });
    return queue.key;
  });
  writer.write(first, noise(2000));
  await play(7);
  writer.align(second, first);
  for (const key of [first, second]) writer.write(key, noise(4000, { seed: 2 }));
  const [left, right] = await play(30);
  expect(right.subarray(2000 - 7 * 128)).toEqual(left.subarray(2000 - 7 * 128));
  expect(peak(right)).toBeGreaterThan(0.1);
  expect([first, second].map((key) => writer.queued(key))).toEqual([6000 - 37 * 128, 6000 - 37 * 128]);
});

test("audio passes while its voice is paused, and what has no queue is dropped", async () => {
  const { mixer, group, writer, play } = await groupRig();
  const queue = group.createQueue();
  mixer.play(queue).pause();
  writer.write(queue.key, noise(4800));
  writer.write(999, noise(4800));
  expect(peak((await play(20))[0])).toBe(0);
  expect([writer.queued(queue.key), writer.queued(999)]).toEqual([4800 - 20 * 128, 0]);
  expect(() => group.transferWriter()).toThrow(/one writer/);
});

test.each([0.5, 2])("a class at pitch %f leaves a synced queue's speed alone", async (pitch) => {
  const { mixer, group, writer, play } = await groupRig();
  const queue = group.createQueue();
  mixer.masterClass.pitch.set(pitch);
  mixer.play(queue);
  await play(4);
  writer.write(queue.key, sine(1000, 0.2));
  const [heard] = await play(60);
  const { amplitude, residual } = fitTone(heard.subarray(2400), 1000);
  expect(amplitude).toBeCloseTo(0.5, 3);
  expect(residual).toBeLessThan(1e-4);
});
