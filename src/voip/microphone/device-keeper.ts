import { DeviceSupervisor, messageOf, TuttiError } from "../../platform/addon.ts";
import type { CaptureNews } from "./capture.ts";
import type { MicrophoneDevice, MicrophoneWarning } from "./types.ts";

export interface InputHooks {
  /** Once this is aborted, the input must not stay open. */
  readonly signal: AbortSignal;
  lost(reason: string): void;
  /** The system has connected it to another device. */
  moved(): void;
}

export interface OpenInput {
  readonly device: MicrophoneDevice;
  close(): Promise<void>;
}

/** A platform's devices. The audio of an open one flows into the hub. */
export interface Inputs {
  list(): Promise<readonly MicrophoneDevice[]>;
  open(id: string | undefined, hooks: InputHooks): Promise<OpenInput>;
}

/** Keeps a microphone open, and tells the game what becomes of it. */
export class DeviceKeeper extends DeviceSupervisor<OpenInput> {
  constructor(inputs: Inputs, tell: (news: CaptureNews) => void) {
    const warn = (code: MicrophoneWarning["code"], message: string): void =>
      tell({ type: "warning", warning: { code, message } });
    const isListed = async (id: string | undefined): Promise<boolean> =>
      (await inputs.list().catch(() => [])).some((device) => device.id === id);
    super({
      longestWait: 2000,
      open: (id, hooks) => inputs.open(id, { ...hooks, moved: () => hooks.lost() }),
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
