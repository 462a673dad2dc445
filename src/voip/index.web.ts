import type { Mixer } from "../platform/addon.ts";
import { answer } from "../platform/web/addon.ts";
import { startVoipWorker } from "./assets.ts";
import { Chat } from "./chat/chat.ts";
import { THREAD_NAME } from "./chat/messages.ts";
import type { VoipOptions } from "./chat/options.ts";
import type { VoipPlatform } from "./chat/thread-client.ts";
import { createMicrophone } from "./microphone/web/index.ts";

export * from "./exports.ts";
export { createMicrophone, listMicrophones } from "./microphone/web/index.ts";

const platform: VoipPlatform = {
  createMicrophone,
  promptsForMicrophone: true,
  async startWorker(onNews, onCrash) {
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
  },
};

export function joinVoip(mixer: Mixer, options: VoipOptions): Promise<Chat> {
  return Chat.join(platform, mixer, options);
}
