import { createOfflineMixer, type PlayOptions } from "tutti-audio";
import { filter } from "tutti-audio/effects";
import { oscillator } from "tutti-audio/sources";
import { printGoal, printHeading } from "../support/report.ts";
import { age, type Subject } from "./ageing.ts";
import { toneOf } from "./tone.ts";

const PLAYS_PER_TICK = 100;
const TICK_SECONDS = 0.008;

async function open(): Promise<Subject> {
  const mixer = await createOfflineMixer({ maxVoices: 64 });
  const shot = await mixer.load(toneOf(400));
  const cue = mixer.createCue({ sounds: [shot, shot], pitch: [0.9, 1.1] });
  const [group, clock, lfo] = [mixer.createGroup({ limit: 8 }), mixer.createClock(), mixer.createLfo()];
  const submix = mixer.createSubmix();
  const placed = (n: number): PlayOptions => ({ position: { x: (n % 13) - 6, y: 0, z: -1 - (n % 7) }, submix });
  const ways = [
    () => mixer.play(shot),
    (n: number) => mixer.play(cue, placed(n)),
    (n: number) => mixer.play(shot, { ...placed(n), group, attenuation: { maxDistance: 20 + n / 1e6 } }),
    () => mixer.play(shot, { sends: [{ to: mixer.reverb, volume: 0.1 }], effects: [filter({ frequency: 5000 })] }),
    () => mixer.play(shot, { at: mixer.time + 0.01, lowpass: 3000 }),
    () => mixer.play(oscillator(), { volume: 0.1 }),
  ];
  let [played, ended, finished, peak] = [0, 0, 0, 0];
  const noteEnd = (reason: string): void => {
    ended++;
    if (reason === "finished") finished++;
  };

  function playOne(n: number): void {
    const way = n % ways.length;
    const voice = ways[way](n);
    void voice.ended.then(noteEnd);
    // Two leave a command behind that never falls due.
    if (way === 0) voice.stop({ at: mixer.time + 1e6 });
    if (way === 1) voice.volume.to(0, { at: clock.bar(1e6) });
    if (way === 4) voice.pitch.modulate(lfo, { depth: 0.1 });
    if (way === 5) voice.stop({ at: mixer.time + 0.005 });
    if (n % 1000 === 3) voice.onEnvelope(() => {});
  }

  return {
    async work(count) {
      for (const end = played + count; played < end; ) {
        for (let i = 0; i < PLAYS_PER_TICK; i++) playOne(played++);
        peak = Math.max(...(await mixer.render(TICK_SECONDS)).getChannelData(0));
      }
    },
    async check() {
      await mixer.render(1);
      const { voices, virtualVoices, ringingVoices } = mixer.stats;
      const isDone = ended === played && voices + virtualVoices + ringingVoices === 0;
      // Four of the six ways play to their end.
      const wereHeard = finished >= Math.floor((4 * played) / ways.length) && peak > 0.1;
      printGoal("Every voice played and ended", isDone && wereHeard, `${ended} of ${played}`);
    },
    close: () => mixer.close(),
  };
}

printHeading("soak: a million plays, with positions, cues, groups, sends, effects, modulation and schedules.");
await age("play", open);
