import { WAV_SAMPLE_FORMATS, type WavSampleFormat } from "../codecs/wav-sample-formats.ts";
import type { WavSampleEncoder } from "../codecs/wav-writer.ts";
import { checkChoice, checkNumber, checkOptions, wrong } from "./check.ts";
import type { ParamRow } from "./param.ts";
import { PieceQueue } from "./piece-queue.ts";
import type { Taps } from "./taps.ts";

/** For a submix's `stream`. */
export interface PcmStreamOptions {
  /** Interleaved and little-endian. Default `"int16"`, which is dithered. */
  format?: WavSampleFormat;
  /** Seconds of audio that wait for a slow reader. Beyond that the oldest is dropped, with a warning. Default 10. */
  backlog?: number;
  /** Aborting it ends the stream after the frames so far. */
  signal?: AbortSignal;
}

export function openPcmStream(taps: Taps, submix: ParamRow, options: PcmStreamOptions): ReadableStream<Uint8Array> {
  const { link } = taps;
  const known = ["format", "backlog", "signal"];
  const { format = "int16", backlog = 10, signal } = checkOptions("stream's options", options, known);
  const layout = { ...link.host.config, format: checkChoice("format", format, WAV_SAMPLE_FORMATS) };
  const mostFrames = link.framesIn(checkNumber("backlog", backlog, 0.1, 3600));
  if (signal !== undefined && !(signal instanceof AbortSignal)) throw wrong("signal", "an AbortSignal", signal);

  const waiting = new PieceQueue(mostFrames);
  let ended = false;
  let wake = (): void => {};
  const tap = taps.openSamples(submix, (channels) => {
    if (waiting.push(channels)) {
      link.warnOnce("slow-reader", `A stream's reader fell over ${backlog} s behind, so audio was dropped.`);
    }
    wake();
  });
  signal?.addEventListener("abort", tap.close);
  if (signal?.aborted) tap.close();
  tap.whenClosed(() => {
    signal?.removeEventListener("abort", tap.close);
    ended = true;
    wake();
  });

  let encoder: WavSampleEncoder;
  const source: UnderlyingDefaultSource<Uint8Array> = {
    // On demand, so that a page with no such stream need not download it. Nothing is pulled before it has come.
    async start() {
      encoder = new (await import("../codecs/wav-writer.ts")).WavSampleEncoder(layout);
    },
    pull(controller) {
      wake = () => {
        const piece = waiting.shift();
        if (!piece && !ended) return;
        wake = () => {};
        if (piece) controller.enqueue(encoder.encode(piece));
        else controller.close();
      };
      wake();
    },
    cancel() {
      wake = () => {};
      tap.close();
    },
  };
  return new ReadableStream(source, { highWaterMark: 0 });
}
