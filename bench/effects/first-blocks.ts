// Run by `effect-creation.ts` in a new process each time, since an effect's first use is the dearest.
import { createOfflineMixer, type Mixer, type Sound } from "tutti-audio";
import { convolution, reverb } from "tutti-audio/effects";
import { audioOf, RATE } from "../support/signals.ts";
import { makeInput, makeResponse } from "./convolver.ts";

export const BLOCK_SECONDS = 128 / RATE;
const BLOCKS = 100;

const sixteen = (make: () => unknown): unknown => Array.from({ length: 16 }, make);

export const SCENES: Record<string, (mixer: Mixer, sound: Sound, response: Sound) => unknown> = {
  "16 silent submixes with a reverb": (mixer) => sixteen(() => mixer.createSubmix({ effects: [reverb()] })),
  "16 voices with a reverb, at once": (mixer, sound) => sixteen(() => mixer.play(sound, { effects: [reverb()] })),
  "A voice with a 3 s convolution": (mixer, sound, response) =>
    mixer.play(sound, { effects: [convolution({ response })] }),
};

/** Milliseconds for each block after the scene's commands: the first time that it runs, and with another response later. */
async function timeBlocks(scene: string): Promise<number[][]> {
  const mixer = await createOfflineMixer({ sampleRate: RATE });
  const sound = await mixer.load(audioOf(makeInput().map((samples) => samples.slice(0, RATE / 2))));
  // A game that is under way: it has played sounds, and sent them to the mixer's own reverb.
  mixer.play(sound, { loop: true, submix: mixer.createSubmix(), sends: [{ to: mixer.reverb }] });
  const uses: number[][] = [];
  for (const channels of [makeResponse(), makeResponse().reverse()]) {
    const response = await mixer.load(audioOf(channels));
    for (let block = 0; block < 2000; block++) await mixer.render(BLOCK_SECONDS);
    SCENES[scene](mixer, sound, response);
    const times: number[] = [];
    for (let block = 0; block < BLOCKS; block++) {
      const start = performance.now();
      await mixer.render(BLOCK_SECONDS);
      times.push(performance.now() - start);
    }
    uses.push(times);
  }
  await mixer.close();
  return uses;
}

if (process.argv[1]?.endsWith("first-blocks.ts")) console.log(JSON.stringify(await timeBlocks(process.argv[2])));
