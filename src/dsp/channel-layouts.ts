/** Left, right, centre, low-frequency effects, and the back and side pairs. */
export type Speaker = "L" | "R" | "C" | "LFE" | "BL" | "BR" | "BC" | "SL" | "SR";

/** The speakers for each channel count, in WAV order. */
export const LAYOUTS: readonly (readonly Speaker[])[] = [
  [],
  ["C"],
  ["L", "R"],
  ["L", "R", "C"],
  ["L", "R", "BL", "BR"],
  ["L", "R", "C", "BL", "BR"],
  ["L", "R", "C", "LFE", "BL", "BR"],
  ["L", "R", "C", "LFE", "BC", "SL", "SR"],
  ["L", "R", "C", "LFE", "BL", "BR", "SL", "SR"],
];

/** Where a channel goes, at half power, when its speaker is missing, after ITU-R BS.775. The LFE channel is dropped. */
const SUBSTITUTES: Record<Speaker, readonly Speaker[]> = {
  L: ["C"],
  R: ["C"],
  C: ["L", "R"],
  LFE: [],
  BL: ["L"],
  BR: ["R"],
  BC: ["BL", "BR"],
  SL: ["L"],
  SR: ["R"],
};

function gainTo(target: Speaker, speaker: Speaker, layout: readonly Speaker[]): number {
  if (layout.includes(speaker)) return speaker === target ? 1 : 0;
  // A back pair takes the side pair's sound whole.
  if (speaker[0] === "S" && layout.includes("BL")) return target === `B${speaker[1]}` ? 1 : 0;
  return SUBSTITUTES[speaker].reduce((sum, substitute) => sum + Math.SQRT1_2 * gainTo(target, substitute, layout), 0);
}

/** The gain from one channel to another when up- or down-mixing. */
export function mixGain(inputs: number, input: number, outputs: number, output: number): number {
  // As in Web Audio, layouts without a centre fold down by averaging, so they can't clip.
  if ((inputs === 2 || inputs === 4) && outputs < inputs && outputs <= 2) {
    return input % outputs === output ? outputs / inputs : 0;
  }
  return gainTo(LAYOUTS[outputs][output], LAYOUTS[inputs][input], LAYOUTS[outputs]);
}

/** The left and right channel of each pair of speakers. */
export function stereoPairs(channels: number): [left: number, right: number][] {
  return LAYOUTS[channels].flatMap((speaker, left) => (speaker.endsWith("L") ? [[left, left + 1]] : []));
}

/** Every channel but the LFE. */
export function fullRangeChannels(channels: number): number[] {
  return LAYOUTS[channels].flatMap((speaker, channel) => (speaker === "LFE" ? [] : [channel]));
}
