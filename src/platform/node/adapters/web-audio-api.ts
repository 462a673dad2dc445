// Outputs through the package `web-audio-api`: a context of the game's, or a new one.
import type { OutputAdapter, PullDevice } from "../../../control/output-node.ts";
import { importPackage, LastingFailure } from "../packages.ts";
import { backendFrames, findLayout } from "./miniaudio.ts";

const NAME = "web-audio-api";
const NODE_FRAMES = 256;
/** The context plays through a ring of 50 ms, rounded up to a power of two, which it refills in bursts. */
const ringFrames = (sampleRate: number): number => 2 ** Math.ceil(Math.log2(0.05 * sampleRate));

/** Lets a context of the package `web-audio-api` pull from the mixer. */
function connect(context: AudioContext, destination: AudioNode, channels: number): PullDevice {
  const { sampleRate } = context;
  // The context runs a worklet on this same thread, so one would gain nothing, and would need a module.
  const node = context.createScriptProcessor(NODE_FRAMES, 1, channels);
  const interleaved = new Float32Array(NODE_FRAMES * channels);
  return {
    sampleRate,
    channels,
    bufferFrames: ringFrames(sampleRate),
    latencyFrames: 2 * NODE_FRAMES + ringFrames(sampleRate) + backendFrames(sampleRate),
    start(pull) {
      node.onaudioprocess = ({ outputBuffer }) => {
        pull(interleaved);
        for (let channel = 0; channel < channels; channel++) {
          const samples = outputBuffer.getChannelData(channel);
          for (let frame = 0; frame < NODE_FRAMES; frame++) samples[frame] = interleaved[frame * channels + channel];
        }
      };
      node.connect(destination);
    },
    close: () => node.disconnect(),
  };
}

/** Plays into a context of the game's, on the game thread. While the game has it suspended, it counts as lost. */
export function contextAdapter(context: AudioContext, destination: AudioNode = context.destination): OutputAdapter {
  let isFirst = true;
  return {
    name: NAME,
    async open({ channels }) {
      if (context.state === "closed") throw new LastingFailure("its context is closed");
      // A new context is suspended.
      if (isFirst) await context.resume();
      isFirst = false;
      if (context.state !== "running") throw new Error("its context is suspended");
      return connect(context, destination, channels);
    },
  };
}

type ContextClass = new (options: object) => AudioContext;

/** Plays through a new context. That writes through libuv's pool, so it has a process of its own. */
export default {
  name: NAME,
  async open({ sampleRate, channels: wanted }) {
    const { AudioContext } = await importPackage<{ AudioContext: ContextClass }>(NAME);
    // It plays through the same library as the default output, with the same limits.
    const { channels, speakers } = await findLayout(wanted);
    const context = new AudioContext({ sampleRate, numberOfChannels: channels });
    // This is what opens its device.
    await context.resume();
    return { ...connect(context, context.destination, channels), speakers };
  },
} satisfies OutputAdapter;
