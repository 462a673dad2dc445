import { FRAMES } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { RESAMPLERS, Resampler } from "../protocol/commands.ts";
import type { Overload } from "../protocol/reports.ts";
import { Report, Status } from "../protocol/reports.ts";

/** Above this load the renderer backs off a step, and below the next it takes one back. */
const TOO_HIGH = 0.8;
const LOW_ENOUGH = 0.55;
/** Seconds between steps. A step back waits longer, since it may bring the overload with it. */
const BACK_OFF_SECONDS = 0.4;
const RECOVER_SECONDS = 1;
/** The share of voices that each step keeps, and the fewest that it leaves. */
const KEPT = 0.75;
const FEWEST_VOICES = 8;

/** Keeps a live renderer within its deadline: first with cheaper resamplers, and then with fewer real voices. */
export class OverloadGovernor {
  /** The best resampler that a voice may have. */
  resampler: number = Resampler.Sinc;
  maxVoices: number;
  readonly #workspace: Workspace;
  readonly #status: Float64Array;
  /** Blocks that the load has been too high for, or if negative low enough. */
  #trend = 0;

  constructor(workspace: Workspace, status: Float64Array) {
    this.#workspace = workspace;
    this.#status = status;
    this.maxVoices = workspace.config.maxVoices;
  }

  /** Call it once a block. Returns whether it has taken a step. */
  watch(realVoices: number): boolean {
    const { config } = this.#workspace;
    if (!config.shedsLoad) return false;
    const load = this.#status[Status.Load];
    if (load > TOO_HIGH) this.#trend = Math.max(0, this.#trend) + 1;
    else this.#trend = load < LOW_ENOUGH && this.resampler !== Resampler.Sinc ? Math.min(0, this.#trend) - 1 : 0;
    const seconds = (this.#trend * FRAMES) / config.sampleRate;
    if (seconds < BACK_OFF_SECONDS && -seconds < RECOVER_SECONDS) return false;
    this.#trend = 0;
    const stepped = seconds > 0 ? this.#backOff(realVoices) : this.#recover(realVoices);
    if (stepped) this.#report();
    return stepped;
  }

  #backOff(realVoices: number): boolean {
    if (this.resampler > Resampler.Linear) this.resampler--;
    else if (realVoices > FEWEST_VOICES) this.maxVoices = Math.max(FEWEST_VOICES, Math.floor(realVoices * KEPT));
    else return false;
    return true;
  }

  #recover(realVoices: number): boolean {
    const { maxVoices } = this.#workspace.config;
    if (this.maxVoices === maxVoices) this.resampler++;
    else
      this.maxVoices = realVoices < this.maxVoices ? maxVoices : Math.min(maxVoices, Math.ceil(this.maxVoices / KEPT));
    return true;
  }

  #report(): void {
    const { resampler, maxVoices } = this;
    const load = this.#status[Status.Load];
    const overload: Overload = {
      overloaded: resampler !== Resampler.Sinc,
      resampler: RESAMPLERS[resampler],
      maxVoices,
      load,
    };
    Report.Overload.write(this.#workspace.reports, { overload });
  }
}
