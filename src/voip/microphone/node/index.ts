import { bindMicrophoneApi } from "../api.ts";
import { findBackend } from "./backends/choice.ts";
import { startCapture } from "./capture.ts";
import { describe } from "./inputs.ts";

export * from "../exports.ts";

export const { createMicrophone, listMicrophones } = bindMicrophoneApi(startCapture, (backend) =>
  findBackend(backend).then(
    ({ devices }) => devices.map(describe),
    () => [],
  ),
);
