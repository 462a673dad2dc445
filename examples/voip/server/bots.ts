// Two players who babble, so that one tab is enough to hear the chat. They are ordinary clients in Node.
import { createMixer } from "tutti-audio";
import { joinVoip } from "tutti-audio/voip";
import type { Match } from "./match.ts";

const RATE = 48000;
const LOOP_SECONDS = 7;
const SYLLABLE_SECONDS = 0.22;
const SYLLABLES = 11;
/** The first two formants of some vowels, in hertz. */
const VOWELS = [
  [730, 1100],
  [400, 2000],
  [550, 850],
  [300, 2300],
  [350, 800],
];
const BOTS = [
  { name: "Rita (bot)", team: "red", spot: { x: 52, z: 8 }, hertz: 200, startSeconds: 0 },
  { name: "Bruno (bot)", team: "blue", spot: { x: 10, z: 22 }, hertz: 115, startSeconds: 3.5 },
] as const;

/** A sentence of vowels on a falling pitch, and then silence. */
function babble(hertz: number, startSeconds: number): Float32Array {
  const samples = new Float32Array(LOOP_SECONDS * RATE);
  const frames = Math.round(SYLLABLE_SECONDS * RATE);
  for (let syllable = 0; syllable < SYLLABLES; syllable++) {
    const formants = VOWELS[(syllable * syllable + hertz) % VOWELS.length];
    const pitch = hertz * (1.15 - 0.025 * syllable + 0.06 * (syllable % 3));
    const first = Math.round(startSeconds * RATE) + syllable * frames;
    for (let partial = pitch; partial < 3500; partial += pitch) {
      const gain = formants.reduce((sum, formant) => sum + 0.12 / (1 + ((partial - formant) / 110) ** 2), 0);
      for (let i = 0; i < frames; i++) {
        const t = i / RATE;
        samples[first + i] +=
          gain * Math.sin((Math.PI * i) / frames) * Math.sin(2 * Math.PI * partial * t * (1 - 0.1 * t));
      }
    }
  }
  return samples;
}

/** Returns a function that takes them out again. */
export async function addBots(match: Match): Promise<() => Promise<void>> {
  const mixer = await createMixer({ output: "silent", channels: 1 });
  for (const { name, team, spot, hertz, startSeconds } of BOTS) {
    const { ticket } = await match.add(name, team, spot);
    const samples = babble(hertz, startSeconds);
    const sentence = { sampleRate: RATE, numberOfChannels: 1, length: samples.length, getChannelData: () => samples };
    const chat = await joinVoip(mixer, { ticket, microphone: false, processing: false });
    await chat.playInput(sentence, { loop: true });
  }
  return () => mixer.close();
}
