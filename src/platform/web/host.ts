import type { Host, HostListener, LiveInput, OutputInfo, OutputState } from "../../control/host.ts";
import type { MixerPlan } from "../../control/mixer-options.ts";
import { type WebOutput, webOutput } from "../../control/output-web.ts";
import { check, choice } from "../../control/schema.ts";
import type { BatchWriter } from "../../protocol/batch.ts";
import type { ModuleContents } from "../../protocol/definitions.ts";
import { messageOf, TuttiError } from "../../protocol/errors.ts";
import type { RenderConfig } from "../../protocol/limits.ts";
import { BLOCK_FRAMES } from "../../protocol/limits.ts";
import { createPipeEnds, Pipe } from "../../protocol/pipe.ts";
import { RecordReader } from "../../protocol/records.ts";
import { Report, Status } from "../../protocol/reports.ts";
import { Requests } from "../../protocol/requests.ts";
import { definesNothing, loadFailure } from "../modules.ts";
import { Watchdog } from "../watchdog.ts";
import { capture, inputNode } from "./capture.ts";
import { Device, patiently } from "./device.ts";
import type { FromRenderer } from "./messages.ts";
import { type RenderThread, startWorkletThread } from "./render-thread.ts";
import { webRuntime } from "./runtime.ts";
import { nextTask } from "./tasks.ts";

/** Commands: some 20,000 moves in one tick. Reports: more than a second of a stereo tap. */
const RING_WORDS = { forth: 2 ** 17, back: 2 ** 17 };

/** While a page is blocked, Firefox holds up its Workers' downloads, and WebKit their messages too. Streams must outlast that. */
const STREAM_SECONDS = 5;

/** Modules load one at a time in each context, which is how what they define is told apart. */
const lastModules = new WeakMap<AudioContext, Promise<unknown>>();

/** A context's worklets share a thread, so this event of the context tells each of its mixers that one is stuck. */
const WORKLET_STUCK = "tutti-worklet-stuck";

const NO_SHARED_MEMORY =
  'render: "worker" needs cross-origin isolation and Atomics.waitAsync, so the mixer renders in the worklet.';
const CONTEXT_CLOSED =
  "The mixer's AudioContext was closed. Close the mixer first, or call mixer.suspend() to free the device.";

function checkOutput(output: unknown): WebOutput {
  if (typeof output === "string")
    return { destination: check("output", choice(["default", "silent"]), output) === "silent" ? "node" : "device" };
  const checked = check("output", webOutput, output) as WebOutput;
  if (checked.context && checked.latencyHint !== undefined)
    throw new TypeError("output.latencyHint is for a context that the mixer makes; give it to your own AudioContext");
  return checked;
}

