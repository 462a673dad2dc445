import { Hub } from "../../microphone/hub.ts";
import type { FromCaptureThread, Supply, ToCaptureThread } from "../../microphone/web/messages.ts";

/** In milliseconds. */
const ALIVE_INTERVAL = 500;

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
  if ("frames" in supply) {
    readFrames(supply.frames, take, signal).catch(reportError);
    return;
  }
  const { port, sampleRate } = supply;
  port.addEventListener("message", ({ data }: MessageEvent<Float32Array>) => take(data, sampleRate), { signal });
  port.start();
  signal.addEventListener("abort", () => port.close());
}

/** Runs the capture thread in a Worker. The game thread opens devices, since only it can, and hands their audio here. */
function runCaptureThread(game: MessagePort): void {
  const tell = (message: FromCaptureThread): void => game.postMessage(message);
  const hub = new Hub(tell);
  let reading = new AbortController();

  function follow(serial: number, supply: Supply): void {
    let streamRate = 0;
    let toldAt = Number.NEGATIVE_INFINITY;
    const take: Take = (samples, sampleRate) => {
      // A headset that changes its profile changes its rate within one track.
      if (sampleRate !== streamRate) hub.start(sampleRate);
      streamRate = sampleRate;
      hub.write(samples, Date.now());
      if (performance.now() - toldAt < ALIVE_INTERVAL) return;
      toldAt = performance.now();
      tell({ type: "alive", serial });
    };
    reading = new AbortController();
    read(supply, take, reading.signal);
  }

  game.onmessage = ({ data: message }: MessageEvent<ToCaptureThread>) => {
    if (message.type === "supply") follow(message.serial, message.supply);
    else if (message.type === "stop") reading.abort();
    else if (message.type === "overflow") hub.countOverflow();
    else if (message.type !== "close") hub.obey(message);
    else {
      hub.close();
      game.close();
    }
  };
  tell({ type: "ready" });
}

runCaptureThread(globalThis as unknown as MessagePort);
