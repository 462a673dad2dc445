import type { EffectChain } from "../effects/chain.ts";
import type { EffectRack } from "../effects/rack.ts";
import { Account } from "../kernels/cost-meter.ts";
import { FRAMES, ROW, SPARE_RAMP } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { FIRST_VOICE_CHAIN } from "../protocol/commands.ts";
import { MAX_RING_SECONDS, MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import type { Bus } from "../sources/bus.ts";
import type { SourceRef } from "../sources/library.ts";
import type { RateConverter } from "../sources/rate-converter.ts";
import { Outcome } from "../sources/transport.ts";
import type { Taps } from "../submix/taps.ts";
import type { SourceHistory } from "./inspection/history.ts";
import type { Survey } from "./inspection/survey.ts";
import type { Router } from "./router.ts";
import type { Stages } from "./stages.ts";
import { FilterQueue, VoiceBatch } from "./voice-batch.ts";
import { VoiceState, type Voices } from "./voices.ts";

/** Renders the voices in batches, stage by stage: source, effects, high-pass, low-pass, then gains into submixes. */
export class VoicePipeline {
  readonly #workspace: Workspace;
  readonly #voices: Voices;
  readonly #rack: EffectRack;
  readonly #taps: Taps;

  readonly #router: Router;
  readonly #history: SourceHistory;
  readonly #survey: Survey;
  readonly #highpasses: FilterQueue;
  readonly #lowpasses: FilterQueue;
  // By slot.
  readonly #isDry: Uint8Array;
  readonly #ringingBlocks = new Int32Array(MAX_VOICE_SLOTS);
  /** By strip: whether anything comes between its source and its filters: a fade, an effect or a send. */
  readonly #needsCare: Uint8Array;
  readonly #converter: RateConverter;
  readonly #batch: VoiceBatch;
  readonly #busVoices: Int32Array;
  /** Ringing voices beyond `maxVoices`. The oldest are faded out, so that tails can't take all the strips. */
  #surplusRinging = 0;

  constructor({ workspace, voices, rack, router, taps, library, history, survey }: Stages) {
    this.#isDry = library.playheads.isDry;
    this.#taps = taps;
    this.#history = history;
    this.#survey = survey;

    this.#workspace = workspace;
    this.#voices = voices;
    this.#rack = rack;
    this.#router = router;
    this.#busVoices = new Int32Array(voices.director.strips.slots.length);
    this.#needsCare = new Uint8Array(this.#busVoices.length);
    this.#converter = library.converter;
    this.#batch = new VoiceBatch(workspace.memory);
    this.#highpasses = new FilterQueue(workspace, voices.director.highpass, true);
    this.#lowpasses = new FilterQueue(workspace, voices.director.lowpass, false);
  }

  render(): void {
    const voices = this.#voices;
    this.#prepare();
    this.#surplusRinging = voices.ringingCount - this.#workspace.config.maxVoices;
    voices.director.update();
    const { slots, count, of: stripOf } = voices.director.strips;
    const { width } = voices.director;
    const batch = this.#batch;
    const needsCare = this.#needsCare;
    let busVoices = 0;
    for (let i = 0; i < count; i++) {
      const slot = slots[i];
      const strip = stripOf[slot];
      if (!needsCare[strip] && this.#converter.readStraight(slot, batch.nextRow, width[slot])) {
        batch.add(slot, strip, width[slot]);
        if (batch.isFull) this.#finishBatch();
      } else if (voices.bus[slot] === undefined) this.#take(slot);
      else this.#putOff(slot, busVoices++);
    }
    // A bus is read once all that feeds it has been mixed.
    for (let i = 0, rank = -1; i < busVoices; i++) {
      const slot = this.#busVoices[i];
      if (this.#rankOf(slot) !== rank) this.#finishBatch();
      rank = this.#rankOf(slot);
      this.#take(slot);
    }
    this.#finishBatch();
  }

  /** Lets go of the voices that have faded out, and readies the others' effects. */
  #prepare(): void {
    const { director, transport, ranker, channels } = this.#voices;
    const { strips, width } = director;
    const { slots, count, of: stripOf } = strips;
    const { chains } = this.#rack;
    for (let i = 0; i < count; i++) {
      const slot = slots[i];
      if (strips.hasFadedOut(slot)) {
        this.#retire(slot);
        continue;
      }
      const chain = chains[FIRST_VOICE_CHAIN + slot];
      let hasEffects = false;
      if (chain !== undefined) {
        chain.prepare(channels[slot]);
        if (chain.width > width[slot]) director.widen(slot);
        hasEffects = chain.first !== undefined || width[slot] > channels[slot];
      }
      this.#needsCare[stripOf[slot]] = hasEffects || !transport.isPlain[slot] || ranker.preSends[slot] > 0 ? 1 : 0;
    }
    strips.tidy();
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
    const { costs } = this.#workspace;
    costs.begin();
    if (!this.#generate(slot)) this.#voices.release(slot);
    costs.end(Account.FirstVoice + slot);
    if (this.#batch.isFull) this.#finishBatch();
  }

  /** A voice has faded out, to be virtual from this block on. */
  #retire(slot: number): void {
    const voices = this.#voices;
    if (voices.state[slot] === VoiceState.Ringing) {
      voices.release(slot);
      return;
    }
    voices.director.strips.release(slot);
    voices.idle.allUntil[0] = 0;
    voices.director.params.heard[slot] = 0;
    voices.sends.sleep(slot);
    this.#rack.chains[FIRST_VOICE_CHAIN + slot]?.sleep();
  }

  /** Runs a voice up to its filters, and adds it to the batch. Returns false once it has nothing more to say. */
  #generate(slot: number): boolean {
    const voices = this.#voices;
    const { director } = voices;
    const row = this.#batch.nextRow;
    const chain = this.#rack.chains[FIRST_VOICE_CHAIN + slot];
    const channels = voices.channels[slot];
    let silent = true;
    if (voices.state[slot] === VoiceState.Ringing) {
      if (!this.#isRinging(slot, chain)) return false;
      const tooLong = ++this.#ringingBlocks[slot] * FRAMES > MAX_RING_SECONDS * this.#workspace.config.sampleRate;
      if (this.#surplusRinging-- > 0 || tooLong) director.strips.isReal[slot] = 0;
      this.#workspace.kernels.clear(row, channels * ROW);
    } else {
      const outcome = voices.transport.read(slot, (voices.sources[slot] as SourceRef).source, row);
      silent = outcome === Outcome.Silent || this.#isDry[slot] === 1;
      if (outcome === Outcome.Last) this.#beginRinging(slot);
      if (silent && !this.#isRinging(slot, chain)) {
        voices.ranker.isResting[slot] = this.#isDry[slot];
        if (!this.#taps.listenTo(FIRST_VOICE_CHAIN + slot)) return true;
      }
      this.#router.routeSource(slot, row);
    }

    const width = director.width[slot];
    const hasEffects = chain !== undefined && (chain.first !== undefined || width > channels);
    if (hasEffects) chain.process(row, channels, silent);
    this.#history.note(slot, row, hasEffects);
    this.#batch.add(slot, director.strips.of[slot], width);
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
    const batch = this.#batch;
    this.#highpasses.run(batch);
    this.#lowpasses.run(batch);
    this.#survey.meter(batch);
    this.#router.routeOutputs(batch);
    for (let i = 0, row = batch.firstRow; this.#taps.any && i < batch.count; row += batch.widths[i++] * ROW) {
      this.#feedTaps(batch.slots[i], row);
    }
    batch.clear();
  }

  /** The rows have been mixed, so they are free to be scaled by the voice's volume. */
  #feedTaps(slot: number, row: number): void {
    if (!this.#taps.listenTo(FIRST_VOICE_CHAIN + slot)) return;
    const { kernels, memory } = this.#workspace;
    const { panning, strips, width } = this.#voices.director;
    memory.floats[SPARE_RAMP] = memory.floats[SPARE_RAMP + 1] = panning.volume[strips.of[slot]];
    kernels.scale(row, width[slot], SPARE_RAMP);
    this.#taps.feed(FIRST_VOICE_CHAIN + slot, row, width[slot]);
  }
}
