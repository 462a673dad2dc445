// The battle in Web Audio's nodes. Their streams are decoded beforehand, and their moves and stops don't ramp. Their
// only reverb is a convolver, which costs more than a network of delays.
import { loadClips, startVoice } from "../crowd/web-audio.ts";
import { bufferOf, RATE, whiteNoise } from "../support/signals.ts";
import { WARM_UP_SECONDS, warmUp } from "../support/warm-context.ts";
import {
  type Battlefield,
  COMPRESSION,
  FIGHTERS,
  FRAME_RATE,
  makeStreams,
  playFrame,
  REVERB_SEND,
  STREAM_RATE,
  SUBMIXES,
} from "./scene.ts";

const REVERB_SECONDS = 1.5;

function createReverb(context: BaseAudioContext): AudioNode {
  const frames = REVERB_SECONDS * RATE;
  const response = [1, 2].map((seed) => whiteNoise(frames, 1, seed).map((x, i) => x * 1e-3 ** (i / frames)));
  const reverb = new ConvolverNode(context, { buffer: bufferOf(context, response) });
  reverb.connect(context.destination);
  return reverb;
}

function createSubmix(context: BaseAudioContext, compresses: boolean): AudioNode {
  const { thresholdDb, ratio } = COMPRESSION;
  // The specification gives a compressor a make-up gain, which this takes back.
  const makeUpDb = -0.6 * thresholdDb * (1 - 1 / ratio);
  const fader = new GainNode(context, { gain: compresses ? 10 ** (-makeUpDb / 20) : 1 });
  fader.connect(context.destination);
  if (!compresses) return fader;
  const compressor = new DynamicsCompressorNode(context, { threshold: thresholdDb, ratio, knee: 0 });
  compressor.connect(fader);
  return compressor;
}

export function prepare(Context: typeof OfflineAudioContext, seconds: number) {
  const context = new Context(2, (WARM_UP_SECONDS + seconds) * RATE, RATE);
  const buffers = loadClips(context);
  const reverb = createReverb(context);
  const submixes = Array.from({ length: SUBMIXES }, (_, i) => createSubmix(context, i === 0));
  for (const channels of makeStreams()) {
    const source = new AudioBufferSourceNode(context, { buffer: bufferOf(context, channels, STREAM_RATE), loop: true });
    source.connect(context.destination);
    source.start();
  }
  const play = (fighter: number) => {
    const nodes = startVoice(context, buffers, FIGHTERS[fighter]);
    const send = new GainNode(context, { gain: REVERB_SEND });
    nodes.panner.connect(submixes[fighter % SUBMIXES]);
    nodes.panner.connect(send).connect(reverb);
    return { ...nodes, send };
  };
  const voices = FIGHTERS.map((_, fighter) => play(fighter));
  const field: Battlefield = {
    replace(fighter) {
      const { source, panner, send } = voices[fighter];
      source.stop();
      panner.disconnect();
      send.disconnect();
      voices[fighter] = play(fighter);
    },
    move(fighter, { x, z }) {
      voices[fighter].panner.positionX.value = x;
      voices[fighter].panner.positionZ.value = z;
    },
  };
  for (let frame = 1; frame < seconds * FRAME_RATE; frame++) {
    void context.suspend(WARM_UP_SECONDS + frame / FRAME_RATE).then(() => {
      playFrame(field, frame);
      return context.resume();
    });
  }
  return warmUp(context);
}
