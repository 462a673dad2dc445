import type { Worker } from "node:worker_threads";
import type { Host, HostListener, OutputInfo, OutputState } from "../../control/host.ts";
import type { MixerPlan } from "../../control/mixer-options.ts";
import { ADAPTIVE_BUFFERS, AudioRing, RingState } from "../../protocol/audio-ring.ts";
import type { Batch, BatchWriter } from "../../protocol/batch.ts";
import type { ModuleContents } from "../../protocol/definitions.ts";
import { messageOf, type PackedError, TuttiError, unpackError } from "../../protocol/errors.ts";
import type { RenderConfig } from "../../protocol/limits.ts";
import { createPipeEnds, Pipe, type PipeEnd } from "../../protocol/pipe.ts";
import { Status } from "../../protocol/reports.ts";
import { Requests } from "../../protocol/requests.ts";
import { Watchdog } from "../watchdog.ts";
import { chooseOutput, type RunningOutput, startOutput } from "./output/start.ts";
import type { OutputNews, RingSetup } from "./output/supervisor.ts";
import { nodeRuntime } from "./runtime.ts";
import { endOf, pollPort, startWorker } from "./workers.ts";

/** The render worker's `workerData`. */
export interface RenderSetup extends RingSetup {
  readonly game: PipeEnd;
  readonly status: Float64Array;
}

/** Asks the render worker to import a module. */
export type ModuleRequest = { id: number; url: string };
export type ModuleReply = { id: number } & ({ contents: ModuleContents } | { error: PackedError });

/** Commands: some 20,000 moves in one tick. Reports: more than a second of a stereo tap. */
const RING_WORDS = { forth: 2 ** 17, back: 2 ** 17 };
/** How long a closing mixer waits for a thread that is stuck, in milliseconds. */
const CLOSE_PATIENCE = 3000;

