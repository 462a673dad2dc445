import { createOfflineMixer, toDb } from "../index.ts";
import { arrange, loadFiles } from "./arrangement.ts";
import { type Command, UsageError } from "./command.ts";
import { clock, describeFormat, progressLine } from "./gauges.ts";
import { mixDown } from "./mix-down.ts";
import { type Options, oneOf, path } from "./options.ts";
import { checkOutput, OutputFile } from "./output-file.ts";
import { mixerOptionsFor, readRequest } from "./request.ts";
import { Display, printable } from "./terminal.ts";

const OPTIONS = {
  output: { short: "o", value: "FILE", reader: path, help: "The WAV file to write" },
  format: {
    short: "f",
    value: "FORMAT",
    reader: oneOf(["float32", "int24", "int16"]),
    help: "float32 (default), int24, or int16 with dither",
  },
} satisfies Options;

const REDRAW_MILLISECONDS = 50;

export const mix: Command = {
  summary: "Mix files into one WAV file",
  async run(args, signal) {
    const request = readRequest(args, "tutti mix [options] FILE... -o OUT.wav", OPTIONS);
    if (!request) return;
    const { files, output, format = "float32", duration = Number.POSITIVE_INFINITY, quiet = false } = request;
    if (output === undefined) throw new UsageError("name the file to write with -o, as in -o out.wav");
    if (request.loop && !request.duration) throw new UsageError("--loop needs a --duration, or the mix has no end");
    checkOutput(output, files);

    const display = new Display(quiet);
    const mixer = await createOfflineMixer(mixerOptionsFor(request));
    const { sampleRate, channels } = mixer;
    mixer.on("warning", ({ message }) => display.warn(message));
    // A render that is waiting for a slow stream ends when its mixer does.
    signal.addEventListener("abort", () => void mixer.close());
    let file: OutputFile | undefined;
    try {
      file = new OutputFile(output, { sampleRate, channels, format });
      const arrangement = arrange(mixer, await loadFiles(mixer, files, signal), request, 0);
      let drawnAt = 0;
      const { frames, peak } = await mixDown(mixer, arrangement, request, (piece) => {
        file?.write(piece);
        if (performance.now() - drawnAt < REDRAW_MILLISECONDS) return;
        drawnAt = performance.now();
        display.draw([progressLine(mixer.time, Math.min(arrangement.length, duration), display)]);
      });
      signal.throwIfAborted();
      file.finish(frames);
      display.clear();

      const level = peak > 0 ? `peak ${toDb(peak).toFixed(1)} dB` : "silent";
      if (peak > 1 && format !== "float32") display.warn(`the mix is clipped (${level}); lower --volume`);
      const facts = [clock(frames / sampleRate), describeFormat(sampleRate, channels), format, level];
      if (!quiet) console.log(`Wrote ${printable(output)}: ${facts.join(", ")}`);
    } finally {
      file?.discard();
      display.clear();
      await mixer.close();
    }
  },
};
