import type { AttenuationMessage, DistancePoints } from "../protocol/space.ts";
import { Bearing } from "./bearing.ts";

/** A curve that does not reach silence by itself fades out over this last share of its maximum distance. */
const EDGE = 0.1;
/** The natural curve has fallen 60 dB at the maximum distance. */
const NATURAL_FALL = Math.log(1000);

/** Writes the points' value at the bearing's distance to `bearing[index]`. */
function follow(points: DistancePoints, bearing: Float64Array, index: number): void {
  const distance = bearing[Bearing.Distance];
  let next = 0;
  while (next < points.length && points[next] <= distance) next += 2;
  if (next === 0 || next === points.length) {
    bearing[index] = points[next === 0 ? 1 : next - 1];
    return;
  }
  const share = (distance - points[next - 2]) / (points[next] - points[next - 2]);
  bearing[index] = points[next - 1] + share * (points[next + 1] - points[next - 1]);
}

/** How the voices that share it change with distance. Its settings can be replaced while they play. */
export class Attenuation {
  settings!: AttenuationMessage;
  readonly half = new Float64Array(3);
  /** What full occlusion does: its `Bearing.Darkness`, then its volume. */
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
    this.occlusion.set(
      occlusion ? [Math.max(0, this.#logNyquist - Math.log(occlusion.lowpass)), occlusion.volume] : [0, 1],
    );
  }

  /** Sets a bearing's gain from its distance. */
  applyGain(bearing: Float64Array): void {
    const { curve, minDistance: near, maxDistance: far, rolloff } = this.settings;
    const distance = bearing[Bearing.Distance];
    if (distance >= far) {
      bearing[Bearing.Gain] = 0;
      return;
    }
    if (typeof curve !== "string") {
      follow(curve, bearing, Bearing.Gain);
      return;
    }
    const beyond = Math.max(0, distance - near);
    const edge = Math.min(1, (1 - distance / far) / EDGE);
    // First, since the curves divide by the gap between the two distances, which may be none.
    if (beyond === 0) bearing[Bearing.Gain] = 1;
    else if (curve === "inverse") bearing[Bearing.Gain] = (edge * near) / (near + rolloff * beyond);
    else if (curve === "linear") bearing[Bearing.Gain] = 1 - beyond / (far - near);
    else if (curve === "logarithmic")
      bearing[Bearing.Gain] = (Math.log(far) - Math.log(distance)) / (Math.log(far) - Math.log(near));
    else bearing[Bearing.Gain] = edge * Math.exp((-NATURAL_FALL * beyond) / (far - near));
  }

  /** Sets a bearing's filters and reverb send from its distance, and shrinks its direction by its spread. */
  applyColour(bearing: Float64Array): void {
    const { lowpass, highpass, reverb, spread } = this.settings;
    if (spread) {
      follow(spread, bearing, Bearing.Reverb);
      for (let part = 0; part < 3; part++) bearing[part] *= 1 - bearing[Bearing.Reverb];
    }
    bearing[Bearing.Darkness] = bearing[Bearing.Highpass] = bearing[Bearing.Reverb] = 0;
    if (lowpass) {
      follow(lowpass, bearing, Bearing.Darkness);
      bearing[Bearing.Darkness] = Math.max(0, this.#logNyquist - bearing[Bearing.Darkness]);
    }
    if (highpass) {
      follow(highpass, bearing, Bearing.Highpass);
      bearing[Bearing.Highpass] = Math.exp(bearing[Bearing.Highpass]);
    }
    if (reverb) follow(reverb, bearing, Bearing.Reverb);
  }
}
