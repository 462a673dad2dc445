// From the speakers that a file names to the engine's layouts, of which there is one for each channel count.

import { LAYOUTS, type Speaker } from "../dsp/channel-layouts.ts";

export type { Speaker };

/** By bit of a WAV channel mask. Speakers beside the centre and overhead count as the nearest one that a layout has. */
export const MASK_SPEAKERS = speakersIn("L R C LFE BL BR L R BC SL SR C L C R BL BC BR");

/** Files name a lone pair of surround speakers either way. */
const OTHER_PAIR: Partial<Record<Speaker, Speaker>> = { BL: "SL", BR: "SR", SL: "BL", SR: "BR" };

export function speakersIn(names: string): Speaker[] {
  return names.split(" ") as Speaker[];
}

export function speakersOfMask(mask: number): Speaker[] {
  return MASK_SPEAKERS.filter((_, bit) => (mask >> bit) & 1);
}

/** For each channel of a layout, the file's channels that feed it. */
export type Routes = readonly (readonly { from: number; gain: number }[])[];

/**
 * The routes into the smallest layout that has the file's speakers. There are none, so that the channel count decides,
 * for mono, for more channels than any layout has, and where some channel has no speaker.
 */
export function routesFor(channels: number, named: readonly Speaker[] = []): Routes | undefined {
  if (channels === 1 || channels >= LAYOUTS.length || named.length < channels) return undefined;
  const speakers = named.slice(0, channels);
  const placeIn = (layout: readonly Speaker[], speaker: Speaker): Speaker => {
    const other = OTHER_PAIR[speaker];
    return other && !layout.includes(speaker) && !speakers.includes(other) ? other : speaker;
  };
  const fits = (layout: readonly Speaker[]) => speakers.every((speaker) => layout.includes(placeIn(layout, speaker)));
  const layout = LAYOUTS.find(fits) ?? LAYOUTS[LAYOUTS.length - 1];
  return layout.map((target) =>
    speakers.flatMap((speaker, from) => {
      if (placeIn(layout, speaker) === target) return { from, gain: 1 };
      // No layout has a back centre beside both pairs.
      const shared = speaker === "BC" && !layout.includes("BC") && (target === "BL" || target === "BR");
      return shared ? { from, gain: Math.SQRT1_2 } : [];
    }),
  );
}

export function route(piece: Float32Array[], routes: Routes): Float32Array[] {
  return routes.map((feeds) => {
    if (feeds.length === 1 && feeds[0].gain === 1) return piece[feeds[0].from];
    const sum = new Float32Array(piece[0].length);
    for (const { from, gain } of feeds) for (let i = 0; i < sum.length; i++) sum[i] += gain * piece[from][i];
    return sum;
  });
}

/** For each channel in WAV order, its place in the order of Vorbis and Opus, which put the centre second and LFE last. */
const VORBIS_PLACES: Readonly<Record<number, readonly number[]>> = {
  3: [0, 2, 1],
  5: [0, 2, 1, 3, 4],
  6: [0, 2, 1, 5, 3, 4],
  7: [0, 2, 1, 6, 5, 3, 4],
  8: [0, 2, 1, 7, 5, 6, 3, 4],
};

export function fromVorbisOrder<Channel>(channels: Channel[]): Channel[] {
  return VORBIS_PLACES[channels.length]?.map((place) => channels[place]) ?? channels;
}
