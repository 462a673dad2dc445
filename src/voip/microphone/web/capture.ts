import { startVoipWorker } from "../../assets.ts";
import { type StartCapture, THREAD_NAME } from "../capture.ts";
import { DeviceKeeper } from "../device-keeper.ts";
import { holdRecordingSession } from "./audio-session.ts";
import { type Post, WebInputs } from "./inputs.ts";
import type { FromCaptureThread } from "./messages.ts";

/** Game thread. Starts a Worker, and keeps a device open for it. */
export const startCapture: StartCapture = ({ browserProcessing }, tell) => {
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
