import type { Network } from "../../../bench/jitter/network.ts";
import type { Call, Moment } from "../../../bench/jitter/simulate.ts";
import type { SentPacket } from "../../../bench/jitter/speech.ts";
import { noise, RATE } from "../../support/signals.ts";

export const FRAME = 960;

/** The counters of a call in which no speech went missing. */
export const WHOLE = { underruns: 0, concealedFrames: 0, skippedFrames: 0, recoveredFrames: 0 };

/** Syllables of a gliding, buzzy vowel, three a second, over the noise of a room. */
export function vowels(seconds: number) {
  let phase = 0;
  return noise(seconds * RATE, { amplitude: 0.002 }).map((room, i) => {
    const time = i / RATE;
    phase += (2 * Math.PI * (140 + 30 * Math.sin(4.3 * time))) / RATE;
    let buzz = 0;
    for (let harmonic = 1; harmonic <= 8; harmonic++) buzz += Math.sin(harmonic * phase) / harmonic;
    return room + 0.2 * buzz * Math.min(1, Math.max(0, 1.5 + 2 * Math.sin(6 * Math.PI * time)));
  });
}

/** Sends only the packets between the given times, in seconds, as talk spurts. */
export function inSpurts(packets: readonly SentPacket[], spans: readonly (readonly [number, number])[]) {
  const spurts = spans.map(([from, to]) => packets.filter(({ tag }) => tag >= from * RATE && tag < to * RATE));
  return spurts
    .flatMap((spurt) => spurt.map((packet, i) => ({ ...packet, first: i === 0, last: i === spurt.length - 1 })))
    .map((packet, sequence) => ({ ...packet, sequence }));
}

export const perfect: Network = () => 0;

export const losing =
  (...indices: number[]): Network =>
  (_, index) =>
    indices.includes(index) ? undefined : 0;

export const momentAt = ({ moments }: Call, time: number) => moments.find((moment) => moment.time >= time) as Moment;

export const heard = ({ audio }: Call, from: number, to: number) =>
  audio.subarray(Math.round(from * RATE), Math.round(to * RATE));

/** When the output first sounds after `from`. */
export const onset = (call: Call, from: number) =>
  from + heard(call, from, Number.POSITIVE_INFINITY).findIndex((x) => x !== 0) / RATE;
