import { BatchWriter, forEachRecord } from "../../protocol/batch.ts";
import type { RenderConfig } from "../../protocol/config.ts";
import { type CommandTest, plainCommands, setsUpEffect } from "./plain-commands.ts";

/** What the commands wait for, and where they go. */
export interface Destination {
  send(commands: BatchWriter): void;
  /** Adds the rest of the renderer to its first part. */
  fetchRest(): Promise<unknown>;
  /** The rest could not be fetched. Unless the failure `isFatal`, the commands have gone on without their effects. */
  fetchFailed(thrown: unknown, isFatal: boolean): void;
}

/** A copy with some of the records. */
function select(batch: BatchWriter, keeps: CommandTest): BatchWriter {
  const copy = new BatchWriter();
  forEachRecord(batch, (code, values) => {
    if (!keeps(code, values)) return;
    const at = copy.add(code, values.length);
    copy.words.set(values, at);
  });
  copy.attachments = [...batch.attachments];
  copy.transfer = [...batch.transfer];
  return copy;
}

function hasOnly(batch: BatchWriter, test: CommandTest): boolean {
  let all = true;
  forEachRecord(batch, (code, values) => {
    all &&= test(code, values);
  });
  return all;
}

/**
 * A browser's render thread starts with the part of the renderer that plays plain sounds. When a command first needs
 * more, the rest is fetched, and the commands wait here meanwhile, in order.
 */
export class HeldCommands {
  readonly #destination: Destination;
  readonly #isPlain: CommandTest;
  #isWhole = false;
  #loading: Promise<void> | undefined;
  #held: BatchWriter[] | undefined;
  /** The opening commands that no plain sound depends on, such as those for the mixer's own reverb and EQ. */
  #setAside: BatchWriter | undefined;

  constructor(config: RenderConfig, destination: Destination) {
    this.#isPlain = plainCommands(config);
    this.#destination = destination;
  }

  /** Resolves when the renderer is whole. */
  load(): Promise<void> {
    this.#loading ??= this.#destination.fetchRest().then(
      () => {
        this.#isWhole = true;
        if (this.#setAside) this.#destination.send(this.#setAside);
        this.release();
      },
      (thrown: unknown) => {
        this.#loading = undefined;
        throw thrown;
      },
    );
    return this.#loading;
  }

  /** `wantsRest` fetches it even for plain commands. */
  send(commands: BatchWriter, wantsRest: boolean): void {
    if (this.#isWhole) {
      this.#destination.send(commands);
    } else if (!this.#setAside) {
      // The mixer's opening commands.
      this.#setAside = select(commands, (code, values) => !this.#isPlain(code, values));
      this.#destination.send(select(commands, this.#isPlain));
    } else if (this.#held) {
      this.#held.push(select(commands, () => true));
    } else if (hasOnly(commands, this.#isPlain) && !wantsRest) {
      this.#destination.send(commands);
    } else {
      this.#held = [select(commands, () => true)];
      this.load().catch((thrown: unknown) => {
        const canPlayDry: CommandTest = (code, values) => this.#isPlain(code, values) || setsUpEffect(code, values);
        const isFatal = this.#held?.some((batch) => !hasOnly(batch, canPlayDry)) ?? false;
        this.release();
        this.#destination.fetchFailed(thrown, isFatal);
      });
    }
  }

  /** Sends the waiting commands that the renderer can carry out. */
  release(): void {
    for (const commands of this.#held ?? [])
      this.#destination.send(this.#isWhole ? commands : select(commands, this.#isPlain));
    this.#held = undefined;
  }
}
