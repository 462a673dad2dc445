// Numbers that decay toward zero turn denormal, which makes a careless mixer slowest when it has least to say.
import { createOfflineMixer } from "tutti-audio";
import { compressor, delay, eq } from "tutti-audio/effects";
import { CLIP_RATE, crowdOf } from "./crowd/scene.ts";
import { type Runner, race, timed } from "./support/race.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";
import { audioOf, channelsOf, meanProduct, RATE, whiteNoise } from "./support/signals.ts";

const ROUNDS = 7;
const VOICES = crowdOf(256);
/** Long enough for the reverb to fall from full level through the denormals. */
const LAP_SECONDS = 8;
/** The least by which two best laps of the same work are seen to differ. */
const NOISE = 1.05;
/** Each one's level by the second. A float is denormal from 10⁻³⁸ to 10⁻⁴⁵. */
const SIGNALS: Record<string, (second: number) => number> = {
  Sound: () => 1,
  "A decay through the denormals": (second) => 10 ** (-6 * second),
  "A burst, and then the tails": (second) => (second < 0.1 ? 1 : 0),
  Silence: () => 0,
};

async function open(name: string): Promise<Runner> {
  const mixer = await createOfflineMixer({ sampleRate: RATE });
  const samples = whiteNoise(2 * LAP_SECONDS * CLIP_RATE, 0.1, 1).map((x, i) => x * SIGNALS[name](i / CLIP_RATE));
  const sound = await mixer.load(audioOf([samples], CLIP_RATE));
  const submix = mixer.createSubmix({
    effects: [eq({ midDb: 3 }), delay({ time: 0.02, feedback: 0.5 }), compressor()],
  });
  mixer.reverb.effects.get("reverb").decay.set(0.5);
  const sends = [{ to: mixer.reverb, volume: 0.2 }];
  return {
    name,
    async lap() {
      const voices = VOICES.map(({ pitch, lowpass, position }) =>
        mixer.play(sound, { pitch, lowpass, highpass: 60, position, submix, sends }),
      );
      const lap = await timed(async () => channelsOf(await mixer.render(LAP_SECONDS)));
      if (mixer.stats.voices !== VOICES.length) throw new Error(`${name}: only ${mixer.stats.voices} voices are real`);
      for (const voice of voices) voice.stop();
      await mixer.render(0.1);
      return lap;
    },
    close: () => mixer.close(),
  };
}

async function raceSignals(): Promise<void> {
  const runners: Runner[] = [];
  for (const name of Object.keys(SIGNALS)) runners.push(await open(name));
  const results = [...(await race(runners, ROUNDS))];
  for (const runner of runners) await runner.close();
  const endDb = ([samples]: readonly Float32Array[]): number =>
    10 * Math.log10(meanProduct(samples.subarray(-RATE), samples.subarray(-RATE)));
  printTable([
    ["What the voices play", "best ns", "the last second, dB"],
    ...results.map(([{ name }, { best, lastOutput }]) => [
      name,
      (best / VOICES.length).toFixed(2),
      endDb(lastOutput).toFixed(0),
    ]),
  ]);
  const [[, sound], ...others] = results;
  const areRight = endDb(sound.lastOutput) > -40 && others.every(([, { lastOutput }]) => endDb(lastOutput) < -200);
  if (!areRight) throw new Error("The sound is not heard, or the others do not die away");
  const most = Math.max(...others.map(([, { best }]) => best / sound.best));
  printGoal("Tails and silence are no dearer than sound", most < NOISE, `at most ${most.toFixed(2)} times its cost`);
}

printHeading(`quiet: ${VOICES.length} filtered voices into effects and a reverb. CPU time for a voice and a frame.`);
await raceSignals();
