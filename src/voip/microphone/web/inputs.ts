import { packError, unpackError } from "../../../platform/addon.ts";
import type { Remote } from "../../channel.ts";
import type { Tell } from "../capture.ts";
import type { Flow, FlowSigns, Input, Inputs } from "../device-keeper.ts";
import { identify, listInputs, requestTrack } from "./devices.ts";
import type { CaptureThread } from "./messages.ts";
import { openTap, type Tap } from "./taps.ts";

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
  /** Those of the last track that has given audio. */
  signs: FlowSigns | undefined;
  readonly #processing: boolean | undefined;
  readonly #thread: Remote<CaptureThread>;
  readonly #tell: Tell;
  #cancelsEcho = false;

  constructor(processing: boolean | undefined, thread: Remote<CaptureThread>, tell: Tell) {
    this.#processing = processing;
    this.#thread = thread;
    this.#tell = tell;
  }

  async find(wanted: string | undefined, signal: AbortSignal): Promise<Input> {
    const isOn = this.#processing ?? false;
    const cancelsEcho = this.#cancelsEcho;
    const processing = { echoCancellation: isOn || cancelsEcho, noiseSuppression: isOn, autoGainControl: isOn };
    const track = await requestTrack(wanted, processing, signal);
    try {
      let [devices, identity] = await Promise.all([listInputs(), identify(wanted)]);
      const { deviceId: id = wanted ?? "default" } = track.getSettings();
      const device = devices.find((one) => one.id === id) ?? { id, name: track.label, isDefault: wanted === undefined };
      const hasMoved = async (): Promise<boolean> => {
        // Chromium changes a track's echo cancellation only by giving a new track.
        if (cancelsEcho !== this.#cancelsEcho) return true;
        const now = await identify(wanted);
        // A window that had no focus may have had no list.
        identity ||= now;
        return now !== identity;
      };
      const tap = await openTap(track);
      return { device, start: (signs) => this.#connect(track, tap, hasMoved, signs) };
    } catch (thrown) {
      track.stop();
      throw unpackError(packError(thrown, "device-failed"));
    }
  }

  /** An open device follows within a second. */
  cancelEcho(isOn: boolean): void {
    this.#cancelsEcho = isOn && this.#processing === undefined;
  }

  #connect(track: MediaStreamTrack, tap: Tap, hasMoved: () => Promise<boolean>, signs: FlowSigns): Flow {
    void this.#thread.ask.read(tap.supply).then(() => {
      this.signs = signs;
      signs.alive();
    });
    const stopped = new AbortController();
    const { signal } = stopped;
    let lostFrames = 0;
    const lookAgain = async (): Promise<void> => {
      const lost = framesLostBy(track);
      if (lost > lostFrames) this.#thread.countOverflow();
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
        this.#thread.stop();
        clearInterval(timer);
        stopped.abort();
        tap.close();
        track.stop();
      },
    };
  }
}
