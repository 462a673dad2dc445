import { parentPort, workerData } from "node:worker_threads";
import { AudioRing } from "../../../protocol/audio-ring.ts";
import { messageOf } from "../../../protocol/errors.ts";
import type { DeviceReport, DeviceSetup } from "../messages.ts";
import { openSilence, openSpeaker, type PushOutput } from "../outputs.ts";
import { pump } from "../pump.ts";

/** The least that a device is given to hold. With half of it, PulseAudio breaks up. */
const LEAST_MILLISECONDS = 20;

const { config, bufferFrames, ring, output: wanted } = workerData as DeviceSetup;
const { sampleRate, channels } = config;
const milliseconds = Math.max(LEAST_MILLISECONDS, Math.floor((2000 * bufferFrames) / sampleRate));

function open(): { output: PushOutput; problem?: string } {
  try {
    return { output: (wanted === "silent" ? openSilence : openSpeaker)(sampleRate, channels, milliseconds) };
  } catch (thrown) {
    const missing = (thrown as NodeJS.ErrnoException).code === "MODULE_NOT_FOUND";
    const problem = missing ? 'its driver is missing; run "npm install @audio/speaker"' : messageOf(thrown);
    return { output: openSilence(sampleRate, channels, milliseconds), problem };
  }
}

const { output, problem } = open();
parentPort?.postMessage({ latencyFrames: output.latencyFrames, problem } satisfies DeviceReport);
pump(new AudioRing(ring, channels), output, sampleRate, bufferFrames);
output.close();
