/** A token bucket. It runs on the real clock, so what piled up during a stall of the relay's own is let through. */
export class RateLimit {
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

  get full(): boolean {
    return this.available && this.#left === this.#burst;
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

/** A limit for each of many, who are remembered only while they have spent some. */
export class RateLimits {
  readonly #byName = new Map<string, RateLimit>();
  readonly #perSecond: number;
  readonly #burst: number;

  constructor(perSecond: number, burst: number) {
    this.#perSecond = perSecond;
    this.#burst = burst;
  }

  take(name: string): boolean {
    const limit = this.#byName.get(name) ?? new RateLimit(this.#perSecond, this.#burst);
    this.#byName.set(name, limit);
    return limit.take();
  }

  forgetFull(): void {
    for (const [name, limit] of this.#byName) if (limit.full) this.#byName.delete(name);
  }
}
