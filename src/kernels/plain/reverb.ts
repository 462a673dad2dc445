import { flushDenormal } from "../../dsp/levels.ts";
import type { Ramp } from "../../dsp/smoothing.ts";
import type { ReverbRing, Ways } from "../kernels.ts";

/** Keeps a loop's level above the denormal range, and under what `flushDenormal` lets out of it. */
const BIAS = 1e-26;

export class PlainRing implements ReverbRing {
  /** In double precision, because converting each sample costs more than the extra memory does. */
  readonly samples: Float64Array;
  readonly mask: number;

  constructor(size: number) {
    this.samples = new Float64Array(size);
    this.mask = size - 1;
  }

  scatter({ reads, writes, feeds }: Ways, first: number, frames: number): void {
    const { samples, mask } = this;
    const feed = feeds[0];
    const readA = reads[0],
      readB = reads[1],
      readC = reads[2],
      readD = reads[3];
    const writeA = writes[0],
      writeB = writes[1],
      writeC = writes[2],
      writeD = writes[3];
    for (let at = first, last = first + frames; at < last; at++) {
      const a = samples[(at + readA) & mask];
      const b = samples[(at + readB) & mask];
      const c = samples[(at + readC) & mask];
      const d = samples[(at + readD) & mask];
      samples[(at + writeA) & mask] = feed * (a + b + (c + d));
      samples[(at + writeB) & mask] = feed * (a - b + (c - d));
      samples[(at + writeC) & mask] = feed * (a + b - (c + d));
      samples[(at + writeD) & mask] = feed * (a - b - (c - d));
    }
  }

  circulate(ways: Ways, inlet: number, first: number, frames: number): void {
    const { reads, writes, feeds, poles, filtered, shelves, bass, corner } = ways;
    const { samples, mask } = this;
    const hasShelves = shelves[0] !== 0;
    const readA = reads[0],
      readB = reads[1],
      readC = reads[2],
      readD = reads[3];
    const writeA = writes[0],
      writeB = writes[1],
      writeC = writes[2],
      writeD = writes[3];
    const feedA = feeds[0],
      feedB = feeds[1],
      feedC = feeds[2],
      feedD = feeds[3];
    const poleA = poles[0],
      poleB = poles[1],
      poleC = poles[2],
      poleD = poles[3];
    let a = filtered[0],
      b = filtered[1],
      c = filtered[2],
      d = filtered[3];
    for (let at = first, last = first + frames; at < last; at++) {
      a = feedA * samples[(at + readA) & mask] + poleA * a;
      b = feedB * samples[(at + readB) & mask] + poleB * b;
      c = feedC * samples[(at + readC) & mask] + poleC * c;
      d = feedD * samples[(at + readD) & mask] + poleD * d;
      let outA = a,
        outB = b,
        outC = c,
        outD = d;
      if (hasShelves) {
        bass[0] += corner * (a - bass[0]);
        bass[1] += corner * (b - bass[1]);
        bass[2] += corner * (c - bass[2]);
        bass[3] += corner * (d - bass[3]);
        outA += shelves[0] * bass[0];
        outB += shelves[1] * bass[1];
        outC += shelves[2] * bass[2];
        outD += shelves[3] * bass[3];
      }
      const fed = outA + samples[(at + inlet) & mask] + BIAS;
      samples[(at + writeA) & mask] = fed + outB + (outC + outD);
      samples[(at + writeB) & mask] = fed - outB + (outC - outD);
      samples[(at + writeC) & mask] = fed + outB - (outC + outD);
      samples[(at + writeD) & mask] = fed - outB - (outC - outD);
    }
    filtered[0] = a;
    filtered[1] = b;
    filtered[2] = c;
    filtered[3] = d;
  }

  blend(taps: readonly number[], first: number, output: Float32Array, frames: number, mix: Ramp): void {
    const { samples, mask } = this;
    const a = first + taps[0];
    const b = first + taps[1];
    const c = first + taps[2];
    const d = first + taps[3];
    const step = mix.step;
    let share = mix.from;
    for (let i = 0; i < frames; i++) {
      share += step;
      const sum =
        samples[(a + i) & mask] + samples[(b + i) & mask] + (samples[(c + i) & mask] - samples[(d + i) & mask]);
      output[i] = output[i] * (1 - share) + flushDenormal(sum) * share;
    }
  }
}
