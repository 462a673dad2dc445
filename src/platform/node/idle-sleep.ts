// While all is silent the ring rests, and the render thread sleeps. It renders the blocks that it has slept through when
// it wakes, and drops them, so whatever moves in silence is where it would have been.
import type { AudioRing } from "../../protocol/audio-ring.ts";
import { BLOCK_FRAMES } from "../../protocol/limits.ts";
import { Status } from "../../protocol/reports.ts";
import type { RenderSession } from "../render-session.ts";

/** Seconds that the renderer must have been idle for, once the device has played its last sound. */
const DELAY = 0.5;
/** In milliseconds. A command waits while the blocks of this long are rendered. */
const LONGEST_SLEEP = 100;
/** It stays awake for a command that is due within so many seconds. */
const NOTICE = 0.5;
/** Seconds that it makes up at most. Beyond them time stands still, as when the whole machine has slept. */
const LONGEST_LAG = 1;

/** In milliseconds, and the same on every thread. */
const now = (): number => performance.timeOrigin + performance.now();

/** Any thread: how far the mixer's time has come beyond the frames that were taken from its ring. It may be negative. */
export function framesAhead(status: Float64Array, sampleRate: number): number {
  const origin = status[Status.SleepOrigin];
  const rendered = -status[Status.IdleFrames];
  if (origin === 0) return rendered;
  return Math.min(rendered + LONGEST_LAG * sampleRate, Math.floor(((now() - origin) * sampleRate) / 1000));
}

/** Render thread. Keeps the mixer's time by the system's clock while the device is given nothing. */
export class IdleSleep {
  isAsleep = false;
  readonly #session: RenderSession;
  readonly #ring: AudioRing;
  readonly #status: Float64Array;
  readonly #sampleRate: number;
  readonly #noticeFrames: number;
  #idleFrames = 0;

  constructor(session: RenderSession, ring: AudioRing, sampleRate: number) {
    this.#session = session;
    this.#ring = ring;
    this.#status = session.renderer.status;
    this.#sampleRate = sampleRate;
    this.#noticeFrames = Math.ceil(NOTICE * sampleRate);
  }

  /** Call it before `frames` are rendered for the ring. If it falls asleep instead, their room is left for its waking. */
  begin(frames: number): boolean {
    const ring = this.#ring;
    const { renderer } = this.#session;
    const needed = Math.ceil(DELAY * this.#sampleRate) + ring.aheadFrames + ring.deviceLatency;
    this.#idleFrames = renderer.isIdleFor(this.#noticeFrames) ? this.#idleFrames + frames : 0;
    if (this.#idleFrames <= needed) return false;
    this.#idleFrames = 0;
    ring.isResting = true;
    this.isAsleep = ring.isResting;
    if (!this.isAsleep) return false;
    this.#status[Status.Load] = 0;
    if (!renderer.isStill) this.#followClock();
    return true;
  }

  /**
   * Catches up, and takes commands. Returns how many milliseconds may pass before the next call, if no command comes. Once it has
   * woken, the caller fills the ring and then ends its rest, so that code which has gone cold causes no underrun.
   */
  turn(): number {
    const { renderer } = this.#session;
    const keepsTime = this.#status[Status.SleepOrigin] !== 0;
    const lag = keepsTime ? this.#lag() : 0;
    let isIdle = true;
    for (let left = lag; isIdle && left >= BLOCK_FRAMES; left -= BLOCK_FRAMES) isIdle = this.#render();
    if (lag >= LONGEST_LAG * this.#sampleRate) this.#followClock();
    this.#session.poll();
    // A command may show its effect only in a block. This one is ahead of the clock, and the next has to wait for that.
    const isAhead = lag < 0;
    if (isIdle && keepsTime && !isAhead) isIdle = this.#render();
    this.#session.ship();
    if (isIdle && this.#ring.mayRest && renderer.isIdleFor(this.#noticeFrames)) {
      return isAhead ? Math.ceil((-1000 * lag) / this.#sampleRate) : LONGEST_SLEEP;
    }
    this.#status[Status.SleepOrigin] = 0;
    this.isAsleep = false;
    return 0;
  }

  /** Frames by which the renderer is behind the clock. */
  #lag(): number {
    return framesAhead(this.#status, this.#sampleRate) + this.#status[Status.IdleFrames];
  }

  /** From now on. */
  #followClock(): void {
    this.#status[Status.SleepOrigin] = now() + (1000 * this.#status[Status.IdleFrames]) / this.#sampleRate;
  }

  /** Renders a block, and returns whether the renderer is still idle. If not, the block is for the ring. */
  #render(): boolean {
    const { renderer } = this.#session;
    const block = renderer.render();
    const isIdle = renderer.isIdleFor(0);
    if (isIdle) this.#status[Status.IdleFrames] -= BLOCK_FRAMES;
    else this.#ring.push(block);
    return isIdle;
  }
}
