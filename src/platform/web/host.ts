import type { Host, HostListener, LiveInput, OutputInfo, OutputState } from "../../control/host.ts";
import type { MixerPlan } from "../../control/mixer-options.ts";
import { factoriesInUse } from "../../effects/factory.ts";
import { type BatchWriter, forEachRecord } from "../../protocol/batch.ts";
import type { RenderConfig } from "../../protocol/config.ts";
import type { ModuleContents } from "../../protocol/definitions.ts";
import { messageOf, TuttiError } from "../../protocol/errors.ts";
import { Request, Status } from "../../protocol/events.ts";
import { BLOCK_FRAMES } from "../../protocol/limits.ts";
import { createPipeEnds, Pipe } from "../../protocol/pipe.ts";
import { addWorklet, loadAsset } from "./assets.ts";
import { Device, patiently } from "./device.ts";
import { HeldCommands } from "./held-commands.ts";
import type { FromRenderer } from "./messages.ts";
import { type OutputPlan, planOutput } from "./output-options.ts";
import { decodersInUse } from "./page-answers.ts";
import type { RenderThread } from "./render-thread.ts";
import { webRuntime } from "./runtime.ts";
import { canShareMemory, startWorkerThread } from "./worker-thread.ts";

/** Commands: some 20,000 moves in one tick. Reports: more than a second of a stereo tap. */
const RING_WORDS = { forth: 2 ** 17, back: 2 ** 17 };

/** Modules load one at a time in each context, which is how what they define is told apart. */
const lastModules = new WeakMap<AudioContext, Promise<unknown>>();

/** Joins a render thread to an `AudioContext`. */
export class WebHost implements Host {
  readonly config: RenderConfig;
  readonly takenFrame = Number.POSITIVE_INFINITY;
  readonly #plan: OutputPlan;
  readonly #stream: MediaStream | undefined;
  /** The one whose worklet may hold the renderer. */
  readonly #firstContext: AudioContext;
  readonly #commands: HeldCommands;
  #device: Device;
  #thread!: RenderThread;
  #pipe!: Pipe;
  #listener: HostListener | undefined;
  #reopening = false;
  #resting = false;
  /** Why the render thread will not answer any more. */
  #gone: TuttiError | undefined;
  /** Takes the render thread's next answer, or nothing if it has gone. */
  #onAnswer: ((answer?: FromRenderer) => void) | undefined;
  #onHangUp: (() => void) | undefined;

  static async start(plan: MixerPlan): Promise<WebHost> {
    if (typeof AudioContext === "undefined") throw new TuttiError("device-failed", "There is no Web Audio here");
    const output = planOutput(plan.output);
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

  private constructor(config: RenderConfig, plan: OutputPlan) {
    this.#plan = plan;
    this.#device = new Device(plan, config.sampleRate, config.channels);
    this.#stream = this.#device.stream;
    this.config = { ...config, sampleRate: this.#device.context.sampleRate };
    this.#commands = new HeldCommands(this.config, {
      send: (commands) => this.#pipe.send(commands),
      fetchRest: () => this.#fetchRest(),
      fetchFailed: (thrown, isFatal) => {
        if (isFatal) this.#lose(thrown as TuttiError);
        else this.#listener?.warning({ code: "effect-failed", message: messageOf(thrown) });
      },
    });
    this.#firstContext = this.#device.context;
  }

  get state(): OutputState {
    return this.#reopening ? "reopening" : this.#device.state;
  }

