// A mixer sleeps while all is silent, and nothing shows it but its load.
import { createOfflineMixer } from "tutti-audio";
import { describe, expect, it } from "vitest";
import silent from "../../src/platform/node/adapters/silent.ts";
import { audioOf } from "../support/mixing.ts";
import { PULSE_PROGRAMS } from "../support/pulse.ts";
import { available } from "../support/requirements.ts";
import { RATE } from "../support/signals.ts";
import { fixture, hear, liveMixer, toneIn, until, useDevice } from "./node/support.ts";

/** A device of a quarter of a second, which keeps the left channel's samples that are not silent. */
function createDevice() {
  const seen = { sound: [], rests: 0, isResting: false, framesWhileResting: 0 };
  const open = (setup) => {
    const device = silent.open({ ...setup, bufferFrames: RATE / 8 });
    const write = (samples) => {
      if (seen.isResting) seen.framesWhileResting += samples.length / 2;
      seen.sound.push(...samples.filter((x, i) => i % 2 === 0 && x !== 0));
      return device.write(samples);
    };
    const rest = (resting) => {
      seen.isResting = resting;
      if (resting) seen.rests++;
    };
    return { ...device, write, rest };
  };
  return { seen, output: { name: "resting", open } };
}

const loadPip = (mixer) => mixer.load(audioOf([new Float32Array(50).fill(0.5), new Float32Array(50)]));

/** Waits until a mixer has rendered for a while, and then until it sleeps. */
async function fallAsleep(mixer) {
  const voice = mixer.play({ type: "noise" }, { volume: 0.001 });
  await until(() => mixer.stats.load > 0);
  voice.stop();
  await until(() => mixer.stats.load === 0);
}

describe("an idle mixer", () => {
  it("wakes for what was scheduled, and gives the offline mixer's samples, with a tween and an echo across its silences", async () => {
    const script = async (mixer, start) => {
      const pip = await loadPip(mixer);
      const fading = mixer.createSubmix();
      const echoing = mixer.createSubmix({ parent: fading, effects: [{ type: "delay", time: 1.5, feedback: 0 }] });
      // Each pip's level tells its frame.
      fading.volume.to(0.1, { seconds: 10, at: start });
      mixer.play(pip, { submix: fading, at: start + 0.001 });
      mixer.play(pip, { submix: echoing, at: start + 2.002 });
    };
    const { seen, output } = createDevice();
    const { mixer } = await liveMixer({ output });
    const start = Math.ceil(mixer.time) + 2;
    await script(mixer, start);
    await until(() => mixer.heardTime > start + 4);
    const offline = await createOfflineMixer();
    await script(offline, start);
    const expected = (await offline.render(start + 4)).getChannelData(0).filter((x) => x !== 0);
    expect(expected.length).toBeGreaterThanOrEqual(150);
    expect(seen.sound).toEqual([...expected]);
    expect([seen.rests >= 2, seen.framesWhileResting]).toEqual([true, 0]);
  });

  it("keeps time and takes commands in its sleep, and plays a sound that is shorter than a block", async () => {
    const { seen, output } = createDevice();
    const { mixer } = await liveMixer({ output });
    const pip = await loadPip(mixer);
    await until(() => seen.isResting);
    const [{ rests }, { latency }, began, heard] = [seen, mixer.stats, performance.now(), mixer.heardTime];
    await until(() => {
      mixer.listener.setPosition({ x: Math.random(), y: 0, z: 0 });
      return mixer.heardTime > heard + 0.5;
    });
    expect(performance.now() - began).toBeGreaterThan(400);
    expect(mixer.time - mixer.heardTime).toBeGreaterThan(latency - 0.01);
    expect((await mixer.inspect()).voices).toEqual([]);
    expect([seen.rests, seen.isResting]).toEqual([rests, true]);
    await mixer.play(pip).ended;
    await hear(mixer, 0.01);
    expect(seen.sound).toEqual(Array(50).fill(0.5));
  });

  it("is woken by a recording and by a clock, which miss nothing", async () => {
    const { seen, output } = createDevice();
    const { mixer } = await liveMixer({ output });
    await until(() => seen.isResting);
    const take = mixer.master.record();
    await until(() => !seen.isResting);
    const { rests } = seen;
    await hear(mixer, 1.2);
    const clock = mixer.createClock({ tempo: 60 });
    const beats = [];
    clock.onBeat(({ time }) => beats.push(time));
    expect((await take.stop()).duration).toBeGreaterThan(1.1);
    await until(() => beats.length >= 3);
    expect(beats[2] - beats[1]).toBeCloseTo(1, 4);
    expect(seen.rests).toBe(rests);
    clock.remove();
    await until(() => seen.isResting);
  });

  it.each([true, false])("starts no new device before it has audio for it (that one can rest: %s)", async (canRest) => {
    const [first, second] = [createDevice(), createDevice()];
    let lose: ((reason: string) => void) | undefined;
    let framesWritten = 0;
    const open = (setup) => {
      if (!lose) {
        lose = setup.lost;
        return first.output.open(setup);
      }
      const device = second.output.open(setup);
      const write = (samples) => {
        framesWritten += samples.length / 2;
        return device.write(samples);
      };
      return { ...device, write, rest: canRest ? device.rest : undefined };
    };
    const { mixer, states } = await liveMixer({ output: { name: "replugged", open } });
    const pip = await loadPip(mixer);
    await until(() => first.seen.isResting);
    lose("it was unplugged");
    await until(() => states.at(-1) === "running" && (second.seen.isResting || framesWritten > 0));
    expect(framesWritten === 0).toBe(canRest);
    await mixer.play(pip).ended;
    await hear(mixer, 0.01);
    expect(second.seen.sound).toEqual(Array(50).fill(0.5));
  });

  it("sleeps with a paused voice and while suspended, when its time stands still", async () => {
    const { seen, output } = createDevice();
    const { mixer, loadTone } = await liveMixer({ output });
    const voice = mixer.play(await loadTone(), { loop: true });
    await until(() => seen.sound.length > 0);
    voice.pause();
    await until(() => seen.isResting);
    const { rests } = seen;
    await mixer.suspend();
    const { time } = mixer;
    await until(() => seen.rests > rests);
    await mixer.addModule(fixture("troubles.js"));
    expect(mixer.time).toBe(time);
    await mixer.resume();
    expect(mixer.time - time).toBeLessThan(0.3);
    const { length } = seen.sound;
    voice.resume();
    await until(() => seen.sound.length > length + RATE / 10);
  });
});

describe.skipIf(!available(...PULSE_PROGRAMS))("an idle mixer on a real device", () => {
  it("plays after each sleep, and notices in one that the server has died", async () => {
    const pulse = await useDevice();
    const { mixer, warnings, states, loadTone } = await liveMixer({ output: "default" });
    const tone = await loadTone();
    const playTone = async () => {
      const device = await pulse.record();
      const voice = mixer.play(tone, { loop: true });
      await until(() => toneIn(device.channels()[0].subarray(-RATE / 5)).seconds >= 0.1);
      voice.stop();
      await device.stop();
    };
    await fallAsleep(mixer);
    await playTone();
    await fallAsleep(mixer);
    // Longer than a device may take nothing for.
    await hear(mixer, 2);
    expect(warnings).toEqual([]);

    await pulse.kill();
    await until(() => mixer.state === "reopening");
    await hear(mixer, 0.1);
    await pulse.start();
    await until(() => mixer.state === "running");
    await fallAsleep(mixer);
    await playTone();
    expect([warnings.map(({ code }) => code), states]).toEqual([["device-lost"], ["reopening", "running"]]);
  });
});
