import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";
import type { PlatformDecoders, PlatformTrack } from "../../codecs/platform-decoders.ts";
import { TuttiError } from "../../protocol/errors.ts";
import { FloatWavStream, matroskaHeader, matroskaPacket } from "./ffmpeg-pipe-formats.ts";

const ARGUMENTS = [
  ...["-nostdin", "-loglevel", "error"],
  ...["-probesize", "32", "-f", "matroska", "-i", "pipe:0"],
  ...["-codec:a", "pcm_f32le", "-f", "wav", "pipe:1"],
];

/** Decodes with the `ffmpeg` on the PATH, one process for each open file. */
export const ffmpegDecoders: PlatformDecoders = {
  async *decode(track, packets, warn) {
    const ffmpeg = new Ffmpeg();
    const output = new FloatWavStream();
    let packetsSent = 0;
    try {
      ffmpeg.write(matroskaHeader(track));
      for (;;) {
        const chunk = ffmpeg.read();
        if (chunk) {
          const audio = output.push(chunk);
          if (audio) yield audio;
        } else if (ffmpeg.finished) {
          return reportOutcome(ffmpeg, track, warn);
        } else if (ffmpeg.wantsInput) {
          const packet = await packets.next();
          if (packet.done) ffmpeg.endInput();
          else ffmpeg.write(matroskaPacket(packet.value, packetsSent++));
        } else {
          await ffmpeg.change();
        }
      }
    } finally {
      ffmpeg.kill();
    }
  },
};

function reportOutcome(ffmpeg: Ffmpeg, { codec }: PlatformTrack, warn: (message: string) => void): void {
  const { startError, complaint, succeeded } = ffmpeg;
  if (startError?.code === "ENOENT") {
    throw new TuttiError(
      "unsupported-format",
      `${codec} needs ffmpeg in Node, and there is none on the PATH. Install it (apt install ffmpeg, brew install ` +
        "ffmpeg or winget install ffmpeg), or convert the file to Opus, Vorbis or FLAC",
    );
  }
  if (startError) {
    throw new TuttiError("read-failed", `ffmpeg could not be started: ${startError.message}`, { cause: startError });
  }
  if (!succeeded) {
    throw new TuttiError(
      "damaged-file",
      `ffmpeg could not decode its ${codec} audio: ${complaint ?? "it was stopped"}`,
    );
  }
  if (complaint) warn(`some of its ${codec} audio is damaged: ${complaint}`);
}

/** The child process. It keeps Node running only while someone waits for `change`. */
class Ffmpeg {
  startError: NodeJS.ErrnoException | undefined;
  /** The first line that it printed. */
  complaint: string | undefined;
  private closed = false;
  private wake = (): void => {};
  private readonly child: ChildProcessWithoutNullStreams = spawn("ffmpeg", ARGUMENTS, { windowsHide: true });

  constructor() {
    const { child } = this;
    child.on("error", (error) => {
      this.startError = error;
      this.wake();
    });
    child.on("close", () => {
      this.closed = true;
      this.wake();
    });
    // A broken pipe means that ffmpeg has gone, and its exit code tells why.
    child.stdin.on("error", () => this.wake());
    child.stdin.on("drain", () => this.wake());
    child.stdout.on("readable", () => this.wake());
    child.stderr.on("data", (text: Buffer) => {
      this.complaint ??= text
        .toString()
        .split(/\r?\n/)[0]
        .replace(/^(\[.*?\] )+/, "");
    });
    this.keepNodeRunning(false);
  }

  get finished(): boolean {
    return this.closed || this.startError !== undefined;
  }

  get succeeded(): boolean {
    return this.child.exitCode === 0;
  }

  get wantsInput(): boolean {
    return this.child.stdin.writable && !this.child.stdin.writableNeedDrain;
  }

  write(bytes: Buffer): void {
    this.child.stdin.write(bytes);
  }

  endInput(): void {
    this.child.stdin.end();
  }

  /** What it has written so far. Until that is taken the pipe stays full, and ffmpeg waits. */
  read(): Buffer | null {
    return this.child.stdout.read();
  }

  /** Resolves when there may be output, room for input, or an exit. */
  async change(): Promise<void> {
    this.keepNodeRunning(true);
    await new Promise<void>((resolve) => {
      this.wake = resolve;
    });
    this.keepNodeRunning(false);
  }

  kill(): void {
    // Blocked on a pipe, ffmpeg puts off a polite signal. With no process id, the signal would go to our own group.
    if (this.child.pid !== undefined) this.child.kill("SIGKILL");
    for (const pipe of this.child.stdio) pipe?.destroy();
  }

  private keepNodeRunning(keep: boolean): void {
    const { child } = this;
    for (const handle of [child, child.stdin as Socket, child.stdout as Socket, child.stderr as Socket]) {
      if (keep) handle.ref();
      else handle.unref();
    }
  }
}
