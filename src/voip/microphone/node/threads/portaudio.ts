// The process that captures through PortAudio, which prints, and hangs when a sound server dies.
import type { Readable } from "node:stream";
import { ByteParser } from "../../../../platform/addon.ts";
import { die, importPackage, PORT_AUDIO, serve } from "../../../../platform/node/addon.ts";
import { CHUNK_SECONDS } from "../../types.ts";
import type { PortAudioSetup } from "../backends.ts";

interface Naudiodon {
  SampleFormatFloat32: number;
  getDevices(): { id: number; name: string; maxInputChannels: number }[];
  AudioIO(options: { inOptions: object }): Readable & { start(): void };
}

/** Chunks in the library's own queue. They add no delay while it is read promptly. */
const QUEUE = 50;

serve(async ({ name, sampleRate }: PortAudioSetup) => {
  const { default: library } = await importPackage<{ default: Naudiodon }>(...PORT_AUDIO);
  const device = library.getDevices().find((device) => device.name === name && device.maxInputChannels > 0);
  if (!device) throw new Error("it was unplugged");
  const framesPerBuffer = Math.floor(CHUNK_SECONDS * sampleRate);
  const format = { sampleRate, channelCount: 1, sampleFormat: library.SampleFormatFloat32 };
  // A read waits for `highwaterMark` bytes.
  const queue = { framesPerBuffer, highwaterMark: 4 * framesPerBuffer, maxQueue: QUEUE, closeOnError: false };
  const stream = library.AudioIO({ inOptions: { deviceId: device.id, ...format, ...queue } });
  const parser = new ByteParser("float32", 1);
  stream.on("data", (bytes: Buffer) => process.send?.(parser.parse(bytes), undefined, undefined, () => {}));
  stream.on("close", die);
  stream.start();
  return {};
});
