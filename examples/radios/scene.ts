// A source bus sums what is sent to it, and can then be played like any sound: here from several places at once.
import type { Bus, Mixer, PlayOptions, Sound, Voice } from "tutti-audio";
import { delay, distortion } from "tutti-audio/effects";

/** In metres a second. */
const SPEED_OF_SOUND = 343;

/** The listener starts at the origin, facing the cliff, and each radio has a sound of its own. */
export const RADIOS = {
  kitchen: { position: { x: -4, y: 0, z: 0 }, highpass: 300, lowpass: 4000 },
  pocket: { position: { x: 0, y: 0, z: -8 }, highpass: 1200, effects: [distortion({ driveDb: 9, outputDb: -6 })] },
  car: { position: { x: 10, y: 0, z: 0 }, lowpass: 700, volume: 2 },
} satisfies Record<string, PlayOptions>;

export const CLIFF = { x: 60, y: 0, z: -80 };

/** The programme is decoded once, so the radios stay in step, however late one is switched on. */
export function startStation(mixer: Mixer, programme: Sound): Bus {
  const station = mixer.createBus({ name: "station", channels: 1 });
  mixer.play(programme, { loop: true, sendsOnly: true, sends: [{ to: station }] });
  return station;
}

export function switchOn(mixer: Mixer, station: Bus, radio: keyof typeof RADIOS): Voice {
  return mixer.play(station, { ...RADIOS[radio], fade: 0.02 });
}

/** Whatever is sent to this bus comes back from the cliff, duller, once it has been there and back. */
export function raiseCliff(mixer: Mixer): Bus {
  const cliff = mixer.createBus({ name: "cliff", channels: 1 });
  const roundTrip = (2 * Math.hypot(CLIFF.x, CLIFF.y, CLIFF.z)) / SPEED_OF_SOUND;
  mixer.play(cliff, {
    position: CLIFF,
    attenuation: { minDistance: 30 },
    lowpass: 2500,
    effects: [delay({ time: roundTrip, feedback: 0, mix: 1 })],
  });
  return cliff;
}

export function call(mixer: Mixer, sound: Sound, cliff: Bus): Voice {
  return mixer.play(sound, { sends: [{ to: cliff }] });
}
