import { Command } from "../protocol/commands.ts";
import { BLOCK_FRAMES } from "../protocol/limits.ts";
import { type AudioBuffer, toAudioBuffer } from "./audio-buffer.ts";
import { checkFunction, checkNumber, checkOptions } from "./check.ts";
import type { ParamRow } from "./param.ts";
import type { TapHandle, TapReader, Taps } from "./taps.ts";

/** For `onEnvelope`, of a voice or a submix. */
export interface EnvelopeOptions {
  /** Seconds for the level to rise 63% of the way to a peak. Default 0.01. */
  attack?: number;
  /** Seconds for it to fall by 63%. Default 0.1. */
  release?: number;
  /** Seconds between calls. Default 1/60. */
  interval?: number;
}

/** Gets the amplitude of each channel, and the `mixer.time` at which it held. */
export type EnvelopeDelegate = (levels: number[], time: number) => void;

/** Opens a tap that calls a delegate safely, and returns its remover. After that it is never called. */
export function addDelegate<Values extends unknown[]>(
  { link }: Taps,
  name: string,
  delegate: (...values: Values) => void,
  open: (call: (...values: Values) => void) => TapHandle,
): () => void {
  checkFunction("delegate", delegate);
  let wanted = true;
  const tap = open((...values) => {
    if (wanted) link.callDelegate(name, () => delegate(...values));
  });
  return () => {
    wanted = false;
    tap.close();
  };
}

export function onBuffer(
  taps: Taps,
  submix: ParamRow,
  delegate: (buffer: AudioBuffer, startFrame: number) => void,
): () => void {
  const { sampleRate } = taps.link;
  return addDelegate(taps, "onBuffer", delegate, (call) =>
    taps.openSamples(submix, (channels, startFrame) => call(toAudioBuffer({ sampleRate, channels }), startFrame)),
  );
}

export function onEnvelope(
  taps: Taps,
  owner: ParamRow,
  chain: number,
  delegate: EnvelopeDelegate,
  options: EnvelopeOptions,
): () => void {
  const { link } = taps;
  const known = ["attack", "release", "interval"];
  const { attack = 0.01, release = 0.1, interval = 1 / 60 } = checkOptions("onEnvelope's options", options, known);
  const blocks = Math.max(1, Math.round(link.framesIn(checkNumber("interval", interval, 0, 60)) / BLOCK_FRAMES));
  const values = [chain, checkNumber("attack", attack, 0, 60), checkNumber("release", release, 0, 60), blocks];
  return addDelegate(taps, "onEnvelope", delegate, (call) => {
    const waiting: { frame: number; levels: number[] }[] = [];
    let last = { frame: 0, channels: 0 };
    const reader: TapReader = {
      take(frame, levels) {
        waiting.push({ frame, levels: Array.from(levels) });
        last = { frame, channels: levels.length };
      },
      deliverUpTo() {
        for (const { frame, levels } of waiting.splice(0)) {
          if (frame === last.frame || !taps.isStale(frame)) call(levels, frame / link.sampleRate);
        }
      },
    };
    const tap = taps.open(owner, reader, Command.OpenEnvelopeTap, values);
    // Or a meter would stay up, and a mouth open, after the sound has gone.
    tap.whenClosed(() => {
      if (last.channels > 0) call(Array(last.channels).fill(0), (last.frame + blocks * BLOCK_FRAMES) / link.sampleRate);
    });
    return tap;
  });
}
