/** Silent planar audio: one array a channel. */
export function createBlock(channels: number, frames: number): Float32Array[] {
  return Array.from({ length: channels }, () => new Float32Array(frames));
}

/** Copies the first `frames` samples. `subarray` and `set` would allocate. */
export function copySamples(from: Float32Array, to: Float32Array, frames: number): void {
  for (let i = 0; i < frames; i++) to[i] = from[i];
}

/** Multiplies every channel by one gain a frame. */
export function applyGains(block: readonly Float32Array[], gains: Float32Array, frames: number): void {
  for (let channel = 0; channel < block.length; channel++) {
    const samples = block[channel];
    for (let i = 0; i < frames; i++) samples[i] *= gains[i];
  }
}

/** Writes each frame's largest magnitude over all channels to `peaks`. */
export function linkedPeaks(block: readonly Float32Array[], peaks: Float32Array, frames: number): void {
  for (let i = 0; i < frames; i++) peaks[i] = 0;
  for (let channel = 0; channel < block.length; channel++) {
    const samples = block[channel];
    for (let i = 0; i < frames; i++) {
      const magnitude = Math.abs(samples[i]);
      if (magnitude > peaks[i]) peaks[i] = magnitude;
    }
  }
}

/** Resets each of a list of building blocks. */
export function resetAll(parts: readonly { reset(): void }[]): void {
  for (let i = 0; i < parts.length; i++) parts[i].reset();
}

export function joinSamples(pieces: readonly Float32Array[]): Float32Array {
  const joined = new Float32Array(pieces.reduce((sum, { length }) => sum + length, 0));
  let offset = 0;
  for (const piece of pieces) {
    joined.set(piece, offset);
    offset += piece.length;
  }
  return joined;
}
