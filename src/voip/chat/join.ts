import type { Mixer } from "../../platform/addon.ts";
import { checkOptions, TuttiError, wrong } from "../../platform/addon.ts";
import { Chat } from "./chat.ts";
import { VOIP_OPTIONS, type VoipOptions } from "./options.ts";
import { Session } from "./session.ts";
import type { VoipPlatform } from "./thread-line.ts";

export function bindJoinVoip(platform: VoipPlatform): (mixer: Mixer, options: VoipOptions) => Promise<Chat> {
  return async (mixer, options) => {
    if (!mixer?.core) throw wrong("mixer", "a mixer", mixer);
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
  };
}
