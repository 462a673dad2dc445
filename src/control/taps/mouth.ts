// No handle imports this file, so a bundler leaves it and the analyser out of a game that moves no mouths.
import { CLOSED_MOUTH, MouthAnalyser, type MouthReading, type MouthShape } from "../../dsp/mouth-analyser.ts";
import { Command } from "../../protocol/commands.ts";
import { BLOCK_FRAMES } from "../../protocol/limits.ts";
import type { Row } from "../link.ts";
import { chainOf } from "../routing/effects.ts";
import { wrong } from "../schema.ts";
import { Voice } from "../voices/voice.ts";
import type { TapHandle, TapReader, Taps } from "./taps.ts";

/** In seconds. The newest reading stands for so long, since the next may be on its way, and then the mouth closes in as long. */
const HOLD = 0.06;

/** Far more than are ever ahead of the sound, unless the mixer's clock stands still. */
const MOST_READINGS = 500;

function between(from: MouthShape, to: MouthShape, share: number): MouthShape {
  const mix = (name: keyof MouthShape): number => from[name] + share * (to[name] - from[name]);
  return { open: mix("open"), wide: mix("wide"), round: mix("round") };
}

/** Keeps one voice's readings until they are heard. */
export class MouthTrack {
  readonly #clock: { readonly heardTime: number };
  /** Oldest first. */
  readonly #readings: MouthReading[] = [];

  constructor(clock: { readonly heardTime: number }) {
    this.#clock = clock;
  }

  get shape(): MouthShape {
    const time = this.#dropHeard();
    const [last, next] = this.#readings;
    if (!last || time < last.time) return CLOSED_MOUTH;
    if (next && next.time < last.time + HOLD) return between(last, next, (time - last.time) / (next.time - last.time));
    return between(last, CLOSED_MOUTH, Math.max(0, Math.min(1, (time - last.time) / HOLD - 1)));
  }

  add(readings: readonly MouthReading[]): void {
    for (const reading of readings) this.#readings.push(reading);
    this.#dropHeard();
  }

  #dropHeard(): number {
    const time = this.#clock.heardTime;
    const readings = this.#readings;
    while (readings.length > MOST_READINGS || readings[1]?.time <= time) readings.shift();
    return time;
  }
}

/** A mouth's shape for the sound that is being heard now, at `mixer.heardTime`. Read it on each frame that is drawn. */
export class Mouth implements MouthShape {
  readonly #shape: () => MouthShape;

  /** @internal */
  constructor(shape: () => MouthShape) {
    this.#shape = shape;
  }

  /** From 0 to 1: how far the jaw has dropped, as in "father". */
  get open(): number {
    return this.#shape().open;
  }

  /** From 0 to 1: how far the lips are spread, as in "see". */
  get wide(): number {
    return this.#shape().wide;
  }

  /** From 0 to 1: how far the lips are rounded, as in "too". */
  get round(): number {
    return this.#shape().round;
  }
}

/** What `followMouth` gives. It ends with its voice. */
export interface VoiceMouth extends Mouth {
  /** Closes the mouth, and ends the analysis. */
  stop(): void;
}

function openMouthTap(taps: Taps, layer: Row, track: MouthTrack): TapHandle {
  const { link } = taps;
  const analyser = new MouthAnalyser(link.sampleRate);
  const mono = new Float32Array(BLOCK_FRAMES);
  const reader: TapReader = {
    take(frame, samples) {
      if (taps.isStale(frame)) return;
      mono.fill(0);
      for (let i = 0; i < samples.length; i++) mono[i % BLOCK_FRAMES] += samples[i];
      track.add(analyser.push(mono, (frame + BLOCK_FRAMES) / link.sampleRate));
    },
    deliverUpTo() {},
  };
  return taps.open(layer, reader, (tap) =>
    link.send(Command.OpenSampleTap, { tap, chain: chainOf(layer), replay: false }),
  );
}

/** Moves a mouth by a voice's sound, after its effects and volume and before distance. Of a cue's layers the most open counts. */
export function followMouth(voice: Voice): VoiceMouth {
  if (!(voice instanceof Voice)) throw wrong("voice", "what mixer.play returned", voice);
  let tracks: MouthTrack[] = [];
  const stop = voice.tapLayers((taps, layers) => {
    tracks = layers.map(() => new MouthTrack(taps.link));
    const opened = layers.map((layer, i) => openMouthTap(taps, layer, tracks[i]));
    return () => {
      tracks = [];
      for (const tap of opened) tap.close();
    };
  });
  const shape = (): MouthShape =>
    tracks.map((track) => track.shape).reduce((a, b) => (b.open > a.open ? b : a), CLOSED_MOUTH);
  return Object.assign(new Mouth(shape), { stop });
}
