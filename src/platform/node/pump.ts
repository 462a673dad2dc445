import { type AudioRing, RingState } from "../../protocol/audio-ring.ts";
import { BLOCK_FRAMES } from "../../protocol/limits.ts";
import type { PushOutput } from "./outputs.ts";

const sleeper = new Int32Array(new SharedArrayBuffer(4));
const sleep = (milliseconds: number): unknown => Atomics.wait(sleeper, 0, 0, milliseconds);

/**
 * The device thread's loop: moves blocks from the ring to an output until the ring has finished. An output does not say
 * how full it is, so that is worked out from when it last refused a write. The renderer is waited for until the output
 * is half empty, and only then is it an underrun.
 */
export function pump(ring: AudioRing, output: PushOutput, sampleRate: number, bufferFrames: number): void {
  const block = new Float32Array(BLOCK_FRAMES * ring.channels);
  const rests = Array.from({ length: BLOCK_FRAMES }, (_, frame) => block.subarray(frame * ring.channels));
  const framesPerMillisecond = sampleRate / 1000;
  const pause = output.capacity / 8 / framesPerMillisecond;
  let emptyAt = Number.POSITIVE_INFINITY;
  let written = BLOCK_FRAMES;

  while (ring.state !== RingState.Aborted) {
    if (written === BLOCK_FRAMES) {
      const { fill, state } = ring;
      if (state === RingState.Finished && fill === 0) break;
      const framesLeft = (emptyAt - performance.now()) * framesPerMillisecond;
      if (!ring.canPop && framesLeft > output.capacity / 2) {
        ring.wait(fill, 1);
        continue;
      }
      if (framesLeft < 0) {
        // This thread was held up itself, and the output has run dry without a fade.
        ring.noteUnderrun();
        emptyAt = performance.now();
      }
      ring.pop(block);
      if (ring.capacity - ring.fill >= bufferFrames) ring.wake();
      written = 0;
    }
    const taken = output.write(rests[written]);
    written += taken;
    emptyAt += taken / framesPerMillisecond;
    if (written < BLOCK_FRAMES) {
      emptyAt = performance.now() + output.capacity / framesPerMillisecond;
      sleep(pause);
    }
  }
  if (ring.state === RingState.Finished) sleep(output.latencyFrames / framesPerMillisecond);
}
