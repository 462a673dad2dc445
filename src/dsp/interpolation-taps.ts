/**
 * The impulse response, `2 * reach` long, that delays a signal by `reach - 1 + fraction` frames: a sinc under a cosh
 * window. `fraction` lies strictly between 0 and 1. A higher `taper` is more exact, over a narrower band.
 */
export function interpolationTaps(reach: number, fraction: number, taper: number): Float64Array {
  const taps = Float64Array.from({ length: 2 * reach }, (_, i) => {
    const distance = i - (reach - 1) - fraction;
    const weight = Math.cosh(taper * Math.sqrt(1 - (distance / reach) ** 2));
    return (weight * Math.sin(Math.PI * distance)) / distance;
  });
  const sum = taps.reduce((total, tap) => total + tap);
  return taps.map((tap) => tap / sum);
}
