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

const HALF_POWER = Math.SQRT1_2;

/** Where a channel goes when its speaker is missing, after ITU-R BS.775. The LFE channel is dropped. */
function substitutes(speaker: Speaker, layout: readonly Speaker[]): Partial<Record<Speaker, number>> {
  const hasBack = layout.includes("BL");
  switch (speaker) {
    case "L":
    case "R":
      return { C: HALF_POWER };
    case "C":
      return { L: HALF_POWER, R: HALF_POWER };
    case "BL":
      return { L: HALF_POWER };
    case "BR":
      return { R: HALF_POWER };
    case "BC":
      return { BL: HALF_POWER, BR: HALF_POWER };
    case "SL":
      return hasBack ? { BL: 1 } : { L: HALF_POWER };
    case "SR":
      return hasBack ? { BR: 1 } : { R: HALF_POWER };
    case "LFE":
      return {};
  }
}

function gainTo(target: Speaker, speaker: Speaker, layout: readonly Speaker[]): number {
  if (layout.includes(speaker)) return speaker === target ? 1 : 0;
  return Object.entries(substitutes(speaker, layout)).reduce(
    (sum, [substitute, gain]) => sum + gain * gainTo(target, substitute as Speaker, layout),
    0,
  );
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
