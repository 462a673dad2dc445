// The game without its picture or sound. Lengths are in metres, and times in beats.

export const TEMPO = 128;
export const SONG_BEATS = 128;
export const ARENA = { width: 32, depth: 18 };
export const PULSE_RADIUS = 3.6;
export const COMET_RADIUS = 0.9;
/** For this long after a hit, nothing else hurts. */
export const GRACE = 6;

const SHIELDS = 3;
/** A streak wins back a shield each time it has grown by this. */
const STREAK_FOR_SHIELD = 6;
const STEP = 1 / 32;
/** How far from a beat a pulse still counts: 94 ms. */
const LEEWAY = 0.2;
const PLAYER_SPEED = 4.2;
const COMET_SPEED = 14;
const COMET_WARNING = 3;

/** Seen from above, with −Z up the screen, which is the way that the listener faces. */
export interface Point {
  x: number;
  y: number;
  z: number;
}

export interface Comet extends Point {
  /** Metres a beat along X. */
  readonly speed: number;
}

export type Happening =
  { type: "pulse" | "miss" | "hit"; where: Point } | { type: "burst"; where: Point; count: number; points: number };

const distance = (a: Point, b: Point): number => Math.hypot(a.x - b.x, a.z - b.z);
const within = (value: number, most: number): number => Math.max(-most, Math.min(most, value));

export class Round {
  readonly player: Point = { x: 0, y: 0, z: 0 };
  readonly drones = new Set<Point>();
  readonly comets = new Set<Comet>();
  beat = 0;
  score = 0;
  streak = 0;
  shields = SHIELDS;
  lastHit = -GRACE;
  #lastPulse = -1;
  readonly #tell: (happening: Happening) => void;

  constructor(tell: (happening: Happening) => void) {
    this.#tell = tell;
  }

  get over(): boolean {
    return this.shields === 0 || this.beat >= SONG_BEATS;
  }

  /** From 0 to 1. It rises as drones gather, and as shields are lost. */
  get danger(): number {
    return Math.min(1, this.drones.size / 20 + (SHIELDS - this.shields) / SHIELDS);
  }

  /** Catches up with the music in fixed steps, so that a slow screen changes nothing. */
  advance(beat: number, steering: Point): void {
    while (this.beat + STEP <= beat && !this.over) {
      this.beat += STEP;
      if (Number.isInteger(this.beat)) this.#spawn();
      this.#move(steering);
      this.#collide();
    }
  }

  pulse(beat: number): void {
    const nearest = Math.round(beat);
    const isOnBeat = Math.abs(beat - nearest) <= LEEWAY && nearest > this.#lastPulse;
    // A miss uses up its beat too, so hammering the key gains nothing.
    this.#lastPulse = nearest;
    this.streak = isOnBeat ? this.streak + 1 : 0;
    this.#tell({ type: isOnBeat ? "pulse" : "miss", where: { ...this.player } });
    if (!isOnBeat) return;
    if (this.streak % STREAK_FOR_SHIELD === 0) this.shields = Math.min(SHIELDS, this.shields + 1);
    const caught = [...this.drones].filter((drone) => distance(drone, this.player) < PULSE_RADIUS);
    for (const [index, drone] of caught.entries()) {
      const points = (index + 1) * (10 + Math.min(this.streak, 40));
      this.drones.delete(drone);
      this.score += points;
      this.#tell({ type: "burst", where: drone, count: index + 1, points });
    }
  }

  #spawn(): void {
    for (let count = 0; count < 1 + Math.floor(this.beat / 48); count++) {
      const angle = 2 * Math.PI * Math.random();
      const x = within(30 * Math.cos(angle), ARENA.width / 2 + 1);
      this.drones.add({ x, y: 0, z: within(18 * Math.sin(angle), ARENA.depth / 2 + 1) });
    }
    if (this.beat >= 16 && this.beat % (this.beat < 64 ? 8 : 4) === 0) {
      const speed = Math.random() < 0.5 ? COMET_SPEED : -COMET_SPEED;
      this.comets.add({ x: this.player.x - COMET_WARNING * speed, y: 0, z: this.player.z, speed });
    }
  }

  #move(steering: Point): void {
    const { player } = this;
    const stride = (PLAYER_SPEED * STEP) / (Math.hypot(steering.x, steering.z) || 1);
    player.x = within(player.x + stride * steering.x, ARENA.width / 2 - 0.6);
    player.z = within(player.z + stride * steering.z, ARENA.depth / 2 - 0.6);
    // Drones lunge on each beat, and further as the song goes on.
    const lunge = 3 * (1 - (this.beat % 1)) ** 2 * (1.1 + (0.5 * this.beat) / SONG_BEATS) * STEP;
    for (const drone of this.drones) {
      const share = lunge / Math.max(lunge, distance(drone, player));
      drone.x += share * (player.x - drone.x);
      drone.z += share * (player.z - drone.z);
    }
    for (const comet of this.comets) {
      comet.x += comet.speed * STEP;
      if (comet.x * Math.sign(comet.speed) > 1.5 * ARENA.width) this.comets.delete(comet);
    }
  }

  #collide(): void {
    const drones = [...this.drones].filter((drone) => distance(drone, this.player) < 0.8);
    const isStruck = [...this.comets].some((comet) => distance(comet, this.player) < COMET_RADIUS + 0.3);
    for (const drone of drones) this.drones.delete(drone);
    if ((drones.length === 0 && !isStruck) || this.beat < this.lastHit + GRACE) return;
    this.lastHit = this.beat;
    this.streak = 0;
    this.shields--;
    this.#tell({ type: "hit", where: { ...this.player } });
  }
}
