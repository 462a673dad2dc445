import type { TweenTable } from "../dsp/tween-table.ts";
import { builtinEffects } from "../effects/builtin/index.ts";
import { EffectRack } from "../effects/rack.ts";
import type { Workspace } from "../kernels/workspace.ts";
import type { Registered } from "../protocol/definitions.ts";
import { builtinSources } from "../sources/builtin/index.ts";
import { Library } from "../sources/library.ts";
import { SubmixGraph } from "../submix/graph.ts";
import { Taps } from "../submix/taps.ts";
import { Voices } from "./voices.ts";

/** The parts of a renderer that commands act on, wired together. */
export class Stages {
  readonly workspace: Workspace;
  readonly library: Library;
  readonly rack: EffectRack;
  readonly taps: Taps;
  readonly voices: Voices;
  readonly graph: SubmixGraph;
  /** By `Table`. */
  readonly tables: readonly TweenTable[];
  /** Its one number is the first frame of the next block. It outgrows a small integer in hours, hence the array. */
  readonly clock = new Float64Array(1);
  /** The effects and procedural sources that it can make. Of two with one name, the later counts. */
  readonly definitions: Registered[] = [
    ...builtinEffects.map((definition) => ({ kind: "effect" as const, definition })),
    ...builtinSources.map((definition) => ({ kind: "source" as const, definition })),
  ];
  /** Whether the game has closed the mixer. */
  closing = false;
  suspending = false;

  constructor(workspace: Workspace) {
    this.workspace = workspace;
    this.rack = new EffectRack(workspace, (id) => this.graph.submixes[id]?.sidechain?.block(workspace.config.channels));
    this.library = new Library(workspace, this.rack);
    this.taps = new Taps(workspace);
    this.voices = new Voices(workspace, this.library, this.rack, this.taps);
    this.graph = new SubmixGraph(workspace, this.rack, this.voices);
    this.tables = [this.voices.director.params, this.voices.sends.params, this.graph.params, this.rack.params];
  }
}
