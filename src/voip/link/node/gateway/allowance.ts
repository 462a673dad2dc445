/** A token bucket. It runs on the real clock, so what piled up during a stall of the relay's own is let through. */
export class Allowance {
  readonly #perMillisecond: number;
  readonly #burst: number;
  #left: number;
  #refilledAt = performance.now();

  constructor(perSecond: number, burst: number) {
    this.#perMillisecond = perSecond / 1000;
    this.#burst = burst;
    this.#left = burst;
  }

  get available(): boolean {
    const now = performance.now();
    this.#left = Math.min(this.#burst, this.#left + (now - this.#refilledAt) * this.#perMillisecond);
    this.#refilledAt = now;
    return this.#left >= 1;
  }

  /** It may run into debt. */
  spend(): void {
    this.#left--;
  }

  /** Spends one if there is one. */
  take(): boolean {
    if (!this.available) return false;
    this.spend();
    return true;
  }
}
