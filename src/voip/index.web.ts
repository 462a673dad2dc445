import type { Mixer } from "../platform/addon.ts";
import { Chat } from "./chat/chat.ts";
import type { VoipPlatform } from "./chat/local-player.ts";
import { THREAD_NAME } from "./chat/messages.ts";
import type { VoipOptions } from "./chat/options.ts";
import { serveDialler } from "./link/web/dial.ts";
import { createMicrophone } from "./microphone/web/index.ts";
import { startThread } from "./web-threads.ts";

export * from "./exports.ts";
export { createMicrophone, listMicrophones } from "./microphone/web/index.ts";

const platform: VoipPlatform = {
  createMicrophone,
  promptsForMicrophone: true,
  async startWorker() {
    const { channel, started, ended } = startThread("voip", THREAD_NAME);
    const worker = await started;
    const hangUp = serveDialler(channel);
    const stop = (): void => {
      worker.terminate();
      hangUp();
    };
    return { channel, ended, stop };
  },
};

export function joinVoip(mixer: Mixer, options: VoipOptions): Promise<Chat> {
  return Chat.join(platform, mixer, options);
}
