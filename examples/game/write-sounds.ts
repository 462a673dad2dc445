// Stands in for a sound designer: it writes the files that the bank names, when Vite starts.
import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { type AudioBuffer, createOfflineMixer, db, encodeWav, type PlayOptions, type Voice } from "tutti-audio";
import { type Instruments, loadInstruments, pitchOf, synthesize } from "../shared/instruments.ts";
import { TEMPO } from "./rules.ts";

const BEAT_SECONDS = 60 / TEMPO;
/** One a bar, as MIDI notes: Dm, B♭, F, C. */
const CHORDS = [
  { root: 38, notes: [62, 65, 69, 74] },
  { root: 34, notes: [62, 65, 70, 74] },
  { root: 41, notes: [60, 65, 69, 72] },
  { root: 36, notes: [60, 64, 67, 72] },
];
const ARPEGGIO = [0, 2, 1, 3, 2, 1, 3, 2];

/** Plays what one layer of the music has on a beat. `late` is in beats. */
type Part = (beat: number, play: (name: keyof Instruments, late: number, options: PlayOptions) => Voice) => void;

const chordAt = (beat: number) => CHORDS[Math.floor(beat / 4) % CHORDS.length];

/** Two notes a beat, which come `late` and lie `above` the chord. */
const arpeggio =
  (late: number, above: number): Part =>
  (beat, play) => {
    for (const half of [0, 1]) {
      const note = chordAt(beat).notes[ARPEGGIO[(2 * beat + half) % ARPEGGIO.length]] + above;
      const options = { volume: db(-19), pan: half ? 0.4 : -0.4, sends: [{ to: "reverb", volume: 0.4 }] };
      play("pluck", half / 2 + late, { ...options, pitch: pitchOf("pluck", note) });
    }
  };

const groove: Part = (beat, play) => {
  play("kick", 0, { volume: db(-7) });
  play("hat", 0.5, { volume: db(-20), highpass: 7000, pan: 0.3 });
  const bass = play("bass", 0.5, { volume: db(-11), pitch: pitchOf("bass", chordAt(beat).root) });
  bass.stop({ at: (beat + 0.85) * BEAT_SECONDS, fade: 0.04 });
};

const backbeat: Part = (beat, play) => {
  if (beat % 16 === 0) play("crash", 0, { volume: db(-22), highpass: 3500 });
  if (beat % 2 === 1) play("snare", 0, { volume: db(-11), highpass: 160, lowpass: 9000 });
};

/** It keeps the second time round, into which the end of the first rings. */
async function renderLoop(beats: number, part: Part): Promise<AudioBuffer> {
  const mixer = await createOfflineMixer({ limiter: false });
  const sounds = await loadInstruments(mixer);
  for (let beat = 0; beat < 2 * beats; beat++)
    part(beat, (name, late, options) => mixer.play(sounds[name], { ...options, at: (beat + late) * BEAT_SECONDS }));
  await mixer.render(beats * BEAT_SECONDS);
  return mixer.render(beats * BEAT_SECONDS).finally(() => mixer.close());
}

/** A file that is newer than this script is left as it is, so you can save a sound of your own over one. */
export async function writeSounds(): Promise<void> {
  let instruments: ReturnType<typeof synthesize> | undefined;
  const single = (name: keyof Instruments) => async () => {
    instruments ??= synthesize();
    return instruments[name];
  };
  const makers = {
    ...Object.fromEntries((["bell", "crash", "laser", "pluck", "snare"] as const).map((name) => [name, single(name)])),
    groove: () => renderLoop(16, groove),
    arpeggio: () => renderLoop(16, arpeggio(0, 0)),
    sparkle: () => renderLoop(16, arpeggio(0.25, 12)),
    backbeat: () => renderLoop(16, backbeat),
  };
  const timeOf = (file: URL): number => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  mkdirSync(new URL("sounds", import.meta.url), { recursive: true });
  for (const [name, make] of Object.entries(makers)) {
    const file = new URL(`sounds/${name}.wav`, import.meta.url);
    if (timeOf(file) < timeOf(new URL(import.meta.url))) writeFileSync(file, encodeWav(await make()));
  }
}
