import { channelToPage } from "../../channel.ts";
import type { Tell } from "../../microphone/capture.ts";
import { Hub } from "../../microphone/hub.ts";
import type { CaptureThread, Supply } from "../../microphone/web/messages.ts";

type Take = (samples: Float32Array, sampleRate: number) => void;

/** A browser may ignore the wish for one channel. */
function mixDown(frame: AudioData): Float32Array {
  const { numberOfFrames, numberOfChannels } = frame;
  const mono = new Float32Array(numberOfFrames);
  const plane = new Float32Array(numberOfFrames);
  for (let planeIndex = 0; planeIndex < numberOfChannels; planeIndex++) {
    frame.copyTo(plane, { planeIndex, format: "f32-planar" });
    for (let i = 0; i < numberOfFrames; i++) mono[i] += plane[i] / numberOfChannels;
  }
  return mono;
}

async function readFrames(frames: ReadableStream<AudioData>, take: Take, signal: AbortSignal): Promise<void> {
  const reader = frames.getReader();
  signal.addEventListener("abort", () => reader.cancel().catch(() => {}));
  for (;;) {
    // The game thread notices when the audio stops, for whatever reason.
    const { value: frame } = await reader.read().catch(() => ({ value: undefined }));
    if (!frame) return;
    if (!signal.aborted) take(mixDown(frame), frame.sampleRate);
    frame.close();
  }
}

function read(supply: Supply, take: Take, signal: AbortSignal): void {
  if ("stream" in supply) {
    readFrames(supply.stream, take, signal).catch(reportError);
    return;
  }
  const { port, sampleRate } = supply;
  port.addEventListener("message", ({ data }: MessageEvent<Float32Array>) => take(data, sampleRate), { signal });
  port.start();
  signal.addEventListener("abort", () => port.close());
}

const channel = channelToPage("device-failed");
const hub = new Hub(channel.remote<{ tell: Tell }>("game").tell);
let reading = new AbortController();

channel.serve("hub", hub);
channel.serve<CaptureThread>("thread", {
  read: (supply) =>
    new Promise((resolve) => {
      let streamRate = 0;
      const take: Take = (samples, sampleRate) => {
        // A headset that changes its profile changes its rate within one track.
        if (sampleRate !== streamRate) hub.start(sampleRate);
        streamRate = sampleRate;
        hub.write(samples, Date.now());
        resolve();
      };
      reading = new AbortController();
      reading.signal.addEventListener("abort", () => resolve());
      read(supply, take, reading.signal);
    }),
  stop: () => reading.abort(),
  countOverflow: () => hub.countOverflow(),
  close() {
    hub.close();
    close();
  },
});
