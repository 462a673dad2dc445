import { Status } from "../../protocol/events.ts";
import type { FromRenderer, ToRenderer } from "./messages.ts";
import type { Figures, TakeMessage } from "./render-thread.ts";

/** The figures of a render thread that shares no memory with the page, from its messages. */
export class PostedFigures implements Figures {
  readonly status = new Float64Array(Status.Count);
  underruns = 0;
  context!: BaseAudioContext;
  aheadFrames: number;
  readonly #takeOther: TakeMessage;
  #clock = { frameOffset: 0, still: true };

  constructor(aheadFrames: number, takeOther: TakeMessage) {
    this.aheadFrames = aheadFrames;
    this.#takeOther = takeOther;
  }

  /** By the context's clock, which goes on while the page is too busy to take messages. */
  get takenFrame(): number {
    const { currentTime, sampleRate } = this.context;
    const running = this.#clock.still ? 0 : Math.round(currentTime * sampleRate) - this.#clock.frameOffset;
    return Math.max(0, this.status[Status.Frame] - this.aheadFrames, running);
  }

  /** Lets a drain that has no shared ring order blocks from the render thread, and goes by its context's clock. */
  joinDrain(drain: AudioWorkletNode, thread: Worker | MessagePort): void {
    const { port1, port2: port } = new MessageChannel();
    this.context = drain.context;
    drain.port.onmessage = this.onMessage;
    drain.port.postMessage(port1, [port1]);
    thread.postMessage({ type: "serve", port } satisfies ToRenderer, [port]);
  }

  readonly onMessage = ({ data }: MessageEvent<FromRenderer>): void => {
    if (data.type === "status") {
      this.status.set(data.status);
      this.#clock = data;
    } else if (data.type === "underruns") {
      this.underruns += data.count;
    } else {
      this.#takeOther(data);
    }
  };
}
