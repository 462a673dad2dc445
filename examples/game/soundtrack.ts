/// <reference types="vite/client" />
import { type Clock, db, type Mixer, type Voice } from "tutti-audio";
import { noise, oscillator } from "tutti-audio/sources";
import { hertzOf, type Instruments, loadInstruments, pitchOf } from "../shared/instruments.ts";
import { chordAt, playBar } from "./music.ts";
import { type Happening, type Point, type Round, SONG_BEATS, TEMPO } from "./rules.ts";
import stutter from "./stutter.ts";
import stutterUrl from "./stutter.ts?worker&url";

const BEAT_SECONDS = 60 / TEMPO;

/** Builds the classes that the menu's sliders and its pause act on, and loads the sounds. */
export async function prepareMixer(mixer: Mixer): Promise<Instruments> {
  await mixer.addModule(stutterUrl);
  const band = mixer.createSubmix({ name: "band", effects: [stutter({ slice: BEAT_SECONDS / 6 })] });
  const world = mixer.createSoundClass({ name: "world" });
  mixer.createSoundClass({ name: "music", parent: world, submix: band });
  mixer.createSoundClass({ name: "effects", parent: world, reverb: 0.25 });
  mixer.createSoundClass({ name: "menu" });
  mixer.createAttenuation({
    name: "arena",
    minDistance: 3,
    maxDistance: 50,
    lowpass: [
      [3, 12000],
      [30, 1500],
    ],
  });
  const whistle = { sound: oscillator({ frequency: hertzOf(74) }), volume: 0.2 };
  mixer.createCue({ name: "comet", mode: "layers", sounds: [noise(), whistle] });
  return loadInstruments(mixer);
}

/** All that one round sounds like. Its clock is the game's time too, so the two can't drift apart. */
export class Soundtrack {
  readonly clock: Clock;
  readonly #mixer: Mixer;
  readonly #sounds: Instruments;
  readonly #round: Round;
  readonly #loops = new Map<Point, Voice>();

  constructor(mixer: Mixer, sounds: Instruments, round: Round) {
    this.#mixer = mixer;
    this.#sounds = sounds;
    this.#round = round;
    this.clock = mixer.createClock({ tempo: TEMPO, at: mixer.time + 0.3 });
    playBar(mixer, sounds, this.clock, 0, 0);
    // A bar ahead, so that the music stays in time through a stall of the page.
    this.clock.onBeat(({ beat, bar, beatInBar }) => {
      if (beatInBar === 0 && beat + 4 < SONG_BEATS) playBar(mixer, sounds, this.clock, bar + 1, round.streak);
    });
  }

  set paused(paused: boolean) {
    for (const part of [this.clock, this.#mixer.soundClass("world")]) paused ? part.pause() : part.resume();
    // A pause holds voices and not effects, so a stutter would go on without its music.
    if (paused) this.#mixer.submix("band").effects.get(stutter).hold.set(0);
  }

  /** Moves the ears with the player, and a looping voice with each drone and comet. */
  follow(): void {
    const { player, drones, comets } = this.#round;
    this.#mixer.listener.setPosition(player);
    for (const drone of drones) if (!this.#loops.has(drone)) this.#loops.set(drone, this.#hum(drone));
    for (const comet of comets) if (!this.#loops.has(comet)) this.#loops.set(comet, this.#roar(comet, comet.speed));
    const present = new Set([...drones, ...comets]);
    for (const [thing, voice] of this.#loops) {
      voice.setPosition(thing);
      if (present.has(thing)) continue;
      voice.stop({ fade: 0.05 });
      this.#loops.delete(thing);
    }
  }

  play(happening: Happening): void {
    const [mixer, sounds] = [this.#mixer, this.#sounds];
    const { notes } = chordAt(this.clock.position + 0.5);
    if (happening.type === "pulse") mixer.play(sounds.laser, { class: "effects", volume: db(-17), pitch: 0.67 });
    if (happening.type === "miss") mixer.play(sounds.snare, { class: "effects", volume: db(-10), pitch: 0.4 });
    if (happening.type === "burst") {
      // Drones that burst together ring out as an arpeggio, each from where it was.
      const step = Math.min(happening.count, 8) - 1;
      mixer.play(sounds.bell, {
        ...this.#from(happening.where),
        at: this.clock.beat((Math.ceil(4 * this.clock.position + 0.5) + step) / 4),
        pitch: pitchOf("bell", notes[step % 4] + (step < 4 ? 12 : 24)),
        volume: db(-12),
      });
    }
    if (happening.type === "hit") {
      mixer.play(sounds.crash, { class: "effects", volume: db(-9), pitch: 0.35 });
      const { hold } = mixer.submix("band").effects.get(stutter);
      hold.set(1);
      hold.to(0, { at: mixer.time + 1.5 * BEAT_SECONDS });
    }
  }

  stop(): void {
    this.#mixer.soundClass("world").stop({ fade: 0.4 });
    this.paused = false;
    this.clock.remove();
  }

  #from(position: Point) {
    return { class: "effects", attenuation: "arena", position };
  }

  #hum(position: Point): Voice {
    const buzz = oscillator({ waveform: "sawtooth", frequency: hertzOf(50 + 0.3 * (Math.random() - 0.5)) });
    return this.#mixer.play(buzz, { ...this.#from(position), volume: db(-29), lowpass: 1400, fade: 0.4 });
  }

  /** Its velocity gives it a Doppler shift as it passes. */
  #roar(position: Point, speed: number): Voice {
    const velocity = { x: speed / BEAT_SECONDS, y: 0, z: 0 };
    return this.#mixer.play("comet", { ...this.#from(position), velocity, volume: db(-4), fade: 0.2 });
  }
}
