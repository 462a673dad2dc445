import { MessageChannel, type MessagePort, type Worker } from "node:worker_threads";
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
import { deferred, settlesWithin } from "../runtime.ts";
import { Watchdog } from "../watchdog.ts";
import { framesAhead } from "./idle-sleep.ts";
import { chooseOutput } from "./output/start.ts";
import type { OutputNews, RingSetup } from "./output/supervisor.ts";
import { nodeRuntime } from "./runtime.ts";
import { endOf, pollPort, startWorker } from "./workers.ts";

/** The render worker's `workerData`. */
export interface RenderSetup extends RingSetup {
  readonly game: PipeEnd;
  readonly status: Float64Array;
  /** Brings each `ModuleRequest`. Deno can't poll a worker's own port. */
  readonly modules: MessagePort;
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
  readonly #moduleChannel = new MessageChannel();
  readonly #watchdog = new Watchdog(
    () => this.status[Status.Turns],
    (error) => {
      this.#fail(error);
      void this.#render.terminate();
    },
  );
  readonly #threadsEnded: Promise<unknown>;
  readonly #opened = deferred();
  readonly #failed = deferred<TuttiError>();
  readonly #abandoned = deferred();
  /** What happens before the game has its mixer, and so a chance to listen, waits for this. */
  readonly #listening = deferred<HostListener>();
  #deliver = (_batch: Batch): void => {};
  #schedulableFrame = 0;
  #heardFrame = 0;
  #hasBegun = false;
  #isResting = false;
  #isClosing = false;

  static async start(plan: MixerPlan): Promise<WorkerHost> {
    const host = new WorkerHost(plan);
    const rendererIsReady = new Promise((resolve) => host.#render.once("message", resolve));
    const failure = await Promise.race([host.#failed.promise, rendererIsReady.then(() => host.#opened.promise)]);
    if (!failure) return host;
    void host.#render.terminate();
    await host.close();
    throw failure;
  }

  private constructor({ config, bufferFrames, bufferCount, output }: MixerPlan) {
    const runOutput = chooseOutput(output, !bufferCount);
    const lead = bufferFrames * (bufferCount ?? ADAPTIVE_BUFFERS);
    const ring = AudioRing.allocate(lead, config.channels, bufferCount ? undefined : config.sampleRate);
    const [near, game] = createPipeEnds(RING_WORDS);
    const modules = this.#moduleChannel.port2;
    const setup: RenderSetup = { config, bufferFrames, ring, game, modules, status: this.status };
    this.config = config;
    this.#bufferFrames = bufferFrames;
    this.#ring = new AudioRing(ring, config.channels);
    this.#pipe = new Pipe(near, pollPort);
    this.#render = startWorker("platform/node/threads/render.js", "Tutti render", setup, [game.port, modules]);
    const rendered = this.#watch(endOf(this.#render), "render-failed", "The render thread failed");
    void rendered.then(() => this.#modules.close(new TuttiError("closed", "The mixer is closed")));
    const played = runOutput({ config, bufferFrames, ring }, (news) => this.#takeNews(news), this.#abandoned.promise);
    this.#threadsEnded = Promise.all([rendered, this.#watch(played, "device-failed", "The output failed")]);
  }

  get #playedFrame(): number {
    return this.#ring.framesTaken + framesAhead(this.status, this.config.sampleRate);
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
    this.#deliver = (batch) => listener.reports(batch);
    this.#pipe.listen(this.#deliver);
    this.#render.on("message", (reply: ModuleReply) => {
      if ("error" in reply) this.#modules.reject(reply.id, unpackError(reply.error));
      else this.#modules.resolve(reply.id, reply.contents);
    });
    void this.#failed.promise.then((error) => this.#tell(() => listener.failure(error)));
    setImmediate(this.#listening.resolve, listener);
  }

  send(commands: BatchWriter): void {
    this.#pipe.send(commands);
    if (!this.#hasBegun) this.#render.postMessage("begin");
    this.#hasBegun = true;
  }

  async addModule(place: string | URL): Promise<ModuleContents> {
    const url = nodeRuntime.moduleUrl(place);
    const send = (id: number): void => this.#moduleChannel.port1.postMessage({ id, url } satisfies ModuleRequest);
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
    const patience = CLOSE_PATIENCE + (2000 * this.latencyFrames) / this.config.sampleRate;
    if (!(await settlesWithin(patience, this.#threadsEnded))) {
      this.#ring.state = RingState.Aborted;
      void this.#render.terminate();
      this.#abandoned.resolve();
      await this.#threadsEnded;
    }
    this.#pipe.poll(this.#deliver);
    this.#pipe.close();
  }

  #tell(tell: (listener: HostListener) => void): void {
    if (!this.#isClosing) void this.#listening.promise.then(tell);
  }

  #takeNews({ state, output, warning }: OutputNews): void {
    this.state = state;
    this.output = output;
    this.#opened.resolve();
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
    this.#ring.state = RingState.Aborted;
    this.#failed.resolve(error);
  }
}
