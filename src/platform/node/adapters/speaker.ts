import type { Writable } from "node:stream";
import type { OutputAdapter } from "../../../control/output-node.ts";
import { importPackage } from "../packages.ts";
import { followingServer } from "../pulse.ts";
import { keepAlsaBuffer, systemOrder, writerTo } from "./streams.ts";

type SpeakerClass = new (options: object) => Writable;

/** The size of the library's own writes. */
const CHUNK_FRAMES = 1024;
/** The library fixes ALSA's buffer at this. */
const BUFFER_SECONDS = 0.5;

/** The package `speaker`. It aborts its process when there is no device, so it always runs in one of its own. */
const speaker: OutputAdapter<{ device?: string }> = {
  name: "speaker",
  async open({ sampleRate, channels, options: { device }, lost }) {
    keepAlsaBuffer();
    const { default: Speaker } = await importPackage<{ default: SpeakerClass }>("speaker");
    const stream = new Speaker({ sampleRate, channels, bitDepth: 32, float: true, signed: true, device });
    stream.on("error", lost);
    // The first write opens the device.
    await new Promise<void>((resolve, reject) => {
      stream.write(Buffer.alloc(4 * channels), (error) => (error ? reject(error) : resolve()));
    });
    const bufferFrames = Math.round(BUFFER_SECONDS * sampleRate);
    return {
      sampleRate,
      channels,
      speakers: systemOrder(channels),
      bufferFrames,
      latencyFrames: bufferFrames + 2 * CHUNK_FRAMES,
      write: writerTo(stream, CHUNK_FRAMES, channels),
      // Closing it in mid-write frees what the write is using. The end of the process frees the device as well.
      close() {},
    };
  },
};

export default followingServer(speaker);
