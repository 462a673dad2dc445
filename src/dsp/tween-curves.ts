// Apart from the table that runs them, which the game's thread then need not download.

/** A curve's number is its index. */
export const CURVES = ["linear", "exponential", "easeIn", "easeOut", "easeInOut"] as const;
export const Curve = { Linear: 0, Exponential: 1, EaseIn: 2, EaseOut: 3, EaseInOut: 4 } as const;
