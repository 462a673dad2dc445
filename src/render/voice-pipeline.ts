import type { EffectChain } from "../effects/chain.ts";
import type { EffectRack } from "../effects/rack.ts";
import { FRAMES, ROW, SPARE_RAMP } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { FIRST_VOICE_CHAIN } from "../protocol/commands.ts";
import { MAX_CHANNELS, MAX_RING_SECONDS, MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import type { Bus } from "../sources/bus.ts";
import type { Holding } from "../sources/library.ts";
import { Outcome } from "../sources/transport.ts";
import type { Taps } from "../submix/taps.ts";
import { FilterQueue } from "./filter-queue.ts";
import { Router } from "./router.ts";
import type { Stages } from "./stages.ts";
import { VoiceState, type Voices } from "./voices.ts";

/** Tracks that pass the stages together: enough to fill the filters' lanes, few enough to stay in the first cache. */
const BATCH_ROWS = 16;

/** Renders the voices in batches, stage by stage: source, effects, high-pass, low-pass, then gains into submixes. */
export class VoicePipeline {
  readonly #workspace: Workspace;
  readonly #voices: Voices;
  readonly #rack: EffectRack;
  readonly #taps: Taps;
  readonly #clock: Float64Array;
  readonly #router: Router;
  readonly #highpasses: FilterQueue;
  readonly #lowpasses: FilterQueue;
  // By slot.
  readonly #isDry: Uint8Array;
  readonly #ringingBlocks = new Int32Array(MAX_VOICE_SLOTS);
  readonly #rows: number;
  #rowsUsed = 0;
  readonly #batch = new Int32Array(BATCH_ROWS);
  #batchCount = 0;
  readonly #busVoices: Int32Array;
  /** Ringing voices beyond `maxVoices`. The oldest are faded out, so that tails can't take all the seats. */
  #surplusRinging = 0;

  constructor({ workspace, voices, rack, graph, taps, clock, library }: Stages) {
    this.#isDry = library.playheads.isDry;
    this.#taps = taps;
    this.#clock = clock;
    this.#workspace = workspace;
    this.#voices = voices;
    this.#rack = rack;
    this.#router = new Router(workspace, voices, graph);
    this.#busVoices = new Int32Array(voices.director.seats.slots.length);
    const capacity = BATCH_ROWS + MAX_CHANNELS;
    this.#rows = workspace.memory.allot(capacity * ROW);
    this.#highpasses = new FilterQueue(workspace, voices.director.highpass, true, capacity);
    this.#lowpasses = new FilterQueue(workspace, voices.director.lowpass, false, capacity);
  }

  render(): void {
    const voices = this.#voices;
    const { slots, count } = voices.director.seats;
    let busVoices = 0;
    this.#surplusRinging = voices.ringingCount - this.#workspace.config.maxVoices;
    for (let i = 0; i < count; i++) {
      if (voices.bus[slots[i]] === undefined) this.#take(slots[i]);
      else this.#putOff(slots[i], busVoices++);
    }
    // A bus is read once all that feeds it has been mixed.
    for (let i = 0, rank = -1; i < busVoices; i++) {
      const slot = this.#busVoices[i];
      if (this.#rankOf(slot) !== rank) this.#finishBatch();
      rank = this.#rankOf(slot);
      this.#take(slot);
    }
    this.#finishBatch();
    voices.director.placements.allMoved = false;
  }

  #rankOf(slot: number): number {
    return (this.#voices.bus[slot] as Bus).rank;
  }

  /** Adds a voice to the `count` bus voices found so far, in order of rank. */
  #putOff(slot: number, count: number): void {
    let at = count;
    for (; at > 0 && this.#rankOf(this.#busVoices[at - 1]) > this.#rankOf(slot); at--) {
      this.#busVoices[at] = this.#busVoices[at - 1];
    }
    this.#busVoices[at] = slot;
  }

  #take(slot: number): void {
    if (this.#voices.director.seats.hasFadedOut(slot)) this.#retire(slot);
    else if (!this.#generate(slot)) this.#voices.release(slot);
    if (this.#rowsUsed >= BATCH_ROWS) this.#finishBatch();
  }

  /** A voice has faded out, to be virtual from this block on. */
  #retire(slot: number): void {
    const voices = this.#voices;
    if (voices.state[slot] === VoiceState.Ringing) {
      voices.release(slot);
      return;
    }
    voices.director.seats.unseat(slot);
    voices.dozing.allUntil[0] = 0;
    voices.director.params.heard[slot] = 0;
    voices.sends.sleep(slot);
    this.#rack.chains[FIRST_VOICE_CHAIN + slot]?.sleep();
  }

  /** Runs a voice up to its filters, and adds it to the batch. Returns false once it has nothing more to say. */
  #generate(slot: number): boolean {
    const voices = this.#voices;
    const { director } = voices;
    const row = this.#rows + this.#rowsUsed * ROW;
    const chain = this.#rack.chains[FIRST_VOICE_CHAIN + slot];
    const channels = voices.channels[slot];
    if (chain !== undefined) {
      chain.prepare(channels);
      if (chain.width > director.width[slot]) director.widen(slot);
    }
    director.update(slot);

    let silent = true;
    if (voices.state[slot] === VoiceState.Ringing) {
      if (!this.#isRinging(slot, chain)) return false;
      const tooLong = ++this.#ringingBlocks[slot] * FRAMES > MAX_RING_SECONDS * this.#workspace.config.sampleRate;
      if (this.#surplusRinging-- > 0 || tooLong) director.seats.isReal[slot] = 0;
      this.#workspace.kernels.clear(row, channels * ROW);
    } else {
      const outcome = voices.transport.read(slot, (voices.holdings[slot] as Holding).source, row);
      silent = outcome === Outcome.Silent || this.#isDry[slot] === 1;
      if (outcome === Outcome.Last) this.#beginRinging(slot);
      if (silent && !this.#isRinging(slot, chain)) {
        voices.ranking.isResting[slot] = this.#isDry[slot];
        if (!this.#taps.listenTo(FIRST_VOICE_CHAIN + slot)) return true;
      }
      this.#router.routeSource(slot, row);
    }

    const width = director.width[slot];
    if (chain !== undefined && (chain.first !== undefined || width > channels)) chain.process(row, channels, silent);
    this.#highpasses.add(director.seats.of[slot], row, width);
    this.#lowpasses.add(director.seats.of[slot], row, width);
    this.#batch[this.#batchCount++] = slot;
    this.#rowsUsed += width;
    return true;
  }

  #isRinging(slot: number, chain: EffectChain | undefined): boolean {
    return chain?.isRinging() === true || this.#voices.director.isRinging(slot);
  }

  #beginRinging(slot: number): void {
    this.#voices.end(slot);
    this.#ringingBlocks[slot] = 0;
  }

  #finishBatch(): void {
    this.#highpasses.run();
    this.#lowpasses.run();
    const { width } = this.#voices.director;
    for (let i = 0, row = this.#rows; i < this.#batchCount; row += width[this.#batch[i++]] * ROW) {
      this.#router.routeOutput(this.#batch[i], row);
      if (this.#taps.any) this.#feedTaps(this.#batch[i], row);
    }
    this.#batchCount = this.#rowsUsed = 0;
  }

  /** The rows have been mixed, so they are free to be scaled by the voice's volume. */
  #feedTaps(slot: number, row: number): void {
    if (!this.#taps.listenTo(FIRST_VOICE_CHAIN + slot)) return;
    const { kernels, memory } = this.#workspace;
    const { aim, seats, width } = this.#voices.director;
    memory.floats[SPARE_RAMP] = memory.floats[SPARE_RAMP + 1] = aim.volume[seats.of[slot]];
    kernels.scale(row, width[slot], SPARE_RAMP);
    this.#taps.feed(FIRST_VOICE_CHAIN + slot, row, width[slot], this.#clock);
  }
}
