import type { PullDevice, PushDevice } from "../../../control/output-node.ts";
import { AdaptiveLead, type AudioRing, RingState, wholeBlocks } from "../../../protocol/audio-ring.ts";
import { messageOf } from "../../../protocol/errors.ts";
import { BLOCK_FRAMES } from "../../../protocol/limits.ts";
import type { Converter } from "./converter.ts";

export type Device = PushDevice | PullDevice;

/** A device behind another pump, which keeps the lead. The renderer then works to order, and no audio waits on the way. */
export interface RemoteDevice extends PushDevice {
  /** How many frames `write` would take now. */
  wantedFrames(): number;
}

/** A device that takes nothing for this long is lost, in milliseconds. A wireless one needs longer to wake. */
const STALL = { playing: 1000, waking: 3000 };
/** In milliseconds: the most that is asked for, and the most that counts, since the process may itself have slept. */
const LONGEST_TICK = { asked: 10, counted: 40 };
/** Milliseconds between looks at a resting device. */
const REST_TICK = 500;
/** Silence after the last frame, as a multiple of the latency, which a device can only estimate. */
const TAIL_LATENCIES = 1.5;

/** The ring that a pump drains. */
export interface Supply {
  readonly ring: AudioRing;
  readonly sampleRate: number;
  /** The ring's writer is woken when there is room for this many frames. */
  readonly bufferFrames: number;
  /** Whether the device holds the whole lead. The ring's writer is then asked for what the device lacks, as it comes to. */
  readonly holdsLead?: boolean;
  /** Given for a writer on this same thread, which can't be waited for. It is called when the fill or the lead may have changed. */
  onChange?(): void;
}

/**
 * Moves audio from a ring to one open device, on a thread's event loop. A tick may come later than the ring lasts, as
 * on Windows, so a device that the ring could not fill is given the rest as it arrives.
 */
export class Pump {
  readonly #supply: Supply;
  readonly #device: Device & Partial<Pick<RemoteDevice, "wantedFrames" | "queuedFrames" | "rest">>;
  readonly #convert: Converter;
  readonly #onEnd: (problem?: string) => void;
  readonly #lead: AdaptiveLead;
  /** The device's frames for each of the ring's. */
  readonly #ratio: number;
  /** The ring's frames that a device which tells its fill holds at least. Such a device also holds the extra lead. */
  readonly #heldFrames: number | undefined;
  readonly #framesPerMillisecond: number;
  readonly #block: Float32Array;
  /** In milliseconds: what is asked for between ticks, and what last passed. */
  readonly #interval: number;
  #lastInterval = 0;
  #timer: NodeJS.Timeout | undefined;
  /** Converted samples that the device has not taken yet. */
  #pending: Float32Array = new Float32Array(0);
  #started = false;
  /** Whether a pushed device has been written to since it was opened, or since it rested. */
  #isPrimed = false;
  #isNudged = false;
  #isResting = false;
  #framesGiven = 0;
  /** Silence follows the ring's last frame, until it has pushed that out of the device. */
  #tailFrames = 0;
  #tickedAt = 0;
  /** How long the device has left audio untaken. */
  #idleMilliseconds = 0;
  /** The part of the lead that the device holds beyond its `bufferFrames`, and all that it holds, in its own frames. */
  #deviceExtra = 0;
  #deviceFill = 0;
  /** When a pushed device will run dry. If it does not say how full it is, this is reckoned from its last refusal. */
  #emptyAt = Number.POSITIVE_INFINITY;
  /** When the ring's writer will be overdue, if it has fallen short since the device was last full. */
  #overdueAt: number | undefined;

  /** `onEnd` is told why the device was lost, or nothing once the ring's last frame has been heard. */
  constructor(supply: Supply, device: Device, convert: Converter, onEnd: (problem?: string) => void) {
    const { ring, sampleRate } = supply;
    this.#supply = supply;
    this.#device = device;
    this.#convert = convert;
    this.#onEnd = onEnd;
    this.#ratio = device.sampleRate / sampleRate;
    this.#framesPerMillisecond = device.sampleRate / 1000;
    this.#block = new Float32Array(BLOCK_FRAMES * ring.channels);
    this.#heldFrames = "write" in device && device.queuedFrames ? device.bufferFrames / this.#ratio : undefined;
    this.#lead = new AdaptiveLead(ring, sampleRate, this.#heldFrames, supply.holdsLead);
    this.#deviceFill = device.bufferFrames + Math.round(this.#lead.extraFrames * this.#ratio);
    ring.isOnDemand = this.#device.wantedFrames !== undefined;
    ring.mayRest = this.#device.rest !== undefined;
    ring.lead = ring.leastLead;
    this.#placeLead();
    const ringSeconds = ring.isOnDemand || supply.holdsLead ? Number.POSITIVE_INFINITY : ring.leastLead / sampleRate;
    const often = Math.min(device.bufferFrames / 8 / device.sampleRate, ringSeconds / 6);
    this.#interval = Math.max(1, Math.min(LONGEST_TICK.asked, Math.floor(1000 * often)));
    this.#timer = setInterval(this.#tick, this.#interval);
    this.#order();
  }

