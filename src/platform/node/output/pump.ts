import type { PullDevice, PushDevice } from "../../../control/output-node.ts";
import { AdaptiveLead, type AudioRing, RingState } from "../../../protocol/audio-ring.ts";
import { messageOf } from "../../../protocol/errors.ts";
import { BLOCK_FRAMES } from "../../../protocol/limits.ts";
import type { Converter } from "./converter.ts";

export type Device = PushDevice | PullDevice;

/** A device that takes nothing for this long is lost, in milliseconds. A wireless one needs longer to wake. */
const STALL = { playing: 1000, waking: 3000 };
/** In milliseconds. */
const LONGEST_TICK = 10;
/** Silence after the last frame, as a multiple of the latency, which a device can only estimate. */
const TAIL_LATENCIES = 1.5;

/** The ring that a pump drains. */
export interface Supply {
  readonly ring: AudioRing;
  readonly sampleRate: number;
  /** The ring's writer is woken when there is room for this many frames. */
  readonly bufferFrames: number;
  /** Whether the ring's writer is another thread, so that it can be waited for. */
  readonly isConcurrent: boolean;
  /** For a writer that can't watch the ring: called after each block that is taken from it. */
  onTaken?(): void;
}

/** Moves audio from a ring to one open device, on a thread's event loop. */
export class Pump {
  /** Resolves with why the device was lost, or with nothing once the ring's last frame has been heard. */
  readonly ended: Promise<string | undefined>;
  readonly #supply: Supply;
  readonly #device: Device;
  readonly #convert: Converter;
  readonly #lead: AdaptiveLead;
  /** The device's frames for each of the ring's. */
  readonly #ratio: number;
  readonly #block: Float32Array;
  readonly #framesPerMillisecond: number;
  readonly #tickMilliseconds: number;
  #timer: NodeJS.Timeout | undefined;
  #resolve!: (problem: string | undefined) => void;
  /** Converted samples that the device has not taken yet. */
  #pending: Float32Array = new Float32Array(0);
  #started = false;
  #isNudged = false;
  #starved = false;
  #framesGiven = 0;
  /** Silence follows the ring's last frame, until it has pushed that out of the device. */
  #tailFrames = 0;
  /** Stalls are counted in ticks, so that a process that was itself asleep does not blame its device. */
  #idleTicks = 0;
  /** The part of the lead that the device holds beyond its `bufferFrames`, and all that it holds, in its own frames. */
  #deviceExtra = 0;
  #deviceFill = 0;
  /** When a pushed device will run dry. If it does not say how full it is, this is reckoned from its last refusal. */
  #emptyAt = Number.POSITIVE_INFINITY;
  #fullAt = 0;

  constructor(supply: Supply, device: Device, convert: Converter) {
    const { ring, sampleRate } = supply;
    this.#supply = supply;
    this.#device = device;
    this.#convert = convert;
    this.#lead = new AdaptiveLead(ring, sampleRate);
    this.#ratio = device.sampleRate / sampleRate;
    ring.lead = ring.leastLead;
    this.#placeLead();
    this.#block = new Float32Array(BLOCK_FRAMES * ring.channels);
    this.#framesPerMillisecond = device.sampleRate / 1000;
    this.ended = new Promise((resolve) => {
      this.#resolve = resolve;
    });
    const often = Math.min(device.bufferFrames / 8 / device.sampleRate, ring.leastLead / 6 / sampleRate);
    this.#tickMilliseconds = Math.max(1, Math.min(LONGEST_TICK, Math.floor(1000 * often)));
    this.#timer = setInterval(this.#tick, this.#tickMilliseconds);
  }

