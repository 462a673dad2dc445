import { db, type Mixer } from "tutti-audio";
import type { Instruments } from "../shared/instruments.ts";
import type { Match } from "../voip/server/match.ts";
import { FIELD, type Player, positionOf } from "../voip/world.ts";

/** Metres a second. */
const WALK = 3;
const SECONDS_BETWEEN_SHOTS = 1.3;
const SECONDS_IN_FLIGHT = 0.35;

/** Stands in for a game's own simulation: the teams close in on each other, and take turns to shoot. */
export class Skirmish {
  readonly #match: Match;
  readonly #mixer: Mixer;
  readonly #sounds: Instruments;
  #time = 0;
  #shots = 0;

  constructor(match: Match, mixer: Mixer, sounds: Instruments) {
    this.#match = match;
    this.#mixer = mixer;
    this.#sounds = sounds;
  }

  /** Runs it up to `time` seconds after the start. */
  advance(time: number): void {
    const players = [...this.#match.players.values()];
    for (const player of players) this.#walk(player, time - this.#time);
    this.#time = time;
    if (time < (this.#shots + 1) * SECONDS_BETWEEN_SHOTS) return;
    const shooter = players[this.#shots++ % players.length];
    const target = players.find(({ team }) => team !== shooter.team);
    if (target) this.#shoot(shooter, target);
  }

  #walk(player: Player, seconds: number): void {
    const post = FIELD.width / 2 + (player.team === "red" ? 8 : -8);
    const x = player.x + Math.sign(post - player.x) * Math.min(WALK * seconds, Math.abs(post - player.x));
    this.#match.move(player, { x, z: player.z + WALK * seconds * Math.cos(this.#time + post) });
  }

  #shoot(shooter: Player, target: Player): void {
    const mixer = this.#mixer;
    const options = { class: "game", attenuation: "field" };
    mixer.play(this.#sounds.laser, { ...options, position: positionOf(shooter), volume: db(-6) });
    const at = mixer.time + SECONDS_IN_FLIGHT;
    mixer.play(this.#sounds.snare, { ...options, position: positionOf(target), volume: db(-6), pitch: 0.6, at });
  }
}
