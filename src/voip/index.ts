import { type Mixer, messageOf } from "../platform/addon.ts";
import { startWorker } from "../platform/node/addon.ts";
import { Chat } from "./chat/chat.ts";
import { THREAD_NAME } from "./chat/messages.ts";
import type { VoipOptions } from "./chat/options.ts";
import type { VoipPlatform } from "./chat/thread-client.ts";
import { stopBeforeExit } from "./link/node/exit.ts";
import { createMicrophone } from "./microphone/node/index.ts";

export * from "./exports.ts";
export { createMicrophone, listMicrophones } from "./microphone/node/index.ts";

const platform: VoipPlatform = {
  createMicrophone,
  promptsForMicrophone: false,
  // Like a socket, the thread keeps the process alive until the chat ends.
  async startWorker(onNews, onCrash) {
    const worker = startWorker("voip/threads/node/voip.js", THREAD_NAME);
    stopBeforeExit(worker);
    let cause = "it exited";
    worker.on("message", onNews);
    worker.on("error", (thrown) => {
      cause = messageOf(thrown);
    });
    worker.once("exit", () => onCrash(cause));
    return { post: (order, transfer) => worker.postMessage(order, transfer as never), stop: () => worker.terminate() };
  },
};

/**
 * Connects to the ticket's relay, and resolves when the room is known and the microphone is open. It rejects with the
 * code `"connection-failed"` or `"ticket-refused"`. A microphone that fails is an `"error"` event, and listening works.
 */
export function joinVoip(mixer: Mixer, options: VoipOptions): Promise<Chat> {
  return Chat.join(platform, mixer, options);
}
