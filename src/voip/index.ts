import type { Mixer } from "../platform/addon.ts";
import { Chat } from "./chat/chat.ts";
import type { VoipPlatform } from "./chat/local-player.ts";
import { THREAD_NAME } from "./chat/messages.ts";
import type { VoipOptions } from "./chat/options.ts";
import { createMicrophone } from "./microphone/node/index.ts";
import { startThread, stopBeforeExit } from "./node-threads.ts";

export * from "./exports.ts";
export { createMicrophone, listMicrophones } from "./microphone/node/index.ts";

const platform: VoipPlatform = {
  createMicrophone,
  promptsForMicrophone: false,
  async startWorker() {
    const { worker, channel, ended } = startThread("voip/threads/node/voip.js", THREAD_NAME);
    stopBeforeExit(worker);
    return { channel, ended: ended.then((cause) => cause ?? "it exited"), stop: () => worker.terminate() };
  },
};

/**
 * Connects to the ticket's relay, and resolves when the room is known and the microphone is open. It rejects with the
 * code `"connection-failed"` or `"ticket-refused"`. A microphone that fails is an `"error"` event, and listening works.
 */
export function joinVoip(mixer: Mixer, options: VoipOptions): Promise<Chat> {
  return Chat.join(platform, mixer, options);
}
