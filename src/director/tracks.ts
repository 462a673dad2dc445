export const NO_SEAT = -1;

/**
 * A voice that is being rendered has a seat, and each of its channels is a track. Tracks hold what the director
 * decides and the kernels carry out.
 */
export class Tracks {
  readonly seats: number;
  readonly #freeSeats: Int32Array;
  #freeCount: number;

  constructor(maxVoices: number) {
    // Besides the real voices, as many may be ringing out, and as many again fading to become virtual.
    this.seats = 3 * maxVoices + 16;
    this.#freeSeats = Int32Array.from({ length: this.seats }, (_, i) => this.seats - 1 - i);
    this.#freeCount = this.seats;
  }

  takeSeat(): number {
    return this.#freeCount > 0 ? this.#freeSeats[--this.#freeCount] : NO_SEAT;
  }

  freeSeat(seat: number): void {
    this.#freeSeats[this.#freeCount++] = seat;
  }

  /** First channels lie side by side, since most voices have no other. */
  index(seat: number, channel: number): number {
    return channel * this.seats + seat;
  }
}
