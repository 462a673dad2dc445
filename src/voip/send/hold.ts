/** Stays on for a number of blocks after its cause has gone. */
export class Hold {
  #blocksSince = Number.POSITIVE_INFINITY;

  /** Call it once a block. */
  advance(isCaused: boolean): void {
    this.#blocksSince = isCaused ? 0 : this.#blocksSince + 1;
  }

  lasts(blocks: number): boolean {
    return this.#blocksSince <= blocks;
  }

  release(): void {
    this.#blocksSince = Number.POSITIVE_INFINITY;
  }
}
