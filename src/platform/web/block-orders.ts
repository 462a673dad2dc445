import { type AudioRing, RingState } from "../../protocol/audio-ring.ts";
import { BLOCK_FRAMES } from "../../protocol/limits.ts";
import type { BlockOrder, FromRenderer } from "./messages.ts";

/** Worklet. Keeps a ring of its own filled by messages, for a render worker that shares no memory with it. */
export class BlockOrders {
  readonly #page: MessagePort;
  readonly #ring: AudioRing;
  readonly #bufferFrames: number;
  #worker: MessagePort | undefined;
  #framesOnOrder = 0;
  #toldUnderruns = 0;

  constructor(page: MessagePort, ring: AudioRing, bufferFrames: number) {
    this.#page = page;
    this.#ring = ring;
    this.#bufferFrames = bufferFrames;
    page.onmessage = ({ data: worker }: MessageEvent<MessagePort | null>) => {
      if (!worker) {
        ring.state = RingState.Aborted;
        return;
      }
      this.#worker = worker;
      worker.onmessage = ({ data: block }) => {
        this.#framesOnOrder -= BLOCK_FRAMES;
        ring.push(block);
      };
    };
  }

  topUp(): void {
    const { capacity, fill, underruns } = this.#ring;
    const ahead = fill + this.#framesOnOrder;
    if (!this.#worker || capacity - ahead < this.#bufferFrames) return;
    this.#worker.postMessage({ frames: capacity - ahead, contextFrame: currentFrame + ahead } satisfies BlockOrder);
    this.#framesOnOrder += capacity - ahead;
    if (underruns === this.#toldUnderruns) return;
    this.#page.postMessage({ type: "underruns", count: underruns - this.#toldUnderruns } satisfies FromRenderer);
    this.#toldUnderruns = underruns;
  }
}
