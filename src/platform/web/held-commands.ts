import { BatchWriter } from "../../protocol/batch.ts";
import type { EffectKindMessage } from "../../protocol/commands.ts";
import type { ModuleContents } from "../../protocol/definitions.ts";

/**
 * A browser's render thread starts without most built-in effects and sources. When a command first needs one, they are
 * fetched, and the commands wait here meanwhile, in order.
 */
export class HeldCommands {
  readonly #send: (commands: BatchWriter) => void;
  readonly #load: () => Promise<void>;
  /** What the render thread has without them, by kind and name. */
  readonly #present = new Set(["effect eq", "effect limiter", "effect reverb"]);
  #loading: Promise<void> | undefined;
  #held: BatchWriter[] | undefined;

  constructor(send: (commands: BatchWriter) => void, load: () => Promise<void>) {
    this.#send = send;
    this.#load = load;
  }

  noteModule(contents: ModuleContents): void {
    for (const { kind, signature } of contents) this.#present.add(`${kind} ${signature.name}`);
  }

  load(): Promise<void> {
    this.#loading ??= this.#load().catch((thrown: unknown) => {
      this.#loading = undefined;
      throw thrown;
    });
    return this.#loading;
  }

  /** `onFailure` is called if they can't be fetched. */
  send(commands: BatchWriter, onFailure: (error: unknown) => void): void {
    if (!this.#loading && commands.attachments.some(this.#isMissing)) {
      this.#held = [];
      void this.load()
        .catch(onFailure)
        .then(() => this.release());
    }
    if (!this.#held) this.#send(commands);
    else this.#held.push(Object.assign(new BatchWriter(), commands.snapshot(), { transfer: commands.transfer }));
  }

  release(): void {
    for (const commands of this.#held ?? []) this.#send(commands);
    this.#held = undefined;
  }

  readonly #isMissing = (attachment: unknown): boolean => {
    const { kind, name } = (attachment ?? {}) as EffectKindMessage;
    return (kind === "effect" || kind === "source") && !this.#present.has(`${kind} ${name}`);
  };
}
