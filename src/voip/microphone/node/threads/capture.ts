// The capture thread. It keeps a device open and feeds the readers, whatever the game thread does.
import { parentPort, workerData } from "node:worker_threads";
import { raisePriority } from "../../../../platform/node/addon.ts";
import { channelToGame } from "../../../node-threads.ts";
import { noSuchDevice, type Tell, THREAD_NAME } from "../../capture.ts";
import { DeviceKeeper, type Flow, type FlowSigns, type Input } from "../../device-keeper.ts";
import { Hub } from "../../hub.ts";
import type { MicrophoneBackend } from "../../types.ts";
import { describe, findBackend } from "../backends.ts";

const channel = channelToGame(THREAD_NAME, "device-failed");
const { tell } = channel.remote<{ tell: Tell }>("game");
const hub = new Hub(tell);
/** It stays with the backend that it has found, whose ids mean nothing to another. */
let backendName: MicrophoneBackend | undefined = workerData;

async function find(id: string | undefined): Promise<Input> {
  const { name, backend, devices } = await findBackend(backendName);
  backendName = name;
  // A sound server's default may be the monitor of an output, which is no microphone and is not listed.
  const device =
    id === undefined
      ? (devices.find(({ isDefault }) => isDefault) ?? devices[0])
      : devices.find((one) => one.id === id);
  if (!device) throw noSuchDevice(id);
  const start = ({ alive, moved }: FlowSigns): Flow => {
    let phase: "opening" | "open" | "stopped" = "opening";
    const take = (samples: Float32Array): void => {
      // Its pipe may still hold some.
      if (phase === "stopped") return;
      if (phase === "opening") hub.start(device.sampleRate);
      phase = "open";
      hub.write(samples, Date.now());
      alive();
    };
    const hooks = { samples: take, overflow: () => hub.countOverflow(), moved };
    const recorder = backend.record(device, hooks, id === undefined && device.isDefault);
    const stop = (): void => {
      phase = "stopped";
      recorder.stop();
    };
    return { ended: recorder.ended, stop };
  };
  return { device: describe(device), start };
}

const keeper = new DeviceKeeper({ find, list: async () => (await findBackend(backendName)).devices }, tell);

const thread = {
  use: (device: string | undefined) => keeper.use(device),
  /** The thread ends by itself once the processes that it started have. */
  close(): void {
    hub.close();
    void keeper.close();
    parentPort?.unref();
  },
};

export type CaptureThread = typeof thread;

raisePriority();
channel.serve("hub", hub);
channel.serve("thread", thread);