/** Runs the renderer in one worker, some buffers ahead of the thread that feeds the device. */
export class WorkerHost implements Host {
  readonly config: RenderConfig;
  readonly status = new Float64Array(new SharedArrayBuffer(8 * Status.Count));
  readonly takenFrame = Number.POSITIVE_INFINITY;
  readonly sharesMemory = true;
  state: OutputState = "running";
  output: OutputInfo = { name: "silent" };
  readonly #bufferFrames: number;
  readonly #ring: AudioRing;
  readonly #pipe: Pipe;
  readonly #render: Worker;
  readonly #modules = new Requests<ModuleContents>();
  readonly #watchdog = new Watchdog(
    () => this.status[Status.Turns],
    (error) => {
      this.#fail(error);
      void this.#render.terminate();
    },
  );
  readonly #renderEnded: Promise<void>;
  readonly #device: RunningOutput;
  /** Resolves when both threads are ready, and rejects with the first failure before that. */
  readonly #ready: Promise<unknown>;
  #onEarlyFailure: ((error: TuttiError) => void) | undefined;
  #listener: HostListener | undefined;
  /** What happened before the game had its mixer, and so a chance to listen. */
  #untold: ((listener: HostListener) => void)[] | undefined = [];
  #schedulableFrame = 0;
  #heardFrame = 0;
  #hasBegun = false;
  #isResting = false;
  #isClosing = false;

  static async start(plan: MixerPlan): Promise<WorkerHost> {
    const host = new WorkerHost(plan);
    try {
      await host.#ready;
      host.#onEarlyFailure = undefined;
      return host;
    } catch (error) {
      void host.#render.terminate();
      await host.close();
      throw error;
    }
  }

  private constructor(plan: MixerPlan) {
    const { config, bufferFrames, bufferCount } = plan;
    const choice = chooseOutput(plan);
    const lead = bufferFrames * (bufferCount ?? ADAPTIVE_BUFFERS);
    const ring = AudioRing.allocate(lead, config.channels, bufferCount ? undefined : config.sampleRate);
    const [near, game] = createPipeEnds(RING_WORDS);
    const setup: RenderSetup = { config, bufferFrames, ring, game, status: this.status };
    this.config = config;
    this.#bufferFrames = bufferFrames;
    this.#ring = new AudioRing(ring, config.channels);
    this.#pipe = new Pipe(near, pollPort);
    this.#render = startWorker(new URL("./threads/render.js", import.meta.url), "Tutti render", setup, [game.port]);
    this.#renderEnded = this.#watch(endOf(this.#render), "render-failed", "The render thread failed");
    void this.#renderEnded.then(() => this.#modules.close(new TuttiError("closed", "The mixer is closed")));
    this.#device = startOutput(choice, { config, bufferFrames, ring }, (news) => this.#takeNews(news));
    void this.#watch(this.#device.ended, "device-failed", "The output failed");
    this.#ready = new Promise((resolve, reject) => {
      this.#onEarlyFailure = reject;
      this.#render.once("message", () => void this.#device.opened.then(resolve));
    });
  }

  /** The ring's count includes the silence of a suspension, which the renderer counts a few buffers earlier. */
  get #playedFrame(): number {
    return this.#ring.framesTaken - this.status[Status.IdleFrames];
  }

  get schedulableFrame(): number {
    const frame = this.#playedFrame + this.#ring.aheadFrames + this.#bufferFrames;
    if (!this.#isResting) this.#schedulableFrame = Math.max(this.#schedulableFrame, frame);
    return this.#schedulableFrame;
  }

  get heardFrame(): number {
    const frame = this.#isResting ? this.status[Status.Frame] : this.#playedFrame - this.#ring.deviceLatency;
    this.#heardFrame = Math.max(this.#heardFrame, frame);
    return this.#heardFrame;
  }

  get latencyFrames(): number {
    return this.#ring.aheadFrames + this.#ring.deviceLatency;
  }

  get underruns(): number {
    return this.#ring.underruns;
  }

  listen(listener: HostListener): void {
    this.#listener = listener;
    this.#pipe.listen(this.#deliver);
    this.#render.on("message", (reply: ModuleReply) => {
      if ("error" in reply) this.#modules.reject(reply.id, unpackError(reply.error));
      else this.#modules.resolve(reply.id, reply.contents);
    });
    setImmediate(() => {
      const untold = this.#untold ?? [];
      this.#untold = undefined;
      for (const tell of untold) tell(listener);
    });
  }

  send(commands: BatchWriter): void {
    this.#pipe.send(commands);
    if (!this.#hasBegun) this.#render.postMessage("begin");
    this.#hasBegun = true;
  }

  async addModule(place: string | URL): Promise<ModuleContents> {
    const url = nodeRuntime.moduleUrl(place);
    const send = (id: number): void => this.#render.postMessage({ id, url } satisfies ModuleRequest);
    return this.#watchdog.admit(() => this.#modules.ask(send));
  }

  async rest(resting: boolean): Promise<void> {
    this.#schedulableFrame = Math.max(this.schedulableFrame, this.status[Status.Frame] + 2 * this.#bufferFrames);
    this.#heardFrame = this.heardFrame;
    this.#isResting = resting;
  }

  async close(): Promise<void> {
    this.#isClosing = true;
    this.#watchdog.stop();
    const giveUp = setTimeout(
      () => {
        this.#ring.state = RingState.Aborted;
        void this.#render.terminate();
        this.#device.abandon();
      },
      CLOSE_PATIENCE + (2000 * this.latencyFrames) / this.config.sampleRate,
    );
    await Promise.allSettled([this.#renderEnded, this.#device.ended]);
    clearTimeout(giveUp);
    this.#pipe.poll(this.#deliver);
    this.#pipe.close();
  }

  readonly #deliver = (batch: Batch): void => this.#listener?.reports(batch);

  #tell(tell: (listener: HostListener) => void): void {
    if (this.#untold) this.#untold.push(tell);
    else if (this.#listener && !this.#isClosing) tell(this.#listener);
  }

  #takeNews({ state, output, warning }: OutputNews): void {
    this.state = state;
    this.output = output;
    this.#tell((listener) => {
      if (warning) listener.warning(warning);
      listener.stateChanged();
    });
  }

  /** Neither thread may end before the mixer closes. */
  async #watch(ended: Promise<void>, code: "render-failed" | "device-failed", title: string): Promise<void> {
    let cause: unknown = "its thread exited";
    try {
      await ended;
      if (this.#isClosing) return;
    } catch (thrown) {
      cause = thrown;
    }
    this.#fail(new TuttiError(code, `${title}: ${messageOf(cause)}`, { cause }));
  }

  #fail(error: TuttiError): void {
    const isFirst = this.#ring.state !== RingState.Aborted;
    this.#ring.state = RingState.Aborted;
    if (!isFirst) return;
    if (this.#onEarlyFailure) this.#onEarlyFailure(error);
    else this.#tell((listener) => listener.failure(error));
  }
}
