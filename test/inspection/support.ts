import { onTestFinished } from "vitest";
import { audioOf, testMixer } from "../support/mixing.ts";
import { decibels, noise, RATE, rms } from "../support/signals.ts";

/** With the powers of all channels summed. */
export const levelOf = (channels) => decibels(Math.hypot(...channels.map(rms)));

/** A mixer with the users' defaults, whose `play` loops a noise called "hiss". */
export async function hissMixer(options = {}) {
  const rig = await testMixer({ limiter: undefined, ...options });
  const { mixer } = rig;
  onTestFinished(() => mixer.close());
  const named = (name: string, samples) => mixer.load(audioOf(samples), { name });
  const hiss = await named("hiss", noise(RATE / 4, { amplitude: 0.25 }));
  return { ...rig, named, hiss, play: (playOptions = {}) => mixer.play(hiss, { loop: true, ...playOptions }) };
}
