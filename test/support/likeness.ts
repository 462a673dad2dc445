/** The means of each `factor` samples, which is a good enough low-pass for finding one sound in another. */
export const thin = (samples: Float32Array, factor: number) =>
  Float32Array.from(
    { length: Math.floor(samples.length / factor) },
    (_, i) => samples.subarray(i * factor, (i + 1) * factor).reduce((sum, x) => sum + x) / factor,
  );

/** The correlation, from −1 to 1, of `part` with the stretch of `whole` that begins at `start`. Silence gives 0. */
export function likeness(whole: Float32Array, part: Float32Array, start: number) {
  let product = 0;
  let ofWhole = 1e-9;
  let ofPart = 1e-9;
  for (let i = 0; i < part.length; i++) {
    const x = whole[start + i];
    product += x * part[i];
    ofWhole += x * x;
    ofPart += part[i] * part[i];
  }
  return product / Math.sqrt(ofWhole * ofPart);
}

/** Where `whole` is more like `part` than `least`, and than anywhere else within the part's length. */
export function findAll(whole: Float32Array, part: Float32Array, least: number) {
  const found = [];
  for (let start = 0; start + part.length <= whole.length; start++) {
    const score = likeness(whole, part, start);
    if (score < least) continue;
    const last = found.at(-1);
    if (!last || start - last.start > part.length) found.push({ start, score });
    else if (score > last.score) Object.assign(last, { start, score });
  }
  return found;
}