/** Joins a render thread to an `AudioContext`. */
export class WebHost implements Host {
  readonly config: RenderConfig;
  readonly takenFrame = Number.POSITIVE_INFINITY;
  readonly output: OutputInfo;
  /** It does so exactly when it renders in a Worker. */
  readonly sharesMemory: boolean;
  readonly #device: Device;
  readonly #lacksWorker: boolean;
  readonly #requests = new Requests<ModuleContents>();
  readonly #watchdog = new Watchdog(
    () => this.#thread.readPulse(),
    (detail) => {
      if (this.output.name === "worker") this.#lose(detail);
      else this.#device.context.dispatchEvent(new CustomEvent(WORKLET_STUCK, { detail }));
    },
  );
  #isWorkletStuck = false;
  #thread!: RenderThread;
  #pipe!: Pipe;
  #listener: HostListener | undefined;
  #resting = false;
  #schedulableFrame = 0;
  /** Why the render thread will not answer any more. */
  #gone: TuttiError | undefined;
  #onHangUp: (() => void) | undefined;

  static async start(plan: MixerPlan): Promise<WebHost> {
    if (typeof AudioContext === "undefined") throw new TuttiError("device-failed", "There is no Web Audio here");
    const output = checkOutput(plan.output);
    let host: WebHost | undefined;
    try {
      host = new WebHost(plan.config, output);
      await host.#open(plan);
      return host;
    } catch (cause) {
      if (host) void host.close();
      if (cause instanceof TuttiError) throw cause;
      throw new TuttiError("device-failed", `The mixer could not start: ${messageOf(cause)}`, { cause });
    }
  }

  private constructor(config: RenderConfig, output: WebOutput) {
    this.#device = new Device(output, config.sampleRate, config.channels);
    this.#device.onChange = this.#deviceChanged;
    const { context, node, stream } = this.#device;
    // A thread with an event loop can listen to a shared ring only with `waitAsync`.
    const canShare = typeof SharedArrayBuffer === "function" && typeof Atomics.waitAsync === "function";
    this.sharesMemory = output.render === "worker" && canShare;
    this.#lacksWorker = output.render === "worker" && !canShare;
    this.config = { ...config, sampleRate: context.sampleRate, streamSeconds: STREAM_SECONDS };
    this.output = { name: this.sharesMemory ? "worker" : "worklet", context, node, stream };
  }

  get state(): OutputState {
    return this.#device.state;
  }

  get status(): Float64Array {
    return this.#thread.status;
  }

  get schedulableFrame(): number {
    // A command may just miss the browser's next burst.
    const frame = this.#playedFrame + this.#thread.aheadFrames + this.#device.burstFrames;
    // Time stands still while the lead shrinks, and never goes back.
    this.#schedulableFrame = Math.max(this.#schedulableFrame, (Math.ceil(frame / BLOCK_FRAMES) + 1) * BLOCK_FRAMES);
    return this.#schedulableFrame;
  }

  get heardFrame(): number {
    return this.#playedFrame - this.#device.latencyFrames;
  }

  get latencyFrames(): number {
    return this.#thread.aheadFrames + this.#device.latencyFrames;
  }

  get underruns(): number {
    return this.#thread.underruns + this.#device.underruns;
  }

  listen(listener: HostListener): void {
    this.#listener = listener;
    this.#device.context.addEventListener(WORKLET_STUCK, this.#workletStuck);
    // After the mixer's first commands.
    queueMicrotask(this.#deviceChanged);
    // In a later task, by when the game has added its listeners.
    if (this.#lacksWorker)
      void nextTask().then(() => listener.warning({ code: "no-shared-memory", message: NO_SHARED_MEMORY }));
    this.#pipe.listen((batch) => {
      listener.reports(batch);
      if (this.#onHangUp) new RecordReader(Report, { HangUp: this.#onHangUp }).read(batch);
    });
  }

  send(commands: BatchWriter): void {
    this.#pipe.send(commands);
  }

  async addModule(place: string | URL): Promise<ModuleContents> {
    const url = webRuntime.moduleUrl(place);
    const { context } = this.#device;
    const adopt = (id: number): void => {
      Promise.resolve(this.#thread.addModule?.(url)).then(
        () => this.#thread.post({ type: "adopt", id, url }),
        (thrown: unknown) => this.#requests.reject(id, loadFailure(url, thrown)),
      );
    };
    const adopted = Promise.resolve(lastModules.get(context)).then(() =>
      this.#watchdog.admit(() => this.#requests.ask(adopt)),
    );
    lastModules.set(
      context,
      adopted.catch(() => {}),
    );
    const contents = await adopted;
    if (contents.length > 0) return contents;
    const thrown = await this.#thread.findThrown?.(url).catch(() => undefined);
    throw thrown === undefined ? definesNothing(url) : loadFailure(url, thrown);
  }

  async openInput(input: unknown): Promise<LiveInput> {
    const node = inputNode(this.#device.context, input);
    return { sampleRate: node.context.sampleRate, feed: (writer) => capture(node, writer) };
  }

  rest(resting: boolean): Promise<void> {
    this.#resting = resting;
    return this.#device.rest(resting, this.#thread.aheadFrames);
  }

  async close(): Promise<void> {
    this.#watchdog.stop();
    this.#device.context.removeEventListener(WORKLET_STUCK, this.#workletStuck);
    // All but the device is missing if the start failed.
    const aheadFrames = this.#thread?.aheadFrames ?? 0;
    const hungUp = new Promise<void>((resolve) => {
      this.#onHangUp = resolve;
    });
    if (this.#listener && !this.#gone) await patiently(hungUp, (1000 * aheadFrames) / this.config.sampleRate);
    this.#lose(new TuttiError("closed", "The mixer is closed"));
    await this.#device.close(aheadFrames, this.#isWorkletStuck);
    this.#thread?.stop();
    this.#pipe?.close();
  }

  /** The ring of a suspended mixer fills and drains with silence, which must not move the clocks. */
  get #playedFrame(): number {
    const { status, takenFrame, aheadFrames } = this.#thread;
    return this.#resting ? Math.max(0, status[Status.Frame] - aheadFrames) : takenFrame;
  }

  async #open(plan: MixerPlan): Promise<void> {
    const unlocked = this.#device.unlock();
    // Its code then downloads beside the renderer's, and not after it.
    webRuntime.decoding.prepare();
    const startThread = this.sharesMemory ? (await import("./worker-thread.ts")).startWorkerThread : startWorkletThread;
    this.#thread = await startThread(this.#device, plan, this.#take);
    const [near, game] = createPipeEnds(this.sharesMemory ? RING_WORDS : undefined);
    this.#pipe = new Pipe(near);
    const transfer = [game.port as unknown as MessagePort];
    await this.#requests.ask((id) => this.#thread.post({ type: "start", id, config: this.config, game }, transfer));
    await unlocked;
    if (this.#gone) throw this.#gone;
  }

  readonly #take = (message: FromRenderer): void => {
    if (message.type === "reply") this.#requests.resolve(message.id, message.contents);
    else if (message.type === "refusal")
      this.#requests.reject(message.id, new TuttiError("module-failed", message.message));
    else this.#lose(new TuttiError("render-failed", `The render thread failed: ${message.message}`));
  };

  readonly #workletStuck = (event: Event): void => {
    this.#isWorkletStuck = true;
    this.#lose((event as CustomEvent<TuttiError>).detail);
  };

  #lose(error: TuttiError): void {
    this.#gone ??= error;
    this.#requests.close(error);
    this.#onHangUp?.();
    this.#listener?.failure(error);
  }

  readonly #deviceChanged = (): void => {
    if (this.#gone) return;
    // A browser ends a context's worklets with it, so there is nothing to carry on from.
    if (this.#device.context.state === "closed" && !this.#onHangUp) {
      this.#lose(new TuttiError("device-failed", CONTEXT_CLOSED));
    } else if (this.#listener) {
      this.#thread.post({ type: "running", running: this.#device.isRunning });
      this.#listener.stateChanged();
    }
  };
}
