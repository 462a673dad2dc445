import { ROW, SPARE_RAMP, UNITY } from "../kernels/layout.ts";
import { delayRamp } from "../kernels/onset.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { NONE } from "../protocol/commands.ts";
import { Bearing } from "../spatial/bearing.ts";
import type { SubmixGraph } from "../submix/graph.ts";
import { MixQueue } from "./mix-queue.ts";
import type { VoiceBatch } from "./voice-batch.ts";
import type { Voices } from "./voices.ts";

const UNSCALED = Float64Array.of(1);

/** Adds a voice's rows to wherever it is routed: its submix, and the submixes and buses of its sends. */
export class Router {
  readonly #workspace: Workspace;
  readonly #voices: Voices;
  readonly #toSpeakers: MixQueue;
  readonly #toFields: MixQueue;
  readonly #loudness = new Float64Array(1);

  constructor(workspace: Workspace, voices: Voices, graph: SubmixGraph) {
    this.#workspace = workspace;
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
      const level = sends.step(send, director.seats.presence, director.seats.of[slot]);
      if (level !== NONE) bus.add(row, channels[slot], level, sends.late[send]);
    }
  }

  /** For the rows after effects and filters. */
  routeOutputs({ slots, seats, widths, count, firstRow }: VoiceBatch): void {
    const { sends, submix, director } = this.#voices;
    const { onset } = director.params;
    for (let i = 0, row = firstRow; i < count; row += widths[i++] * ROW) {
      const slot = slots[i];
      if (onset[slot] > 0) this.#delayVolume(slot, row);
      if (submix[slot] !== NONE) this.#queue(seats[i], row, widths[i], submix[slot], UNITY);
      for (let send = sends.first[slot]; send !== NONE; send = sends.next[send]) {
        if (sends.bus[send] !== undefined) {
          this.#sendToBus(slot, row, send);
          continue;
        }
        const level = sends.byDistance[send]
          ? sends.step(send, director.hearing.values, director.hearing.origin(slot) + Bearing.Reverb)
          : sends.step(send, UNSCALED, 0);
        if (level !== NONE) this.#queue(seats[i], row, widths[i], sends.target[send], level);
      }
    }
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

  /** Makes a tween of the volume begin on its frame, and not with the block. */
  #delayVolume(slot: number, row: number): void {
    const { floats } = this.#workspace.memory;
    const { aim, seats, width, params } = this.#voices.director;
    floats[SPARE_RAMP] = aim.lastVolume[seats.of[slot]];
    floats[SPARE_RAMP + 1] = aim.volume[seats.of[slot]];
    delayRamp(floats, row, width[slot], SPARE_RAMP, params.onset[slot]);
    params.onset[slot] = 0;
  }

  #queue(seat: number, row: number, width: number, submix: number, level: number): void {
    const { speakers, field, isDirect, isInField } = this.#voices.director.aim;
    for (let channel = 0, samples = row; channel < width; channel++, samples += ROW) {
      if (field === undefined || isDirect[seat])
        this.#toSpeakers.add(submix, samples, speakers.address(seat, channel), level);
      if (field !== undefined && isInField[seat])
        this.#toFields.add(submix, samples, field.address(seat, channel), level);
    }
  }
}
