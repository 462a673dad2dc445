import { contentsOf } from "../../../protocol/definitions.ts";
import { messageOf } from "../../../protocol/errors.ts";
import { BLOCK_FRAMES } from "../../../protocol/limits.ts";
import { Status } from "../../../protocol/reports.ts";
import { LoadMeter } from "../../load-meter.ts";
import { claimDefinitions } from "../../modules.ts";
import { RenderSession } from "../../render-session.ts";
import {
  type FromRenderer,
  MIXER_PROCESSOR,
  type ToRenderer,
  type WorkletNews,
  type WorkletStatus,
} from "../messages.ts";

/** The page is sent the renderer's figures after this many blocks. */
const STATUS_BLOCKS = 16;

const clock = (): number => Date.now();

/** Runs the renderer in an AudioWorklet, and posts its figures to the page. */
class MixerProcessor extends AudioWorkletProcessor {
  #session: RenderSession | undefined;
  #load: LoadMeter | undefined;
  #running = false;
  #done = false;
  /** Whether the last block left time where it was, as it does while the mixer is suspended. */
  #idle = false;
  #blocksToStatus = 0;
  /** The last block, of which `#restFrames` are still to be played: a browser's blocks need not be the renderer's. */
  #rest: Float32Array[] = [];
  #restFrames = 0;

  constructor() {
    super();
    this.port.onmessage = ({ data }) => {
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

  #take(message: ToRenderer): void {
    if (message.type === "start") {
      const { config, game } = message;
      this.#session = new RenderSession({
        config,
        clock,
        onBatch: () => this.#catchUpIfStill(),
        onError: (thrown) => this.#fail(thrown),
      });
      this.#session.connectGame(game);
      this.#load = new LoadMeter(this.#session.renderer.status, clock, 1);
      this.#rest = Array.from({ length: config.channels }, () => new Float32Array(BLOCK_FRAMES));
      this.#catchUpIfStill();
      this.#post({ type: "reply", id: message.id, contents: [] });
    } else if (message.type === "running") {
      this.#running = message.running;
      this.#blocksToStatus = 0;
      this.#catchUpIfStill();
    } else if (message.type === "ping") {
      this.#post({ type: "pong" });
    } else {
      const definitions = claimDefinitions(message.url);
      if (definitions.length === 0) this.#post({ type: "globals", names: Object.getOwnPropertyNames(globalThis) });
      this.#session?.renderer.adopt(definitions);
      this.#post({ type: "reply", id: message.id, contents: contentsOf(definitions) });
    }
  }

  #post(message: FromRenderer | WorkletStatus | WorkletNews): void {
    this.port.postMessage(message);
  }

  #catchUpIfStill(): void {
    const session = this.#session;
    if (this.#running || !session || this.#done) return;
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
      for (let channel = 0; channel < output.length; channel++) {
        const from = this.#rest[channel];
        const to = output[channel];
        for (let i = 0, first = BLOCK_FRAMES - this.#restFrames; i < frames; i++) to[done + i] = from[first + i];
      }
      this.#restFrames -= frames;
      done += frames;
    }
    this.#load?.end(length, sampleRate);
    session.ship();
    // Not before a silent block, so that all of the fade has been played.
    if (session.renderer.closed && this.#idle) this.#finish(session);
  }

  /** `offset` is the block's place in the browser's. */
  #renderBlock(session: RenderSession, offset: number): void {
    const { status } = session.renderer;
    const frame = status[Status.Frame];
    const wasIdle = this.#idle;
    const block = session.renderer.render();
    this.#idle = status[Status.Frame] === frame;
    for (let channel = 0; channel < block.length; channel++) this.#rest[channel].set(block[channel]);
    this.#restFrames = BLOCK_FRAMES;
    // Before the reports, so that the figures are up to date when a promise resolves.
    if (this.#blocksToStatus-- === 0 || session.renderer.reports.urgent || this.#idle !== wasIdle)
      this.#postStatus(session, offset + BLOCK_FRAMES);
  }

  /** `offset` is the place of the renderer's next frame in the browser's block. */
  #postStatus({ renderer: { status } }: RenderSession, offset: number): void {
    this.#blocksToStatus = STATUS_BLOCKS;
    const frameOffset = currentFrame + offset - status[Status.Frame];
    this.#post({ type: "status", status, frameOffset, still: this.#idle || !this.#running });
  }

  #finish(session: RenderSession): void {
    this.#done = true;
    session.close();
  }

  #fail(thrown: unknown): void {
    this.#post({ type: "failed", message: messageOf(thrown) });
    if (this.#session) this.#finish(this.#session);
  }
}

registerProcessor(MIXER_PROCESSOR, MixerProcessor);
