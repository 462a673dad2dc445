import { AudioRing, RingState } from "../../../protocol/audio-ring.ts";
import { contentsOf } from "../../../protocol/definitions.ts";
import { messageOf } from "../../../protocol/errors.ts";
import { BLOCK_FRAMES } from "../../../protocol/limits.ts";
import type { Port } from "../../../protocol/pipe.ts";
import { LoadMeter } from "../../load-meter.ts";
import { importAsIs, importDefinitions } from "../../modules.ts";
import { RenderSession } from "../../render-session.ts";
import type { FromRenderer, ToRenderer, WorkerSetup } from "../messages.ts";
import { nextTask } from "../tasks.ts";

/** Commands are still taken this often while the device asks for nothing, in milliseconds. */
const IDLE_WAIT = 20;
const TIMED_BUFFER_STRIDE = 7;

const clock = (): number => performance.now();

const page = globalThis as unknown as MessagePort;
const post = (message: FromRenderer): void => page.postMessage(message);

/**
 * Runs the renderer in a Worker, ahead of the worklet that drains its ring. A turn of the event loop makes garbage, so
 * it takes one only when a message is known to be waiting.
 */
class RenderLoop {
  readonly #setup: WorkerSetup;
  readonly #load: LoadMeter;
  readonly #inboxes = new WeakMap<Port, unknown[]>();
  #session!: RenderSession;
  #ring!: AudioRing;
  #sampleRate = 0;
  #running = false;
  /** The page first tells of the context after the mixer's first commands, whose slow set-up is then no underrun. */
  #begun = false;
  #messagesHandled = 0;
  #batchIsAwaited = false;

  constructor(setup: WorkerSetup) {
    this.#setup = setup;
    this.#load = new LoadMeter(setup.status, clock, TIMED_BUFFER_STRIDE);
  }

  async take(message: ToRenderer): Promise<void> {
    try {
      if (message.type === "running") [this.#running, this.#begun] = [message.running, true];
      if (message.type === "adopt") await this.#adopt(message.id, message.url);
      this.#messagesHandled = (this.#messagesHandled + 1) | 0;
      if (message.type === "start") await this.#run(message);
    } catch (thrown) {
      post({ type: "failed", message: messageOf(thrown) });
    }
  }

  async #adopt(id: number, url: string): Promise<void> {
    try {
      const definitions = await importDefinitions(url, importAsIs);
      this.#session.renderer.adopt(definitions);
      post({ type: "reply", id, contents: contentsOf(definitions) });
    } catch (thrown) {
      post({ type: "refusal", id, message: messageOf(thrown) });
    }
  }

  async #run({ id, config, game }: Extract<ToRenderer, { type: "start" }>): Promise<void> {
    const session = new RenderSession({ config, clock, status: this.#setup.status, pollPort: this.#pollPort });
    this.#session = session;
    this.#ring = new AudioRing(this.#setup.ring, config.channels);
    this.#sampleRate = config.sampleRate;
    session.connectGame(game);
    post({ type: "reply", id, contents: [] });
    try {
      while (this.#isOpen) {
        this.#runUntilMessage();
        await nextTask();
        session.poll();
      }
    } finally {
      this.#ring.state = RingState.Finished;
      session.close();
    }
  }

  get #isOpen(): boolean {
    const { closing, closed } = this.#session.renderer;
    return !(this.#running ? closed : closing);
  }

  #runUntilMessage(): void {
    const { messageCount } = this.#setup;
    do {
      this.#batchIsAwaited = false;
      this.#renderOrSleep();
      this.#session.poll();
    } while (this.#isOpen && !this.#batchIsAwaited && Atomics.load(messageCount, 0) === this.#messagesHandled);
  }

  #renderOrSleep(): void {
    const ring = this.#ring;
    const { renderer } = this.#session;
    const { bufferFrames } = this.#setup;
    const { wakes } = ring;
    if (this.#begun && ring.framesDue(bufferFrames) > 0) {
      this.#load.begin();
      for (let done = 0; done < bufferFrames; done += BLOCK_FRAMES) ring.push(renderer.render());
      this.#load.end(bufferFrames, this.#sampleRate);
      this.#session.ship();
    } else {
      if (!this.#running) renderer.finishUploads();
      this.#session.ship();
      ring.wait(wakes, IDLE_WAIT);
    }
  }

  /** A browser hands over messages from the event loop only, so a port that has none yet asks for a turn of it. */
  readonly #pollPort = (port: Port): unknown => {
    if (!this.#inboxes.has(port)) {
      const inbox: unknown[] = [];
      this.#inboxes.set(port, inbox);
      port.onmessage = ({ data }) => inbox.push(data);
    }
    const message = this.#inboxes.get(port)?.shift();
    this.#batchIsAwaited ||= message === undefined;
    return message;
  };
}

page.onmessage = ({ data: setup }: MessageEvent<WorkerSetup>) => {
  const loop = new RenderLoop(setup);
  page.onmessage = ({ data }) => loop.take(data);
};
page.postMessage("loaded");
