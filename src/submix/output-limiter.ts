import { LIMITER_PARAMS, Limiter } from "../effects/builtin/limiter.ts";
import { FRAMES, SILENT } from "../kernels/layout.ts";
import type { Rows } from "../kernels/rows.ts";
import type { Workspace } from "../kernels/workspace.ts";

const SETTINGS = { ceilingDb: LIMITER_PARAMS.ceilingDb.default, release: LIMITER_PARAMS.release.default };

/** The last stage of the mix. Nothing about it can change, so it needs no chain, and a page can do without one. */
export class OutputLimiter {
  readonly latencyFrames: number;
  readonly #workspace: Workspace;
  readonly #limiter: Limiter;
  #awake = false;
  /** Frames that it runs for at least, after its input has fallen silent. */
  #tailFrames = 0;
  #outputSilent = true;

  constructor(workspace: Workspace) {
    const { sampleRate, channels } = workspace.config;
    this.#workspace = workspace;
    this.#limiter = new Limiter({ sampleRate, channels, maxFrames: FRAMES, data: { truePeak: false } });
    this.latencyFrames = this.#limiter.latencyFrames;
  }

  /** The share of the gain that it takes. */
  get cut(): number {
    return this.#awake ? this.#limiter.cut : 0;
  }

  /** Works in place, and returns whether the rows hold sound afterwards. After a silence it starts afresh. */
  process(rows: Rows, fed: boolean): boolean {
    const { kernels, config } = this.#workspace;
    const wasAwake = this.#awake;
    this.#awake = fed || this.#tailFrames > 0 || !this.#outputSilent;
    if (!this.#awake) return false;
    if (!wasAwake) this.#limiter.reset();
    this.#limiter.process(rows.block(config.channels), FRAMES, SETTINGS);
    this.#tailFrames = fed ? 2 * this.latencyFrames : Math.max(0, this.#tailFrames - FRAMES);
    this.#outputSilent = !fed && kernels.inspect(rows.address, config.channels) === SILENT;
    return true;
  }
}
