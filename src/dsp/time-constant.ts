/** The share of a gap that is left after `frames`, where 63% of it is covered in `seconds`. */
export function leftAfter(frames: number, seconds: number, sampleRate: number): number {
  // A time of −0 would otherwise give infinity.
  return Math.exp(-frames / Math.abs(seconds * sampleRate));
}
