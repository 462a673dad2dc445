/** The linear volume of a level in decibels: `db(-6)` is about 0.5. */
export function db(decibels: number): number {
  return 10 ** (decibels / 20);
}

/** The level in decibels of a linear volume. Silence is `-Infinity`. */
export function toDb(volume: number): number {
  return 20 * Math.log10(volume);
}
