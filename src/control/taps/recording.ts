import { WavSampleEncoder } from "../../codecs/wav-writer.ts";
import { messageOf, TuttiError } from "../../protocol/errors.ts";
import { SAMPLE_FORMATS } from "../../protocol/pcm.ts";
import type { Platform, RecordedFile } from "../host.ts";
import type { Row } from "../link.ts";
import { abortSignal, boolean, choice, type Input, number, optional, options, parse, wrong } from "../schema.ts";
import { type AudioBuffer, createAudioBuffer } from "../sounds/audio-buffer.ts";
import type { PipeTapHandle, TapHandle, Taps } from "./taps.ts";

/** Pieces of planar audio in order, of which only the newest frames are kept. */
class PieceQueue {
  readonly #mostFrames: number;
  readonly #pieces: Float32Array[][] = [];
  #frames = 0;

  constructor(mostFrames: number) {
    this.#mostFrames = mostFrames;
  }

  get frames(): number {
    return this.#frames;
  }

  /** Returns whether old frames had to make way. */
  push(piece: Float32Array[]): boolean {
    this.#pieces.push(piece);
    this.#frames += piece[0].length;
    if (this.#frames <= this.#mostFrames) return false;
    while (this.#frames - this.#pieces[0][0].length >= this.#mostFrames) this.shift();
    const excess = this.#frames - this.#mostFrames;
    this.#pieces[0] = this.#pieces[0].map((samples) => samples.subarray(excess));
    this.#frames -= excess;
    return true;
  }

  shift(): Float32Array[] | undefined {
    const piece = this.#pieces.shift();
    this.#frames -= piece?.[0].length ?? 0;
    return piece;
  }

  clear(): void {
    this.#pieces.length = this.#frames = 0;
  }

  join(sampleRate: number, channels: number): AudioBuffer {
    const buffer = createAudioBuffer(sampleRate, channels, this.#frames);
    let frame = 0;
    for (const piece of this.#pieces) {
      for (const [channel, samples] of piece.entries()) buffer.getChannelData(channel).set(samples, frame);
      frame += piece[0].length;
    }
    return buffer;
  }
}

const recordOptions = options({
  /** Keeps only this many of the newest seconds, as for a replay. By default everything is kept. */
  lastSeconds: optional(number(0.001, Infinity), Infinity),
});

/** For a submix's `record`. */
export interface RecordOptions extends Input<typeof recordOptions> {}

/** A recording in memory. */
export class Recording {
  readonly #taps: Taps;
  readonly #submix: Row;
  readonly #pieces: PieceQueue;
  /** Each stretch between pauses has a tap of its own. This is the latest. */
  #tap: TapHandle;
  #paused = false;
  #result: Promise<AudioBuffer> | undefined;

  /** @internal */
  constructor(taps: Taps, submix: Row, given: RecordOptions) {
    const { lastSeconds } = parse("record", recordOptions, given);
    this.#taps = taps;
    this.#submix = submix;
    this.#pieces = new PieceQueue(Math.round(lastSeconds * taps.link.sampleRate));
    this.#tap = this.#open();
  }

  get paused(): boolean {
    return this.#paused;
  }

  /** Leaves out what sounds until `resume`. */
  pause(): void {
    this.#paused = true;
    this.#tap.close();
  }

  /** Goes on after `pause`, with a plain cut. */
  resume(): void {
    if (!this.#paused || this.#result) return;
    this.#paused = false;
    // The tap of a submix that is gone would close at once, ahead of the frames that are still on their way.
    if (this.#submix.owned && !this.#taps.link.closed) this.#tap = this.#open();
  }

  /** Resolves with a copy of what it holds up to this call, and records on. */
  snapshot(): Promise<AudioBuffer> {
    if (this.#result) return this.#result;
    const wasPaused = this.#paused;
    this.pause();
    const copy = this.#joinWhenClosed();
    // Both commands take effect between the same two blocks, so there is no gap.
    if (!wasPaused) this.resume();
    return copy;
  }

  /** Resolves with all that was recorded, also after the mixer has closed. */
  stop(): Promise<AudioBuffer> {
    this.#tap.close();
    this.#result ??= this.#joinWhenClosed().finally(() => this.#pieces.clear());
    return this.#result;
  }

  #open(): TapHandle {
    return this.#taps.openSamples(this.#submix, (piece) => this.#pieces.push(piece));
  }

  #joinWhenClosed(): Promise<AudioBuffer> {
    const { sampleRate, channels } = this.#taps.link.host.config;
    const join = async (): Promise<AudioBuffer> => this.#pieces.join(sampleRate, channels);
    return new Promise((resolve) => this.#tap.whenClosed(() => resolve(join())));
  }
}

const streamOptions = options({
  /** Of its interleaved samples. Default `"float32"`. */
  format: optional(choice(SAMPLE_FORMATS), "float32"),
  /**
   * Seconds of audio that wait for a slow reader. Beyond that a live mixer drops the oldest, with a warning, and an
   * offline mixer waits. Default 10.
   */
  maxSeconds: optional(number(0.1, 3600), 10),
  /** Aborting it ends the stream after the frames so far. */
  signal: optional(abortSignal),
});

/** For a submix's `stream`. */
export interface PcmStreamOptions extends Input<typeof streamOptions> {}

/** A reader that takes nothing for this many milliseconds may itself be waiting for `render`, which then goes on. */
const READER_PATIENCE = 2000;

export function openPcmStream(
  taps: Taps,
  platform: Platform,
  submix: Row,
  given: PcmStreamOptions,
): ReadableStream<Uint8Array> {
  const { link } = taps;
  const { format, maxSeconds, signal } = parse("stream", streamOptions, given);
  const encoder = new WavSampleEncoder({ ...link.host.config, format });
  const mostFrames = link.framesIn(maxSeconds);
  const waiting = new PieceQueue(taps.isLive ? mostFrames : Infinity);
  let ended = false;
  let wake = (): void => {};
  let onProgress = (): void => {};
  let readerHasStalled = false;
  const waitForReader = async (): Promise<void> => {
    // Not sooner, or a reader that takes one piece after each `render` would be waited for every time.
    readerHasStalled &&= waiting.frames > mostFrames / 2;
    while (waiting.frames > mostFrames && stream.locked && !ended && !readerHasStalled) {
      const progress = new Promise<void>((resolve) => {
        onProgress = resolve;
      });
      readerHasStalled = !(await platform.settlesWithin(READER_PATIENCE, progress));
    }
  };
  taps.waits.add(waitForReader);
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
    taps.waits.delete(waitForReader);
    ended = true;
    wake();
    onProgress();
  });

  const source: UnderlyingDefaultSource<Uint8Array> = {
    pull(controller) {
      wake = () => {
        const piece = waiting.shift();
        if (!piece && !ended) return;
        wake = () => {};
        if (piece) controller.enqueue(encoder.encode(piece));
        else controller.close();
        onProgress();
      };
      wake();
    },
    cancel() {
      wake = () => {};
      tap.close();
    },
  };
  const stream = new ReadableStream(source, { highWaterMark: 0 });
  return stream;
}

const fileOptions = options({
  /** Of its samples. Default `"float32"`. */
  format: optional(choice(SAMPLE_FORMATS), "float32"),
  /** Whether a file at the path may be overwritten. One that is being streamed or recorded never is. Default false. */
  replace: optional(boolean, false),
});

/** For a submix's `recordToFile`. */
export interface FileRecordingOptions extends Input<typeof fileOptions> {}

/** A recording to a WAV file. Its frames go from the render thread straight to a thread that writes them. */
export class FileRecording {
  /** Settles as `stop` does, also when a failure, the submix's removal or the mixer's closing ends the recording. */
  readonly ended: Promise<RecordedFile>;
  readonly #tap: PipeTapHandle;
  #paused = false;

  /** @internal */
  constructor(taps: Taps, platform: Platform, submix: Row, path: string | URL, given: FileRecordingOptions) {
    const { link } = taps;
    const isPath = path instanceof URL ? path.protocol === "file:" : typeof path === "string" && path !== "";
    if (!isPath) throw wrong("path", "a path or a file: URL", path);
    const { format, replace } = parse("recordToFile", fileOptions, given);
    link.checkOpen();
    if (!submix.owned) throw new TuttiError("closed", "The submix has been removed");
    if (!platform.openFileWriter) {
      throw new TuttiError("write-failed", "recordToFile needs Node. In a browser, use record and encodeWav.");
    }
    const { sampleRate, channels } = link.host.config;
    const writer = platform.openFileWriter(path, { sampleRate, channels, format }, replace);
    this.ended = writer.finished;
    this.#tap = taps.openPipe(submix, writer.end, writer);
    this.#tap.gate(true);
    this.#tap.whenClosed(writer.finish);
    writer.finished.catch((error: unknown) => {
      this.#tap.close();
      link.warn({ code: "recording-failed", message: messageOf(error) });
    });
  }

  get paused(): boolean {
    return this.#paused;
  }

  /** Leaves out what sounds until `resume`. */
  pause(): void {
    this.#paused = true;
    this.#tap.gate(false);
  }

  /** Goes on after `pause`, with a plain cut. */
  resume(): void {
    this.#paused = false;
    this.#tap.gate(true);
  }

  /** Resolves when the file is complete. If writing failed it rejects with `"write-failed"`, and the file is kept. */
  stop(): Promise<RecordedFile> {
    this.#tap.close();
    return this.ended;
  }
}
