import { messageOf } from "../../../platform/addon.ts";
import { startWorker } from "../../../platform/node/addon.ts";
import { THREAD_NAME, type VoipPlatform } from "../thread-line.ts";

/** Like a socket, the thread keeps the process alive until the chat ends. */
export const startVoipThread: VoipPlatform["startWorker"] = async (onNews, onCrash) => {
  const worker = startWorker(new URL("../../threads/node/voip.js", import.meta.url), THREAD_NAME);
  let cause = "it exited";
  worker.on("message", onNews);
  worker.on("error", (thrown) => {
    cause = messageOf(thrown);
  });
  worker.once("exit", () => onCrash(cause));
  return { post: (order, transfer) => worker.postMessage(order, transfer as never), stop: () => worker.terminate() };
};
