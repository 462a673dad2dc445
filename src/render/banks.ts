import { RECORD_HEADER } from "../protocol/batch.ts";
import { type BankMessage, Command, NONE, Pose } from "../protocol/commands.ts";
import { QueueBank } from "../sources/queue-bank.ts";
import type { Stages } from "./stages.ts";

/** A renderer's queue banks, and the commands for them. */
export class Banks {
  readonly #stages: Stages;
  readonly #byId = new Map<number, QueueBank>();
  #all: QueueBank[] = [];

  constructor(stages: Stages) {
    this.#stages = stages;
  }

  run(code: number, words: Float64Array, at: number, attachments: readonly unknown[]): void {
    const { library, voices, director } = this.#stages;
    const first = words[at] | 0;
    const second = words[at + 1] | 0;
    const bank = this.#byId.get(first);
    if (code === Command.CreateBank) {
      const settings = attachments[first] as BankMessage;
      this.#byId.set(second, new QueueBank(library.feeds.converter, settings, (slot) => voices.rouse(slot)));
      this.#all = [...this.#byId.values()];
    } else if (code === Command.BankSamples) {
      bank?.write(second, words, at + 2, (words[at - 1] | 0) - RECORD_HEADER - 2);
    } else if (code === Command.BankPlace) {
      const slot = bank?.find(second)?.reader ?? NONE;
      if (slot !== NONE) director.placements.setVoice(slot, Pose.Position, words, at + 2);
    } else if (code === Command.BankAlign) {
      bank?.align(second, words[at + 2] | 0);
    } else if (code === Command.CreateBankQueue) {
      if (bank) library.hold(second, bank.createQueue(second));
    } else if (code === Command.BankListen) {
      bank?.listen();
    } else {
      bank?.unload();
      this.#byId.delete(first);
      this.#all = [...this.#byId.values()];
    }
  }

  beginBlock(): void {
    for (let i = 0; i < this.#all.length; i++) this.#all[i].beginBlock();
  }

  endBlock(): void {
    const { submixes } = this.#stages.graph;
    for (let i = 0; i < this.#all.length; i++) {
      const bank = this.#all[i];
      bank.endBlock(bank.monitor === NONE ? NONE : (submixes[bank.monitor]?.rows.address ?? NONE));
    }
  }
}
