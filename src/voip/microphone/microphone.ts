import type { MessagePort, Mixer, Queue } from "../../platform/addon.ts";
import {
  checkBoolean,
  checkChoice,
  checkName,
  checkNumber,
  checkOptions,
  createPipeEnds,
  Emitter,
  messageOf,
  TuttiError,
  wrong,
} from "../../platform/addon.ts";
import { type Capture, type CaptureNews, type CaptureSettings, closedEarly, type StartCapture } from "./capture.ts";
import { MicrophoneReader, type MicrophoneReaderHandle } from "./reader.ts";
import {
  BACKENDS,
  type MicrophoneBackend,
  type MicrophoneDevice,
  type MicrophoneEvents,
  type MicrophoneOptions,
  type MicrophoneReaderOptions,
  type MicrophoneState,
  type MicrophoneStats,
  type MicrophoneWarning,
  NO_STATS,
} from "./types.ts";

/** A reader for another thread. */
export interface RemoteMicrophoneReader {
  /** For `openMicrophoneReader`. */
  readonly handle: MicrophoneReaderHandle;
  /** Closes it from this thread. A browser does not tell when the other thread has ended. */
  close(): void;
}

/** For a microphone's `createQueue`. */
export interface MicrophoneQueueOptions {
  /** Seconds that are kept queued. Default 0.03. */
  latency?: number;
}

/** The time from a first reader to the last. */
interface Use {
  readonly capture: Capture;
  readonly opened: Promise<void>;
  /** The ids of its readers and sources, with those that wait for the device. */
  readonly readers: Set<number>;
}

const OPTIONS = ["device", "gain", "backend", "browserProcessing"];
const MAX_GAIN = 100;
const RING_WORDS = { forth: 2 ** 14, back: 2 ** 8 };

const checkDevice = (device: unknown): string | undefined =>
  device === undefined ? undefined : checkName("device", device);

export const checkBackend = (backend: unknown): MicrophoneBackend | undefined =>
  backend === undefined ? undefined : checkChoice("backend", backend, BACKENDS);