  get output(): OutputInfo {
    return { name: this.#plan.render, context: this.#device.context, node: this.#device.node, stream: this.#stream };
  }

  get status(): Float64Array {
    return this.#thread.figures.status;
  }

  get sharesMemory(): boolean {
    return this.#thread.sharesMemory;
  }

  get schedulableFrame(): number {
    // A command may just miss the browser's next burst.
    const frame = this.#playedFrame + this.#thread.aheadFrames + this.#device.burstFrames;
    return (Math.ceil(frame / BLOCK_FRAMES) + 1) * BLOCK_FRAMES;
  }

  get heardFrame(): number {
    return this.#playedFrame - this.#device.latencyFrames;
  }

  get latencyFrames(): number {
    return this.#thread.aheadFrames + this.#device.latencyFrames;
  }

  get underruns(): number {
    return this.#thread.figures.underruns + this.#device.underruns;
  }

  listen(listener: HostListener): void {
    this.#listener = listener;
    this.#device.onChange = this.#deviceChanged;
    // After the mixer's first commands.
    queueMicrotask(this.#deviceChanged);
    this.#pipe.listen((batch) => {
      listener.reports(batch);
      if (this.#onHangUp) forEachRecord(batch, (code) => code === Request.HangUp && this.#onHangUp?.());
    });
  }

  send(commands: BatchWriter): void {
    this.#commands.send(commands, decodersInUse());
  }

  async addModule(place: string | URL): Promise<ModuleContents> {
    const url = webRuntime.moduleUrl(place);
    const [{ definesNothing, loadFailure }] = await Promise.all([import("../module-errors.ts"), this.#commands.load()]);
    const contents = await this.#adopt(url).catch((thrown: unknown) =>
      Promise.reject(this.#gone ?? loadFailure(url, thrown)),
    );
    if (contents.length === 0) throw definesNothing(url);
    return contents;
  }

  async openInput(input: unknown): Promise<LiveInput> {
    const { capture, inputNode } = await import("./capture.ts");
    const node = inputNode(this.#device.context, input);
    return { sampleRate: node.context.sampleRate, feed: (writer) => capture(node, writer) };
  }

  rest(resting: boolean): Promise<void> {
    this.#resting = resting;
    return this.#device.rest(resting, this.#thread.aheadFrames);
  }

  async close(): Promise<void> {
    // All but the device is missing if the start failed.
    const aheadFrames = this.#thread?.aheadFrames ?? 0;
    const hungUp = new Promise<void>((resolve) => {
      this.#onHangUp = resolve;
    });
    this.#commands.release();
    if (this.#listener && !this.#gone) await patiently(hungUp, (1000 * aheadFrames) / this.config.sampleRate);
    this.#lose(new TuttiError("closed", "The mixer is closed"));
    await this.#device.close(aheadFrames);
    this.#thread?.stop();
    this.#pipe?.close();
  }

  /** The ring of a suspended mixer fills and drains with silence, which must not move the clocks. */
  get #playedFrame(): number {
    const { figures, aheadFrames } = this.#thread;
    return this.#resting ? Math.max(0, figures.status[Status.Frame] - aheadFrames) : figures.takenFrame;
  }

  async #open(plan: MixerPlan): Promise<void> {
    const device = this.#device;
    const unlocked = device.unlock();
    this.#thread = await this.#startThread(device, plan);
    this.#thread.post({ type: "probe" });
    const { simd } = (await this.#answer()) as Extract<FromRenderer, { type: "probed" }>;
    // The kernels' plain twins are in the rest, and a renderer can't start with neither.
    const needsTwins = !(simd && this.config.simd);
    if (needsTwins) await this.#fetchRest();
    const [near, game] = createPipeEnds(this.sharesMemory ? RING_WORDS : undefined);
    this.#pipe = new Pipe(near);
    this.#thread.post({ type: "start", config: this.config, game }, [game.port as unknown as MessagePort]);
    await this.#answer();
    if (needsTwins || !this.#thread.rest || this.#plan.preloadEffects || factoriesInUse()) await this.#commands.load();
    await unlocked;
  }

  /** The page downloads the code of one kind of thread. That of the worklet's comes while its bundle does. */
  async #startThread(device: Device, plan: MixerPlan): Promise<RenderThread> {
    if (this.#plan.render === "worklet") {
      const [{ startWorkletThread }] = await Promise.all([
        import("./worklet-thread.ts"),
        addWorklet(device.context, "worklet"),
      ]);
      return startWorkletThread(device, plan, this.#take);
    }
    const start = canShareMemory() ? startWorkerThread : (await import("./posting-thread.ts")).startPostingThread;
    return start(device, plan, this.#take);
  }

  async #fetchRest(): Promise<void> {
    const { rest } = this.#thread;
    if (rest) await loadAsset(rest, (url) => this.#adopt(url));
  }

  #adopt(url: string): Promise<ModuleContents> {
    const context = this.#firstContext;
    const adopted = Promise.resolve(lastModules.get(context)).then(async () => {
      await this.#thread.addModule?.(url);
      this.#thread.post({ type: "adopt", url });
      const { contents, problem } = (await this.#answer()) as Extract<FromRenderer, { type: "adopted" }>;
      if (problem !== undefined) throw new Error(problem);
      return contents;
    });
    lastModules.set(
      context,
      adopted.catch(() => {}),
    );
    return adopted;
  }

  #answer(): Promise<FromRenderer> {
    return new Promise((resolve, reject) => {
      this.#onAnswer = (answer) => (answer ? resolve(answer) : reject(this.#gone));
      if (this.#gone) this.#onAnswer();
    });
  }

  readonly #take = (message: FromRenderer): void => {
    if (message.type !== "failed") this.#onAnswer?.(message);
    else this.#lose(new TuttiError("render-failed", `The render thread failed: ${message.message}`));
  };

  #lose(error: TuttiError): void {
    this.#gone ??= error;
    this.#onAnswer?.();
    this.#onHangUp?.();
    this.#listener?.failure(error);
  }

  readonly #deviceChanged = (): void => {
    if (this.#gone) return;
    this.#thread.post({ type: "running", running: this.#device.isRunning });
    if (this.state === "reopening" && !this.#reopening && !this.#onHangUp) void this.#reopen();
    this.#listener?.stateChanged();
  };

  async #reopen(): Promise<void> {
    this.#reopening = true;
    try {
      this.#device = this.#device.replace(this.#plan, this.config.channels, this.#stream);
      await Promise.all([this.#device.unlock(), this.#thread.moveTo(this.#device)]);
      this.#listener?.warning({ code: "device-lost", message: "The AudioContext was closed, and has been replaced." });
      this.#reopening = false;
      this.#deviceChanged();
    } catch (cause) {
      this.#lose(new TuttiError("device-failed", `The AudioContext was closed: ${messageOf(cause)}`, { cause }));
    }
  }
}
