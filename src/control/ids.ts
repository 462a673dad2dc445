import { TuttiError } from "../protocol/errors.ts";

/** Allots the ids of one of the renderer's tables. The last freed comes first, which keeps the table compact. */
export class IdPool {
  /** A sentence that states the limit. */
  readonly limitText: string;
  readonly #limit: number;
  readonly #freed: number[] = [];
  #next = 0;

  constructor(what: string, limit: number) {
    this.limitText = `A mixer can have at most ${limit} ${what} at once`;
    this.#limit = limit;
  }

  get room(): number {
    return this.#limit - this.#next + this.#freed.length;
  }

  /** Throws unless `count` more can be taken. */
  checkRoom(count: number): void {
    if (this.room < count) throw new TuttiError("limit-exceeded", this.limitText);
  }

  take(): number {
    this.checkRoom(1);
    return this.#freed.pop() ?? this.#next++;
  }

  free(id: number): void {
    this.#freed.push(id);
  }
}
