// The scene in Web Audio's nodes. It runs in Node and in a page.
import { bufferOf, RATE } from "../support/signals.ts";
import { WARM_UP_SECONDS, warmUp } from "../support/warm-context.ts";
import { CLIP_RATE, CROWD, type CrowdVoice, makeClips } from "./scene.ts";

/** Web Audio gives a low-pass's Q in decibels. */
const BUTTERWORTH_Q = 20 * Math.log10(Math.SQRT1_2);

export const loadClips = (context: BaseAudioContext): AudioBuffer[] =>
  makeClips().map((samples) => bufferOf(context, [samples], CLIP_RATE));

export function startVoice(context: BaseAudioContext, buffers: readonly AudioBuffer[], voice: CrowdVoice) {
  const { clip, offset, pitch, lowpass, position } = voice;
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
  // One value for each block, as Tutti has, is a node's cheapest way.
  for (const param of [filter.frequency, filter.Q, panner.positionX, panner.positionZ]) param.automationRate = "k-rate";
  source.connect(filter);
  filter.connect(panner);
  source.start(0, offset);
  return { source, filter, panner };
}

export function buildCrowd(Context: typeof OfflineAudioContext, seconds: number): OfflineAudioContext {
  const context = new Context(2, seconds * RATE, RATE);
  const buffers = loadClips(context);
  for (const voice of CROWD) startVoice(context, buffers, voice).panner.connect(context.destination);
  return context;
}

export const prepare = (Context: typeof OfflineAudioContext, seconds: number) =>
  warmUp(buildCrowd(Context, WARM_UP_SECONDS + seconds));
