import type { OutputAdapter } from "../../../control/output-node.ts";
import { systemDevices } from "../devices.ts";
import { followingServer } from "../pulse.ts";
import { backendFrames, findRoute, loadAddon, MOST_MILLISECONDS } from "./miniaudio-addon.ts";
import { deviceFrames } from "./silent.ts";

/** Only in a process of its own, since it changes the environment. */
async function select(device: string): Promise<void> {
  if (!(await systemDevices()).some(({ kind, id }) => kind === "output" && id === device)) {
    throw new Error(`there is no output ${JSON.stringify(device)}; "tutti devices" lists them`);
  }
  process.env.PULSE_SINK = device;
}

/** The default output: miniaudio, as prebuilt in `@audio/speaker`. Its assertions abort, so it has its own process. */
const miniaudio: OutputAdapter<{ device?: string }> = {
  name: "default",
  async open({ sampleRate, channels: wanted, bufferFrames, options: { device } }) {
    const addon = loadAddon();
    if (device !== undefined) await select(device);
    const { channels, speakers, isDetour, take } = await findRoute(wanted);
    const frames = Math.max(deviceFrames(sampleRate, bufferFrames), backendFrames(sampleRate));
    const milliseconds = Math.floor((1000 * frames) / sampleRate);
    // Past the detour the server chooses by `PULSE_SINK`, and ALSA knows no device of that name.
    const id = isDetour ? "" : (device ?? "");
    const handle = await take(() => addon.open(sampleRate, channels, 32, milliseconds, false, id));
    const capacity =
      2 ** Math.ceil(Math.log2(Math.floor((sampleRate * Math.min(milliseconds, MOST_MILLISECONDS)) / 1000)));
    return {
      sampleRate,
      channels,
      speakers,
      bufferFrames: capacity,
      latencyFrames: capacity + backendFrames(sampleRate),
      write: (samples: Float32Array) => addon.writeSync(handle, samples),
      close: () => addon.close(handle),
    };
  },
};

export default followingServer(miniaudio);
