// What plays and how it is routed. Nothing here touches the page.
import { db, type Mixer, type Portal, type Sound, type Vector, type Voice, type Zone } from "tutti-audio";
import { compressor, delay, distortion, filter } from "tutti-audio/effects";
import { cricket, drips, generator, musicBox, waterfall } from "./sounds.ts";
import { babble } from "./talker.ts";
import { CAVE, crossesWall, MAP, onGround } from "./world.ts";

const CROWD_SIZE = 1000;

/** A looping sound with a place on the map. */
export interface Emitter {
  readonly sound: Sound;
  readonly voice: Voice;
  readonly start: Vector;
}

export interface Door {
  readonly name: string;
  readonly position: Vector;
  readonly portal: Portal;
}

export function buildSubmixes(mixer: Mixer): void {
  mixer.createSubmix({ name: "music", effects: [delay({ time: 0.45, mix: 0.2 })] });
  const world = mixer.createSubmix({ name: "world", effects: [compressor()] });
  mixer.createSubmix({ name: "speech", parent: world });
  mixer.createSubmix({ name: "water", parent: world });
  mixer.createSubmix({ name: "machines", parent: world, effects: [distortion({ bypassed: true })] });
  mixer.createSubmix({ name: "crowd", parent: world, effects: [filter({ frequency: 9000 })] });
  mixer.createSubmix({ name: "files", parent: mixer.eq });
  // The open air has next to no reverb. The cave turns it up.
  mixer.reverb.volume.set(db(-24));
}

/** Three rooms in a row. Voices and the listener find theirs by their positions. */
export function buildHouse(mixer: Mixer): Door[] {
  const size = (x: number, z: number): Vector => ({ x, y: 3, z });
  mixer.createRoom({ name: "Hall", position: onGround(-1, -6), size: size(6, 10), material: "wood" });
  mixer.createRoom({ name: "Parlour", position: onGround(6, -7), size: size(8, 8) });
  mixer.createRoom({ name: "Bathroom", position: onGround(13, -8), size: size(6, 6), material: "tile" });
  // `mixer.reverb` is the open air's here. The outside's own would double it, and go on in the cave.
  mixer.outside.configure({ reverb: false });
  const door = (name: string, position: Vector, x: number, z: number): Door => ({
    name,
    position,
    portal: mixer.createPortal({ name, position, size: { x, y: 2, z } }),
  });
  return [
    door("Front door", onGround(-1, -1), 1.4, 0.2),
    door("Parlour door", onGround(2, -6), 0.2, 1.4),
    door("Bathroom door", onGround(10, -7), 0.2, 1.4),
  ];
}

/** A zone, which takes over `mixer.reverb` while the listener is inside. */
export function buildCave(mixer: Mixer): Zone {
  return mixer.createZone({
    name: "Cave",
    position: onGround(CAVE.x, CAVE.z),
    radius: CAVE.radius,
    blend: 2,
    reverb: { preset: "cave", volume: 1 },
    muffle: { lowpass: 1800, volume: 0.7 },
  });
}

export function startEmitter(mixer: Mixer, sound: Sound, submix: string, start: Vector): Emitter {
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
  return { sound, voice, start };
}

export function startEmitters(mixer: Mixer): Promise<Emitter[]> {
  const start = async (name: string, audio: AudioBuffer, submix: string, x: number, z: number): Promise<Emitter> =>
    startEmitter(mixer, await mixer.load(audio, { name }), submix, onGround(x, z));
  return Promise.all([
    start("Talker", babble(), "speech", 6, -8),
    start("Music box", musicBox(), "music", 13.5, -8),
    start("Waterfall", waterfall(), "water", -15, -3),
    start("Generator", generator(), "machines", -10, 9),
    start("Drips", drips(), "water", 17, 5),
  ]);
}

export function setWall(mixer: Mixer, isUp: boolean): void {
  mixer.setOcclusion(isUp ? crossesWall : undefined, { raysPerSecond: 1000 });
}

/** Returns a function that scatters crickets over the map. The mixer renders the loudest, and the rest are virtual. */
export async function loadCrowd(mixer: Mixer): Promise<() => Voice[]> {
  const sound = await mixer.load(cricket(), { name: "Cricket" });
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
