import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type AudioBuffer, type Beat, createOfflineMixer, decode } from "tutti-audio";
import { printGoal, printHeading } from "../support/report.ts";
import { wavOf } from "./tone.ts";

const RATE = 48000;
const WRAP = 2 ** 32;
/** What is checked runs from here for `WINDOW` frames, and so straddles the wrap. */
const FIRST = WRAP - RATE;
const WINDOW = 3 * RATE;
/** A beat is no whole number of frames. */
const TEMPO = 127;
const LOOP_FRAMES = 10007;
const LOOP_RATE = 44100;

const frameOfBeat = (beat: number): number => Math.round((beat * 60 * RATE) / TEMPO);
const beatAfter = (frame: number): number => Math.ceil((frame * TEMPO) / (60 * RATE));
const seconds = (frame: number): number => frame / RATE;

printHeading("soak: 2³² frames, which is 24.9 hours at 48 kHz, and then timing against theory.");
const mixer = await createOfflineMixer({ channels: 1, limiter: false });
const impulse = await mixer.load(wavOf(1, RATE, () => 1));
const steady = await mixer.load(wavOf(100, RATE, () => 1));
// Its value is its position, and linear interpolation keeps that true between frames.
const ramp = await mixer.load(wavOf(LOOP_FRAMES, LOOP_RATE, (frame) => frame / 2 ** 14));
const [hits, tween, ...loops] = Array.from({ length: 4 }, () => mixer.createSubmix());

// These wait, run or loop all day.
const clock = mixer.createClock({ tempo: TEMPO });
const looped = { loop: true, resampler: "linear" } as const;
const real = mixer.play(ramp, { ...looped, volume: 0, submix: loops[0] });
const outOfRange = { position: { x: 99, y: 0, z: 0 }, attenuation: { maxDistance: 9 } };
const virtual = mixer.play(ramp, { ...looped, ...outOfRange, submix: loops[1] });
const lateBeat = beatAfter(WRAP + RATE);
mixer.play(impulse, { at: seconds(WRAP + 1001), submix: hits });
mixer.play(impulse, { at: clock.beat(lateBeat), submix: hits });
let [beats, wrongBeats] = [0, 0];
clock.onBeat(({ beat, time }: Beat) => {
  if (beat !== beats++ || Math.round(time * RATE) !== frameOfBeat(beat)) wrongBeats++;
});

async function renderUntil(end: number): Promise<void> {
  for (let left = end - Math.round(mixer.heardTime * RATE); left > 0; left -= 2 ** 20) {
    await mixer.render(seconds(Math.min(2 ** 20, left)));
  }
}
await renderUntil(FIRST - RATE);
const wasVirtual = mixer.stats.virtualVoices === 1;
real.volume.set(1);
virtual.setPosition({ x: 0, y: 0, z: -1 });
await renderUntil(FIRST);

const folder = mkdtempSync(join(tmpdir(), "tutti-uptime-"));
const takes = [hits, tween, ...loops].map((submix) => submix.record());
const file = mixer.master.recordToFile(join(folder, "master.wav"));
let [tapped, gaps] = [FIRST, 0];
mixer.master.onBuffer(({ length }, startFrame) => {
  if (startFrame !== tapped) gaps++;
  tapped += length;
});
const hitFrames = [WRAP - 1, WRAP, WRAP + 129];
for (const frame of hitFrames) mixer.play(impulse, { at: seconds(frame), submix: hits });
const [rise, fall] = [WRAP - 12_345, WRAP + 54_321];
const swell = mixer.play(steady, { loop: true, volume: 0.25, submix: tween });
swell.volume.to(1, { at: seconds(rise), seconds: 1 });
swell.stop({ at: seconds(fall), fade: 0 });
const untilWrap = await mixer.render(seconds(WRAP - FIRST));
mixer.play(impulse, { at: clock.nextBeat(), submix: hits });
const afterWrap = await mixer.render(seconds(FIRST + WINDOW - WRAP));

const samplesOf = (buffer: AudioBuffer): number[] => [...buffer.getChannelData(0)];
const [heardHits, heardTween, ...heardLoops] = (await Promise.all(takes.map((take) => take.stop()))).map(samplesOf);
const written = samplesOf((await decode((await file.stop()).path)).buffer);
await mixer.close();
rmSync(folder, { recursive: true });

/** Infinite unless the whole window is there. `errorAt` takes a sample and its frame. */
function worst(samples: number[], errorAt: (sample: number, frame: number) => number): number {
  if (samples.length !== WINDOW) return Number.POSITIVE_INFINITY;
  return samples.reduce((most, sample, i) => Math.max(most, Math.abs(errorAt(sample, FIRST + i))), 0);
}

hitFrames.push(WRAP + 1001, frameOfBeat(lateBeat), frameOfBeat(beatAfter(WRAP)));
const hitError = worst(heardHits, (sample, frame) => sample - (hitFrames.includes(frame) ? 1 : 0));
printGoal(`${hitFrames.length} plays, by time and by beat, fell on their frames`, hitError === 0, `error ${hitError}`);

const allBeats = beats === beatAfter(FIRST + WINDOW) && wrongBeats === 0;
printGoal("Every beat of the day fell on its frame", allBeats, `${beats - wrongBeats} of ${beatAfter(FIRST + WINDOW)}`);

// A gain is straight within a block, so the one in which the tween ends cuts its corner.
const isCorner = (frame: number): boolean => Math.floor(frame / 128) === Math.floor((rise + RATE) / 128);
const gainAt = (frame: number): number => 0.25 + 0.75 * Math.max(0, Math.min(1, (frame + 1 - rise) / RATE));
const tweenError = worst(heardTween, (sample, frame) =>
  isCorner(frame) ? 0 : sample - (frame < fall ? gainAt(frame) : 0),
);
printGoal(
  "A tween and a stop were within half a frame",
  tweenError < 0.375 / RATE,
  `error ${tweenError.toExponential(0)}`,
);

const driftOf = (sample: number, frame: number): number => {
  const position = ((frame * LOOP_RATE) % (LOOP_FRAMES * RATE)) / RATE;
  return position > LOOP_FRAMES - 1.01 || position < 0.01 ? 0 : sample * 2 ** 14 - position;
};
const drifts = heardLoops.map((heard) => worst(heard, driftOf));
printGoal(
  "Resampled loops, real and virtual, were within a hundredth of a frame",
  wasVirtual && Math.max(...drifts) < 0.01,
  drifts.map((drift) => drift.toFixed(4)).join(" and "),
);

const output = [...samplesOf(untilWrap), ...samplesOf(afterWrap)];
const fileError = worst(written, (sample, frame) => sample - output[frame - FIRST]);
printGoal("A recorded file is the output, bit for bit", fileError === 0, `error ${fileError}`);
printGoal("A tap numbered every frame", gaps === 0 && tapped === FIRST + WINDOW, `up to ${tapped}`);
