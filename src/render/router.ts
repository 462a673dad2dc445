import { TRACK_GAINS } from "../director/tracks.ts";
import { ROW, UNITY } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { NONE } from "../protocol/commands.ts";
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
    const { sends, channels } = this.#voices;
    for (let send = sends.first[slot]; send !== NONE; send = sends.next[send]) {
      const bus = sends.bus[send];
      if (bus === undefined || !sends.pre[send]) continue;
      const level = sends.step(send, UNSCALED, 0);
      if (level !== NONE) bus.add(row, channels[slot], level, sends.late[send]);
    }
  }

  /** For the rows after effects and filters. */
  routeOutput(slot: number, row: number): void {
    const { sends, submix, director } = this.#voices;
    if (submix[slot] !== NONE) this.#spread(slot, row, submix[slot], UNITY);
    for (let send = sends.first[slot]; send !== NONE; send = sends.next[send]) {
      const bus = sends.bus[send];
      if (bus === undefined) {
        const level = sends.step(send, UNSCALED, 0);
        if (level !== NONE) this.#spread(slot, row, sends.target[send], level);
      } else if (!sends.pre[send]) {
        const level = sends.step(send, director.gains.loudness, director.seat[slot]);
        if (level !== NONE) bus.add(row, director.inputs[slot], level, sends.late[send]);
      }
    }
  }

  #spread(slot: number, row: number, submix: number, level: number): void {
    const { kernels, config } = this.#workspace;
    const { tracks, seat, width } = this.#voices.director;
    const target = this.#graph.feed(submix);
    for (let channel = 0; channel < width[slot]; channel++) {
      const gains = tracks.address(seat[slot], channel) + TRACK_GAINS;
      kernels.spread(row + channel * ROW, target, config.channels, gains, level);
    }
  }
}
