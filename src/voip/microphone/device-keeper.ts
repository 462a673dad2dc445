import { type DeviceHooks, DeviceSupervisor, messageOf, TuttiError } from "../../platform/addon.ts";
import { closedEarly, type Tell } from "./capture.ts";
import type { MicrophoneDevice, MicrophoneWarning } from "./types.ts";

/** Whatever brings a device's audio to the hub. */
export interface Flow {
  /** Resolves with how it ended, once the device is free. */
  readonly ended: Promise<string>;
  stop(): void;
  /** Whether there is a known reason for no audio to come. */
  isExcused?(): boolean;
}

export interface FlowSigns {
  /** Audio has come. */
  alive(): void;
  /** The system has connected it to another device. */
  moved(): void;
}

/** A device that has been found, and the way to start its flow. */
export interface Input {
  readonly device: MicrophoneDevice;
  start(signs: FlowSigns): Flow;
}

/** A platform's devices. */
export interface Inputs {
  list(): Promise<readonly MicrophoneDevice[]>;
  find(id: string | undefined, signal: AbortSignal): Promise<Input>;
}

interface OpenInput {
  readonly device: MicrophoneDevice;
  close(): Promise<void>;
}

/** Seconds without audio after which a device is given up. The first may wait for the system to ask the user. */
const PATIENCE = { opening: 30, open: 3 };

/** The error for a driver's own words, if they say that the user or the system has refused. */
export function denialIn(reason: string): TuttiError | undefined {
  if (!/(access|permission) denied|not authorized/i.test(reason)) return undefined;
  return new TuttiError("permission-denied", `This program may not use the microphone: ${reason}`);
}

/** Starts a flow and watches it. Resolves on the first audio, since one that has started may yet fail to open. */
function supervise({ device, start }: Input, { signal, lost }: DeviceHooks): Promise<OpenInput> {
  let phase: keyof typeof PATIENCE | "over" = "opening";
  let quietSeconds = 0;
  return new Promise((resolve, reject) => {
    const close = async (): Promise<void> => {
      if (phase !== "over") flow.stop();
      phase = "over";
      clearInterval(watchdog);
      signal.removeEventListener("abort", abort);
      await flow.ended;
    };
    const fail = (reason?: string): void => {
      const message = `The microphone ${JSON.stringify(device.name)} does not open: ${reason}`;
      if (phase === "opening") reject(denialIn(reason ?? "") ?? new TuttiError("device-failed", message));
      else if (phase === "open") lost(reason);
      void close();
    };
    const abort = (): void => {
      reject(closedEarly());
      void close();
    };
    const alive = (): void => {
      quietSeconds = 0;
      if (phase === "opening") phase = "open";
      resolve({ device, close });
    };
    const flow = start({ alive, moved: () => phase === "open" && fail() });
    // It counts its own ticks, so that a pause of this thread is not blamed on the device.
    const watchdog = setInterval(() => {
      if (flow.isExcused?.()) alive();
      else if (phase !== "over" && ++quietSeconds > PATIENCE[phase]) fail("it delivers no audio");
    }, 1000);
    signal.addEventListener("abort", abort);
    if (signal.aborted) abort();
    void flow.ended.then(fail);
  });
}

/** Keeps a microphone open, and tells the game what becomes of it. */
export class DeviceKeeper extends DeviceSupervisor<OpenInput> {
  constructor(inputs: Inputs, tell: Tell) {
    const warn = (code: MicrophoneWarning["code"], message: string): void =>
      tell({ type: "warning", warning: { code, message } });
    const isListed = async (id: string | undefined): Promise<boolean> =>
      (await inputs.list().catch(() => [])).some((device) => device.id === id);
    super({
      longestWait: 2000,
      open: async (id, hooks) => supervise(await inputs.find(id, hooks.signal), hooks),
      // Trying again would ask the user again and again.
      isLasting: (thrown) => thrown instanceof TuttiError && thrown.code === "permission-denied",
      isListed,
      onOpened: ({ device }) => tell({ type: "opened", device }),
      async onLost({ device }, reason) {
        // A move has no reason, and is a loss only if its device has gone.
        if (reason === undefined && (await isListed(device.id))) return;
        warn("device-lost", `The microphone ${JSON.stringify(device.name)} is lost: ${reason ?? "it was unplugged"}`);
      },
      onReopening: () => tell({ type: "interrupted", state: "reopening" }),
      onFallback: ({ device }, thrown) =>
        warn("device-fallback", `${messageOf(thrown)}. The default, ${JSON.stringify(device.name)}, takes its place.`),
      onGivenUp(thrown, wasAsked) {
        tell({ type: "interrupted", state: "denied" });
        if (!wasAsked) warn("permission-denied", messageOf(thrown));
      },
    });
  }
}
