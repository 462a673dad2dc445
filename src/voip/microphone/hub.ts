import { type PipeEnd, type QueueWriterHandle, smoothstep } from "../../platform/addon.ts";
import type { Tell } from "./capture.ts";
import { type Outlet, ReaderOutlet, SourceOutlet } from "./outlets.ts";
import { CHUNK_SECONDS, NO_STATS } from "./types.ts";

const RAMP_SECONDS = 0.03;

/** A gain that moves to each new target along an S-curve. */
class Gain {
  #value = 1;
  #from = 1;
  #target = 1;
  /** How much of the curve has been passed, from 0 to 1. */
  #progress = 1;

  moveTo(target: number): void {
    if (target === this.#target) return;
    this.#from = this.#value;
    this.#target = target;
    this.#progress = 0;
  }

  /** Jumps to the target, where there is no earlier sound to join. */
  settle(): void {
    this.#value = this.#target;
    this.#progress = 1;
  }

  apply(samples: Float32Array, sampleRate: number): void {
    const step = 1 / (RAMP_SECONDS * sampleRate);
    for (let i = 0; i < samples.length; i++) {
      if (this.#progress < 1) {
        this.#progress = Math.min(1, this.#progress + step);
        this.#value = this.#target + (this.#from - this.#target) * (1 - smoothstep(this.#progress));
      }
      // A virtual device passes on whatever a program plays, and one NaN would stay in every filter after it.
      samples[i] = Number.isFinite(samples[i]) ? samples[i] * this.#value : 0;
    }
  }
}

const REPORT_SECONDS = 0.05;
/** In milliseconds. */
const STALL = 100;
/** Milliseconds between looks for readers that were closed at their other end. */
const SWEEP_INTERVAL = 50;

/** Capture thread. Applies the gain to a device's audio, measures it, and hands it to every reader and source. */
export class Hub {
  readonly #tell: Tell;
  readonly #outlets = new Map<number, Outlet>();
  readonly #sweeper = setInterval(() => this.#sweep(), SWEEP_INTERVAL);
  readonly #gain = new Gain();
  readonly #counts = { ...NO_STATS };
  /** In hertz, or 0 before the first device and after the close. */
  #sampleRate = 0;
  #lastDelivery = Number.POSITIVE_INFINITY;
  // Since the last report.
  #frames = 0;
  #energy = 0;
  #peak = 0;

  constructor(tell: Tell) {
    this.#tell = tell;
  }

  setGain(gain: number): void {
    this.#gain.moveTo(gain);
  }

  /** Readers and sources share one series of ids. */
  addReader(id: number, end: PipeEnd, maxSeconds: number): void {
    this.#add(id, new ReaderOutlet(end, maxSeconds, this.#counts));
  }

  addSource(id: number, writer: QueueWriterHandle): void {
    this.#add(id, new SourceOutlet(writer));
  }

  remove(id: number): void {
    this.#outlets.get(id)?.close();
    this.#outlets.delete(id);
  }

  /** A device has opened. */
  start(sampleRate: number): void {
    this.#sampleRate = sampleRate;
    this.#lastDelivery = Number.POSITIVE_INFINITY;
    this.#frames = this.#energy = this.#peak = 0;
    this.#gain.settle();
    for (const outlet of this.#outlets.values()) outlet.start(sampleRate);
  }

  /** Changes `samples` in place. `deliveredAt` is in milliseconds. */
  write(samples: Float32Array, deliveredAt: number): void {
    if (this.#sampleRate === 0) return;
    if (deliveredAt - this.#lastDelivery >= STALL) this.#counts.stalls++;
    this.#lastDelivery = deliveredAt;
    this.#gain.apply(samples, this.#sampleRate);
    const chunkFrames = Math.floor(CHUNK_SECONDS * this.#sampleRate);
    for (let start = 0; start < samples.length; start += chunkFrames) {
      const chunk = samples.length <= chunkFrames ? samples : samples.subarray(start, start + chunkFrames);
      for (const outlet of this.#outlets.values()) outlet.write(chunk, deliveredAt);
      this.#measure(chunk);
    }
  }

  countOverflow(): void {
    this.#counts.captureOverflows++;
  }

  close(): void {
    clearInterval(this.#sweeper);
    this.#sampleRate = 0;
    for (const outlet of this.#outlets.values()) outlet.close();
    this.#outlets.clear();
  }

  #sweep(): void {
    for (const [id, outlet] of this.#outlets) {
      if (!outlet.closed) continue;
      this.#outlets.delete(id);
      this.#tell({ type: "removed", id });
    }
  }

  #add(id: number, outlet: Outlet): void {
    this.#outlets.set(id, outlet);
    if (this.#sampleRate > 0) outlet.start(this.#sampleRate);
  }

  #measure(samples: Float32Array): void {
    for (let i = 0; i < samples.length; i++) {
      this.#energy += samples[i] ** 2;
      this.#peak = Math.max(this.#peak, Math.abs(samples[i]));
    }
    this.#frames += samples.length;
    if (this.#frames < REPORT_SECONDS * this.#sampleRate) return;
    const level = Math.sqrt(this.#energy / this.#frames);
    this.#tell({ type: "report", level, peak: this.#peak, counts: { ...this.#counts } });
    Object.assign(this.#counts, NO_STATS);
    this.#frames = this.#energy = this.#peak = 0;
  }
}
