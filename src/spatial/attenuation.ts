import type { AttenuationMessage, DistancePoints } from "../protocol/space.ts";
/** Indexes into how a listener hears a voice. */
export const Spatial = {
  // The direction in the listener's frame: a unit vector that shrinks as the sound spreads, or comes inside the head.
  Right: 0,
  Up: 1,
  Front: 2,
  /** Metres from the listener to the surface of the voice's shape. */
  Distance: 3,
  /** What the direction has been shrunk by for its spread, and the gain by zones. */
  Focus: 4,
  Muffling: 5,
  // From here on they glide, in this order.
  Gain: 6,
  /** A ratio of pitch. */
  Doppler: 7,
  /** How far the low-pass has closed: the natural logarithm of half the sample rate over its cutoff. */
  LowpassDepth: 8,
  /** In hertz. */
  Highpass: 9,
  /** The volume of the send to the reverb. */
  Reverb: 10,
  Count: 11,
} as const;

/** Makes `spatial` that of a voice with no position. */
export function clearSpatial(spatial: Float64Array): Float64Array {
  spatial.fill(0);
  spatial[Spatial.Gain] = spatial[Spatial.Doppler] = 1;
  return spatial;
}

/** A gain under −80 dB is out of earshot. */
export const EARSHOT = 1e-4;
/** A curve that does not reach silence by itself fades out over this last share of its maximum distance. */
const EDGE = 0.1;
/** The natural curve has fallen 60 dB at the maximum distance. */
const NATURAL_FALL = Math.log(1000);

/** Writes the points' value at the voice's distance to `spatial[index]`. */
function follow(points: DistancePoints, spatial: Float64Array, index: number): void {
  const distance = spatial[Spatial.Distance];
  let next = 0;
  while (next < points.length && points[next] <= distance) next += 2;
  if (next === 0 || next === points.length) {
    spatial[index] = points[next === 0 ? 1 : next - 1];
    return;
  }
  const share = (distance - points[next - 2]) / (points[next] - points[next - 2]);
  spatial[index] = points[next - 1] + share * (points[next + 1] - points[next - 1]);
}

/** How the voices that share it change with distance. Its settings can be replaced while they play. */
export class Attenuation {
  settings!: AttenuationMessage;
  readonly half = new Float64Array(3);
  /** In metres: the greatest length of its shape. */
  span = 0;
  /** What full occlusion does: its `Spatial.LowpassDepth`, then its volume. */
  readonly occlusion = new Float64Array(2);
  readonly #logNyquist: number;

  constructor(sampleRate: number, settings: AttenuationMessage) {
    this.#logNyquist = Math.log(sampleRate / 2);
    this.set(settings);
  }

  set(settings: AttenuationMessage): void {
    const { occlusion, shape } = settings;
    this.settings = settings;
    this.half.set(shape.half);
    this.span = 2 * (Math.hypot(...this.half) + shape.radius);
    this.occlusion.set(
      occlusion ? [Math.max(0, this.#logNyquist - Math.log(occlusion.lowpass)), occlusion.volume] : [0, 1],
    );
  }

  /** Sets the spatial values' gain from its distance. */
  applyGain(spatial: Float64Array): void {
    const { curve, minDistance: near, maxDistance: far, rolloff } = this.settings;
    const distance = spatial[Spatial.Distance];
    if (distance >= far) {
      spatial[Spatial.Gain] = 0;
      return;
    }
    if (typeof curve !== "string") {
      follow(curve, spatial, Spatial.Gain);
      return;
    }
    const beyond = Math.max(0, distance - near);
    const edge = Math.min(1, (1 - distance / far) / EDGE);
    // First, since the curves divide by the gap between the two distances, which may be none.
    if (beyond === 0) spatial[Spatial.Gain] = 1;
    else if (curve === "inverse") spatial[Spatial.Gain] = (edge * near) / (near + rolloff * beyond);
    else if (curve === "linear") spatial[Spatial.Gain] = 1 - beyond / (far - near);
    else if (curve === "logarithmic")
      spatial[Spatial.Gain] = (Math.log(far) - Math.log(distance)) / (Math.log(far) - Math.log(near));
    else spatial[Spatial.Gain] = edge * Math.exp((-NATURAL_FALL * beyond) / (far - near));
  }

  /** Scales the gain for a sound that leaves against `offset`, whose fourth number is its length. The voice's axes begin at `axes[at]`. */
  applyCone(spatial: Float64Array, offset: Float64Array, axes: Float64Array, at: number): void {
    const { cone } = this.settings;
    if (!cone || offset[3] === 0) return;
    let toward = 0;
    for (let part = 0; part < 3; part++) toward -= offset[part] * axes[at + 6 + part];
    const angle = Math.acos(Math.max(-1, Math.min(1, toward / offset[3])));
    const outside = angle <= cone.inner ? 0 : Math.min(1, (angle - cone.inner) / (cone.outer - cone.inner));
    spatial[Spatial.Gain] *= 1 + (cone.outerVolume - 1) * outside;
  }

  /** Sets the spatial values' filters and reverb send from its distance, and shrinks its direction by its spread. */
  applyColour(spatial: Float64Array): void {
    const { lowpass, highpass, reverb, spread } = this.settings;
    spatial[Spatial.Focus] = 1;
    if (spread) {
      follow(spread, spatial, Spatial.Focus);
      spatial[Spatial.Focus] = 1 - spatial[Spatial.Focus];
      for (let part = 0; part < 3; part++) spatial[part] *= spatial[Spatial.Focus];
    }
    spatial[Spatial.LowpassDepth] = spatial[Spatial.Highpass] = spatial[Spatial.Reverb] = 0;
    if (lowpass) {
      follow(lowpass, spatial, Spatial.LowpassDepth);
      spatial[Spatial.LowpassDepth] = Math.max(0, this.#logNyquist - spatial[Spatial.LowpassDepth]);
    }
    if (highpass) {
      follow(highpass, spatial, Spatial.Highpass);
      spatial[Spatial.Highpass] = Math.exp(spatial[Spatial.Highpass]);
    }
    if (reverb) follow(reverb, spatial, Spatial.Reverb);
  }
}
