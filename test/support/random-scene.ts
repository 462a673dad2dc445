import { chorus, delay } from "tutti-audio/effects";
import { noise as noiseSource } from "tutti-audio/sources";
import { noise } from "./signals.ts";

/** Schedules half a second of voices that use every kernel. The same seed gives the same commands. */
export async function scheduleRandomScene({ mixer, load }, seed) {
  const draws = noise(4000, { seed });
  let drawn = 0;
  const between = (low, high) => low + (high - low) * (draws[drawn++] + 0.5);
  const pick = (...choices) => choices[Math.floor(between(0, choices.length)) % choices.length];
  const place = () => ({ x: between(-3, 3), y: between(-1, 1), z: between(-3, 3) });
  const sounds = [
    await load(noise(9000), 44100),
    await load([noise(700), noise(700, { seed: 5 })], 32000),
    await load(noise(20000)),
  ];
  const submix = mixer.createSubmix({ volume: 0.7, effects: [chorus()] });
  for (let i = 0; i < 14; i++) {
    const voice = mixer.play(pick(...sounds, noiseSource({ color: "pink" })), {
      at: between(0, 0.2),
      loop: pick(true, false),
      volume: between(0, 0.4),
      pitch: pick(1, between(0.3, 3)),
      resampler: pick("linear", "cubic", "sinc"),
      lowpass: pick(undefined, between(50, 15000)),
      highpass: pick(0, between(20, 3000)),
      position: pick(undefined, place()),
      submix: pick(submix, mixer.master),
      sends: pick([], [{ to: mixer.reverb, volume: 0.3 }]),
      effects: pick([], [], [delay({ time: 0.05, pingPong: true })]),
    });
    pick(voice.lowpass, voice.highpass).to(between(100, 9000), { at: between(0.1, 0.3), seconds: 0.1 });
    pick(voice.volume, voice.pitch, voice.pan).to(between(0.2, 1), { at: between(0.1, 0.4) });
    voice.stop({ at: between(0.3, 0.7) });
  }
  submix.volume.to(0.2, { at: 0.3 });
}