/** One capture stream, shared by its readers. The device opens with the first of them and closes with the last. */
export class Microphone {
  readonly #startCapture: StartCapture;
  readonly #settings: CaptureSettings;
  readonly #events = new Emitter<MicrophoneEvents>(["device", "state", "warning"], (name, thrown) => {
    const message = `A listener to the microphone's "${name}" threw: ${messageOf(thrown)}`;
    if (name === "warning") console.warn(`Tutti: ${message}`);
    else this.#warn({ code: "callback-failed", message });
  });
  readonly #stats = { ...NO_STATS };
  #wanted: string | undefined;
  #gain: number;
  #use: Use | undefined;
  #freed: Promise<unknown> = Promise.resolve();
  #nextId = 0;
  #state: MicrophoneState = "closed";
  #device: MicrophoneDevice | undefined;
  #level = 0;
  #peak = 0;

  /** @internal */
  constructor(startCapture: StartCapture, options: MicrophoneOptions) {
    const {
      device,
      gain = 1,
      backend,
      browserProcessing = false,
    } = checkOptions("createMicrophone's options", options, OPTIONS);
    this.#startCapture = startCapture;
    this.#wanted = checkDevice(device);
    this.#gain = checkNumber("gain", gain, 0, MAX_GAIN);
    this.#settings = {
      backend: checkBackend(backend),
      browserProcessing: checkBoolean("browserProcessing", browserProcessing),
    };
  }

  get state(): MicrophoneState {
    return this.#state;
  }

  /** The device that is open. After a fallback it is not the one that was asked for. */
  get device(): MicrophoneDevice | undefined {
    return this.#device;
  }

  /** Linear, from 0 to 100, for every reader. A change ramps. */
  get gain(): number {
    return this.#gain;
  }

  set gain(gain: number) {
    this.#gain = checkNumber("gain", gain, 0, MAX_GAIN);
    this.#use?.capture.order({ type: "gain", gain });
  }

  /** The RMS of the last 50 ms, after the gain. It is 0 while no device is open. */
  get level(): number {
    return this.#level;
  }

  /** The largest sample of the same 50 ms. */
  get peak(): number {
    return this.#peak;
  }

  get stats(): MicrophoneStats {
    return { ...this.#stats };
  }

  /** Returns the listener's remover. A warning that nobody listens to goes to the console. */
  on<Name extends keyof MicrophoneEvents>(event: Name, listener: (event: MicrophoneEvents[Name]) => void): () => void {
    return this.#events.on(event, listener);
  }

  /** Chooses a device, or with `undefined` the default. While it is open, its readers move over. */
  async setDevice(device: string | undefined): Promise<void> {
    this.#wanted = checkDevice(device);
    const use = this.#use;
    if (!use) return;
    try {
      await use.opened;
      if (use === this.#use) await use.capture.use(device);
    } catch (thrown) {
      // If it has closed meanwhile, the choice stands for the next reader.
      if (use === this.#use) throw thrown;
    }
  }

  /** Makes a reader on this thread. Rejects with `"permission-denied"` or `"device-failed"`. */
  async createReader(options: MicrophoneReaderOptions = {}): Promise<MicrophoneReader> {
    const { handle, close } = await this.createRemoteReader(options);
    const reader = new MicrophoneReader(handle);
    void reader.ended.then(close);
    return reader;
  }

  /** Makes a reader for another thread. Its audio never passes this one. */
  async createRemoteReader(options: MicrophoneReaderOptions = {}): Promise<RemoteMicrophoneReader> {
    const { maxSeconds = 10 } = checkOptions("the reader's options", options, ["maxSeconds"]);
    checkNumber("maxSeconds", maxSeconds, 0.1, 60);
    const id = this.#nextId++;
    const capture = await this.#join(id);
    const [end, { port, ...rings }] = createPipeEnds(capture.sharesMemory ? RING_WORDS : undefined);
    capture.order({ type: "reader", id, end, maxSeconds }, [end.port]);
    return { handle: { port: port as unknown as MessagePort, rings }, close: () => this.#leave(id) };
  }

  /** Makes a live queue for `mixer.play`, which the capture thread feeds. It is a reader until it is unloaded. */
  async createQueue(mixer: Mixer, options: MicrophoneQueueOptions = {}): Promise<Queue> {
    if (typeof mixer?.createQueue !== "function") throw wrong("mixer", "a mixer", mixer);
    const { latency = 0.03 } = checkOptions("createQueue's options", options, ["latency"]);
    const queue = mixer.createQueue({ latency, maxSeconds: Math.max(0.1, 4 * latency), live: true });
    const id = this.#nextId++;
    try {
      const capture = await this.#join(id);
      if (mixer.state === "closed") throw new TuttiError("closed", "The mixer closed while the microphone was opening");
      const writer = queue.transferWriter();
      capture.order({ type: "source", id, writer }, [writer.port]);
      return queue;
    } catch (thrown) {
      this.#leave(id);
      queue.unload();
      throw thrown;
    }
  }

  /** Closes every reader, and resolves once the device is free. A new reader opens it again. */
  async close(): Promise<void> {
    const use = this.#use;
    if (use) {
      this.#use = undefined;
      this.#freed = Promise.all([this.#freed, use.capture.close()]).then(() => {});
      this.#enter("closed");
    }
    await this.#freed;
  }

  async #join(id: number): Promise<Capture> {
    const use = this.#use ?? this.#open();
    use.readers.add(id);
    try {
      await use.opened;
      if (use === this.#use) return use.capture;
    } catch (thrown) {
      this.#leave(id);
      throw thrown;
    }
    throw closedEarly();
  }

  #leave(id: number): void {
    const use = this.#use;
    if (!use?.readers.delete(id)) return;
    if (use.readers.size > 0) use.capture.order({ type: "remove", id });
    else void this.close();
  }

  #open(): Use {
    const capture = this.#startCapture(this.#settings, (news) => {
      if (capture === this.#use?.capture) this.#hear(news);
    });
    capture.order({ type: "gain", gain: this.#gain });
    // Some devices open only once at a time.
    const opened = this.#freed.then(() => capture.use(this.#wanted));
    const use = { capture, opened, readers: new Set<number>() };
    this.#use = use;
    this.#enter("opening");
    return use;
  }

  #hear(news: CaptureNews): void {
    switch (news.type) {
      case "report":
        for (const name of Object.keys(news.counts) as (keyof MicrophoneStats)[])
          this.#stats[name] += news.counts[name];
        if (this.#device) [this.#level, this.#peak] = [news.level, news.peak];
        break;
      case "removed":
        this.#leave(news.id);
        break;
      case "opened":
        this.#enter("open", news.device);
        this.#events.emit("device", news.device);
        break;
      case "interrupted":
        this.#enter(news.state);
        break;
      case "warning":
        this.#warn(news.warning);
        break;
      case "crashed":
        void this.close();
        this.#warn({ code: "device-lost", message: `The microphone's thread has ended: ${news.reason}` });
    }
  }

  #enter(state: MicrophoneState, device?: MicrophoneDevice): void {
    this.#device = device;
    this.#level = this.#peak = 0;
    if (state === this.#state) return;
    this.#state = state;
    this.#events.emit("state", state);
  }

  #warn(warning: MicrophoneWarning): void {
    if (!this.#events.emit("warning", warning)) console.warn(`Tutti: ${warning.message}`);
  }
}
