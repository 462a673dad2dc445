// Builds WAV and AIFF files byte by byte, faults included.

export const bytesOf = (...parts: (string | ArrayLike<number>)[]) =>
  Buffer.concat(parts.map((part) => (typeof part === "string" ? Buffer.from(part, "latin1") : Buffer.from(part))));

/** Little-endian numbers of `width` bytes each. */
export const le = (width: number, ...values: number[]) =>
  values.flatMap((value) => Array.from({ length: width }, (_, i) => Number((BigInt(value) >> BigInt(8 * i)) & 255n)));

export const be = (width: number, ...values: number[]) => values.flatMap((value) => le(width, value).reverse());

export function chunk(id: string, body, { size = body.length, pad = [0], order = le } = {}) {
  return bytesOf(id, order(4, size), body, body.length % 2 === 1 ? pad : []);
}

/** 16-bit samples that differ from their neighbours, and the floats that they stand for. */
export function rampSamples(frames: number, channels: number) {
  const integers = Array.from({ length: frames * channels }, (_, i) => ((i * 7919 + 300) % 65536) - 32768);
  const floats = Array.from({ length: channels }, (_, c) =>
    Float32Array.from({ length: frames }, (_, i) => integers[i * channels + c] / 32768),
  );
  return { integers, floats };
}
