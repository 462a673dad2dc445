import { contentsOf, registry } from "../../protocol/definitions.ts";
import { messageOf } from "../../protocol/errors.ts";
import { Status } from "../../protocol/events.ts";
import { BLOCK_FRAMES } from "../../protocol/limits.ts";
import { LoadMeter } from "../load-meter.ts";
import { RenderSession } from "../render-session.ts";
import type { FromWorklet, ToWorklet } from "./messages.ts";

/** The page is sent the renderer's figures after this many blocks. */
const STATUS_BLOCKS = 16;

/** Runs the renderer in an AudioWorklet. */
export class MixerProcessor extends AudioWorkletProcessor {
  #session: RenderSession | undefined;
  #load: LoadMeter | undefined;
  #sampleRate = 0;
  #silent = false;
  #running = false;
  #done = false;
  #adopted = 0;
  #blocksToStatus = 0;
  /** The last block, of which `#restFrames` are still to be played: a browser's blocks need not be the renderer's. */
  #rest: Float32Array[] = [];
  #restFrames = 0;

  constructor() {
    super();
    this.port.onmessage = ({ data }: MessageEvent<ToWorklet>) => {
      try {
        this.#take(data);
      } catch (thrown) {
        this.#fail(thrown);
      }
    };
  }

  process(_inputs: Float32Array[][], outputs: Float32Array[][]): boolean {
    if (!this.#session || this.#done) return !this.#done;
    try {
      this.#fill(this.#session, outputs[0]);
    } catch (thrown) {
      this.#fail(thrown);
    }
    return true;
  }

  #take(message: ToWorklet): void {
    if (message.type === "start") {
      const { config, game, silent } = message;
      this.#session = new RenderSession({ config, onBatch: () => this.#catchUpIfStill() });
      this.#session.connectGame(game);
      this.#load = new LoadMeter(this.#session.renderer.status, Date.now, 1);
      this.#rest = Array.from({ length: config.channels }, () => new Float32Array(BLOCK_FRAMES));
      this.#sampleRate = config.sampleRate;
      this.#silent = silent;
      this.#catchUpIfStill();
    } else if (message.type === "running") {
      this.#running = message.running;
      this.#catchUpIfStill();
    } else {
      const added = registry().slice(this.#adopted);
      this.#adopted += added.length;
      this.#session?.renderer.adopt(added);
      this.#post({ type: "adopted", contents: contentsOf(added) });
    }
  }

  #catchUpIfStill(): void {
    const session = this.#session;
    if (this.#running || !session) return;
    session.renderer.finishUploads();
    this.#postStatus(session, 0);
    session.ship();
    if (session.renderer.closing) this.#finish(session);
  }

  #fill(session: RenderSession, output: Float32Array[]): void {
    const { length } = output[0];
    this.#load?.begin();
    for (let done = 0; done < length; ) {
      if (this.#restFrames === 0) this.#renderBlock(session, done);
      const frames = Math.min(this.#restFrames, length - done);
      for (let channel = 0; channel < output.length && !this.#silent; channel++) {
        const [from, to] = [this.#rest[channel], output[channel]];
        for (let i = 0, first = BLOCK_FRAMES - this.#restFrames; i < frames; i++) to[done + i] = from[first + i];
      }
      this.#restFrames -= frames;
      done += frames;
    }
    this.#load?.end(length, this.#sampleRate);
    session.ship();
    if (session.renderer.closed) this.#finish(session);
  }

  /** `offset` is the block's place in the browser's. */
  #renderBlock(session: RenderSession, offset: number): void {
    const block = session.renderer.render();
    for (let channel = 0; channel < block.length; channel++) this.#rest[channel].set(block[channel]);
    this.#restFrames = BLOCK_FRAMES;
    // Before the reports, so that the figures are up to date when a promise resolves.
    if (this.#blocksToStatus-- === 0 || session.renderer.reports.urgent)
      this.#postStatus(session, offset + BLOCK_FRAMES);
  }

  /** `offset` is the place of the renderer's next frame in the browser's block. */
  #postStatus({ renderer: { status } }: RenderSession, offset: number): void {
    this.#blocksToStatus = STATUS_BLOCKS;
    this.#post({ type: "status", status, frameOffset: currentFrame + offset - status[Status.Frame] });
  }

  #finish(session: RenderSession): void {
    this.#done = true;
    session.close();
  }

  #fail(thrown: unknown): void {
    this.#post({ type: "failed", message: messageOf(thrown) });
    if (this.#session) this.#finish(this.#session);
  }

  #post(message: FromWorklet): void {
    this.port.postMessage(message);
  }
}
