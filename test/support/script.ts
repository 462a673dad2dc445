// One command script that must give the same samples on every host. It imports nothing from Node or the package.
import { noise, sine } from "./signals.ts";

/** Create the mixer with these, and any options of its device. */
export const SCRIPT_OPTIONS = { sampleRate: 48000, channels: 2, seed: 7, shedLoad: false };
export const SCRIPT_SECONDS = 1.5;

const BLOCK = 128;

const audio = (sampleRate, ...planes) => ({
  sampleRate,
  length: planes[0].length,
  duration: planes[0].length / sampleRate,
  numberOfChannels: planes.length,
  getChannelData: (channel) => planes[channel],
});

/** A time on a block boundary, at least `lead` seconds from now. Changes that take no `at` must have settled by then. */
export const baseTime = (mixer, lead = 0.5) =>
  (Math.ceil(((mixer.time + lead) * mixer.sampleRate) / BLOCK) * BLOCK) / mixer.sampleRate;

/** Loads the script's sounds. Choose the base time after this. */
export async function loadScript(mixer) {
  return {
    marker: await mixer.load(audio(48000, Float32Array.of(0.5))),
    tone: await mixer.load(audio(32000, sine(440, 1, { amplitude: 0.2, rate: 32000 }))),
    chord: await mixer.load(
      audio(44100, ...[220, 330].map((hertz) => sine(hertz, 2, { amplitude: 0.2, rate: 44100 }))),
    ),
    burst: await mixer.load(audio(48000, noise(9600, { amplitude: 0.4 }))),
  };
}

/** Sends every command at once, each for its own time after `base`. The first sound is an impulse at `base`. */
export function runScript(mixer, { marker, tone, chord, burst }, base: number) {
  // Whole frames, so that no time rounds differently from one base to another.
  const at = (seconds) => base + Math.round(seconds * mixer.sampleRate) / mixer.sampleRate;
  const sfx = mixer.createSubmix({ name: "sfx", effects: [{ type: "compressor", thresholdDb: -24 }] });
  const echoes = mixer.createSubmix({ parent: sfx, volume: 0.7, effects: [{ type: "delay", time: 0.07 }] });
  mixer.listener.setPosition({ x: 0, y: 0, z: 1 });
  mixer.play(marker, { at: at(0) });

  const music = mixer.play(chord, { at: at(0.01), loop: true, submix: mixer.eq, highpass: 80 });
  music.pitch.to(1.5, { at: at(0.2), seconds: 0.3, curve: "exponential" });
  music.seek(1.25, { at: at(0.613) });
  music.pause({ at: at(0.8) });
  music.resume({ at: at(0.9) });
  music.stop({ at: at(1.2), fade: 0.1 });

  const position = { x: 2, y: 0, z: -1 };
  const sends = [{ to: mixer.reverb, volume: 0.4 }];
  const placed = mixer.play(tone, { at: at(0.0517), pitch: 1.2, position, sends, submix: sfx, loop: true });
  placed.volume.to(0.3, { at: at(0.3), seconds: 0.2 });
  placed.send(mixer.reverb).volume.to(0.1, { at: at(0.5), seconds: 0.1 });
  placed.stop({ at: at(1.0003), fade: 0 });

  const effects = [{ type: "distortion", driveDb: 12 }, { type: "chorus" }];
  const shot = mixer.play(burst, { at: at(0.25), pan: -0.6, lowpass: 3000, resampler: "linear", pitch: 0.8, effects });
  shot.pan.to(0.6, { at: at(0.3), seconds: 0.1 });
  shot.effects.get("distortion").driveDb.to(3, { at: at(0.35), seconds: 0.05 });
  mixer.play(burst, { at: at(0.7), volume: 4, submix: echoes, offset: 0.15 });
  echoes.volume.to(0.2, { at: at(0.9), seconds: 0.3 });

  const wind = mixer.play({ type: "noise", color: "pink" }, { at: at(0.4), fade: 0.1, lowpass: 8000, volume: 0.5 });
  wind.lowpass.to(300, { at: at(0.5), seconds: 0.6 });
  wind.stop({ at: at(1.3) });
  const siren = mixer.play({ type: "oscillator", waveform: "sawtooth" }, { at: at(1.1), volume: 4 });
  siren.source.frequency.to(880, { at: at(1.15), seconds: 0.1 });
  siren.stop({ at: at(1.35) });
}

/** The script's part of a recording of the master, one array a channel. Throws if the recording is too short. */
export function cutScript(buffer) {
  const start = buffer.getChannelData(0).findIndex((x) => Math.abs(x) > 0.01);
  const end = start + SCRIPT_SECONDS * buffer.sampleRate;
  if (start < 0 || end > buffer.length)
    throw new Error(`The script lies at ${start}–${end} of ${buffer.length} frames`);
  return Array.from({ length: buffer.numberOfChannels }, (_, i) => buffer.getChannelData(i).slice(start, end));
}

/** Runs the script on a new mixer, live or offline, and gives what `master.record()` took of it. */
export async function recordScript(mixer, lead = 0.5) {
  const sounds = await loadScript(mixer);
  const take = mixer.master.record();
  const base = baseTime(mixer, lead);
  runScript(mixer, sounds, base);
  const end = mixer.play(sounds.marker, { at: base + SCRIPT_SECONDS + 0.05 }).ended;
  await mixer.render?.(base + SCRIPT_SECONDS + 0.1 - mixer.time);
  await end;
  return cutScript(await take.stop());
}
