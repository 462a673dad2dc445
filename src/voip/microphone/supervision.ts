import { TuttiError } from "../../platform/addon.ts";
import { closedEarly } from "./capture.ts";
import type { InputHooks, OpenInput } from "./device-keeper.ts";
import type { MicrophoneDevice } from "./types.ts";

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

/** Seconds without audio after which a device is given up. The first may wait for the system to ask the user. */
const PATIENCE = { opening: 30, open: 3 };

/** The error for a driver's own words, if they say that the user or the system has refused. */
export function denialIn(reason: string): TuttiError | undefined {
  if (!/(access|permission) denied|not authorized/i.test(reason)) return undefined;
  return new TuttiError("permission-denied", `This program may not use the microphone: ${reason}`);
}

/** Starts a flow and watches it. Resolves on the first audio, since one that has started may yet fail to open. */
export function supervise(
  device: MicrophoneDevice,
  hooks: InputHooks,
  start: (signs: FlowSigns) => Flow,
): Promise<OpenInput> {
  let phase: "opening" | "open" | "over" = "opening";
  let quietSeconds = 0;
  return new Promise((resolve, reject) => {
    const close = async (): Promise<void> => {
      if (phase !== "over") flow.stop();
      phase = "over";
      clearInterval(watchdog);
      hooks.signal.removeEventListener("abort", abort);
      await flow.ended;
    };
    const fail = (reason: string): void => {
      const message = `The microphone ${JSON.stringify(device.name)} does not open: ${reason}`;
      if (phase === "opening") reject(denialIn(reason) ?? new TuttiError("device-failed", message));
      else if (phase === "open") hooks.lost(reason);
      void close();
    };
    const abort = (): void => {
      reject(closedEarly());
      void close();
    };
    const alive = (): void => {
      quietSeconds = 0;
      if (phase !== "opening") return;
      phase = "open";
      resolve({ device, close });
    };
    const moved = (): void => {
      if (phase !== "open") return;
      hooks.moved();
      void close();
    };
    const flow = start({ alive, moved });
    // It counts its own ticks, so that a pause of this thread is not blamed on the device.
    const watchdog = setInterval(() => {
      if (flow.isExcused?.()) alive();
      else if (phase !== "over" && ++quietSeconds > PATIENCE[phase]) fail("it delivers no audio");
    }, 1000);
    hooks.signal.addEventListener("abort", abort);
    if (hooks.signal.aborted) abort();
    void flow.ended.then(fail);
  });
}
