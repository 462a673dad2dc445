import { checkOptions } from "../../platform/addon.ts";
import type { StartCapture } from "./capture.ts";
import { checkBackend, Microphone } from "./microphone.ts";
import type { MicrophoneBackend, MicrophoneDevice, MicrophoneOptions } from "./types.ts";

/** The microphone's functions that depend on the platform. */
export interface MicrophoneApi {
  createMicrophone(options?: MicrophoneOptions): Microphone;
  listMicrophones(options?: Pick<MicrophoneOptions, "backend">): Promise<MicrophoneDevice[]>;
}

export function bindMicrophoneApi(
  startCapture: StartCapture,
  list: (backend: MicrophoneBackend | undefined) => Promise<MicrophoneDevice[]>,
): MicrophoneApi {
  return {
    createMicrophone: (options = {}) => new Microphone(startCapture, options),
    async listMicrophones(options = {}) {
      return list(checkBackend(checkOptions("listMicrophones' options", options, ["backend"]).backend));
    },
  };
}
