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
  async open({ sampleRate, channels: wanted, bufferFrames, options: { device }, underrun }) {
    const addon = loadAddon();
    if (device !== undefined) await select(device);
    const { channels, speakers, isDetour, take } = await findRoute(wanted);
    const least = Math.max(deviceFrames(sampleRate, bufferFrames), backendFrames(sampleRate));
    const capacity = 2 ** Math.ceil(Math.log2(Math.min(least, sampleRate / 2)));
    // Past the detour the server chooses by `PULSE_SINK`, and ALSA knows no device of that name.
    const id = isDetour ? "" : (device ?? "");
    // Its ring has room for the deepest lead, and only what it captures tells how full that is.
    const handle = await take(() => addon.open(sampleRate, channels, 32, MOST_MILLISECONDS, true, id));
    const played = new Float32Array(capacity * channels);
    let queued = addon.writeSync(handle, new Float32Array(channels));
    let takenAt = Number.POSITIVE_INFINITY;
    // A server fills its own buffer as a stream starts, and had better do so with silence.
    addon.flush(handle);
    return {
      sampleRate,
      channels,
      speakers,
      bufferFrames: capacity,
      latencyFrames: capacity + backendFrames(sampleRate),
      queuedFrames() {
        let taken = 0;
        for (let frames = addon.read(handle, played); frames > 0; frames = addon.read(handle, played)) taken += frames;
        const left = queued - taken;
        queued = Math.max(0, left);
        if (taken === 0) return left;
        // If miniaudio's own thread is held up, the system's buffer runs dry and the ring does not.
        const now = performance.now();
        if (left >= 0 && ((now - takenAt) * sampleRate) / 1000 - taken > backendFrames(sampleRate)) underrun();
        takenAt = now;
        return left;
      },
      write(samples: Float32Array) {
        const frames = addon.writeSync(handle, samples);
        queued += frames;
        return frames;
      },
      close: () => addon.close(handle),
    };
  },
};

export default followingServer(miniaudio);
