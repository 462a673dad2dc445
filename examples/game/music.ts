import { type Clock, db, type Mixer, type PlayOptions } from "tutti-audio";
import { type Instruments, pitchOf } from "../shared/instruments.ts";

/** One a bar, as MIDI notes: Dm, B♭, F, C. */
const CHORDS = [
  { root: 38, notes: [62, 65, 69, 74] },
  { root: 34, notes: [62, 65, 70, 74] },
  { root: 41, notes: [60, 65, 69, 72] },
  { root: 36, notes: [60, 64, 67, 72] },
];
const ARPEGGIO = [0, 2, 1, 3, 2, 1, 3, 2];

export const chordAt = (beat: number) => CHORDS[Math.floor(Math.max(0, beat) / 4) % CHORDS.length];

/** Schedules one bar. A longer streak brings in more of the band. */
export function playBar(mixer: Mixer, sounds: Instruments, clock: Clock, bar: number, streak: number): void {
  const { root, notes } = chordAt(4 * bar);
  const play = (name: keyof Instruments, beat: number, options: PlayOptions) =>
    mixer.play(sounds[name], { class: "music", at: clock.beat(4 * bar + beat), ...options });

  if (bar % 8 === 0 && bar > 0) play("crash", 0, { volume: db(-22), highpass: 3500 });
  for (let beat = 0; beat < 4; beat++) {
    play("kick", beat, { volume: db(-7) });
    play("hat", beat + 0.5, { volume: db(-20), highpass: 7000, pan: 0.3 });
    const bass = play("bass", beat + 0.5, { volume: db(-11), pitch: pitchOf("bass", root) });
    bass.stop({ at: clock.beat(4 * bar + beat + 0.85), fade: 0.04 });
    if (bar >= 4 && beat % 2 === 1) play("snare", beat, { volume: db(-11), highpass: 160, lowpass: 9000 });
  }
  const steps = streak >= 8 ? 16 : 8;
  for (let step = 0; bar >= 2 && step < steps; step++) {
    play("pluck", (4 * step) / steps, {
      pitch: pitchOf("pluck", notes[ARPEGGIO[step % ARPEGGIO.length]]),
      volume: db(-19),
      lowpass: 900 + 300 * Math.min(streak, 24),
      pan: step % 2 ? 0.4 : -0.4,
      sends: [{ to: mixer.reverb, volume: 0.4 }],
    });
  }
}