  /** Leaves the device open. Only the first call counts. */
  stop(problem?: string): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#resolve(problem);
  }

  /** Offers a pushed device what there is, without waiting for the next tick. */
  nudge(): void {
    if (!this.#started || this.#isNudged || !("write" in this.#device)) return;
    // An adapter may say that it is ready from inside its `write`. That must neither recurse nor spin.
    this.#isNudged = true;
    queueMicrotask(() => {
      const idleTicks = this.#idleTicks;
      if (this.#timer) this.#tick();
      this.#idleTicks = Math.min(this.#idleTicks, idleTicks);
      this.#isNudged = false;
    });
  }

  readonly #tick = (): void => {
    const device = this.#device;
    const { ring, bufferFrames } = this.#supply;
    if (ring.state === RingState.Aborted || this.#isDrained) {
      this.stop();
      return;
    }
    if (!this.#started && ring.state === RingState.Open && ring.lead - ring.fill >= bufferFrames) return;
    try {
      if ("write" in device) this.#push(device);
      else if (this.#started) this.#idleTicks++;
      else device.start(this.#pull);
    } catch (thrown) {
      this.stop(messageOf(thrown));
    }
    this.#started = true;
    const patience = this.#framesGiven > 2 * device.latencyFrames ? STALL.playing : STALL.waking;
    if (this.#idleTicks * this.#tickMilliseconds > patience + device.latencyFrames / this.#framesPerMillisecond) {
      this.stop("it has stopped taking audio");
    }
  };

  #push(device: PushDevice): void {
    const { ring } = this.#supply;
    const began = performance.now();
    const queued = device.queuedFrames?.();
    let left = queued ?? (this.#emptyAt - began) * this.#framesPerMillisecond;
    // Such a device is filled with silence first, or it would be short of audio from the start.
    if (queued !== undefined && !this.#started)
      this.#pending = new Float32Array(Math.ceil(device.bufferFrames) * device.channels);
    // This thread was held up itself, and the device has run dry without a fade.
    if (left < 0 && this.#started && !this.#isShort()) ring.noteUnderrun();
    left = Math.max(0, left);
    // The renderer is waited for until the device is half empty, and only then is it an underrun. A device that has just
    // taken more at once than the ring holds will not ask again at once.
    const wasJustFull =
      queued !== undefined && (began - this.#fullAt) * this.#framesPerMillisecond < device.bufferFrames / 4;
    const leastFrames = wasJustFull ? 0 : Math.min(device.bufferFrames, (device.bufferFrames + this.#deviceExtra) / 2);
    for (let turns = ring.capacity / BLOCK_FRAMES; turns > 0 && this.#timer; turns--) {
      if (queued !== undefined) this.#deviceFill = left;
      if (this.#pending.length === 0) {
        if (this.#isDrained || (this.#isShort() && left >= leastFrames)) break;
        this.#takeBlock();
      }
      const pending = this.#pending.length / device.channels;
      const room = queued === undefined ? pending : Math.floor(device.bufferFrames + this.#deviceExtra - left);
      const offered = Math.max(0, Math.min(pending, room));
      const taken = offered && device.write(this.#pending.subarray(0, offered * device.channels));
      if (!Number.isInteger(taken) || taken < 0 || taken > offered) {
        throw new TypeError(`write must return how many of its ${offered} frames it took, but returned ${taken}`);
      }
      this.#consume(taken * device.channels);
      left += taken;
      if (taken < pending) {
        this.#fullAt = performance.now();
        this.#emptyAt = this.#fullAt + device.bufferFrames / this.#framesPerMillisecond;
        this.#idleTicks++;
        return;
      }
    }
    this.#emptyAt = began + left / this.#framesPerMillisecond;
  }

  /** A device may ask for more at once than the ring holds, so the renderer gets some time to keep up. */
  readonly #pull = (samples: Float32Array): void => {
    if (!this.#timer) {
      samples.fill(0);
      return;
    }
    const { ring, isConcurrent } = this.#supply;
    const deadline = performance.now() + this.#device.bufferFrames / 2 / this.#framesPerMillisecond;
    for (let done = 0; done < samples.length; ) {
      if (this.#pending.length === 0) {
        while (isConcurrent && !this.#starved && this.#isShort() && performance.now() < deadline)
          ring.wait(ring.fill, 1);
        this.#starved = this.#isShort();
        this.#takeBlock();
      }
      const length = Math.min(this.#pending.length, samples.length - done);
      samples.set(this.#pending.subarray(0, length), done);
      this.#consume(length);
      done += length;
    }
  };

  get #isDrained(): boolean {
    return this.#tailFrames > TAIL_LATENCIES * this.#device.latencyFrames + this.#deviceExtra;
  }

  #isShort(): boolean {
    const { ring } = this.#supply;
    return !ring.canPop && ring.state === RingState.Open;
  }

  #takeBlock(): void {
    const { ring, bufferFrames } = this.#supply;
    const isTail = ring.state === RingState.Finished && ring.fill === 0;
    ring.pop(this.#block);
    this.#lead.update(ring.fill + this.#deviceFill / this.#ratio);
    this.#placeLead();
    if (ring.lead - ring.fill >= bufferFrames) ring.wake();
    this.#supply.onTaken?.();
    this.#pending = this.#convert(this.#block);
    if (isTail) this.#tailFrames += this.#pending.length / this.#device.channels;
  }

  /**
   * Extra lead is best kept in the device, where it also covers a pause of this thread. What the device lacks of it
   * is the ring's meanwhile, or a writer that seldom gets its turn could never catch up.
   */
  #placeLead(): void {
    const { ring } = this.#supply;
    const { extraFrames } = this.#lead;
    const device = this.#device;
    let inRing = extraFrames;
    if ("write" in device && device.queuedFrames) {
      this.#deviceExtra = Math.round(extraFrames * this.#ratio);
      const lacking = (device.bufferFrames + this.#deviceExtra - this.#deviceFill) / this.#ratio;
      inRing = Math.max(0, Math.min(extraFrames, BLOCK_FRAMES * Math.floor(lacking / BLOCK_FRAMES)));
    }
    // A device that would rather wait has no underruns here, and may set the lead itself.
    if (Number.isFinite(device.bufferFrames)) ring.lead = ring.leastLead + inRing;
    ring.deviceLatency = Math.round(device.latencyFrames / this.#ratio) + extraFrames - inRing;
  }

  #consume(samples: number): void {
    if (samples === 0) return;
    this.#pending = this.#pending.subarray(samples);
    this.#framesGiven += samples / this.#device.channels;
    this.#idleTicks = 0;
  }
}
