import { STAGES, STALL_MILLISECONDS, type Stage } from "../types.ts";

/** Times the voip thread's stages, and counts its stalls and the render thread's. */
export class Profile {
  readonly stageSeconds = Object.fromEntries(STAGES.map((stage) => [stage, 0])) as Record<Stage, number>;
  readonly stalls = { voip: 0, render: 0 };
  readonly #traces: boolean;
  #tickedAt = performance.now();
  /** Milliseconds that this thread has been awake since the mixer last rendered, once it has begun to. */
  #unrendered: number | undefined;

  constructor(traces: boolean) {
    this.#traces = traces;
  }

  /** Pass `performance.now()` from before the stage. */
  endStage(stage: Stage, start: number): void {
    const end = performance.now();
    this.stageSeconds[stage] += (end - start) / 1000;
    if (this.#traces) performance.measure(`Tutti voip: ${stage}`, { start, end });
  }

  noteRender(): void {
    this.#unrendered = 0;
  }

  /** From a timer that is due every `interval` milliseconds. */
  tick(interval: number): void {
    const now = performance.now();
    if (now - this.#tickedAt >= interval + STALL_MILLISECONDS) this.stalls.voip++;
    this.#tickedAt = now;
    // A profiler has seen the measures by now, and they would pile up.
    if (this.#traces) performance.clearMeasures();
    if (this.#unrendered === undefined) return;
    if (this.#unrendered >= STALL_MILLISECONDS) {
      this.stalls.render++;
      this.#unrendered = undefined;
    } else {
      this.#unrendered += interval;
    }
  }

  /** The thread has been held up on purpose. */
  forgive(): void {
    this.#tickedAt = performance.now();
  }
}
