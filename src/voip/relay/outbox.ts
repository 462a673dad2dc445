import { isVector, type Vector } from "../../platform/addon.ts";
import type { Command } from "./messages.ts";
import { checkSettings, type PlayerSettings } from "./settings.ts";

/** Three numbers that are no place, as physics gives when it goes wrong. Anything else is a mistake, and throws. */
function isGlitch(position: Vector | null | undefined): boolean {
  if (!position || isVector(position)) return false;
  return typeof position.x === "number" && typeof position.y === "number" && typeof position.z === "number";
}

/** Gathers the game's commands. Only moves wait, since a game makes hundreds a tick and each message wakes the relay. */
export class Outbox {
  readonly #send: (commands: Command[]) => void;
  readonly #warn: (message: string) => void;
  /** Those who have a position. A first one decides whether they are heard at all, so it is no mere move. */
  readonly #placed = new Set<string>();
  #commands: Command[] = [];
  #warned = false;

  constructor(send: (commands: Command[]) => void, warn: (message: string) => void) {
    this.#send = send;
    this.#warn = warn;
  }

  /** Checks the settings too. */
  update(player: string, settings: PlayerSettings): void {
    const checked = checkSettings(this.#withoutGlitches(player, settings));
    const command: Command = { type: "update", player, settings: checked };
    if (!this.#isMove(player, checked)) this.send(command);
    else if (this.#commands.push(command) === 1) queueMicrotask(() => this.flush());
  }

  /** Leaves at once, behind the moves that came before it. */
  send(command: Command): void {
    const position = command.type === "remove" ? null : "settings" in command ? command.settings?.position : undefined;
    if ("player" in command && position !== undefined) this.#placed[position ? "add" : "delete"](command.player);
    this.#commands.push(command);
    this.flush();
  }

  flush(): void {
    const commands = this.#commands;
    this.#commands = [];
    if (commands.length > 0) this.#send(commands);
  }

  #isMove(player: string, settings: PlayerSettings): boolean {
    for (const name in settings) if (name !== "position" && name !== "loudspeakers") return false;
    return settings.position === undefined || (settings.position !== null && this.#placed.has(player));
  }

  #withoutGlitches(player: string, settings: PlayerSettings): PlayerSettings {
    const lost = isGlitch(settings?.position);
    const strayed = Array.isArray(settings?.loudspeakers) && settings.loudspeakers.some((l) => isGlitch(l?.position));
    if (!lost && !strayed) return settings;
    if (!this.#warned) this.#warn(`a position for ${JSON.stringify(player)} is not finite, so the last one is kept`);
    this.#warned = true;
    return { ...settings, ...(lost && { position: undefined }), ...(strayed && { loudspeakers: undefined }) };
  }
}
