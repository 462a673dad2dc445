import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";
import type { PlatformDecoders, PlatformTrack } from "../../codecs/codec.ts";
import { TuttiError } from "../../protocol/errors.ts";
import { FloatWavStream, matroskaHeader, matroskaPacket } from "./ffmpeg-pipe-formats.ts";

const argumentsFor = (inputFormat: string): string[] => [
  ...["-nostdin", "-loglevel", "error"],
  ...["-probesize", "32", "-threads", "1", "-f", inputFormat, "-i", "pipe:0"],
  ...["-codec:a", "pcm_f32le", "-flush_packets", "1", "-f", "wav", "pipe:1"],
];

/**
 * How far the packets sent may run ahead of the audio received. It is small enough for the pipes never to fill, since
 * a write that is waiting keeps Node running even on an unreferenced pipe.
 */
const LEAD_FRAMES = 16384;
/** Silence for this long means that ffmpeg has dropped packets or wants more at once, so the lead is doubled. */
const STALL_MILLISECONDS = 500;

/** Decodes with the `ffmpeg` on the PATH, one process for each open file. */
export const ffmpegDecoders: PlatformDecoders = {
  async *decode(track, packets, warn) {
    const { config } = track;
    const ffmpeg = new Ffmpeg(argumentsFor(config ? "matroska" : "aac"));
    const output = new FloatWavStream();
    let packetsSent = 0;
    let framesReceived = 0;
    let leadFrames = LEAD_FRAMES;
    try {
      if (config) ffmpeg.write(matroskaHeader({ ...track, config }));
      for (;;) {
        const chunk = ffmpeg.read();
        if (chunk) {
          const audio = output.push(chunk);
          if (!audio) continue;
          framesReceived += (audio.channels[0].length * track.sampleRate) / audio.sampleRate;
          yield audio;
        } else if (ffmpeg.finished) {
          reportOutcome(ffmpeg, track, warn);
          return;
        } else if (ffmpeg.wantsInput && packetsSent * track.packetFrames < framesReceived + leadFrames) {
          const packet = await packets.next();
          if (packet.done) ffmpeg.endInput();
          else ffmpeg.write(config ? matroskaPacket(packet.value, packetsSent) : packet.value);
          packetsSent++;
        } else if (!(await ffmpeg.changesWithin(STALL_MILLISECONDS))) {
          leadFrames *= 2;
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
      complaint ? "damaged-file" : "decoder-failed",
      `ffmpeg could not decode its ${codec} audio: ${complaint ?? "it was stopped"}`,
    );
  }
  if (complaint) warn(`some of its ${codec} audio is damaged: ${complaint}`);
}

/** The child process. It keeps Node running only while someone waits for it. */
class Ffmpeg {
  startError: NodeJS.ErrnoException | undefined;
  /** The first line that it printed. */
  complaint: string | undefined;
  #closed = false;
  #wake = (): void => {};
  readonly #child: ChildProcessWithoutNullStreams;

  constructor(args: string[]) {
    const child = spawn("ffmpeg", args, { windowsHide: true });
    this.#child = child;
    child.on("error", (error) => {
      this.startError = error;
      this.#wake();
    });
    child.on("close", () => {
      this.#closed = true;
      this.#wake();
    });
    // A broken pipe means that ffmpeg has gone, and its exit code tells why.
    child.stdin.on("error", () => this.#wake());
    child.stdin.on("drain", () => this.#wake());
    child.stdout.on("readable", () => this.#wake());
    child.stderr.on("data", (text: Buffer) => {
      this.complaint ??= text
        .toString()
        .split(/\r?\n/)[0]
        .replace(/^(\[.*?\] )+/, "");
    });
    for (const handle of [child, ...(child.stdio as unknown as Socket[])]) handle.unref();
  }

  get finished(): boolean {
    return this.#closed || this.startError !== undefined;
  }

  get succeeded(): boolean {
    return this.#child.exitCode === 0;
  }

  get wantsInput(): boolean {
    return this.#child.stdin.writable && !this.#child.stdin.writableNeedDrain;
  }

  write(bytes: Uint8Array): void {
    this.#child.stdin.write(bytes);
  }

  endInput(): void {
    this.#child.stdin.end();
  }

  /** What it has written so far. Until that is taken the pipe stays full, and ffmpeg waits. */
  read(): Buffer | null {
    return this.#child.stdout.read();
  }

  /** Waits for output, room for input, or an exit. The timer is what keeps Node running meanwhile. */
  changesWithin(milliseconds: number): Promise<boolean> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, milliseconds, false);
      this.#wake = () => {
        clearTimeout(timer);
        resolve(true);
      };
    });
  }

  kill(): void {
    // Blocked on a pipe, ffmpeg puts off a polite signal. With no process id, the signal would go to our own group.
    if (this.#child.pid !== undefined) this.#child.kill("SIGKILL");
    for (const pipe of this.#child.stdio) pipe?.destroy();
  }
}
