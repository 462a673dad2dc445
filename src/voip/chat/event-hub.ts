import { Emitter, messageOf } from "../../platform/addon.ts";
import type { ChatEvents, VoipWarning } from "./types.ts";

export const PLAYER_EVENTS = ["state", "error"] as const;
const CHAT_EVENTS = [...PLAYER_EVENTS, "talker", "talkerLeft", "speaking", "audio", "warning"] as const;

/** A chat's events, with the console standing in where nobody listens for trouble. */
export class ChatEventHub extends Emitter<ChatEvents> {
  readonly #warned = new Set<string>();

  constructor() {
    super(CHAT_EVENTS, (name, thrown) => this.reportListener(name, thrown));
  }

  warn(warning: VoipWarning): void {
    if (!this.emit("warning", warning)) console.warn(`Tutti: ${warning.message}`);
  }

  /** For what may go wrong on every frame of a game. */
  warnOnce(warning: VoipWarning): void {
    if (this.#warned.has(warning.message)) return;
    this.#warned.add(warning.message);
    this.warn(warning);
  }

  reportListener(name: string, thrown: unknown): void {
    const message = `A listener to the chat's "${name}" threw: ${messageOf(thrown)}`;
    if (name === "warning") console.warn(`Tutti: ${message}`);
    else this.warnOnce({ code: "callback-failed", message });
  }

  readonly ignoreBadValue = (name: string): void => {
    const message = `${name} was given something other than finite numbers, and keeps its last value.`;
    this.warnOnce({ code: "bad-value", message });
  };
}
