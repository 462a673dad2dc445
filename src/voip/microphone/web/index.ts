import { bindMicrophoneApi } from "../api.ts";
import { startCapture } from "./capture.ts";
import { listInputs } from "./devices.ts";

export * from "../exports.ts";

export const { createMicrophone, listMicrophones } = bindMicrophoneApi(startCapture, listInputs);
