// What plays and how it is routed. Nothing here touches the page.
import { db, type Mixer, type Sound, type Vector, type Voice } from "tutti-audio";
import { compressor, delay, distortion, filter } from "tutti-audio/effects";
import { cricket, drips, generator, musicBox, waterfall } from "./sounds.ts";
import { crossesWall, MAP, onGround } from "./world.ts";

export const CROWD_SIZE = 1000;

/** A looping sound with a place on the map. */
export interface Emitter {
  readonly name: string;
  readonly sound: Sound;
  readonly voice: Voice;
  readonly start: Vector;
}

export function buildSubmixes(mixer: Mixer): void {
  mixer.createSubmix({ name: "music", effects: [delay({ time: 0.45, mix: 0.2 })] });
  const world = mixer.createSubmix({ name: "world", effects: [compressor()] });
  mixer.createSubmix({ name: "water", parent: world });
  mixer.createSubmix({ name: "machines", parent: world, effects: [distortion({ bypassed: true })] });
  mixer.createSubmix({ name: "crowd", parent: world, effects: [filter({ frequency: 9000 })] });
  mixer.createSubmix({ name: "files", parent: mixer.eq });
  // The open air has next to no reverb. The cave turns it up.
  mixer.reverb.volume.set(db(-24));
}

export function startEmitter(mixer: Mixer, name: string, sound: Sound, submix: string, start: Vector): Emitter {
  const voice = mixer.play(sound, {
    loop: true,
    fade: 0.3,
    submix,
    position: start,
    // Above the crowd, so that it stays real.
    priority: 1,
    attenuation: { minDistance: 4, occlusion: { lowpass: 600, volume: 0.5 } },
    sends: [{ to: mixer.reverb, volume: 0.6 }],
  });
  return { name, sound, voice, start };
}

export function startEmitters(mixer: Mixer): Promise<Emitter[]> {
  const start = async (name: string, audio: AudioBuffer, submix: string, x: number, z: number): Promise<Emitter> =>
    startEmitter(mixer, name, await mixer.load(audio), submix, onGround(x, z));
  return Promise.all([
    start("Music box", musicBox(), "music", 2, -6),
    start("Waterfall", waterfall(), "water", -15, -3),
    start("Generator", generator(), "machines", -10, 9),
    start("Drips", drips(), "water", 15, -2),
  ]);
}

export function setWall(mixer: Mixer, isUp: boolean): void {
  mixer.setOcclusion(isUp ? crossesWall : undefined, { raysPerSecond: 1000 });
}

/** Returns a function that scatters crickets over the map. The mixer renders the loudest, and the rest are virtual. */
export async function loadCrowd(mixer: Mixer): Promise<() => Voice[]> {
  const sound = await mixer.load(cricket());
  const attenuation = mixer.createAttenuation({ maxDistance: 16, reverb: [[0, 0.5]] });
  const within = (length: number): number => (Math.random() - 0.5) * length;
  const startOne = (): Voice =>
    mixer.play(sound, {
      loop: true,
      submix: "crowd",
      attenuation,
      volume: 0.2,
      pitch: 0.7 + 0.6 * Math.random(),
      offset: sound.duration * Math.random(),
      position: onGround(within(MAP.width), within(MAP.depth)),
    });
  return () => Array.from({ length: CROWD_SIZE }, startOne);
}
