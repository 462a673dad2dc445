import { ROW, SPARE_RAMP, UNITY } from "../kernels/layout.ts";
import { delayRamp } from "../kernels/onset.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { NONE } from "../protocol/commands.ts";
import { Bearing } from "../spatial/bearing.ts";
import type { SubmixGraph } from "../submix/graph.ts";
import type { Voices } from "./voices.ts";

const UNSCALED = Float64Array.of(1);

/** Adds a voice's rows to wherever it is routed: its submix, and the submixes and buses of its sends. */
export class Router {
  readonly #workspace: Workspace;
  readonly #voices: Voices;
  readonly #graph: SubmixGraph;

  constructor(workspace: Workspace, voices: Voices, graph: SubmixGraph) {
    this.#workspace = workspace;
    this.#voices = voices;
    this.#graph = graph;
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
  routeOutput(slot: number, row: number): void {
    const { sends, submix, director } = this.#voices;
    if (director.params.onset[slot] > 0) this.#delayVolume(slot, row);
    if (submix[slot] !== NONE) this.#spread(slot, row, submix[slot], UNITY);
    for (let send = sends.first[slot]; send !== NONE; send = sends.next[send]) {
      const bus = sends.bus[send];
      if (bus === undefined) {
        const { hearing } = director;
        const level = sends.byDistance[send]
          ? sends.step(send, hearing.values, hearing.origin(slot) + Bearing.Reverb)
          : sends.step(send, UNSCALED, 0);
        if (level !== NONE) this.#spread(slot, row, sends.target[send], level);
      } else if (!sends.pre[send]) {
        const level = sends.step(send, director.loudness, director.seats.of[slot]);
        if (level !== NONE) bus.add(row, director.inputs[slot], level, sends.late[send]);
      }
    }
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

  #spread(slot: number, row: number, submix: number, level: number): void {
    const { kernels, config } = this.#workspace;
    const { aim, seats, width, spatializers } = this.#voices.director;
    const seat = seats.of[slot];
    for (let channel = 0, samples = row; channel < width[slot]; channel++, samples += ROW) {
      if (aim.isDirect[seat]) {
        kernels.spread(samples, this.#graph.feed(submix), config.channels, aim.speakers.address(seat, channel), level);
      }
      if (aim.isInField[seat] && aim.field) {
        kernels.spread(
          samples,
          spatializers.feed(submix),
          spatializers.channels,
          aim.field.address(seat, channel),
          level,
        );
      }
    }
  }
}
