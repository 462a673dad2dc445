import {
  createPipeEnds,
  type MessagePort,
  type Mixer,
  type Queue,
  schema as s,
  TuttiError,
} from "../../platform/addon.ts";
import type { Remote } from "../channel.ts";
import { WarningEmitter } from "../events.ts";
import { type CaptureNews, closedEarly, type Tell } from "./capture.ts";
import type { Hub } from "./hub.ts";
import {
  type MicrophoneOptions,
  type MicrophoneQueueOptions,
  type MicrophoneReaderOptions,
  microphoneOptions,
  queueOptions,
  readerOptions,
} from "./options.ts";
import { MicrophoneReader, type MicrophoneReaderHandle } from "./reader.ts";
import {
  type MicrophoneDevice,
  type MicrophoneEvents,
  type MicrophoneState,
  type MicrophoneStats,
  NO_STATS,
} from "./types.ts";

/** A reader for another thread. */
export interface RemoteMicrophoneReader {
  /** For `openMicrophoneReader`. */
  readonly handle: MicrophoneReaderHandle;
  /** Closes it from this thread. A browser does not tell when the other thread has ended. */
  close(): void;
}

/** @internal The game thread's end of a capture thread, from a microphone's first reader to its last. */
export interface Capture {
  /** Whether its pipes can use shared memory. */
  readonly sharesMemory: boolean;
  readonly hub: Remote<Hub>;
  /** Opens a device, or the default, in place of the present one. */
  use(device: string | undefined): Promise<void>;
  /** Switches a browser's own echo cancellation, unless `browserProcessing` has. */
  cancelEcho?(isOn: boolean): void;
  /** Resolves once the device is free. */
  close(): Promise<unknown>;
}

type StartCapture = (options: MicrophoneOptions, tell: Tell) => Capture;

/** The time from a first reader to the last. */
interface Use {
  readonly capture: Capture;
  readonly opened: Promise<void>;
  /** The ids of its readers and sources, with those that wait for the device. */
  readonly readers: Set<number>;
}

const RING_WORDS = { forth: 2 ** 14, back: 2 ** 8 };

/** One capture stream, shared by its readers. The device opens with the first of them and closes with the last. */
export class Microphone {
  readonly #startCapture: StartCapture;
  readonly #options: s.Parsed<typeof microphoneOptions>;
  readonly #events = new WarningEmitter<MicrophoneEvents>("microphone", ["device", "state", "warning"]);
  readonly #stats = { ...NO_STATS };
  #use: Use | undefined;
  #freed: Promise<unknown> = Promise.resolve();
  #nextId = 0;
  #state: MicrophoneState = "closed";
  #device: MicrophoneDevice | undefined;
  #level = 0;
  #peak = 0;
  #cancelsEcho = false;

  /** @internal */
  constructor(startCapture: StartCapture, options: MicrophoneOptions) {
    this.#options = s.parse("createMicrophone", microphoneOptions, options);
    this.#startCapture = startCapture;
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
    return this.#options.gain;
  }

  set gain(gain: number) {
    this.#options.gain = s.check("gain", microphoneOptions.entries.gain.wrapped, gain);
    this.#use?.capture.hub.setGain(gain);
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
    this.#options.device = s.check("device", microphoneOptions.entries.device, device);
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
    const reader = new MicrophoneReader(handle, (message) => this.#events.warn("callback-failed", message));
    void reader.ended.then(close);
    return reader;
  }

  /** Makes a reader for another thread. Its audio never passes this one. */
  async createRemoteReader(options: MicrophoneReaderOptions = {}): Promise<RemoteMicrophoneReader> {
    const { maxSeconds } = s.parse("the reader", readerOptions, options);
    const id = this.#nextId++;
    const capture = await this.#join(id);
    const [end, { port, ...rings }] = createPipeEnds(capture.sharesMemory ? RING_WORDS : undefined);
    capture.hub.addReader(id, end, maxSeconds);
    return { handle: { port: port as unknown as MessagePort, rings }, close: () => this.#leave(id) };
  }

  /** Makes a live queue for `mixer.play`, which the capture thread feeds. It is a reader until it is unloaded. */
  async createQueue(mixer: Mixer, options: MicrophoneQueueOptions = {}): Promise<Queue> {
    if (typeof mixer?.createQueue !== "function") throw s.wrong("mixer", "a mixer", mixer);
    const { latency } = s.parse("createQueue", queueOptions, options);
    const queue = mixer.createQueue({ latency, maxSeconds: Math.max(0.1, 4 * latency), live: true });
    const id = this.#nextId++;
    try {
      const capture = await this.#join(id);
      if (mixer.state === "closed") throw new TuttiError("closed", "The mixer closed while the microphone was opening");
      capture.hub.addSource(id, queue.transferWriter());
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

  /** @internal For a chat, which can't know of what the rest of the page plays. */
  wantEchoCancellation(isOn: boolean): void {
    this.#cancelsEcho = isOn;
    this.#use?.capture.cancelEcho?.(isOn);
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
    if (use.readers.size > 0) use.capture.hub.remove(id);
    else void this.close();
  }

  #open(): Use {
    const capture = this.#startCapture(this.#options, (news) => {
      if (capture === this.#use?.capture) this.#takeNews(news);
    });
    capture.hub.setGain(this.#options.gain);
    capture.cancelEcho?.(this.#cancelsEcho);
    // Some devices open only once at a time.
    const opened = this.#freed.then(() => capture.use(this.#options.device));
    const use = { capture, opened, readers: new Set<number>() };
    this.#use = use;
    this.#enter("opening");
    return use;
  }

  #takeNews(news: CaptureNews): void {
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
        this.#events.warn(news.warning.code, news.warning.message);
        break;
      case "crashed":
        void this.close();
        this.#events.warn("device-lost", `The microphone's thread has ended: ${news.reason}`);
    }
  }

  #enter(state: MicrophoneState, device?: MicrophoneDevice): void {
    this.#device = device;
    this.#level = this.#peak = 0;
    if (state === this.#state) return;
    this.#state = state;
    this.#events.emit("state", state);
  }
}
