import { EventEmitter, messageOf, type Warning } from "../platform/addon.ts";

/** The events of a chat, a microphone or a relay. A warning that nobody listens for goes to the console. */
export class WarningEmitter<Events extends { warning: Warning<string> }> extends EventEmitter<Events> {
  readonly #owner: string;
  readonly #warned = new Set<string>();

  /** `owner` is what warnings call it, such as "chat". */
  constructor(owner: string, names: readonly (keyof Events)[]) {
    super(names, (name, thrown) => this.reportListener(name as string, thrown));
    this.#owner = owner;
  }

  warn(code: Events["warning"]["code"], message: string): void {
    if (!this.emit("warning", { code, message })) console.warn(`Tutti: ${message}`);
  }

  /** For what may go wrong on every frame of a game. It warns once for each `topic`. */
  warnOnce(code: Events["warning"]["code"], message: string, topic = message): void {
    if (this.#warned.has(topic)) return;
    this.#warned.add(topic);
    this.warn(code, message);
  }

  reportListener(name: string, thrown: unknown): void {
    const message = `A listener to the ${this.#owner}'s "${name}" threw: ${messageOf(thrown)}`;
    if (name === "warning") console.warn(`Tutti: ${message}`);
    else this.warnOnce("callback-failed", message);
  }

  ignoreBadValue(name: string): void {
    this.warnOnce("bad-value", `${name} was given something other than finite numbers, and keeps its last value.`);
  }
}
