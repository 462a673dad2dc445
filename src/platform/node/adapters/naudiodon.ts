// PortAudio, through `naudiodon` or `naudiodon2`. It prints, and hangs when a server dies, so it has its own process.
import type { Writable } from "node:stream";
import type { DeviceInfo, OutputAdapter } from "../../../control/output-node.ts";
import { importPackage, PORT_AUDIO } from "../packages.ts";
import { noSuchOutput, streamDevice } from "./common.ts";

interface PortAudioDevice {
  id: number;
  name: string;
  maxInputChannels: number;
  maxOutputChannels: number;
  defaultSampleRate: number;
}

interface Naudiodon {
  SampleFormatFloat32: number;
  getDevices(): PortAudioDevice[];
  getHostAPIs(): { defaultHostAPI: number; HostAPIs: { defaultInput: number; defaultOutput: number }[] };
  AudioIO(options: { outOptions: object }): Writable & { start(): void };
}

/** Smaller chunks underflow on a busy machine. */
const LEAST_CHUNK_FRAMES = 1024;
/** Chunks in the library's own queue. */
const QUEUE = 2;

async function load(): Promise<{ library: Naudiodon; devices: PortAudioDevice[]; input: number; output: number }> {
  const { default: library } = await importPackage<{ default: Naudiodon }>(...PORT_AUDIO);
  const { defaultHostAPI, HostAPIs } = library.getHostAPIs();
  const { defaultInput: input = -1, defaultOutput: output = -1 } = HostAPIs[defaultHostAPI] ?? {};
  return { library, devices: library.getDevices(), input, output };
}

/** Their numbers change as devices come and go, so they go by name. */
export async function portAudioDevices(): Promise<DeviceInfo[]> {
  const { devices, input, output } = await load();
  return devices.flatMap(({ id, name, maxInputChannels, maxOutputChannels, defaultSampleRate }) => {
    const common = { type: "naudiodon", id: name, name, sampleRate: defaultSampleRate } as const;
    const both: DeviceInfo[] = [
      { ...common, kind: "output", channels: maxOutputChannels, isDefault: id === output },
      { ...common, kind: "input", channels: maxInputChannels, isDefault: id === input },
    ];
    return both.filter(({ channels }) => channels !== 0);
  });
}

export default {
  name: "naudiodon",
  async open({ sampleRate, channels: wanted, bufferFrames, options, lost, ready }) {
    const { library, devices, output } = await load();
    const device = devices.find(
      ({ id, name, maxOutputChannels }) =>
        maxOutputChannels > 0 && (options.device === undefined ? id === output : name === options.device),
    );
    if (!device) throw options.device ? noSuchOutput(options.device) : new Error("no audio device was found");
    const channels = device.maxOutputChannels >= wanted ? wanted : Math.min(2, device.maxOutputChannels);
    const chunkFrames = Math.max(LEAST_CHUNK_FRAMES, bufferFrames);
    const format = { sampleRate, channelCount: channels, sampleFormat: library.SampleFormatFloat32 };
    const queue = { framesPerBuffer: chunkFrames, maxQueue: QUEUE, closeOnError: false };
    const stream = library.AudioIO({ outOptions: { deviceId: device.id, ...format, ...queue } });
    stream.on("error", lost);
    stream.start();
    return {
      ...streamDevice(stream, { sampleRate, channels, format: "float32" }, chunkFrames, ready),
      bufferFrames: (QUEUE + 2) * chunkFrames,
      latencyFrames: (QUEUE + 4) * chunkFrames,
    };
  },
} satisfies OutputAdapter<{ device?: string }>;
