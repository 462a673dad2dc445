import { messageOf } from "../../protocol/errors.ts";
import { BLOCK_FRAMES } from "../../protocol/limits.ts";
import { importAsIs } from "../modules.ts";
import type { BlockOrder, FromRenderer, ToRenderer } from "./messages.ts";
import { PulledRenderer } from "./pulled-renderer.ts";

/** Runs the renderer in a Worker with no shared memory, which posts each block to the worklet that ordered it. */
export class PostingLoop {
  readonly #post: (message: FromRenderer) => void;
  readonly #renderer: PulledRenderer;
  readonly #block: Float32Array[];

  constructor(channels: number, post: (message: FromRenderer) => void) {
    this.#post = post;
    this.#renderer = new PulledRenderer(post);
    this.#block = Array.from({ length: channels }, () => new Float32Array(BLOCK_FRAMES));
  }

  /** A port leads to the worklet of a new context. */
  async take(message: ToRenderer | MessagePort): Promise<void> {
    if (message instanceof MessagePort) {
      message.onmessage = ({ data }) => this.#deliver(message, data);
      return;
    }
    const problem =
      message.type === "adopt" ? await importAsIs(message.url).then(() => undefined, messageOf) : undefined;
    if (problem === undefined) this.#renderer.take(message);
    else this.#post({ type: "adopted", contents: [], problem });
  }

  #deliver(worklet: MessagePort, { frames, contextFrame }: BlockOrder): void {
    for (let done = 0; done < frames; done += BLOCK_FRAMES) {
      this.#renderer.contextFrame[0] = contextFrame + done;
      // Silence goes on after the end, so that the worklet plays out the block that it keeps back.
      for (const samples of this.#block) samples.fill(0);
      this.#renderer.fill(this.#block);
      worklet.postMessage(this.#block);
    }
  }
}
