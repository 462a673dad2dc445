import { sincFilterFor, weightsAt } from "../../dsp/sinc.ts";

/** Room at each end for the ringing that cutting off the treble adds, in frames of the lower rate. */
const RINGING_FRAMES = 6;

/** An impulse response with the same gain at each frequency, for a rate at which one frame is `step` of its own. */
export function resampleResponse(response: readonly number[], step: number): Float32Array {
  const filter = sincFilterFor(step);
  const { taps } = filter;
  const margin = step > 1 ? RINGING_FRAMES : 0;
  return Float32Array.from({ length: Math.ceil(response.length / step) + 2 * margin }, (_, frame) => {
    const position = (frame - margin) * step;
    const whole = Math.floor(position);
    const weights = weightsAt(filter, position - whole);
    const first = whole - taps / 2 + 1;
    let sum = 0;
    for (let tap = Math.max(0, -first); tap < Math.min(taps, response.length - first); tap++) {
      sum += response[first + tap] * weights[tap];
    }
    return sum * step;
  });
}
