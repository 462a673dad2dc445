import { ROW, UNITY } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { NONE } from "../protocol/commands.ts";
import { Bearing } from "../spatial/bearing.ts";
import type { SubmixGraph } from "../submix/graph.ts";
import { GainOnsets } from "./gain-onsets.ts";
import { MixQueue } from "./mix-queue.ts";
import type { VoiceBatch } from "./voice-batch.ts";
import type { Voices } from "./voices.ts";

const UNSCALED = Float64Array.of(1);

/** Adds a voice's rows to wherever it is routed: its submix, and the submixes and buses of its sends. */
export class Router {
  readonly #graph: SubmixGraph;
  readonly #onsets: GainOnsets;
  readonly #voices: Voices;
  readonly #toSpeakers: MixQueue;
  readonly #toFields: MixQueue;
  readonly #loudness = new Float64Array(1);

  constructor(workspace: Workspace, voices: Voices, graph: SubmixGraph) {
    this.#graph = graph;
    this.#onsets = new GainOnsets(workspace, voices);
    this.#voices = voices;
    this.#toSpeakers = new MixQueue(workspace, graph);
    this.#toFields = new MixQueue(workspace, voices.director.spatializers);
  }

  /** For the rows as the source left them. */
  routeSource(slot: number, row: number): void {
    const { sends, channels, director } = this.#voices;
    for (let send = sends.first[slot]; send !== NONE; send = sends.next[send]) {
      const bus = sends.bus[send];
      if (bus === undefined || !sends.pre[send]) continue;
      const sent = this.#onsets.rowsFor(send, row, channels[slot]);
      const level = sends.step(send, director.seats.presence, director.seats.of[slot]);
      if (level !== NONE) bus.add(sent, channels[slot], level, sends.late[send]);
    }
  }

  /** For the rows after effects and filters. */
  routeOutputs({ slots, seats, widths, count, firstRow }: VoiceBatch): void {
    const { sends, submix, director } = this.#voices;
    const { speakers, field } = director.aim;
    const firstSend = sends.first;
    const toSpeakers = this.#toSpeakers;
    const anyOnset = this.#onsets.any;
    for (let i = 0, row = firstRow; i < count; i++) {
      const slot = slots[i];
      const width = widths[i];
      const target = submix[slot];
      if (anyOnset) this.#onsets.delayVolume(slot, row);
      const delaysPan = anyOnset && this.#onsets.delaysPan(slot);
      if (target !== NONE) {
        if (width === 1 && field === undefined && !delaysPan)
          toSpeakers.add(target, row, speakers.address(seats[i], 0), UNITY);
        else this.#queue(seats[i], row, width, target, UNITY, delaysPan);
      }
      for (let send = firstSend[slot]; send !== NONE; send = sends.next[send])
        this.#send(send, slot, row, width, delaysPan);
      row += width * ROW;
    }
    this.#flush();
  }

  #send(send: number, slot: number, row: number, width: number, delaysPan: boolean): void {
    const { sends, director } = this.#voices;
    const sent = this.#onsets.rowsFor(send, row, width);
    if (sends.bus[send] !== undefined) {
      this.#sendToBus(slot, sent, send);
      return;
    }
    const level = sends.byDistance[send]
      ? sends.step(send, director.hearing.values, director.hearing.origin(slot) + Bearing.Reverb)
      : sends.step(send, UNSCALED, 0);
    if (level !== NONE) this.#queue(director.seats.of[slot], sent, width, sends.target[send], level, delaysPan);
    if (sent !== row) this.#flush();
  }

  #flush(): void {
    this.#toSpeakers.flush();
    this.#toFields.flush();
  }

  /** A bus hears a voice's volume and attenuation, but not its panning. */
  #sendToBus(slot: number, row: number, send: number): void {
    const { sends, director } = this.#voices;
    if (sends.pre[send]) return;
    const { aim, hearing, seats, inputs } = director;
    this.#loudness[0] = aim.volume[seats.of[slot]] * hearing.values[hearing.origin(slot) + Bearing.Gain];
    const level = sends.step(send, this.#loudness, 0);
    if (level !== NONE) sends.bus[send]?.add(row, inputs[slot], level, sends.late[send]);
  }

  #queue(seat: number, row: number, width: number, submix: number, level: number, delaysPan: boolean): void {
    if (delaysPan) {
      this.#onsets.mixPanned(seat, row, width, this.#graph.feed(submix), level);
      return;
    }
    const { speakers, field, isDirect, isInField } = this.#voices.director.aim;
    for (let channel = 0, samples = row; channel < width; channel++, samples += ROW) {
      if (field === undefined || isDirect[seat])
        this.#toSpeakers.add(submix, samples, speakers.address(seat, channel), level);
      if (field !== undefined && isInField[seat])
        this.#toFields.add(submix, samples, field.address(seat, channel), level);
    }
  }
}
