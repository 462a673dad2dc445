/** The linear volume of a level in decibels: `db(-6)` is about 0.5. */
export function db(decibels: number): number {
  return 10 ** (decibels / 20);
}

/** The level in decibels of a linear volume. Silence is `-Infinity`. */
export function toDb(volume: number): number {
  return 20 * Math.log10(volume);
}

/** A tail has ended once it has fallen by this many nepers, which is about 100 dB. */
export const TAIL_NEPERS = 11.5;

/** 400 dB below full scale. State that decays past this is set to zero, long before it turns denormal and slow. */
export const NEGLIGIBLE = 1e-20;

/** Zero for a negligible value. Put it in every feedback path. */
export function flushDenormal(value: number): number {
  return Math.abs(value) < NEGLIGIBLE ? 0 : value;
}

/** `flushDenormal` for a filter's whole state. Once a block is often enough. */
export function flushDenormals(state: Float64Array): void {
  for (let i = 0; i < state.length; i++) if (Math.abs(state[i]) < NEGLIGIBLE) state[i] = 0;
}
