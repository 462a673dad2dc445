import { db, type Mixer } from "tutti-audio";
import { reverb } from "tutti-audio/effects";
import { loadInstruments } from "../shared/instruments.ts";
import { around, playMusic, playNote, type Stage } from "./music.ts";
import { BEAT, DROP, FINALE } from "./score.ts";

export const SECONDS = 12.5;
/** Seconds between calls of a scene's `update`, as in a game's loop. */
export const TICK = 1 / 60;
/** In metres a second. */
const SPEED_OF_SOUND = 343;
const SHIP_SPEED = 20;

/** What there is to hear, by seconds from the start. */
export const CAPTIONS: readonly (readonly [number, string])[] = [
  [0, "A filter opens on the pads, and plucked notes circle you"],
  [4 * BEAT, "A ship flies past from left to right"],
  [DROP * BEAT, "The drums duck the pads, and the tune echoes from side to side"],
  [12.5 * BEAT, "Lasers fire, near and far"],
  [FINALE * BEAT, "The last chord rings out in the hall"],
];

export interface Scene {
  /** In `mixer.time`. */
  readonly start: number;
  /** Moves what moves. */
  update(): void;
}

/** Returns what keeps the ship's voice where the ship is. */
function flyShip({ mixer, sounds, at }: Stage): () => void {
  const closestAt = at(6);
  const place = () => ({ x: SHIP_SPEED * (mixer.time - closestAt), y: 2, z: -5 });
  const ship = mixer.play(sounds.ship, {
    at: closestAt - 2,
    fade: 0.8,
    volume: db(-1),
    position: place(),
    attenuation: { minDistance: 5, rolloff: 1.6 },
    sends: [{ to: mixer.reverb, volume: 0.25 }],
  });
  return () => {
    const position = place();
    const distance = Math.hypot(position.x, position.y, position.z);
    ship.setPosition(position);
    ship.pitch.set(SPEED_OF_SOUND / (SPEED_OF_SOUND + (SHIP_SPEED * position.x) / distance));
    ship.lowpass.set(25000 / distance);
  };
}

function fireLasers({ mixer, sounds, at }: Stage): void {
  const shots = [
    { beat: 12.5, x: -2, z: -1 },
    { beat: 12.75, x: -2.5, z: -2 },
    { beat: 13, x: -3, z: -4 },
    { beat: 14.5, x: 4, z: 4 },
    { beat: 14.75, x: 3, z: 1.5 },
    { beat: 15.5, x: 2, z: 0 },
  ];
  for (const { beat, x, z } of shots) {
    const sends = [{ to: mixer.reverb, volume: 0.6 }];
    mixer.play(sounds.laser, { at: at(beat), volume: db(-3), position: { x, y: 0, z }, sends });
  }
}

function scatterCoins(stage: Stage): void {
  for (const [index, note] of [81, 86, 88, 90, 93, 98].entries()) {
    const sends = [{ to: stage.mixer.reverb, volume: 0.8 }];
    const options = { at: stage.at(FINALE + 1 + index / 4), volume: db(-20 - index), sends };
    playNote(stage, "bell", note, { ...options, ...around(index / 10 - 0.25) });
  }
}

/** Starts the demo on a live or an offline mixer, `leadIn` seconds after its sounds have loaded. */
export async function startScene(mixer: Mixer, leadIn = 0): Promise<Scene> {
  const sounds = await loadInstruments(mixer);
  const start = mixer.time + leadIn;
  const stage: Stage = { mixer, sounds, at: (beat) => start + beat * BEAT };
  const hall = mixer.reverb.effects.get(reverb);
  hall.decay.set(2.2);
  hall.size.set(0.8);
  hall.damping.set(0.4);
  hall.preDelay.set(0.025);
  hall.highpass.set(220);
  mixer.master.volume.set(db(-1.5));
  playMusic(stage);
  fireLasers(stage);
  scatterCoins(stage);
  mixer.master.volume.to(0, { at: start + SECONDS - 0.7, seconds: 0.65 });
  return { start, update: flyShip(stage) };
}
