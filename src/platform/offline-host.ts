import type { HostListener } from "../control/host.ts";
import type { OfflineHost } from "../control/offline-mixer.ts";
import type { BatchWriter } from "../protocol/batch.ts";
import { contentsOf, type ModuleContents, type Registered } from "../protocol/definitions.ts";
import { BLOCK_FRAMES, type RenderConfig } from "../protocol/limits.ts";
import { Status } from "../protocol/reports.ts";
import { LoadMeter } from "./load-meter.ts";
import { importDefinitions } from "./modules.ts";
import { RenderSession } from "./render-session.ts";
import type { Runtime } from "./runtime.ts";

/** A long render lets the event loop run after this many blocks. */
const BLOCKS_PER_BREATH = 256;

const clock = (): number => performance.now();

/** Runs the renderer on the caller's thread, as far as it is asked to. */
export class CallerHost implements OfflineHost {
  readonly config: RenderConfig;
  readonly state = "running";
  readonly output = { name: "offline" };
  readonly status: Float64Array;
  readonly latencyFrames = 0;
  readonly underruns = 0;
  readonly sharesMemory = false;
  takenFrame = 0;
  readonly #runtime: Runtime;
  readonly #session: RenderSession;
  readonly #load: LoadMeter;
  #listener: HostListener | undefined;
  /** The part of the last block that has not been taken: a copy, as the renderer's memory may move meanwhile. */
  readonly #rest: Float32Array[];
  #restFrames = 0;
  #onBatch: (() => void) | undefined;
  #closed = false;

  constructor(config: RenderConfig, runtime: Runtime) {
    this.config = config;
    this.#runtime = runtime;
    this.#session = new RenderSession({ config, clock, pollPort: runtime.pollPort, onBatch: () => this.#onBatch?.() });
    this.status = this.#session.renderer.status;
    this.#load = new LoadMeter(this.status, clock, 1);
    this.#rest = Array.from({ length: config.channels }, () => new Float32Array(BLOCK_FRAMES));
  }

  get schedulableFrame(): number {
    return this.status[Status.Frame];
  }

  get heardFrame(): number {
    return this.takenFrame;
  }

  listen(listener: HostListener): void {
    this.#listener = listener;
  }

  send(commands: BatchWriter): void {
    this.#session.renderer.apply(commands);
    this.#session.renderer.finishUploads();
    this.#session.ship();
    this.#onBatch?.();
    // Never from within the call that flushed, so that no listener runs in the middle of the game's code.
    if (this.#session.renderer.reports.length > 0) queueMicrotask(() => this.#deliver());
  }

  async addModule(place: string | URL): Promise<ModuleContents> {
    const definitions = await importDefinitions(this.#runtime.moduleUrl(place), this.#runtime.importer);
    this.adopt(definitions);
    return contentsOf(definitions);
  }

  adopt(definitions: readonly Registered[]): void {
    this.#session.renderer.adopt(definitions);
  }

  renderInto(channels: readonly Float32Array[], from: number): number {
    const session = this.#session;
    const { renderer } = session;
    const end = channels[0].length;
    let done = from + this.#takeRest(channels, from);
    session.poll();
    this.#load.begin();
    for (let blocks = 0; done < end && blocks < BLOCKS_PER_BREATH && !renderer.streamsAreShort; blocks++) {
      const block = renderer.render();
      const askedForMore = session.ship();
      const whole = done + BLOCK_FRAMES <= end;
      for (let channel = 0; channel < block.length; channel++) {
        if (whole) channels[channel].set(block[channel], done);
        else this.#rest[channel].set(block[channel]);
      }
      if (!whole) this.#restFrames = BLOCK_FRAMES;
      done += whole ? BLOCK_FRAMES : this.#takeRest(channels, done);
      if (renderer.reportsAreDue || askedForMore) break;
    }
    if (done - from >= BLOCK_FRAMES) this.#load.end(done - from, this.config.sampleRate);
    this.takenFrame += done - from;
    return done;
  }

  async yieldToEvents(): Promise<void> {
    this.#deliver();
    await this.#runtime.nextTask();
    while (this.#session.renderer.streamsAreShort && !this.#closed) {
      this.#session.keepAlive(true);
      await new Promise<void>((resolve) => {
        this.#onBatch = resolve;
      });
      this.#session.keepAlive(false);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#onBatch?.();
    this.#session.close();
    this.#deliver();
  }

  #takeRest(channels: readonly Float32Array[], at: number): number {
    const frames = Math.min(this.#restFrames, channels[0].length - at);
    const first = BLOCK_FRAMES - this.#restFrames;
    this.#rest.forEach((rest, channel) => void channels[channel].set(rest.subarray(first, first + frames), at));
    this.#restFrames -= frames;
    return frames;
  }

  #deliver(): void {
    const { reports } = this.#session.renderer;
    if (reports.length === 0) return;
    const batch = reports.snapshot();
    reports.clear();
    this.#listener?.reports(batch);
  }
}
