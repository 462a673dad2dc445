import type { Host, HostListener, LiveInput } from "../../control/host.ts";
import type { MixerPlan } from "../../control/mixer-options.ts";
import { type BatchWriter, forEachRecord } from "../../protocol/batch.ts";
import type { RenderConfig } from "../../protocol/config.ts";
import type { ModuleContents } from "../../protocol/definitions.ts";
import { messageOf, TuttiError } from "../../protocol/errors.ts";
import { Request, Status } from "../../protocol/events.ts";
import { BLOCK_FRAMES } from "../../protocol/limits.ts";
import { createPipeEnds, Pipe } from "../../protocol/pipe.ts";
import { definesNothing, loadFailure } from "../modules.ts";
import { capture, inputNode } from "./capture.ts";
import { type FromWorklet, MIXER_PROCESSOR, type ToWorklet } from "./messages.ts";
import { webRuntime } from "./runtime.ts";
import { addWorklet } from "./worklet-module.ts";

/** A browser lets a context run only after one of these. */
const GESTURES = ["pointerdown", "pointerup", "touchend", "keydown", "click"];
/** How long a closing mixer waits for its worklet, in milliseconds. */
const CLOSE_PATIENCE = 2000;

const delay = (milliseconds: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Runs the renderer in an AudioWorklet, which needs no shared memory and so no cross-origin isolation. */
export class WorkletHost implements Host {
  readonly config: RenderConfig;
  readonly state = "running";
  readonly output = { name: "worklet" };
  readonly status = new Float64Array(Status.Count);
  readonly takenFrame = Number.POSITIVE_INFINITY;
  readonly sharesMemory = false;
  readonly #context: AudioContext;
  readonly #node: AudioWorkletNode;
  readonly #pipe: Pipe;
  readonly #modules = new Map<string, ModuleContents>();
  readonly #closed = new AbortController();
  #frameOffset = 0;
  #listener: HostListener | undefined;
  /** Takes the worklet's next message of each type. */
  readonly #awaited = new Map<FromWorklet["type"] | "hungUp", (message: never) => void>();

  static async start(plan: MixerPlan): Promise<WorkletHost> {
    let context: AudioContext | undefined;
    try {
      context = new AudioContext({ sampleRate: plan.config.sampleRate, latencyHint: "interactive" });
      await addWorklet(context);
      const host = new WorkletHost(context, plan);
      const first = await Promise.race([host.#next("status"), host.#next("failed")]);
      if (first.type === "failed") throw new Error(first.message);
      return host;
    } catch (cause) {
      void context?.close();
      if (cause instanceof TuttiError) throw cause;
      throw new TuttiError("device-failed", `The mixer could not start: ${messageOf(cause)}`, { cause });
    }
  }

  private constructor(context: AudioContext, plan: MixerPlan) {
    const { channels } = plan.config;
    const { destination } = context;
    const { signal } = this.#closed;
    const [near, game] = createPipeEnds();
    this.config = plan.config;
    this.#context = context;
    this.#pipe = new Pipe(near);
    this.#node = new AudioWorkletNode(context, MIXER_PROCESSOR, { numberOfInputs: 0, outputChannelCount: [channels] });
    this.#node.port.onmessage = ({ data }: MessageEvent<FromWorklet>) => this.#take(data);
    this.#post({ type: "start", config: this.config, game, silent: plan.output === "silent" }, [game.port]);
    if (channels > 2 && destination.maxChannelCount >= channels) destination.channelCount = channels;
    this.#node.connect(destination);

    const tellState = (): void => this.#post({ type: "running", running: context.state === "running" });
    context.addEventListener("statechange", tellState, { signal });
    tellState();
    const unlock = (): void => void (context.state === "running" || context.resume());
    for (const gesture of GESTURES) addEventListener(gesture, unlock, { capture: true, signal });
  }

  get schedulableFrame(): number {
    // The browser renders a device buffer's worth in one go, and a message may just miss that.
    const { currentTime, baseLatency, sampleRate } = this.#context;
    const frame = (currentTime + baseLatency) * sampleRate - this.#frameOffset;
    return (Math.ceil(frame / BLOCK_FRAMES) + 1) * BLOCK_FRAMES;
  }

  get heardFrame(): number {
    return this.#context.currentTime * this.config.sampleRate - this.#frameOffset - this.latencyFrames;
  }

  get latencyFrames(): number {
    return Math.round((this.#context.baseLatency + (this.#context.outputLatency ?? 0)) * this.config.sampleRate);
  }

  /** Only the browser knows when the device went without, and not every one tells. */
  get underruns(): number {
    return (this.#context as { playbackStats?: { underrunEvents: number } }).playbackStats?.underrunEvents ?? 0;
  }

  listen(listener: HostListener): void {
    this.#listener = listener;
    this.#pipe.listen((batch) => {
      listener.reports(batch);
      if (this.#awaited.has("hungUp")) {
        forEachRecord(batch, (code) => code === Request.HangUp && this.#awaited.get("hungUp")?.(undefined as never));
      }
    });
  }

  send(commands: BatchWriter): void {
    this.#pipe.send(commands);
  }

  async addModule(place: string | URL): Promise<ModuleContents> {
    const url = webRuntime.moduleUrl(place);
    const known = this.#modules.get(url);
    if (known) return known;
    await this.#context.audioWorklet
      .addModule(url)
      .catch((thrown: unknown) => Promise.reject(loadFailure(url, thrown)));
    this.#post({ type: "adopt" });
    const { contents } = await this.#next("adopted");
    if (contents.length === 0) throw definesNothing(url);
    this.#modules.set(url, contents);
    return contents;
  }

  openInput(input: unknown): LiveInput {
    const node = inputNode(this.#context, input);
    return { sampleRate: node.context.sampleRate, feed: (writer) => capture(node, writer) };
  }

  async close(): Promise<void> {
    await Promise.race([new Promise((resolve) => this.#awaited.set("hungUp", resolve)), delay(CLOSE_PATIENCE)]);
    // The fade-out is still on its way to the device.
    if (this.#context.state === "running") await delay((1000 * this.latencyFrames) / this.config.sampleRate);
    this.#closed.abort();
    this.#pipe.close();
    if (this.#context.state !== "closed") await this.#context.close();
  }

  #next<Type extends FromWorklet["type"]>(type: Type): Promise<Extract<FromWorklet, { type: Type }>> {
    return new Promise((resolve) => this.#awaited.set(type, resolve));
  }

  #take(message: FromWorklet): void {
    if (message.type === "status") {
      this.status.set(message.status);
      this.#frameOffset = message.frameOffset;
    }
    if (message.type === "failed")
      this.#listener?.failure(new TuttiError("render-failed", `The worklet failed: ${message.message}`));
    this.#awaited.get(message.type)?.(message as never);
    this.#awaited.delete(message.type);
  }

  #post(message: ToWorklet, transfer: object[] = []): void {
    this.#node.port.postMessage(message, transfer as Transferable[]);
  }
}
