import { FRAMES, ROW } from "../kernels/layout.ts";
import type { Peer, Workspace } from "../kernels/workspace.ts";
import type { PipeEnd } from "../protocol/pipe.ts";
import { Take } from "../protocol/recorder.ts";

/** Sends a submix's frames straight to another thread, while its gate is open. It starts shut. */
export class PipeTap {
  readonly id: number;
  readonly #workspace: Workspace;
  readonly #row: number;
  readonly #peer: Peer;
  #passing = false;

  constructor(workspace: Workspace, id: number, row: number, end: PipeEnd) {
    this.#workspace = workspace;
    this.id = id;
    this.#row = row;
    this.#peer = workspace.connect(end);
  }

  /** The change counts from `framesAgo` before the end of the last block. */
  gate(passing: boolean, framesAgo: number): void {
    if (passing === this.#passing) return;
    this.#passing = passing;
    if (passing) this.#sendLast(framesAgo);
    else this.#peer.outbox.addPair(Take.Rewind, framesAgo, 0);
  }

  feed(): void {
    if (this.#passing) this.#sendLast(FRAMES);
  }

  close(): void {
    this.#peer.close();
  }

  #sendLast(frames: number): void {
    const { memory, config } = this.#workspace;
    const { outbox } = this.#peer;
    let at = outbox.add(Take.Samples, config.channels * frames);
    const { words } = outbox;
    const { floats } = memory;
    for (let channel = 0, end = this.#row + FRAMES; channel < config.channels; channel++, end += ROW) {
      for (let i = end - frames; i < end; i++) words[at++] = floats[i];
    }
  }
}
