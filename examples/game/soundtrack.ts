// The game says what happens. How that sounds is in game.bank.json, which you can edit while you play.
/// <reference types="vite/client" />
import type { Clock, Emitter, Mixer, MusicPlayback } from "tutti-audio";
import bank from "./game.bank.json";
import { type Comet, type Happening, type Point, type Round, TEMPO } from "./rules.ts";
import stutterUrl from "./stutter.ts?worker&url";

const BEAT_SECONDS = 60 / TEMPO;

export async function loadSound(mixer: Mixer): Promise<void> {
  await mixer.addModule(stutterUrl);
  await mixer.loadBank(bank);
}

/** All that one round sounds like. Its clock is the game's time too, so the two can't drift apart. */
export class Soundtrack {
  readonly clock: Clock;
  readonly #mixer: Mixer;
  readonly #music: MusicPlayback;
  readonly #round: Round;
  readonly #emitters = new Map<Point, Emitter>();

  constructor(mixer: Mixer, round: Round) {
    this.#mixer = mixer;
    this.#round = round;
    mixer.parameters.get("danger").set(0);
    this.#music = mixer.playMusic("song", { class: "music", at: mixer.time + 0.3 });
    this.clock = this.#music.clock;
  }

  set paused(paused: boolean) {
    this.#mixer.soundClass("world")[paused ? "pause" : "resume"]();
    // A pause holds voices and not effects, so a stutter would go on without its music.
    if (paused) this.#mixer.parameters.get("shock").set(0);
  }

  /** Moves the ears with the player, and an emitter with each drone and comet. */
  follow(): void {
    const { player, drones, comets, streak, danger } = this.#round;
    this.#mixer.listener.setPosition(player);
    this.#mixer.parameters.get("streak").set(streak);
    this.#mixer.parameters.get("danger").set(danger);
    const present = new Set<Point | Comet>([...drones, ...comets]);
    for (const thing of present) (this.#emitters.get(thing) ?? this.#add(thing)).setPosition(thing);
    for (const [thing, emitter] of this.#emitters)
      if (!present.has(thing) && this.#emitters.delete(thing)) emitter.remove();
  }

  play(happening: Happening): void {
    const mixer = this.#mixer;
    if (happening.type === "burst") {
      // Drones that burst together ring out as an arpeggio, each from where it was.
      const { where: position, count } = happening;
      const at = this.clock.beat((Math.ceil(4 * this.clock.position - 0.5) + count) / 4);
      mixer.play("burst", { position, at, parameters: { count } });
    } else mixer.play(happening.type);
    if (happening.type !== "hit") return;
    this.#music.stinger("alarm", { duck: 0.6 });
    mixer.parameters.get("shock").set(1);
    mixer.parameters.get("shock").set(0, { at: mixer.time + 1.5 * BEAT_SECONDS });
  }

  stop(): void {
    this.#mixer.soundClass("world").stop({ fade: 0.4 });
    for (const emitter of this.#emitters.values()) emitter.remove();
    this.paused = false;
  }

  /** A comet's velocity gives it a Doppler shift as it passes. */
  #add(thing: Point | Comet): Emitter {
    const velocity = "speed" in thing ? { x: thing.speed / BEAT_SECONDS, y: 0, z: 0 } : undefined;
    const emitter = this.#mixer.createEmitter({ position: thing, velocity });
    emitter.play(velocity ? "comet" : "drone");
    this.#emitters.set(thing, emitter);
    return emitter;
  }
}
