import { Command } from "../protocol/commands.ts";
import { takingTurns } from "../protocol/requests.ts";
import type { Link, MixerState } from "./link.ts";

/** Suspends and resumes a mixer, one change at a time. */
export class Suspension {
  readonly #link: Link;
  readonly #onChange: () => void;
  #wanted = false;
  #sent = false;
  readonly #inTurn = takingTurns();
  #onStill: (() => void) | undefined;

  constructor(link: Link, onChange: () => void) {
    this.#link = link;
    this.#onChange = onChange;
    link.on({ Suspended: () => this.#markStill() });
  }

  get state(): MixerState {
    return this.#link.closed ? "closed" : this.#wanted ? "suspended" : this.#link.host.state;
  }

  change(suspended: boolean): Promise<void> {
    this.#wanted = suspended;
    this.#onChange();
    return this.#inTurn(() => this.#catchUp());
  }

  /** The renderer has faded out. */
  #markStill(): void {
    this.#onStill?.();
    this.#onStill = undefined;
  }

  /** A renderer that is locked or closed will never say that it has faded out. */
  checkStill(): void {
    if (this.#link.closed || this.#link.host.state === "locked") this.#markStill();
  }

  async #catchUp(): Promise<void> {
    const link = this.#link;
    if (this.#sent === this.#wanted || link.closed) return;
    this.#sent = this.#wanted;
    link.send(Command.Suspend, { suspended: this.#sent });
    if (this.#sent) {
      await new Promise<void>((resolve) => {
        this.#onStill = resolve;
        this.checkStill();
      });
    }
    if (!link.closed) await link.host.rest?.(this.#sent);
  }
}
