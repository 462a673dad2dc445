import type { WavSampleEncoder } from "../codecs/wav-writer.ts";
import { SAMPLE_FORMATS, type SampleFormat } from "../protocol/sample-format.ts";
import { checkChoice, checkNumber, checkOptions, wrong } from "./check.ts";
import type { ParamRow } from "./param.ts";
import { PieceQueue } from "./piece-queue.ts";
import type { Taps } from "./taps.ts";

/** For a submix's `stream`. */
export interface PcmStreamOptions {
  /** Of its interleaved samples. Default `"float32"`. */
  format?: SampleFormat;
  /** Seconds of audio that wait for a slow reader. Beyond that the oldest is dropped, with a warning. Default 10. */
  maxSeconds?: number;
  /** Aborting it ends the stream after the frames so far. */
  signal?: AbortSignal;
}

export function openPcmStream(taps: Taps, submix: ParamRow, options: PcmStreamOptions): ReadableStream<Uint8Array> {
  const { link } = taps;
  const known = ["format", "maxSeconds", "signal"];
  const { format = "float32", maxSeconds = 10, signal } = checkOptions("stream's options", options, known);
  const layout = { ...link.host.config, format: checkChoice("format", format, SAMPLE_FORMATS) };
  const mostFrames = link.framesIn(checkNumber("maxSeconds", maxSeconds, 0.1, 3600));
  if (signal !== undefined && !(signal instanceof AbortSignal)) throw wrong("signal", "an AbortSignal", signal);

  const waiting = new PieceQueue(mostFrames);
  let ended = false;
  let wake = (): void => {};
  const tap = taps.openSamples(submix, (channels) => {
    if (waiting.push(channels)) {
      link.warnOnce("slow-reader", `A stream's reader fell over ${maxSeconds} s behind, so audio was dropped.`);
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
