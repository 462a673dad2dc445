import { Resampler } from "../../dsp/resampler.ts";
import type { SpatializerDefinition } from "../contract.ts";
import { type BinauralFilters, binauralRenderer } from "./renderer.ts";

/** Room at each end for the ringing that cutting off the treble adds, in frames of the lower rate. */
const RINGING_FRAMES = 6;

/** An impulse response with the same gain at each frequency, for a rate at which one frame is `step` of its own. */
function resampleResponse(response: readonly number[], step: number): Float32Array {
  const margin = step > 1 ? RINGING_FRAMES : 0;
  const resampled = new Float32Array(Math.ceil(response.length / step) + 2 * margin);
  new Resampler(step).read(Float32Array.from(response), -margin, resampled);
  return resampled.map((tap) => tap * step);
}

async function load(sampleRate: number): Promise<BinauralFilters> {
  const { kemarFilters } = await import("./kemar-filters.ts");
  const step = kemarFilters.sampleRate / sampleRate;
  return {
    leftEar: kemarFilters.leftEar.map((taps) => resampleResponse(taps, step).map((tap) => tap / kemarFilters.unity)),
    orderShares: Float64Array.from(kemarFilters.orderShares, (share) => share / kemarFilters.unity),
  };
}

/**
 * Places sounds all round a listener who wears headphones. Its filters come from the KEMAR measurements of Bill Gardner
 * and Keith Martin (MIT Media Laboratory, 1994), and are fetched only when it is chosen.
 */
export const binaural: SpatializerDefinition<BinauralFilters> = { ...binauralRenderer, load };
