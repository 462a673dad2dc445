import type { OutputState } from "../../control/host.ts";
import type { WebOutput } from "../../control/output-web.ts";
import { settlesWithin } from "../runtime.ts";
import { claimAudioSession } from "./audio-session.ts";

/** A browser lets a context run only after one of these. */
const GESTURES = ["pointerdown", "pointerup", "touchend", "keydown", "click"];
/** How long a context that should be running is waited for, in milliseconds. Only a fault makes this run out. */
const PATIENCE = 2000;
/** A clock that stands still for all of these has stopped. One look is not enough, since Firefox's lags after a long task. */
const CLOCK_LOOKS = { count: 5, milliseconds: 100 };
/** In seconds. Firefox gives a `baseLatency` of 0, and mostly renders 19 ms at a time, and up to 29. */
const UNSTATED_BURST = 0.03;
/**
 * Its `outputLatency` asks PulseAudio while holding a lock that the audio callback needs, so a read during a callback
 * freezes the page for good. It says X11 under Wayland too.
 */
const FIREFOX_ON_LINUX = /X11.*Firefox\//;
/** In seconds: about what that Firefox answers when it does. */
const USUAL_OUTPUT_LATENCY = 0.04;

/** An `AudioContext`: keeps it unlocked, and takes the mix to its destination. */
export class Device {
  readonly context: AudioContext;
  /** The mix goes into this. */
  readonly node: GainNode;
  readonly stream: MediaStream | undefined;
  /** Called when the context's state has changed, or this one's. */
  onChange = (): void => {};
  readonly #isOurs: boolean;
  readonly #keeper: GainNode;
  readonly #closed = new AbortController();
  readonly #mayAskLatency = !FIREFOX_ON_LINUX.test(navigator.userAgent);
  #resting = false;
  /** Attempts to resume that are allowed and under way. */
  #waking = 0;

