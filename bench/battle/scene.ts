// The crowd's clips as a game uses them. Each engine carries out the same frames.
import { checkMix, type Verdict } from "../crowd/check.ts";
import { crowdOf, DISTANCE } from "../crowd/scene.ts";
import { powerDensity, RATE } from "../support/signals.ts";

export const FIGHTERS = crowdOf(256);
export const FRAME_RATE = 60;
export const SUBMIXES = 4;
export const REVERB_SEND = 0.1;
/** For the first submix, whose peaks lie about 10 dB over the threshold. */
export const COMPRESSION = { thresholdDb: -30, ratio: 2 };
const REPLACED_PER_SECOND = 200;
/** Each stream is a chord's note, below the bands in which the voices are checked. */
const STREAM_HERTZ = [110, 220];
const STREAM_AMPLITUDE = 0.02;
const STREAM_SECONDS = 20;
export const STREAM_RATE = 44100;
export const STREAMS = STREAM_HERTZ.length;

export const makeStreams = (): Float32Array<ArrayBuffer>[][] =>
  STREAM_HERTZ.map((hertz) =>
    [0, 1].map((phase) =>
      Float32Array.from(
        { length: STREAM_SECONDS * STREAM_RATE },
        (_, i) => STREAM_AMPLITUDE * Math.sin((2 * Math.PI * hertz * i) / STREAM_RATE + phase),
      ),
    ),
  );

export interface Battlefield {
  /** Stops a fighter's voice, and starts it anew. */
  replace(fighter: number): void;
  /** `position` is used again. */
  move(fighter: number, position: { x: number; y: number; z: number }): void;
}

const position = { x: 0, y: 0, z: 0 };

export function playFrame(field: Battlefield, frame: number): void {
  const replaced = (until: number): number => Math.floor((until * REPLACED_PER_SECOND) / FRAME_RATE);
  for (let i = replaced(frame); i < replaced(frame + 1); i++) field.replace((37 * i) % FIGHTERS.length);
  for (let fighter = 0; fighter < FIGHTERS.length; fighter++) {
    position.x = DISTANCE * Math.sin(fighter + frame / FRAME_RATE);
    position.z = DISTANCE * Math.cos(fighter + frame / FRAME_RATE);
    field.move(fighter, position);
  }
}

export function checkBattle(channels: readonly Float32Array[]): Verdict {
  const size = 4096;
  // A sine's power spreads over the 1.5 bins of a Hann window.
  const expected = (STREAM_AMPLITUDE ** 2 / 2) * (size / (1.5 * RATE));
  const isHeard = (hertz: number): boolean => powerDensity(channels[0], hertz, size) > expected / 2;
  return STREAM_HERTZ.every(isHeard) ? checkMix(channels, { voices: FIGHTERS }) : { ok: false, note: "no stream" };
}
