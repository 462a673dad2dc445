import { spawn } from "node:child_process";
import { once } from "node:events";
import type { PlatformDecoders } from "../../codecs/codec.ts";
import { TuttiError } from "../../protocol/errors.ts";
import { deferred, settlesWithin } from "../runtime.ts";
import { FloatWavStream, matroskaHeader, matroskaPacket } from "./ffmpeg-pipe-formats.ts";

const argumentsFor = (inputFormat: string): string[] => [
  ...["-nostdin", "-loglevel", "error"],
  ...["-probesize", "32", "-threads", "1", "-f", inputFormat, "-i", "pipe:0"],
  ...["-codec:a", "pcm_f32le", "-flush_packets", "1", "-f", "wav", "pipe:1"],
];

/** How far the packets sent may run ahead of the audio received, so that a stream is not fetched before its time. */
const LEAD_FRAMES = 16384;
/** Silence for this long means that ffmpeg has dropped packets or wants more at once, so the lead is doubled. */
const STALL_MILLISECONDS = 500;
const LOG_CHARACTERS = 1000;

function startFailure(codec: string, cause: NodeJS.ErrnoException): TuttiError {
  if (cause.code !== "ENOENT") {
    return new TuttiError("read-failed", `ffmpeg could not be started: ${cause.message}`, { cause });
  }
  return new TuttiError(
    "unsupported-format",
    `${codec} needs ffmpeg in Node, and there is none on the PATH. Install it (apt install ffmpeg, brew install ` +
      "ffmpeg or winget install ffmpeg), or convert the file to Opus, Vorbis or FLAC",
  );
}

/** Decodes with the `ffmpeg` on the PATH, one process for each open file. */
export const ffmpegDecoders: PlatformDecoders = {
  async *decode(track, packets, warn) {
    const { codec, config } = track;
    const ffmpeg = spawn("ffmpeg", argumentsFor(config ? "matroska" : "aac"), { windowsHide: true });
    await once(ffmpeg, "spawn").catch((cause) => Promise.reject(startFailure(codec, cause)));
    const { stdin, stdout, stderr } = ffmpeg;
    let change = deferred();
    const wake = (): void => change.resolve();
    /** The start of what it printed, which can come in pieces of a line. */
    let log = "";
    let isClosed = false;
    // A broken pipe means that ffmpeg has gone, and its exit code tells why.
    stdin.on("error", wake).on("drain", wake);
    stdout.on("readable", wake);
    stderr.on("data", (text: Buffer) => {
      if (log.length < LOG_CHARACTERS) log += text;
    });
    ffmpeg.on("close", () => {
      isClosed = true;
      wake();
    });

    const output = new FloatWavStream();
    let packetsSent = 0;
    let framesReceived = 0;
    let leadFrames = LEAD_FRAMES;
    try {
      if (config) stdin.write(matroskaHeader({ ...track, config }));
      for (let chunk = stdout.read(); chunk || !isClosed; chunk = stdout.read()) {
        const wantsInput = stdin.writable && !stdin.writableNeedDrain;
        if (chunk) {
          const audio = output.push(chunk);
          if (!audio) continue;
          framesReceived += (audio.channels[0].length * track.sampleRate) / audio.sampleRate;
          yield audio;
        } else if (wantsInput && packetsSent * track.packetFrames < framesReceived + leadFrames) {
          const packet = await packets.next();
          if (packet.done) stdin.end();
          else stdin.write(config ? matroskaPacket(packet.value, packetsSent) : packet.value);
          packetsSent++;
        } else {
          change = deferred();
          if (!(await settlesWithin(STALL_MILLISECONDS, change.promise))) leadFrames *= 2;
        }
      }
    } finally {
      // Blocked on a pipe, ffmpeg puts off a polite signal.
      ffmpeg.kill("SIGKILL");
      for (const pipe of ffmpeg.stdio) pipe?.destroy();
    }
    // Its first line with words of its own, after the names of its parts.
    const complaint = log.replace(/^(\[.*?\] )+/gm, "").match(/\S.*/)?.[0];
    if (ffmpeg.exitCode !== 0) {
      const message = `ffmpeg could not decode its ${codec} audio: ${complaint ?? "it was stopped"}`;
      throw new TuttiError(complaint ? "damaged-file" : "decoder-failed", message);
    }
    if (complaint) warn(`some of its ${codec} audio is damaged: ${complaint}`);
  },
};