  constructor(plan: WebOutput, sampleRate: number, channels: number) {
    const context = plan.context ?? new AudioContext({ sampleRate, latencyHint: plan.latencyHint });
    const { destination } = context;
    const { signal } = this.#closed;
    this.context = context;
    this.#isOurs = !plan.context;
    this.node = new GainNode(context);
    // A browser runs only the nodes that lead to the destination, and the game may disconnect `node`.
    this.#keeper = new GainNode(context, { gain: 0 });
    this.#keeper.connect(destination);
    if (plan.destination === "device") {
      if (this.#isOurs && channels > 2 && destination.maxChannelCount >= channels) destination.channelCount = channels;
      this.node.connect(destination);
    } else if (plan.destination === "stream") {
      const sink = new MediaStreamAudioDestinationNode(context, { channelCount: channels });
      this.node.connect(sink);
      this.stream = sink.stream;
    }

    if (plan.session) signal.addEventListener("abort", claimAudioSession(plan.session));
    context.addEventListener("statechange", () => this.onChange(), { signal });
    // A device that failed, or a call that took it away, needs no new gesture.
    context.addEventListener("error", this.unlock, { signal });
    for (const event of [...GESTURES, "visibilitychange"])
      addEventListener(event, this.unlock, { capture: true, signal });
  }

  get isRunning(): boolean {
    return this.context.state === "running";
  }

  get state(): OutputState {
    return this.isRunning || (this.#resting && this.#mayRun) || this.#waking > 0 ? "running" : "locked";
  }

  /** What the browser renders in one go, in frames. */
  get burstFrames(): number {
    const { baseLatency, sampleRate } = this.context;
    const { renderQuantumSize = 0 } = this.context as { renderQuantumSize?: number };
    return Math.max(Math.round((baseLatency || UNSTATED_BURST) * sampleRate), renderQuantumSize);
  }

  get latencyFrames(): number {
    const { context } = this;
    const outputLatency = this.#mayAskLatency ? (context.outputLatency ?? 0) : USUAL_OUTPUT_LATENCY;
    return Math.round((context.baseLatency + outputLatency) * context.sampleRate);
  }

  /** Only the browser knows when the device went without, and not every one tells. */
  get underruns(): number {
    return (this.context as { playbackStats?: { underrunEvents: number } }).playbackStats?.underrunEvents ?? 0;
  }

  play(source: AudioNode): void {
    source.connect(this.node);
    source.connect(this.#keeper);
  }

  /**
   * Asks the context to run. If the browser will allow that, it counts as running at once, so that a sound which
   * the unlocking gesture plays is not refused. Otherwise the request stays pending.
   */
  readonly unlock = async (): Promise<void> => {
    if (this.#resting) return;
    if (this.isRunning) void this.#checkClock();
    else await this.#wake(this.context.resume());
  };

  /** Lets the device sleep once `aheadFrames` more have been heard, or wakes it. */
  async rest(resting: boolean, aheadFrames: number): Promise<void> {
    this.#resting = resting;
    if (!resting) return this.unlock();
    await this.#playOut(aheadFrames);
    if (this.#isOurs && this.#resting) await patiently(this.context.suspend().catch(() => {}));
    // It may have been woken meanwhile, while the context still counted as running.
    if (!this.#resting) await this.unlock();
  }

  /** The context of a stuck worklet is left open, since Chromium would block the page until that returned. */
  async close(aheadFrames: number, isStuck: boolean): Promise<void> {
    await this.#playOut(aheadFrames);
    this.#closed.abort();
    this.#keeper.disconnect();
    this.node.disconnect();
    for (const track of this.stream?.getTracks() ?? []) track.stop();
    if (this.#isOurs && !isStuck) await patiently(this.context.close().catch(() => {}));
  }

  async #wake(resuming: Promise<void>): Promise<void> {
    const resumed = resuming.catch(() => {});
    if (this.#mayRun) {
      this.#waking++;
      this.onChange();
      await patiently(resumed);
      this.#waking--;
    }
    this.onChange();
  }

  /** Back from the background, iOS can leave a context "running" with its clock stopped, until it is suspended and resumed. */
  async #checkClock(): Promise<void> {
    const { context } = this;
    const { currentTime } = context;
    for (let look = 0; look < CLOCK_LOOKS.count; look++) {
      await new Promise((resolve) => setTimeout(resolve, CLOCK_LOOKS.milliseconds));
      if (context.currentTime !== currentTime || !this.isRunning || this.#resting || this.#waking > 0) return;
    }
    await this.#wake(context.suspend().then(() => context.resume()));
  }

  /**
   * Whether the browser is about to let the context run. An old gesture is not enough for Safari. It is for Chromium, whose
   * new context is then running at once, and for Firefox, which says so.
   */
  get #mayRun(): boolean {
    const { context } = this;
    const policy = (navigator as { getAutoplayPolicy?(of: AudioContext): string }).getAutoplayPolicy?.(context);
    const isAllowed = context.currentTime > 0 || policy === "allowed" || navigator.userActivation?.isActive;
    return isAllowed && context.state !== "interrupted";
  }

  /** Waits on the context's own clock, since a hidden tab's timers are slow. */
  async #playOut(aheadFrames: number): Promise<void> {
    if (!this.isRunning) return;
    const { context } = this;
    const alarm = new ConstantSourceNode(context);
    alarm.connect(this.#keeper);
    alarm.start();
    alarm.stop(context.currentTime + (aheadFrames + this.latencyFrames) / context.sampleRate);
    await patiently(
      new Promise((resolve) => alarm.addEventListener("ended", resolve)),
      (1000 * aheadFrames) / context.sampleRate,
    );
    alarm.disconnect();
  }
}

/** Waits for what a device that has stalled would never bring about. `expected` is in milliseconds. */
export function patiently(event: Promise<unknown>, expected = 0): Promise<unknown> {
  return settlesWithin(expected + PATIENCE, event);
}
