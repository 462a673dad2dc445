/**
 * The weights that find a signal `fraction` of the way between the middle two of `2 * reach` samples: a sinc under a
 * cosh window. A higher `taper` makes them more exact, over a narrower band.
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
