import type { WavOptions } from "../codecs/wav-writer.ts";
import { messageOf, TuttiError } from "../protocol/errors.ts";
import { SAMPLE_FORMATS } from "../protocol/sample-format.ts";
import { checkChoice, checkOptions, wrong } from "./check.ts";
import type { ParamRow } from "./param.ts";
import type { Platform, RecordedFile } from "./platform.ts";
import type { PipeTapHandle, Taps } from "./taps.ts";

/** A recording to a WAV file. Its frames go from the render thread straight to a thread that writes them. */
export class FileRecording {
  /** Settles as `stop` does, also when a failure, the submix's removal or the mixer's closing ends the recording. */
  readonly ended: Promise<RecordedFile>;
  readonly #tap: PipeTapHandle;
  #paused = false;

  /** @internal */
  constructor(taps: Taps, platform: Platform, submix: ParamRow, path: string | URL, options: WavOptions) {
    const { link } = taps;
    const isPath = path instanceof URL ? path.protocol === "file:" : typeof path === "string" && path !== "";
    if (!isPath) throw wrong("path", "a path or a file: URL", path);
    const { format = "float32" } = checkOptions("recordToFile's options", options, ["format"]);
    checkChoice("format", format, SAMPLE_FORMATS);
    link.checkOpen();
    if (!submix.owned) throw new TuttiError("closed", "The submix has been removed");
    if (!platform.openFileWriter) {
      throw new TuttiError("write-failed", "recordToFile needs Node. In a browser, use record and encodeWav.");
    }
    const { sampleRate, channels } = link.host.config;
    const writer = platform.openFileWriter(path, { sampleRate, channels, format });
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
