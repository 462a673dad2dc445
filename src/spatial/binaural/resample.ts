import { FILTERS_PER_OCTAVE, sincFilters } from "../../dsp/sinc.ts";

/** Room at each end for the ringing that cutting off the treble adds, in frames of the lower rate. */
const RINGING_FRAMES = 6;

/** An impulse response with the same gain at each frequency, for a rate at which one frame is `step` of its own. */
export function resampleResponse(response: readonly number[], step: number): Float32Array {
  const { taps, phaseBits, table } = sincFilters()[Math.max(0, Math.ceil(FILTERS_PER_OCTAVE * Math.log2(step)))];
  const margin = step > 1 ? RINGING_FRAMES : 0;
  return Float32Array.from({ length: Math.ceil(response.length / step) + 2 * margin }, (_, frame) => {
    const position = (frame - margin) * step;
    const whole = Math.floor(position);
    const phase = (position - whole) * 2 ** phaseBits;
    const weights = Math.floor(phase) * 2 * taps;
    const first = whole - taps / 2 + 1;
    let sum = 0;
    for (let tap = Math.max(0, -first); tap < Math.min(taps, response.length - first); tap++) {
      sum += response[first + tap] * (table[weights + tap] + (phase % 1) * table[weights + taps + tap]);
    }
    return sum * step;
  });
}
