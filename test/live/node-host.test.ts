import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createOfflineMixer, encodeWav } from "tutti-audio";
import { describe, expect, it } from "vitest";
import { audioOf } from "../support/mixing.ts";
import { recordScript, SCRIPT_OPTIONS } from "../support/script.ts";
import { CLICK_LIMIT, maxDifference, peak, RATE, sine, worstSecondDifference } from "../support/signals.ts";
import { blockUntil, expectWholeTone, fixture, hear, liveMixer, runGame, TONE, until } from "./node/support.ts";
import { createTape, scratchFolder } from "./node/tape.ts";

const left = async (take) => (await take.stop()).getChannelData(0);

/** The runs of sound between silences of a block or more. */
function runsOf(samples) {
  const runs = [];
  let start = -1;
  let last = -1;
  samples.forEach((x, i) => {
    if (x === 0) return;
    if (start >= 0 && i - last > 128) runs.push(samples.subarray(start, last + 1));
    if (start < 0 || i - last > 128) start = i;
    last = i;
  });
  return [...runs, samples.subarray(start, last + 1)];
}

describe("the render worker", () => {
  it("gives the same samples as the offline mixer", async () => {
    const offline = await createOfflineMixer(SCRIPT_OPTIONS);
    const expected = await recordScript(offline);
    const { mixer, warnings } = await liveMixer(SCRIPT_OPTIONS);
    const live = await recordScript(mixer, 1);
    expect(peak(expected[0])).toBeGreaterThan(0.5);
    expect(live.map((samples, channel) => maxDifference(samples, expected[channel]))).toEqual([0, 0]);
    expect(warnings).toEqual([]);
  });

  it("keeps its clocks and figures consistent", async () => {
    const { mixer, loadTone } = await liveMixer();
    const tone = await loadTone();
    let firstSound = null;
    mixer.master.onBuffer((buffer, startFrame) => {
      const index = buffer.getChannelData(0).findIndex((x) => Math.abs(x) > 0.001);
      if (index >= 0) firstSound ??= (startFrame + index) / RATE;
    });
    const at = mixer.time + 1;
    mixer.play(tone, { at, loop: true });
    mixer.flush();
    const [startedAt, heardAtStart] = [performance.now(), mixer.heardTime];
    const readings = [];
    await until(() => readings.push([mixer.time, mixer.heardTime]) && firstSound && mixer.heardTime > at + 0.1);

    const { stats } = mixer;
    const least = (3 * 256 + 960) / RATE + 0.002;
    expect(stats.latency).toBeGreaterThan(least - 0.001);
    expect(stats.latency).toBeLessThan(least + 0.001 + 0.1 * stats.underruns);
    expect(firstSound - at).toBeCloseTo(0.002, 3);
    const leads = readings.map(([time, heard]) => time - heard).sort((a, b) => a - b);
    expect(leads[leads.length >> 1]).toBeGreaterThan(least - 0.01);
    expect(leads[leads.length >> 1]).toBeLessThan(stats.latency + 0.01);
    expect(
      readings.every(([time, heard], i) => i === 0 || (time >= readings[i - 1][0] && heard >= readings[i - 1][1])),
    ).toBe(true);
    // A busy machine can only slow it down.
    expect(performance.now() - startedAt).toBeGreaterThan(700 * (mixer.heardTime - heardAtStart));
    expect(stats).toMatchObject({ voices: 1, starvations: 0, simd: true });
    expect(stats.memory).toBeGreaterThanOrEqual(2 * 4 * RATE);
    expect(stats.load).toBeGreaterThan(0);
    expect(mixer.output).toEqual({ name: "silent", sampleRate: RATE, channels: 2 });
  });

  it.each([false, true])("counts an underrun, loses no frame and deepens the lead (isolated: %s)", async (isolate) => {
    const tape = createTape();
    const { mixer } = await liveMixer({ output: { ...tape.output, isolate } });
    const least = mixer.stats.latency;
    await mixer.addModule(fixture("troubles.js"));
    // Each sample tells its own position.
    const ramp = Float32Array.from({ length: RATE / 2 }, (_, i) => 0.25 + i / 2 ** 17);
    const sound = await mixer.load(audioOf([ramp, ramp]));
    const voice = mixer.play(sound, { effects: [{ type: "stall" }] });
    voice.effects.get("stall").trigger.to(1, { at: mixer.time + 0.2 });
    await voice.ended;
    await hear(mixer, 0.1);

    const { underruns, latency } = mixer.stats;
    const [heard] = tape.channels();
    const played = new Set(heard);
    const gaps = runsOf(heard).length - 1;
    expect(gaps).toBeGreaterThan(0);
    expect(underruns).toBeGreaterThanOrEqual(gaps);
    // Only the block that fades in each underrun is not heard as it is.
    expect(ramp.filter((x) => !played.has(x)).length).toBeLessThanOrEqual(128 * underruns);
    expect(latency - least).toBeGreaterThan(0.03);
  });

  it("keeps its lead after an underrun where the game has given a bufferCount", async () => {
    const { mixer, loadTone } = await liveMixer({ bufferCount: 3 });
    const { latency } = mixer.stats;
    await mixer.addModule(fixture("troubles.js"));
    await mixer.play(await loadTone(), { effects: [{ type: "stall", trigger: 1 }], region: { start: 0, end: 0.1 } })
      .ended;
    expect(mixer.stats.underruns).toBeGreaterThan(0);
    expect(mixer.stats.latency).toBe(latency);
  });

  it("plays a stream and a queue through a blocked game thread", async () => {
    const path = join(scratchFolder(), "tone.wav");
    const tone = sine(TONE, 5);
    const silence = new Float32Array(tone.length);
    writeFileSync(path, encodeWav(audioOf([tone, silence])));
    const { mixer } = await liveMixer();
    const stream = await mixer.load(path, { stream: true });
    const queue = mixer.createQueue({ channels: 2, maxSeconds: 6 });
    await queue.writer.write([silence, tone]);
    const take = mixer.master.record();
    mixer.play(stream);
    mixer.play(queue);
    const began = mixer.time;
    await hear(mixer, 0);
    blockUntil(() => mixer.heardTime > began + 2);
    await hear(mixer, 0.1);
    const recorded = await take.stop();
    for (const channel of [0, 1]) expectWholeTone(recorded.getChannelData(channel), 2);
    expect(mixer.stats.starvations).toBe(0);
  });

  it("stops time while suspended, and goes on from the same frame", async () => {
    const tape = createTape();
    const { mixer, states, loadTone } = await liveMixer({ output: tape.output });
    const take = mixer.master.record();
    // Each sample tells its own position.
    const ramp = Float32Array.from({ length: 2 * RATE }, (_, i) => 0.25 + i / (8 * RATE));
    const silence = new Float32Array(ramp.length);
    const [sound, tone] = await Promise.all([mixer.load(audioOf([ramp, silence])), loadTone(100)]);
    const voice = mixer.play(sound);
    mixer.play(tone, { loop: true, pan: 1, volume: 0.5 });
    await hear(mixer, 0.05);
    await mixer.suspend();
    const stopped = [mixer.time, mixer.heardTime];
    await tape.wait(0.5);
    expect([mixer.time, mixer.heardTime]).toEqual(stopped);
    expect(peak(tape.channels()[0].subarray(-4800))).toBe(0);
    await mixer.resume();
    expect(mixer.time).toBeGreaterThanOrEqual(stopped[0]);
    expect(await voice.ended).toBe("finished");

    const recorded = await take.stop();
    const samples = recorded.getChannelData(0);
    const start = samples.findIndex((x) => x > 0.2);
    const played = samples.subarray(start, start + ramp.length);
    const faded = played.filter((x, i) => Math.abs(x - ramp[i]) > 1e-6).length;
    expect(faded).toBeGreaterThan(0.02 * RATE);
    expect(faded).toBeLessThan(0.04 * RATE);
    const right = recorded.getChannelData(1);
    expect(worstSecondDifference(right.subarray(right.findIndex((x) => x !== 0) + 128))).toBeLessThan(CLICK_LIMIT);
    expect(states).toEqual(["suspended", "running"]);
  });
});

