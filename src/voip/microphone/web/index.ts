import { bindMicrophoneApi } from "../api.ts";
import { startCapture } from "./capture.ts";
import { listInputs } from "./devices.ts";

export * from "../exports.ts";

const api = bindMicrophoneApi(startCapture, listInputs);

/** Makes a microphone. It opens nothing, and asks for no permission, until it has a reader. */
export const createMicrophone = api.createMicrophone;
/** The system's inputs. Empty where there are none, and in a browser until the page has had permission. */
export const listMicrophones = api.listMicrophones;
