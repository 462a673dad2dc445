import { checkOptions, wrong } from "../../control/check.ts";
import type { Mixer } from "../../control/mixer.ts";
import { TuttiError } from "../../protocol/errors.ts";
import { Chat } from "./chat.ts";
import { VOIP_OPTIONS, type VoipOptions } from "./options.ts";
import { Session } from "./session.ts";
import type { VoipPlatform } from "./thread-line.ts";

/** The chat's functions that depend on the platform. */
export interface VoipApi {
  /**
   * Connects to the ticket's relay, and resolves when the room is known and the microphone is open. It rejects with the
   * code `"connection-failed"` or `"ticket-refused"`. A microphone that fails is an `"error"` event, and listening works.
   */
  joinVoip(mixer: Mixer, options: VoipOptions): Promise<Chat>;
}

export function bindVoipApi(platform: VoipPlatform): VoipApi {
  return {
    async joinVoip(mixer, options) {
      if (typeof mixer?.createQueueBank !== "function") throw wrong("mixer", "a mixer", mixer);
      if (mixer.state === "closed") throw new TuttiError("closed", "The mixer is closed");
      const session = new Session(mixer, platform, checkOptions("joinVoip's options", options, VOIP_OPTIONS));
      const chat = new Chat(session);
      try {
        await session.start();
        await session.admit(session.first, chat);
        return chat;
      } catch (thrown) {
        await session.ended;
        // The chat may have ended before its thread began.
        await session.line.stop();
        throw thrown;
      }
    },
  };
}
