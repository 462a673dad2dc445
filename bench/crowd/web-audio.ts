// The scene in Web Audio's nodes. It runs in Node and in a page.
import { RATE } from "../support/signals.ts";
import { CLIP_RATE, CROWD, makeClips } from "./scene.ts";

/** Web Audio gives a low-pass's Q in decibels. */
const BUTTERWORTH_Q = 20 * Math.log10(Math.SQRT1_2);

export function prepare(Context: typeof OfflineAudioContext, seconds: number): OfflineAudioContext {
  const context = new Context(2, seconds * RATE, RATE);
  const buffers = makeClips().map((samples) => {
    const buffer = context.createBuffer(1, samples.length, CLIP_RATE);
    buffer.copyToChannel(samples, 0);
    return buffer;
  });
  for (const { clip, offset, pitch, lowpass, position } of CROWD) {
    const source = context.createBufferSource();
    source.buffer = buffers[clip];
    source.loop = true;
    source.playbackRate.value = pitch;
    const filter = context.createBiquadFilter();
    filter.frequency.value = lowpass;
    filter.Q.value = BUTTERWORTH_Q;
    const panner = context.createPanner();
    panner.positionX.value = position.x;
    panner.positionZ.value = position.z;
    source.connect(filter);
    filter.connect(panner);
    panner.connect(context.destination);
    source.start(0, offset);
  }
  return context;
}
