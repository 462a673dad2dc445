import { messageOf, TuttiError, unpackError } from "../../../platform/addon.ts";
import { endOf, startWorker } from "../../../platform/node/addon.ts";
import { closedEarly, type StartCapture, THREAD_NAME } from "../capture.ts";
import type { FromCaptureThread, ToCaptureThread } from "./messages.ts";

/** Game thread. Starts a worker, which keeps the process alive until it is closed. */
export const startCapture: StartCapture = (settings, tell) => {
  const worker = startWorker(new URL("./threads/capture.js", import.meta.url), THREAD_NAME, settings);
  const post = (message: ToCaptureThread, transfer: readonly object[] = []): void =>
    worker.postMessage(message, transfer as never);
  const waiting: { resolve(): void; reject(error: Error): void }[] = [];
  let whyOver: TuttiError | undefined;
  const refuseAll = (error: TuttiError): void => {
    whyOver ??= error;
    for (const { reject } of waiting.splice(0)) reject(error);
  };

  worker.on("message", (message: FromCaptureThread) => {
    if (message.type !== "used") tell(message);
    else if (message.error) waiting.shift()?.reject(unpackError(message.error));
    else waiting.shift()?.resolve();
  });
  const ended = endOf(worker).catch((thrown: unknown) => {
    refuseAll(new TuttiError("device-failed", `The microphone's thread has ended: ${messageOf(thrown)}`));
    tell({ type: "crashed", reason: messageOf(thrown) });
  });

  return {
    sharesMemory: true,
    order: post,
    use(device) {
      if (whyOver) return Promise.reject(whyOver);
      post({ type: "use", device });
      return new Promise((resolve, reject) => waiting.push({ resolve, reject }));
    },
    close() {
      refuseAll(closedEarly());
      post({ type: "close" });
      return ended;
    },
  };
};
