import { closedEarly, noSuchDevice } from "../capture.ts";
import type { InputHooks, Inputs, OpenInput } from "../device-keeper.ts";
import type { Hub } from "../hub.ts";
import { type Flow, type FlowSigns, supervise } from "../supervision.ts";
import type { MicrophoneBackend, MicrophoneDevice } from "../types.ts";
import { findBackend } from "./backends/choice.ts";
import type { Backend, BackendDevice } from "./backends/programs.ts";

export const describe = ({ id, name, isDefault }: BackendDevice): MicrophoneDevice => ({ id, name, isDefault });

/** Capture thread. The devices of one backend. */
export class NodeInputs implements Inputs {
  readonly #hub: Hub;
  /** It stays with the backend that it has found, whose ids mean nothing to another. */
  #backend: MicrophoneBackend | undefined;

  constructor(hub: Hub, backend: MicrophoneBackend | undefined) {
    this.#hub = hub;
    this.#backend = backend;
  }

  async list(): Promise<readonly MicrophoneDevice[]> {
    return (await findBackend(this.#backend)).devices;
  }

  async open(id: string | undefined, hooks: InputHooks): Promise<OpenInput> {
    const { name, backend, devices } = await findBackend(this.#backend);
    this.#backend = name;
    if (hooks.signal.aborted) throw closedEarly();
    // A sound server's default may be the monitor of an output, which is no microphone and is not listed.
    const device =
      id === undefined
        ? (devices.find(({ isDefault }) => isDefault) ?? devices[0])
        : devices.find((one) => one.id === id);
    if (!device) throw noSuchDevice(id);
    const followsDefault = id === undefined && device.isDefault;
    return supervise(describe(device), hooks, (signs) => this.#record(backend, device, followsDefault, signs));
  }

  #record(backend: Backend, device: BackendDevice, followsDefault: boolean, signs: FlowSigns): Flow {
    const hub = this.#hub;
    let hasStarted = false;
    let hasStopped = false;
    const recorder = backend.record(device, followsDefault, {
      samples(samples) {
        // Its pipe may still hold some.
        if (hasStopped) return;
        if (!hasStarted) hub.start(device.sampleRate);
        hasStarted = true;
        hub.write(samples, Date.now());
        signs.alive();
      },
      overflow: () => hub.countOverflow(),
      moved: signs.moved,
    });
    const stop = (): void => {
      hasStopped = true;
      recorder.kill();
    };
    return { ended: recorder.ended, stop };
  }
}
