import { db, type Mixer, type PlayOptions, type Voice } from "tutti-audio";
import { compressor, delay, filter } from "tutti-audio/effects";
import { noise, oscillator } from "tutti-audio/sources";
import { hertzOf, type Instruments, pitchOf, type Tuned } from "../shared/instruments.ts";
import { ARPEGGIO, BEAT, CHORDS, DROP, FINALE, TUNE } from "./score.ts";

/** What every part of the scene plays with. */
export interface Stage {
  readonly mixer: Mixer;
  readonly sounds: Instruments;
  /** The `mixer.time` of a beat. */
  at(beat: number): number;
}

export function playNote(stage: Stage, name: Tuned, note: number, options: PlayOptions): Voice {
  return stage.mixer.play(stage.sounds[name], { pitch: pitchOf(name, note), ...options });
}

/** A place on a circle round the listener, at which a voice keeps its full volume. Turn 0 is straight ahead. */
export function around(turns: number): PlayOptions {
  const angle = 2 * Math.PI * turns;
  return { position: { x: Math.sin(angle), y: 0, z: -Math.cos(angle) } };
}

function playDrums({ mixer, sounds, at }: Stage): void {
  const kicks = mixer.createSubmix({ name: "kicks" });
  for (let beat = DROP; beat <= FINALE; beat++)
    mixer.play(sounds.kick, { at: at(beat), volume: db(-7), submix: kicks });

  const snare = { highpass: 160, lowpass: 9000, sends: [{ to: mixer.reverb, volume: 0.3 }] };
  for (let beat = DROP + 1; beat < FINALE; beat += 2)
    mixer.play(sounds.snare, { ...snare, at: at(beat), volume: db(-4) });
  for (const fill of [DROP, FINALE]) {
    for (const step of [1, 2, 3]) {
      mixer.play(sounds.snare, { ...snare, at: at(fill - 1 + step / 4), volume: db(3 * step - 17) });
    }
  }
  for (let step = 16; step < 4 * FINALE; step++) {
    const volume = db([-24, -27, -15, -25][step % 4] - (step < 4 * DROP ? 6 : 0));
    mixer.play(sounds.hat, { at: at(step / 4), volume, highpass: 7000, lowpass: 14000, pan: 0.3 });
  }
  for (const beat of [DROP, FINALE]) {
    mixer.play(sounds.crash, { at: at(beat), volume: db(-20), highpass: 3500, lowpass: 11000 });
  }
}

/** Detuned sawtooths behind a filter that opens towards the drop. Each kick ducks them. */
function playPads({ mixer, at }: Stage): void {
  const sweep = filter({ frequency: 300, q: 1.6 });
  const ducking = compressor({ sidechain: "kicks", thresholdDb: -22, ratio: 3, attack: 0.005, release: 0.12 });
  const pads = mixer.createSubmix({ name: "pads", effects: [sweep, ducking] });
  const { frequency } = pads.effects.get(filter);
  frequency.to(3600, { at: at(0), seconds: DROP * BEAT });
  frequency.to(1700, { at: at(DROP), seconds: 4 * BEAT });
  frequency.to(4200, { at: at(FINALE - 4), seconds: 4 * BEAT });
  frequency.to(250, { at: at(FINALE + 0.5), seconds: 4 * BEAT });

  for (const { beat, beats, notes } of CHORDS) {
    for (const [index, note] of notes.entries()) {
      for (const pan of [-0.8, 0, 0.8]) {
        // Each note is detuned and delayed a little differently, so that their beats never line up.
        const saw = oscillator({ waveform: "sawtooth", frequency: hertzOf(note + pan * (0.08 + 0.015 * index)) });
        const start = { at: at(beat) + 0.003 * (pan + 1) * (index + 1), fade: beat === 0 ? 0.5 : 0.06 };
        const voice = mixer.play(saw, { ...start, pan, volume: db(-26), highpass: 140, submix: pads });
        voice.stop({ at: at(beat + beats), fade: beat === FINALE ? 1.4 : 0.12 });
      }
    }
  }
}

function playBass(stage: Stage): void {
  const { at } = stage;
  for (const { beat, beats, root } of CHORDS) {
    if (beat < DROP || beat === FINALE) {
      const voice = playNote(stage, "bass", root, { at: at(beat), volume: db(-13), lowpass: 400, fade: 0.03 });
      if (beat < DROP) voice.stop({ at: at(beat + beats - 0.2), fade: 0.1 });
      continue;
    }
    // Between the kicks, so that the two never fight.
    for (let step = beat + 0.5; step < beat + beats; step++) {
      const voice = playNote(stage, "bass", root, { at: at(step), volume: db(-8) });
      voice.stop({ at: at(step + 0.4), fade: 0.04 });
    }
  }
}

/** It circles the listener every two bars, and grows brighter. */
function playArpeggio(stage: Stage): void {
  for (const { beat, beats, notes } of CHORDS.slice(0, -1)) {
    for (let step = 0; step < 4 * beats; step++) {
      const now = beat + step / 4;
      playNote(stage, "pluck", notes[ARPEGGIO[step % ARPEGGIO.length]] + 12, {
        ...around(now / 8),
        at: stage.at(now),
        volume: db(step % 4 === 0 ? -15 : -19),
        lowpass: 900 * 8 ** Math.min(1, now / DROP),
        sends: [{ to: stage.mixer.reverb, volume: 0.4 }],
      });
    }
  }
}

function playTune(stage: Stage): void {
  const { mixer, at } = stage;
  const echoes = delay({ time: 0.75 * BEAT, feedback: 0.3, damping: 0.4, mix: 0.22, pingPong: true });
  const options = { submix: mixer.createSubmix({ name: "echoes", effects: [echoes] }), volume: db(-11) };
  for (const [index, [beat, note]] of TUNE.entries()) {
    const voice = playNote(stage, "bell", note, {
      ...options,
      at: at(beat),
      sends: [{ to: mixer.reverb, volume: 0.35 }],
    });
    // Each is damped by the next, since neighbouring notes would clash.
    if (beat < FINALE) voice.stop({ at: at(TUNE[index + 1][0]), fade: 0.15 });
  }
}

/** Noise that swells and rises into the drop. */
function playRiser({ mixer, at }: Stage): void {
  const span = { at: at(DROP - 4), seconds: 4 * BEAT };
  const options = { volume: db(-30), highpass: 300, lowpass: 900, sends: [{ to: mixer.reverb, volume: 0.6 }] };
  const riser = mixer.play(noise(), { ...options, at: span.at, fade: 0.3 });
  riser.volume.to(db(-11), { ...span, curve: "exponential" });
  riser.highpass.to(3000, span);
  riser.lowpass.to(10000, span);
  riser.stop({ at: at(DROP), fade: 0.05 });
}

/** Schedules all of it at once. The render thread keeps the time. */
export function playMusic(stage: Stage): void {
  for (const part of [playDrums, playPads, playBass, playArpeggio, playTune, playRiser]) part(stage);
}
