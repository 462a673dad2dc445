import type { Clock, ClockLeader } from "../director/clock.ts";
import { FRAMES } from "../kernels/layout.ts";
import type { MarkedLayer, MarkerPoint } from "../protocol/music.ts";
import type { Tenant, Voices } from "./voices.ts";

// For each layer.
const SCANNED_TO = 0;
const LAST_SPAN = 1;
const STRIDE = 2;

/** Tells a clock of the markers that a voice is about to pass, before the block that holds them is rendered. */
export class MarkerWatch implements ClockLeader {
  readonly #voices: Voices;
  readonly #clock: Clock;
  readonly #layers: (MarkedLayer & Tenant)[];
  readonly #state: Float64Array;

  constructor(voices: Voices, clock: Clock, layers: readonly MarkedLayer[]) {
    this.#voices = voices;
    this.#clock = clock;
    this.#layers = layers.map((layer) => ({ ...layer, ...voices.tenantOf(layer.slot) }));
    this.#state = new Float64Array(STRIDE * layers.length).fill(Number.NaN);
  }

  beforeBlock(): void {
    for (let i = 0; i < this.#layers.length; i++) if (this.#voices.has(this.#layers[i])) this.#scan(i);
  }

  #scan(index: number): void {
    const { playheads, transport, idle } = this.#voices;
    const { slot, markers } = this.#layers[index];
    const state = this.#state;
    const first = STRIDE * index;
    const lead = this.#voices.stillFramesOf(slot);
    if (lead === FRAMES || transport.delay[slot] === Infinity) return;
    idle.catchUp(slot);
    const step = playheads.step[slot];
    const loopEnd = playheads.loopEnd[slot];
    const loopLength = loopEnd - playheads.loopStart[slot];
    const playhead = playheads.frame[slot] + playheads.fraction[slot];
    const position = playhead - transport.delay[slot];
    // The last block was scanned at the pitch of the one before it. A playhead that is further off than that has jumped.
    let off = state[first + SCANNED_TO] - position;
    if (loopEnd > 0) off -= loopLength * Math.round(off / loopLength);
    const hasJumped = !(Math.abs(off) <= Math.max(state[first + LAST_SPAN], step * FRAMES) + 1);
    const from = hasJumped || position < playhead ? playhead : position + off;
    const isLast = loopEnd === 0 && position + step * (FRAMES - lead) >= playheads.end[slot];
    const to = isLast ? playheads.end[slot] + 0.5 : Math.max(from, position + step * (FRAMES - lead - 0.5));
    state[first + SCANNED_TO] = to;
    state[first + LAST_SPAN] = step * FRAMES;
    // Each round of a loop lies further on. The scan may also begin in the round before the playhead's.
    const firstRound = loopEnd > 0 && playheads.wrapped[slot] > 0 ? -1 : 0;
    const lastRound = loopEnd > 0 ? Math.max(0, Math.ceil((to - loopEnd) / loopLength)) : 0;
    for (let round = firstRound; round <= lastRound; round++) {
      const shift = round * loopLength;
      for (let k = this.#firstFrom(markers, Math.ceil(from - shift) | 0); k < markers.length; k++) {
        const { id, frame } = markers[k];
        // A region can end where the loop does, but nothing begins there.
        if (frame + shift >= to || (loopEnd > 0 && frame > loopEnd)) break;
        const isOutside = id % 2 === 0 ? frame === loopEnd : frame === loopEnd - loopLength && round > firstRound;
        if (loopEnd > 0 && (isOutside || (round > firstRound && frame < loopEnd - loopLength))) continue;
        this.#clock.passMarker(id, Math.min(FRAMES - 1, lead + Math.round((frame + shift - position) / step)) | 0);
      }
    }
  }

  #firstFrom(markers: readonly MarkerPoint[], frame: number): number {
    let low = 0;
    for (let high = markers.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (markers[middle].frame < frame) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
