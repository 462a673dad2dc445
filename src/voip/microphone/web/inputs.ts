import { packError, unpackError } from "../../../platform/addon.ts";
import type { CaptureNews } from "../capture.ts";
import type { InputHooks, Inputs, OpenInput } from "../device-keeper.ts";
import { type Flow, type FlowSigns, supervise } from "../supervision.ts";
import { identify, listInputs, requestTrack } from "./devices.ts";
import type { ToCaptureThread } from "./messages.ts";
import { openTap, type Tap } from "./taps.ts";

export type Post = (message: ToCaptureThread, transfer?: readonly object[]) => void;

/** In milliseconds. */
const LOOK_INTERVAL = 1000;
const LOCKED = "The browser holds the microphone's audio back until the player clicks, touches or types on the page";

/** Frames that the device captured and the browser dropped, where the browser tells. */
function framesLostBy(track: MediaStreamTrack): number {
  const { stats } = track as { stats?: { totalFrames: number; deliveredFrames: number } | null };
  return stats ? stats.totalFrames - stats.deliveredFrames : 0;
}

/** Game thread. A browser's devices. */
export class WebInputs implements Inputs {
  readonly list = listInputs;
  readonly #processing: boolean | undefined;
  readonly #post: Post;
  readonly #tell: (news: CaptureNews) => void;
  /** Counts the tracks, so that late word of one is not taken for the next one's. */
  #serial = 0;
  #signs: FlowSigns | undefined;
  #cancelsEcho = false;

  constructor(processing: boolean | undefined, post: Post, tell: (news: CaptureNews) => void) {
    this.#processing = processing;
    this.#post = post;
    this.#tell = tell;
  }

  async open(wanted: string | undefined, hooks: InputHooks): Promise<OpenInput> {
    const isOn = this.#processing ?? false;
    const cancelsEcho = this.#cancelsEcho;
    const processing = { echoCancellation: isOn || cancelsEcho, noiseSuppression: isOn, autoGainControl: isOn };
    const track = await requestTrack(wanted, processing, hooks.signal);
    try {
      const [devices, identity] = await Promise.all([listInputs(), identify(wanted)]);
      const { deviceId: id = wanted ?? "default" } = track.getSettings();
      const device = devices.find((one) => one.id === id) ?? { id, name: track.label, isDefault: wanted === undefined };
      // Chromium changes a track's echo cancellation only by giving a new track.
      const hasMoved = async (): Promise<boolean> =>
        cancelsEcho !== this.#cancelsEcho || (await identify(wanted)) !== identity;
      const tap = await openTap(track);
      return await supervise(device, hooks, (signs) => this.#connect(track, tap, hasMoved, signs));
    } catch (thrown) {
      track.stop();
      throw unpackError(packError(thrown, "device-failed"));
    }
  }

  /** An open device follows within a second. */
  cancelEcho(isOn: boolean): void {
    this.#cancelsEcho = isOn && this.#processing === undefined;
  }

  /** The capture thread has had audio. */
  hearAlive(serial: number): void {
    if (serial === this.#serial) this.#signs?.alive();
  }

  #connect(track: MediaStreamTrack, tap: Tap, hasMoved: () => Promise<boolean>, signs: FlowSigns): Flow {
    const { supply } = tap;
    this.#signs = signs;
    this.#post({ type: "supply", serial: ++this.#serial, supply }, ["frames" in supply ? supply.frames : supply.port]);

    const stopped = new AbortController();
    const { signal } = stopped;
    let lostFrames = 0;
    const lookAgain = async (): Promise<void> => {
      const lost = framesLostBy(track);
      if (lost > lostFrames) this.#post({ type: "overflow" });
      lostFrames = lost;
      if (await hasMoved().catch(() => false)) signs.moved();
    };
    navigator.mediaDevices.addEventListener("devicechange", lookAgain, { signal });
    // Chromium on Linux notices a sound server's own devices come and go only when it is asked for the list.
    const timer = setInterval(lookAgain, LOOK_INTERVAL);
    const ended = new Promise<string>((resolve) => {
      const end = (): void => resolve("the browser ended its track");
      track.addEventListener("ended", end, { signal });
      signal.addEventListener("abort", end);
      if (track.readyState === "ended") end();
    });
    let hasWarned = false;
    return {
      ended,
      isExcused: () => {
        if (!tap.isLocked()) return track.muted;
        if (!hasWarned) this.#tell({ type: "warning", warning: { code: "locked", message: LOCKED } });
        hasWarned = true;
        return true;
      },
      stop: () => {
        this.#post({ type: "stop" });
        clearInterval(timer);
        stopped.abort();
        tap.close();
        track.stop();
      },
    };
  }
}
