import { schema as s } from "../../../platform/addon.ts";
import { startVoipWorker } from "../../assets.ts";
import { type StartCapture, THREAD_NAME } from "../capture.ts";
import { DeviceKeeper } from "../device-keeper.ts";
import { Microphone } from "../microphone.ts";
import { listOptions, type MicrophoneOptions } from "../options.ts";
import type { MicrophoneDevice } from "../types.ts";
import { listInputs } from "./devices.ts";
import { type Post, WebInputs } from "./inputs.ts";
import type { FromCaptureThread } from "./messages.ts";

const RECORDING = "play-and-record";

let holders = 0;
let earlierType = "auto";

/** Safari gives no microphone to a session of the mixer's type, `"playback"`. Returns what undoes the change. */
function holdRecordingSession(): () => void {
  const { audioSession } = navigator as { audioSession?: { type: string } };
  if (!audioSession) return () => {};
  if (holders++ === 0) earlierType = audioSession.type;
  audioSession.type = RECORDING;
  return () => {
    if (--holders === 0 && audioSession.type === RECORDING) audioSession.type = earlierType;
  };
}

/** Game thread. Starts a Worker, and keeps a device open for it. */
const startCapture: StartCapture = ({ browserProcessing }, tell) => {
  const started = startVoipWorker("voip-microphone", THREAD_NAME).then((worker) => {
    worker.onmessage = ({ data: message }: MessageEvent<FromCaptureThread>) => {
      if (message.type === "alive") inputs.hearAlive(message.serial);
      else if (message.type !== "ready") tell(message);
    };
    worker.onerror = (event) => {
      event.preventDefault();
      tell({ type: "crashed", reason: event.message });
    };
    return worker;
  });
  // If it does not start, `use` says so.
  const post: Post = (message, transfer = []) =>
    void started.then(
      (worker) => worker.postMessage(message, transfer as Transferable[]),
      () => {},
    );
  const inputs = new WebInputs(browserProcessing, post, tell);
  const keeper = new DeviceKeeper(inputs, tell);
  const releaseSession = holdRecordingSession();

  return {
    sharesMemory: globalThis.crossOriginIsolated === true && typeof Atomics.waitAsync === "function",
    order: post,
    cancelEcho: (isOn) => inputs.cancelEcho(isOn),
    async use(device) {
      await started;
      await keeper.use(device);
    },
    async close() {
      await keeper.close();
      post({ type: "close" });
      releaseSession();
    },
  };
};

/** Makes a microphone. It opens nothing, and asks for no permission, until it has a reader. */
export function createMicrophone(options: MicrophoneOptions = {}): Microphone {
  return new Microphone(startCapture, options);
}

/** The system's inputs. Empty where there are none, and in a browser until the page has had permission. */
export async function listMicrophones(options: Pick<MicrophoneOptions, "backend"> = {}): Promise<MicrophoneDevice[]> {
  s.parse("listMicrophones", listOptions, options);
  return listInputs();
}
