import { bindMicrophoneApi } from "../api.ts";
import { findBackend } from "./backends/choice.ts";
import { startCapture } from "./capture.ts";
import { describe } from "./inputs.ts";

export * from "../exports.ts";

const api = bindMicrophoneApi(startCapture, (backend) =>
  findBackend(backend).then(
    ({ devices }) => devices.map(describe),
    () => [],
  ),
);

/** Makes a microphone. It opens nothing, and asks for no permission, until it has a reader. */
export const createMicrophone = api.createMicrophone;
/** The system's inputs. Empty where there are none, and in a browser until the page has had permission. */
export const listMicrophones = api.listMicrophones;
