// The process of an isolated adapter. Audio in the device's own format arrives on its standard input.
import { AudioRing, wholeBlocks } from "../../../protocol/audio-ring.ts";
import { messageOf } from "../../../protocol/errors.ts";
import { BLOCK_FRAMES } from "../../../protocol/limits.ts";
import { die, serve } from "../child.ts";
import { checkDevice, importAdapter } from "../output/contract.ts";
import type { IsolatedDevice, IsolatedNews, IsolatedSetup } from "../output/isolated.ts";
import { Pump } from "../output/pump.ts";
import { followStream } from "../pulse.ts";
import { raisePriority } from "../workers.ts";

/** In seconds. All of it is latency, and it need only cover a round trip to the parent, since neither side polls. */
const LEAST_WINDOW = 0.01;

const tell = (news: IsolatedNews): void => void process.send?.(news, undefined, undefined, () => {});
const lost = (reason: unknown): void => tell({ lost: messageOf(reason) });
const moved = (id: string): void => tell({ moved: String(id) });
let deviceUnderruns = 0;

function fillFromInput(ring: AudioRing, onFilled: () => void): void {
  const { stdin } = process;
  const block = new Float32Array(BLOCK_FRAMES * ring.channels);
  stdin.on("readable", () => {
    for (let bytes = stdin.read(block.byteLength); bytes; bytes = stdin.read(block.byteLength)) {
      new Uint8Array(block.buffer).set(bytes);
      ring.pushInterleaved(block);
    }
    onFilled();
  });
}

/** Gives what to call after each change. Those of one turn share a report. */
function progressReporter(ring: AudioRing): () => void {
  let told = "";
  const report = (): void => {
    const { framesTaken, underruns, lead: windowFrames, deviceLatency: latencyFrames } = ring;
    const news = `${framesTaken + windowFrames} ${underruns + deviceUnderruns}`;
    if (news === told) return;
    told = news;
    tell({ framesTaken, underruns: underruns + deviceUnderruns, windowFrames, latencyFrames });
  };
  return () => queueMicrotask(report);
}

serve(async ({ url, leadSeconds, adapts, ...setup }: IsolatedSetup): Promise<IsolatedDevice> => {
  const adapter = await importAdapter(url);
  raisePriority();
  let pump: Pump | undefined;
  const ready = (): void => void pump?.nudge();
  const underrun = (): void => void deviceUnderruns++;
  const device = checkDevice(await adapter.open({ ...setup, lost, moved, ready, underrun }));
  const { id = await followStream(moved), sampleRate, channels, speakers } = device;
  // A pulling device can't wait for the pipe, so all that it may ask for at once must be here already.
  const burst = "write" in device ? 0 : device.bufferFrames;
  const cushion = Math.max(LEAST_WINDOW * sampleRate, 2 * setup.bufferFrames) + leadSeconds * sampleRate;
  // One that tells its fill holds an adaptive lead itself, and only the block for a fade waits here.
  const holdsLead = adapts && "write" in device && device.queuedFrames !== undefined;
  const leastLead = holdsLead ? BLOCK_FRAMES : wholeBlocks(burst + cushion);
  const memory = AudioRing.allocate(leastLead, channels, adapts ? sampleRate : undefined);
  const ring = new AudioRing(memory, channels);
  const supply = { ring, sampleRate, bufferFrames: BLOCK_FRAMES, holdsLead, onChange: progressReporter(ring) };
  pump = new Pump(supply, device, (same) => same, lost);
  fillFromInput(new AudioRing(memory, channels), ready);
  process.on("message", (resting: boolean) => {
    ring.isResting = resting;
  });
  process.stdin.on("end", async () => {
    pump.stop();
    try {
      await device.close();
    } finally {
      die();
    }
  });
  const { lead: windowFrames, deviceLatency: latencyFrames } = ring;
  const canRest = "write" in device && device.rest !== undefined;
  return { name: adapter.name, id, sampleRate, channels, speakers, latencyFrames, windowFrames, canRest };
});
