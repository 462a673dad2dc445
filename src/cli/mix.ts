import { createOfflineMixer, type OfflineMixer, toDb } from "../index.ts";
import {
  type Arrangement,
  arrange,
  loadFiles,
  mayRing,
  mixerOptionsFor,
  type Request,
  readRequest,
  SILENCE,
} from "./arrangement.ts";
import { type Command, UsageError } from "./command.ts";
import { inputsOf } from "./cues.ts";
import { type Options, on, oneOf, path } from "./options.ts";
import { checkOutput, writeOutput } from "./output-file.ts";
import { clock, Display, describeFormat, printable, progressLine, REDRAW_MILLISECONDS } from "./terminal.ts";

/** Rendered at a time. It is longer than the gap between a dry sound and its reverb. */
const PIECE_SECONDS = 0.5;
/** The end of a voice is reported within this many frames. */
const REPORT_FRAMES = 384;

/**
 * Renders piece by piece until the files and the reverb have ended. The last piece may go past that, so it gives the
 * number of `frames` that count.
 */
async function mixDown(
  mixer: OfflineMixer,
  { length, ended }: Arrangement,
  request: Request,
  onPiece: (channels: Float32Array[]) => void,
): Promise<{ frames: number; peak: number }> {
  const rate = mixer.sampleRate;
  const lastFrame = Math.round((request.duration ?? Number.POSITIVE_INFINITY) * rate);
  let endFrame = Number.POSITIVE_INFINITY;
  let failure: string | undefined;
  void ended.then((problem) => {
    // A header's length is exact to the frame, unless it was an estimate or the file was cut short.
    const [stated, seen] = [Math.round(length * rate), Math.round(mixer.time * rate)];
    endFrame = Math.abs(seen - stated) <= REPORT_FRAMES ? stated : seen;
    failure = problem;
  });

  let [written, audibleFrames, peak] = [0, 0, 0];
  const isRinging = (): boolean => written < Math.max(endFrame, audibleFrames) + PIECE_SECONDS * rate;
  while (written < lastFrame && (mayRing(request) ? isRinging() : written < endFrame)) {
    const piece = await mixer.render(PIECE_SECONDS);
    if (failure) throw new Error(failure);
    // The limiter's delay is left out, so that the output lines up with the inputs.
    const from = written === 0 ? Math.round(mixer.stats.latency * rate) : 0;
    const to = Math.min(piece.length, from + lastFrame - written);
    const channels = Array.from({ length: mixer.channels }, (_, i) => piece.getChannelData(i).subarray(from, to));
    for (const samples of channels) {
      for (let i = 0; i < samples.length; i++) {
        const level = Math.abs(samples[i]);
        peak = Math.max(peak, level);
        if (level > SILENCE) audibleFrames = Math.max(audibleFrames, written + i + 1);
      }
    }
    onPiece(channels);
    written += to - from;
  }
  return { frames: Math.min(lastFrame, Math.max(endFrame, mayRing(request) ? audibleFrames : 0)), peak };
}

const OPTIONS = {
  output: { short: "o", value: "FILE", reader: path, help: "The WAV file to write" },
  replace: { reader: on, help: "Overwrite that file if it exists" },
  format: {
    short: "f",
    value: "FORMAT",
    reader: oneOf(["float32", "int24", "int16"]),
    help: "float32 (default), int24, or int16 with dither",
  },
} satisfies Options;

export const mix: Command = {
  summary: "Mix files or a bank's cues into one WAV file",
  async run(args, signal) {
    const request = readRequest(args, "tutti mix [options] FILE... -o OUT.wav", OPTIONS);
    if (!request) return;
    const { files, output, format = "float32", replace = false, duration = Number.POSITIVE_INFINITY } = request;
    if (output === undefined) throw new UsageError("name the file to write with -o, as in -o out.wav");
    if (request.loop && !request.duration) throw new UsageError("--loop needs a --duration, or the mix has no end");
    checkOutput(output, [...files, ...(await inputsOf(request.banks))], replace);

    const display = new Display(request.quiet);
    const mixer = await createOfflineMixer(mixerOptionsFor(request));
    const { sampleRate, channels } = mixer;
    mixer.on("warning", ({ message }) => display.warn(message));
    // A render that is waiting for a slow stream ends when its mixer does.
    signal.addEventListener("abort", () => void mixer.close());
    const facts = await writeOutput(output, { sampleRate, channels, format }, replace, async (file) => {
      const arrangement = arrange(mixer, await loadFiles(mixer, request, signal), request, 0);
      if (Math.min(arrangement.length, duration) === Infinity)
        throw new UsageError("a cue that goes on until it is stopped needs a --duration");
      let drawnAt = 0;
      const { frames, peak } = await mixDown(mixer, arrangement, request, (piece) => {
        file.write(piece);
        if (performance.now() - drawnAt < REDRAW_MILLISECONDS) return;
        drawnAt = performance.now();
        display.draw([progressLine(mixer.time, Math.min(arrangement.length, duration), display)]);
      });
      signal.throwIfAborted();
      const level = peak > 0 ? `peak ${toDb(peak).toFixed(1)} dB` : "silent";
      if (peak > 1 && format !== "float32") {
        throw new Error(`${format} can't hold the mix (${level}); lower --volume, or leave out --no-limiter`);
      }
      file.rewind(file.frames - frames);
      return [clock(frames / sampleRate), describeFormat(sampleRate, channels), format, level];
    }).finally(() => {
      display.clear();
      return mixer.close();
    });
    if (!request.quiet) console.log(`Wrote ${printable(output)}: ${facts.join(", ")}`);
  },
};
