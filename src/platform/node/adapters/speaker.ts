// The package `speaker`. It aborts its process when there is no device, so it always runs in one of its own.
import type { Writable } from "node:stream";
import { type WavLayout, wavFrameBytes } from "../../../codecs/wav-writer.ts";
import type { OutputAdapter } from "../../../control/output-node.ts";
import { importPackage } from "../packages.ts";
import { streamDevice } from "./common.ts";

type SpeakerClass = new (options: object) => Writable;

/** The size of the library's own writes. */
const CHUNK_FRAMES = 1024;
/** The library fixes the size of its buffer: in bytes on Windows, and elsewhere in seconds. */
const BUFFER = { bytes: 8 * 65536, seconds: 0.5 };
/** No device may claim more. */
const MOST_SECONDS = 9;

export default {
  name: "speaker",
  async open({ sampleRate, channels, options: { device }, lost, ready }) {
    const { default: Speaker } = await importPackage<{ default: SpeakerClass }>("speaker");
    // On Windows it takes 16-bit samples alone.
    const float = process.platform !== "win32";
    const layout: WavLayout = { sampleRate, channels, format: float ? "float32" : "int16" };
    const stream = new Speaker({ sampleRate, channels, bitDepth: float ? 32 : 16, float, signed: true, device });
    stream.on("error", lost);
    // The first write opens the device.
    await new Promise<void>((resolve, reject) => {
      stream.write(Buffer.alloc(wavFrameBytes(layout)), (error) => (error ? reject(error) : resolve()));
    });
    const seconds = float ? BUFFER.seconds : BUFFER.bytes / wavFrameBytes(layout) / sampleRate;
    const bufferFrames = Math.round(Math.min(MOST_SECONDS, seconds) * sampleRate);
    const latencyFrames = bufferFrames + 2 * CHUNK_FRAMES;
    return { ...streamDevice(stream, layout, CHUNK_FRAMES, ready), bufferFrames, latencyFrames };
  },
} satisfies OutputAdapter<{ device?: string }>;
