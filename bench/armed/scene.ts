// The crowd's first half, each voice with an EQ, a compressor and a delay, and what that must sound like.
import { butterworth, errorsDb, type Verdict, warped } from "../crowd/check.ts";
import { CROWD } from "../crowd/scene.ts";
import { meanProduct, RATE } from "../support/signals.ts";

export const ARMED = CROWD.slice(0, 256);
/** Each lies on one of the octaves that are checked. */
export const BANDS = [
  { name: "low", type: "lowshelf", frequency: 700, gainDb: 6 },
  { name: "lowMid", type: "peaking", frequency: 1000, gainDb: -6 },
  { name: "mid", type: "peaking", frequency: 2000, gainDb: 6 },
  { name: "highMid", type: "peaking", frequency: 4000, gainDb: -6 },
  { name: "high", type: "highshelf", frequency: 6000, gainDb: 6 },
] as const;
/** The peaks lie about 20 dB over the threshold, so the gain never rests. */
export const COMPRESSION = { thresholdDb: -32, ratio: 2, attack: 0.01, release: 0.15 };
/** With the defaults of Tutti's delay. */
export const ECHO = { time: 0.1, feedback: 0.35, mix: 0.35 };

const TOLERANCE_DB = 1.5;
/** Each engine's compressor reads the level of noise in its own way. */
const [LEAST_CUT_DB, MOST_CUT_DB] = [5, 13];

/** The power gain of a band's analogue prototype. A bell's Q is 1, and a shelf's 0.707. */
function bandGain({ type, frequency, gainDb }: (typeof BANDS)[number], hertz: number): number {
  const w = warped(hertz) / warped(frequency);
  const a = 10 ** (gainDb / 40);
  if (type === "peaking") return ((1 - w * w) ** 2 + (w * a) ** 2) / ((1 - w * w) ** 2 + (w / a) ** 2);
  const x = type === "lowshelf" ? w : 1 / w;
  return (a * a * (a * a + x ** 4)) / (1 + a * a * x ** 4);
}

export function checkArmed(channels: readonly Float32Array[]): Verdict {
  const { time, feedback, mix } = ECHO;
  const echoPower = mix ** 2 / (1 - feedback ** 2);
  const power = (1 - mix) ** 2 + echoPower;
  const response = (cutoff: number, hertz: number): number =>
    BANDS.reduce((gain, band) => gain * bandGain(band, hertz), power * butterworth(cutoff, hertz));
  const errors = errorsDb(channels, { voices: ARMED, response });
  const cutDb = -errors.reduce((sum, error) => sum + error) / errors.length;
  const worstDb = Math.max(...errors.map((error) => Math.abs(error + cutDb)));

  const [left] = channels;
  const lag = time * RATE;
  const likeness = meanProduct(left.subarray(lag), left) / meanProduct(left, left);
  const expected = ((1 - mix) * mix + feedback * echoPower) / power;
  return {
    ok: worstDb < TOLERANCE_DB && cutDb > LEAST_CUT_DB && cutDb < MOST_CUT_DB && Math.abs(likeness - expected) < 0.15,
    note: `EQ within ${worstDb.toFixed(1)} dB, cut by ${cutDb.toFixed(1)} dB, echo ${likeness.toFixed(2)}`,
  };
}
