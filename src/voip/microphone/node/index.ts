import { messageOf, Requests, schema as s, TuttiError, unpackError } from "../../../platform/addon.ts";
import { endOf, startWorker } from "../../../platform/node/addon.ts";
import { closedEarly, type StartCapture, THREAD_NAME } from "../capture.ts";
import { Microphone } from "../microphone.ts";
import { listOptions, type MicrophoneOptions } from "../options.ts";
import type { MicrophoneDevice } from "../types.ts";
import { findBackend } from "./backends/choice.ts";
import { describe } from "./inputs.ts";
import type { FromCaptureThread, ToCaptureThread } from "./threads/capture.ts";

/** Game thread. Starts a worker, which keeps the process alive until it is closed. */
const startCapture: StartCapture = (settings, tell) => {
  const worker = startWorker("voip/microphone/node/threads/capture.js", THREAD_NAME, settings);
  const post = (message: ToCaptureThread, transfer: readonly object[] = []): void =>
    worker.postMessage(message, transfer as never);
  const requests = new Requests();
  worker.on("message", (message: FromCaptureThread) => {
    if (message.type !== "used") tell(message);
    else if (message.error) requests.reject(message.id, unpackError(message.error));
    else requests.resolve(message.id);
  });
  const ended = endOf(worker).catch((thrown: unknown) => {
    requests.close(new TuttiError("device-failed", `The microphone's thread has ended: ${messageOf(thrown)}`));
    tell({ type: "crashed", reason: messageOf(thrown) });
  });

  return {
    sharesMemory: true,
    order: post,
    use: (device) => requests.ask((id) => post({ type: "use", id, device })),
    close() {
      requests.close(closedEarly());
      post({ type: "close" });
      return ended;
    },
  };
};

/** Makes a microphone. It opens nothing, and asks for no permission, until it has a reader. */
export function createMicrophone(options: MicrophoneOptions = {}): Microphone {
  return new Microphone(startCapture, options);
}

/** The system's inputs. Empty where there are none, and in a browser until the page has had permission. */
export async function listMicrophones(options: Pick<MicrophoneOptions, "backend"> = {}): Promise<MicrophoneDevice[]> {
  const found = await findBackend(s.parse("listMicrophones", listOptions, options).backend).catch(() => undefined);
  return found?.devices.map(describe) ?? [];
}
