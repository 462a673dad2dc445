import { answer } from "../../../platform/web/addon.ts";
import { startVoipWorker } from "../../assets.ts";
import { THREAD_NAME, type VoipPlatform } from "../thread-line.ts";

export const startVoipThread: VoipPlatform["startWorker"] = async (onNews, onCrash) => {
  const worker = await startVoipWorker("voip", THREAD_NAME);
  // Only the page knows where the libraries' files are.
  worker.onmessage = ({ data }) => (data.type === "asset" ? void answer(data) : onNews(data));
  worker.onerror = (event) => {
    event.preventDefault();
    onCrash(event.message);
  };
  return {
    post: (order, transfer) => worker.postMessage(order, transfer as Transferable[]),
    stop: () => void worker.terminate(),
  };
};
