import { onTestFinished } from "vitest";
import { impulse } from "../effects/support.ts";
import { point, testMixer } from "../support/mixing.ts";
import { decibels, fitTone, noise, RATE, rms, sine } from "../support/signals.ts";

/** For a room that has only its paths. */
export const DRY = { reverb: false, reflections: 0 };
export const flatly = (share: number, transmission = 0.1) => ({ low: share, mid: share, high: share, transmission });

/** Rooms of 6 × 3 × 6 m in a row along X, the first round the origin, with a door of 1 × 2 m between each two at z = 0. */
export function rowOfRooms(mixer, count: number, roomOptions = {}, portalOptions = {}) {
  const rooms = Array.from({ length: count }, (_, i) =>
    mixer.createRoom({ name: `room ${i}`, position: point(6 * i), size: point(6, 3, 6), ...roomOptions }),
  );
  const doors = rooms
    .slice(1)
    .map((_, i) => mixer.createPortal({ position: point(6 * i + 3), size: point(0.2, 2, 1), ...portalOptions }));
  return { rooms, doors };
}

export async function roomMixer(options = {}) {
  const rig = await testMixer(options);
  onTestFinished(() => rig.mixer.close());
  const { mixer, load, render } = rig;
  const [click, hiss] = [await load(impulse(0.01)), await load(noise(RATE / 10))];
  const tones = { bass: await load(sine(30, 1)), treble: await load(sine(12000, 1)) };
  const power = (channels) => Math.hypot(...channels.map(rms));
  return {
    ...rig,
    click,
    hiss,
    /** The decibels of the next `seconds`, over all channels. */
    levelDb: async (seconds = 0.1) => decibels(power(await render(seconds))),
    /** The output for a click. */
    async response(position, seconds: number, playOptions = {}) {
      mixer.play(click, { position, ...playOptions });
      return render(seconds);
    },
    /** The gains, by channel and in all, for a tone far below or above where a dull sound begins to fall. */
    async gainsOf(band: "bass" | "treble", position, playOptions = {}) {
      const voice = mixer.play(tones[band], { position, loop: true, ...playOptions });
      await render(0.1);
      const gains = (await render(0.1)).map((samples) => 2 * fitTone(samples, band === "bass" ? 30 : 12000).amplitude);
      voice.stop();
      await render(0.05);
      return Object.assign(gains, { all: Math.hypot(...gains) });
    },
  };
}
