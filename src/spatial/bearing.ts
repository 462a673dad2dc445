/** Indexes into how a listener hears a voice. */
export const Bearing = {
  // The direction in the listener's frame: a unit vector that shrinks as the sound spreads, or comes inside the head.
  Right: 0,
  Up: 1,
  Front: 2,
  /** Metres from the listener to the surface of the voice's shape. */
  Distance: 3,
  // From here on they glide, in this order.
  Gain: 4,
  /** A ratio of pitch. */
  Doppler: 5,
  /** How far the low-pass has closed: the natural logarithm of half the sample rate over its cutoff. */
  Darkness: 6,
  /** In hertz. */
  Highpass: 7,
  /** The volume of the send to the reverb. */
  Reverb: 8,
  Count: 9,
} as const;

/** Makes `bearing` that of a voice with no position. */
export function clearBearing(bearing: Float64Array): Float64Array {
  bearing.fill(0);
  bearing[Bearing.Gain] = bearing[Bearing.Doppler] = 1;
  return bearing;
}
