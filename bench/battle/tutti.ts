import { encodeWav, type Mixer, type Voice } from "tutti-audio";
import { compressor } from "tutti-audio/effects";
import { loadClips } from "../crowd/mixer.ts";
import { audioOf, channelsOf, meanProduct, RATE } from "../support/signals.ts";
import {
  type Battlefield,
  COMPRESSION,
  FIGHTERS,
  makeStreams,
  REVERB_SEND,
  STREAM_RATE,
  STREAMS,
  SUBMIXES,
} from "./scene.ts";

/** Voices that are fading out need places too, or fighters would turn virtual and cost less. */
export const BATTLE_OPTIONS = { sampleRate: RATE, maxVoices: FIGHTERS.length + STREAMS + 16 };

export async function startBattle(mixer: Mixer): Promise<Battlefield> {
  const clips = await loadClips(mixer);
  for (const channels of makeStreams()) {
    mixer.play(await mixer.load(encodeWav(audioOf(channels, STREAM_RATE)), { stream: true }), {
      loop: true,
    });
  }
  const submixes = Array.from({ length: SUBMIXES }, (_, i) =>
    mixer.createSubmix({ effects: i === 0 ? [compressor({ ...COMPRESSION, kneeDb: 0 })] : [] }),
  );
  const sends = [{ to: mixer.reverb, volume: REVERB_SEND }];
  const plays = FIGHTERS.map(({ clip, ...fighter }, i) => {
    const options = { ...fighter, loop: true, submix: submixes[i % SUBMIXES], sends } as const;
    return (): Voice => mixer.play(clips[clip], options);
  });
  const voices = plays.map((play) => play());
  return {
    replace(fighter) {
      voices[fighter].stop();
      voices[fighter] = plays[fighter]();
    },
    move: (fighter, position) => voices[fighter].setPosition(position),
  };
}

export function checkAllAreReal({ stats }: Mixer): void {
  if (stats.voices < FIGHTERS.length + STREAMS || stats.virtualVoices > 0) {
    throw new Error(`The battle has ${stats.voices} real and ${stats.virtualVoices} virtual voices`);
  }
}

/** What the spectrum of the mix can't show. `play` lets a game's frames go by. */
export async function checkAllAreAtWork(mixer: Mixer, play: () => Promise<unknown>): Promise<void> {
  const before = await mixer.inspect();
  const take = mixer.reverb.record();
  await play();
  const [reverb] = channelsOf(await take.stop());
  const after = await mixer.inspect();
  const earlier = new Map(before.voices.map(({ voice, position }) => [voice, position]));
  const kept = after.voices.filter(({ voice, position }) => position && earlier.has(voice));
  const faults = {
    "the reverb is silent": !(meanProduct(reverb, reverb) > 1e-7),
    "no voice was replaced": kept.length >= FIGHTERS.length,
    "not all voices moved":
      kept.length === 0 || kept.some(({ voice, position }) => position?.x === earlier.get(voice)?.x),
  };
  for (const [fault, holds] of Object.entries(faults)) if (holds) throw new Error(`In the battle ${fault}`);
}
