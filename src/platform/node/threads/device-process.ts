// The process of an isolated adapter. Audio in the device's own format arrives on its standard input.
import { AudioRing } from "../../../protocol/audio-ring.ts";
import { messageOf } from "../../../protocol/errors.ts";
import { BLOCK_FRAMES } from "../../../protocol/limits.ts";
import { die, serve } from "../child.ts";
import { checkDevice, importAdapter } from "../output/contract.ts";
import type { IsolatedDevice, IsolatedNews, IsolatedSetup } from "../output/isolated.ts";
import { Pump } from "../output/pump.ts";
import { raisePriority } from "../workers.ts";

/** In seconds. All of it is latency, and it need only cover a round trip to the parent, since neither side polls. */
const LEAST_WINDOW = 0.01;

const tell = (news: IsolatedNews): void => void process.send?.(news, undefined, undefined, () => {});
const lost = (reason: unknown): void => tell({ lost: messageOf(reason) });
const moved = (id: string): void => tell({ moved: String(id) });
let deviceUnderruns = 0;

function fillFromInput(ring: AudioRing): void {
  const { channels } = ring;
  const block = Array.from({ length: channels }, () => new Float32Array(BLOCK_FRAMES));
  const interleaved = new Float32Array(BLOCK_FRAMES * channels);
  const bytes = Buffer.from(interleaved.buffer);
  let filled = 0;
  process.stdin.on("data", (chunk: Buffer) => {
    for (let read = 0; read < chunk.length; ) {
      const copied = chunk.copy(bytes, filled, read);
      read += copied;
      filled = (filled + copied) % bytes.length;
      if (filled > 0) return;
      for (let i = 0; i < interleaved.length; i++) block[i % channels][Math.floor(i / channels)] = interleaved[i];
      ring.push(block);
    }
  });
}

/** Gives what to call after each block. The blocks of one turn share a report. */
function progressReporter(ring: AudioRing): () => void {
  let told = 0;
  const report = (): void => {
    const { framesTaken, underruns } = ring;
    if (told === framesTaken + underruns) return;
    told = framesTaken + underruns;
    tell({
      framesTaken,
      underruns: underruns + deviceUnderruns,
      windowFrames: ring.lead,
      latencyFrames: ring.deviceLatency,
    });
  };
  return () => queueMicrotask(report);
}

serve(async ({ url, adapts, ...setup }: IsolatedSetup): Promise<IsolatedDevice> => {
  const adapter = await importAdapter(url);
  raisePriority();
  let pump: Pump | undefined;
  const ready = (): void => pump?.nudge();
  const underrun = (): void => void deviceUnderruns++;
  const device = checkDevice(await adapter.open({ ...setup, lost, moved, ready, underrun }));
  const { id, sampleRate, channels, speakers, latencyFrames } = device;
  // A pulling device can't wait for the pipe, so all that it may ask for at once must be here already.
  const burst = "write" in device ? 0 : device.bufferFrames;
  const cushion = Math.max(LEAST_WINDOW * sampleRate, 2 * setup.bufferFrames);
  const windowFrames = BLOCK_FRAMES * Math.ceil((burst + cushion) / BLOCK_FRAMES);
  const memory = AudioRing.allocate(windowFrames, channels, adapts ? sampleRate : undefined);
  const ring = new AudioRing(memory, channels);
  const supply = { ring, sampleRate, bufferFrames: BLOCK_FRAMES, isConcurrent: false, onTaken: progressReporter(ring) };
  pump = new Pump(supply, device, (same) => same);
  void pump.ended.then((problem) => problem === undefined || lost(problem));
  fillFromInput(new AudioRing(memory, channels));
  process.stdin.on("data", ready);
  process.stdin.on("end", async () => {
    pump.stop();
    try {
      await device.close();
    } finally {
      die();
    }
  });
  return { name: adapter.name, id, sampleRate, channels, speakers, latencyFrames, windowFrames };
});