describe("addModule in the worker", () => {
  it("loads TypeScript, and survives modules that fail", async () => {
    const { mixer, loadTone } = await liveMixer();
    const failures = [
      [fixture("missing.js"), /could not be loaded/],
      ["data:text/javascript,export default (", /could not be loaded/],
      ["data:text/javascript,throw new Error('bad luck')", /bad luck/],
      ["data:text/javascript,export default 1", /none of defineEffect, defineSource and defineSpatializer/],
      // The built-in effects are the thread's own, and do not count as a module's when it imports them.
      [`data:text/javascript,import "${new URL("../../dist/effects.js", import.meta.url)}"`, /none of defineEffect/],
    ];
    for (const [url, message] of failures) {
      const expected = { code: "module-failed", message: expect.stringMatching(message) };
      await expect(mixer.addModule(url)).rejects.toMatchObject(expected);
    }
    await mixer.addModule(fixture("halve.ts"));
    const take = mixer.master.record();
    const voice = mixer.play(await loadTone(), { effects: [{ type: "halve" }] });
    voice.stop({ at: mixer.time + 0.3 });
    await voice.ended;
    expect(peak(await left(take))).toBeCloseTo(0.25, 3);
  });
});

describe("a failing render thread", () => {
  const misbehave = async (type) => {
    const rig = await liveMixer();
    await rig.mixer.addModule(fixture("troubles.js"));
    return { ...rig, voice: rig.mixer.play(await rig.loadTone(), { loop: true, effects: [{ type, trigger: 1 }] }) };
  };

  it("reports an exit as an error, and closes the mixer", async () => {
    const { mixer, errors, voice } = await misbehave("exit");
    expect(await voice.ended).toBe("closed");
    expect(errors).toMatchObject([{ code: "render-failed" }]);
    expect(mixer.state).toBe("closed");
  });

  it("reports what was thrown", async () => {
    const { mixer, errors } = await liveMixer();
    const source = "await new Promise(() => setTimeout(() => { throw new Error('from a timer') }))";
    await expect(mixer.addModule(`data:text/javascript,${source}`)).rejects.toMatchObject({ code: "closed" });
    await until(() => errors.length > 0);
    expect(errors).toMatchObject([{ code: "render-failed", message: expect.stringContaining("from a timer") }]);
  });

  it("can be closed while it hangs", async () => {
    const { mixer, errors, voice } = await misbehave("hang");
    await until(() => mixer.stats.underruns > 0 && mixer.heardTime > 0 && voice.state === "playing");
    await mixer.close();
    expect([await voice.ended, errors]).toEqual(["closed", []]);
  });
});

describe("a game's process", () => {
  it("prints what an effect logs, and exits after close()", async () => {
    const result = await runGame(`
      import { createMixer } from "tutti-audio";
      const mixer = await createMixer({ output: "silent" });
      await mixer.addModule(${JSON.stringify(fixture("troubles.js"))});
      const voice = mixer.play({ type: "noise" }, { effects: [{ type: "print", trigger: 3 }] });
      mixer.play(mixer.createQueue());
      voice.stop({ at: mixer.time + 0.3 });
      await voice.ended;
      await mixer.close();`);
    expect(result).toEqual({ exit: 0, stdout: "line 1\nline 2\nline 3\n", stderr: "" });
  });
});