  /** Leaves the device open. */
  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  /** Fills a pushed device without waiting for the next tick. */
  async nudge(): Promise<void> {
    if (!this.#started || !("write" in this.#device)) return;
    this.#order();
    if (this.#isNudged) return;
    const { ring, onChange } = this.#supply;
    // An adapter may say that it is ready from inside its `write`. That must neither recurse nor spin.
    this.#isNudged = true;
    do {
      const { wakes } = ring;
      await (!onChange && this.#isWanting && !ring.isResting && ring.arrival(wakes));
    } while (this.#timer && this.#turn() && !onChange);
    this.#isNudged = false;
  }

  /** Has the ring's writer write what a remote device wants. */
  #order(): void {
    const { ring } = this.#supply;
    const device = this.#device;
    if (!device.wantedFrames || !this.#timer) return;
    const frames = (device.wantedFrames() - this.#pending.length / device.channels) / this.#ratio;
    const { lead } = ring;
    ring.lead = Math.min(ring.capacity, wholeBlocks(Math.max(0, frames)));
    this.#placeLead();
    if (ring.lead > lead) ring.wake();
  }

  /** Leaves the device to its own silence until the ring's rest is over, and only looks whether it still plays. */
  async #rest(): Promise<void> {
    const { ring } = this.#supply;
    const device = this.#device;
    this.#isResting = true;
    this.stop();
    this.#timer = setInterval(() => {
      this.#guard(() => {
        this.#idleMilliseconds = (device.queuedFrames?.() ?? -1) < 0 ? 0 : this.#idleMilliseconds + REST_TICK;
      });
      this.#endIfStalled();
    }, REST_TICK);
    this.#guard(() => device.rest?.(true));
    for (let { wakes } = ring; ring.isResting && this.#timer; wakes = ring.wakes) await ring.arrival(wakes);
    if (!this.#timer) return;
    this.stop();
    this.#timer = setInterval(this.#tick, this.#interval);
    this.#tickedAt = performance.now();
    this.#isResting = this.#isPrimed = false;
    this.#emptyAt = Number.POSITIVE_INFINITY;
    this.#overdueAt = undefined;
    this.#guard(() => device.rest?.(false));
    if (this.#turn()) void this.nudge();
  }

  readonly #tick = (): void => {
    const device = this.#device;
    const now = performance.now();
    const isOffered = "write" in device ? this.#pending.length > 0 || this.#supply.ring.lead === 0 : this.#started;
    this.#lastInterval = now - this.#tickedAt;
    if (isOffered) this.#idleMilliseconds += Math.min(this.#lastInterval, LONGEST_TICK.counted);
    this.#tickedAt = now;
    if (this.#turn()) void this.nudge();
    this.#endIfStalled();
  };

  #endIfStalled(): void {
    const device = this.#device;
    const patience = this.#framesGiven > 2 * device.latencyFrames ? STALL.playing : STALL.waking;
    if (this.#idleMilliseconds > patience + device.latencyFrames / this.#framesPerMillisecond) {
      this.#end("it has stopped taking audio");
    }
  }

  /** A device that throws is lost. */
  #guard<T>(call: () => T): T | undefined {
    try {
      return call();
    } catch (thrown) {
      this.#end(messageOf(thrown));
      return undefined;
    }
  }

  #end(problem?: string): void {
    if (!this.#timer) return;
    this.stop();
    this.#onEnd(problem);
  }

  /** Returns whether a pushed device is left waiting for the ring. */
  #turn(): boolean {
    const device = this.#device;
    const { ring, bufferFrames } = this.#supply;
    if (ring.state === RingState.Aborted || this.#isDrained) this.#end();
    if (this.#isResting || !this.#timer) return false;
    if (ring.isResting) void this.#rest();
    const isFilling = !this.#started && ring.state === RingState.Open && ring.framesDue(bufferFrames) > 0;
    if (isFilling || this.#isResting) return false;
    const isWaiting = this.#guard(() => {
      if ("write" in device) return this.#push(device);
      if (!this.#started) device.start(this.#pull);
      return false;
    });
    this.#started = this.#isPrimed = true;
    this.#order();
    if (this.#supply.holdsLead) this.#placeLead();
    this.#supply.onChange?.();
    return isWaiting ?? false;
  }

  #push(device: PushDevice): boolean {
    const { ring, holdsLead } = this.#supply;
    const began = performance.now();
    const queued = device.queuedFrames?.();
    let left = queued ?? (this.#emptyAt - began) * this.#framesPerMillisecond;
    // Such a device gets silence first, or it would be short of audio: at the start its fill, and after a rest what it had.
    if (queued !== undefined && !this.#isPrimed) {
      const frames = Math.ceil(this.#deviceFill - Math.max(0, left));
      this.#pending = new Float32Array(Math.max(0, frames) * device.channels);
    }
    // This thread was held up itself, and the device has run dry without a fade.
    if (left < 0 && this.#isPrimed) ring.noteUnderrun();
    left = Math.max(0, left);
    // The renderer is waited for until the device is half empty, and only then is it an underrun. One that has just been
    // asked for more than the ring holds gets some time in any case.
    const isOverdue = began >= (this.#overdueAt ?? Number.POSITIVE_INFINITY);
    const leastFrames = isOverdue ? Math.min(device.bufferFrames, (device.bufferFrames + this.#deviceExtra) / 2) : 0;
    for (let turns = ring.capacity / BLOCK_FRAMES; turns > 0 && this.#timer; turns--) {
      if (queued !== undefined) this.#deviceFill = left;
      if (this.#isWanting && left >= leastFrames) break;
      if (this.#pending.length === 0) {
        if (this.#isDrained) return false;
        this.#takeBlock(isOverdue);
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
        if (queued !== undefined) this.#deviceFill = left;
        this.#overdueAt = undefined;
        this.#emptyAt = performance.now() + device.bufferFrames / this.#framesPerMillisecond;
        return false;
      }
    }
    // With no lead in the ring, the writer has the extra lead, and then all the time that leaves three ticks for a fade.
    const lasts = device.bufferFrames / this.#framesPerMillisecond;
    const spare = holdsLead ? lasts - 3 * Math.max(this.#interval, this.#lastInterval) : 0;
    if (holdsLead && left >= device.bufferFrames) this.#overdueAt = undefined;
    else this.#overdueAt ??= began + Math.max(lasts / 4, spare);
    this.#emptyAt = began + left / this.#framesPerMillisecond;
    return this.#isWanting;
  }

  /** A device may ask for more at once than the ring holds, so the renderer gets some time to keep up. */
  readonly #pull = (samples: Float32Array): void => {
    if (!this.#timer) return void samples.fill(0);
    const { ring, onChange } = this.#supply;
    const deadline = performance.now() + this.#device.bufferFrames / 2 / this.#framesPerMillisecond;
    for (let done = 0; done < samples.length; ) {
      for (let { wakes } = ring; this.#isWanting && !onChange && !ring.isStarved; wakes = ring.wakes) {
        if (!ring.wait(wakes, deadline - performance.now())) break;
      }
      if (this.#pending.length === 0) this.#takeBlock();
      const length = Math.min(this.#pending.length, samples.length - done);
      samples.set(this.#pending.subarray(0, length), done);
      this.#consume(length);
      done += length;
    }
  };

  get #isDrained(): boolean {
    return this.#tailFrames > TAIL_LATENCIES * this.#device.latencyFrames + this.#deviceExtra;
  }

  /** Whether there is nothing to give until the ring's writer has written more. */
  get #isWanting(): boolean {
    const { ring } = this.#supply;
    return this.#pending.length === 0 && !ring.canPop && ring.state === RingState.Open;
  }

  #takeBlock(isOverdue = false): void {
    const { ring, bufferFrames } = this.#supply;
    const isTail = ring.state === RingState.Finished && ring.fill === 0;
    ring.pop(this.#block);
    // The ring is of no use while this thread is held up, and an overdue writer has only half of the device's audio.
    const held = this.#heldFrames;
    this.#lead.update(held ? this.#deviceFill / this.#ratio - (isOverdue ? held / 2 : 0) : ring.fill);
    this.#placeLead();
    if (ring.framesDue(bufferFrames) > 0) ring.wake();
    this.#supply.onChange?.();
    this.#pending = this.#convert(this.#block);
    if (isTail) this.#tailFrames += this.#pending.length / this.#device.channels;
  }

  /**
   * Extra lead is best kept in the device, where it also covers a pause of this thread. What the device lacks of it
   * is the ring's meanwhile, or a writer that seldom gets its turn could never catch up.
   */
  #placeLead(): void {
    const { ring, holdsLead } = this.#supply;
    const { extraFrames } = this.#lead;
    const device = this.#device;
    let inRing = extraFrames;
    if (this.#heldFrames) {
      this.#deviceExtra = Math.round(extraFrames * this.#ratio);
      const lacking = (device.bufferFrames + this.#deviceExtra - this.#deviceFill) / this.#ratio;
      // A frame too many shows that the device is full.
      const wanted = wholeBlocks(lacking - this.#pending.length / device.channels / this.#ratio + 1);
      const most = holdsLead ? ring.capacity - ring.leastLead : extraFrames;
      inRing = Math.max(0, Math.min(most, holdsLead ? wanted : BLOCK_FRAMES * Math.floor(lacking / BLOCK_FRAMES)));
    }
    // A remote device's latency includes what it has ordered.
    if (ring.isOnDemand) inRing = ring.lead;
    else ring.lead = ring.leastLead + inRing;
    ring.deviceLatency = Math.round(device.latencyFrames / this.#ratio) + extraFrames - inRing;
  }

  #consume(samples: number): void {
    if (samples === 0) return;
    this.#pending = this.#pending.subarray(samples);
    this.#framesGiven += samples / this.#device.channels;
    this.#idleMilliseconds = 0;
  }
}
