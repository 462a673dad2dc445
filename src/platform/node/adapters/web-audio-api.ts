import type { OutputAdapter, OutputSetup } from "../../../control/output-node.ts";
import { followingServer } from "../output/server-stream.ts";
import { connect, NAME } from "./audio-context.ts";
import { findRoute } from "./miniaudio-route.ts";
import { importPackage } from "./packages.ts";

type ContextClass = new (options: object) => AudioContext;

/** Plays through a new context. That writes through libuv's pool, so it has a process of its own. */
const webAudioApi: OutputAdapter = {
  name: NAME,
  async open({ sampleRate, channels: wanted }: OutputSetup) {
    const { AudioContext } = await importPackage<{ AudioContext: ContextClass }>(NAME);
    // It plays through the same library as the default output, with the same limits.
    const { channels, speakers, take } = await findRoute(wanted);
    const context = new AudioContext({ sampleRate, numberOfChannels: channels });
    // This is what opens its device.
    await take(() => context.resume());
    return { ...connect(context, context.destination, channels), speakers };
  },
};

export default followingServer(webAudioApi);
