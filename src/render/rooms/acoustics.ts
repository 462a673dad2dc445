import type { TweenTable } from "../../dsp/tween-table.ts";
import type { Workspace } from "../../kernels/workspace.ts";
import { NONE } from "../../protocol/commands.ts";
import { FIRST_LISTENER_POSE } from "../../protocol/space.ts";
import type { Placements } from "../../spatial/placements.ts";
import { Paths } from "../../spatial/rooms/paths.ts";
import type { FloorPlan, Portal } from "../../spatial/rooms/plan.ts";
import type { SubmixGraph } from "../../submix/graph.ts";
import { MixQueue, type RoomFeed, type Router } from "../router.ts";
import type { Voices } from "../voices.ts";
import { DullMix } from "./dull-mix.ts";
import { Reflections } from "./reflections.ts";
import { RoomReverbs } from "./reverbs.ts";

/** The rooms that get a reverb, and the voices that get reflections, are chosen once in so many blocks. */
const CHOICE_BLOCKS = 16;
/** After small moves, routes are searched within so many blocks, if possible along with a move. Voices follow the listener and the doors along the old ones meanwhile. */
const SEARCH_BLOCKS = 18;
/** A swinging door is followed whenever anything else is, and at least this often, which is about once a frame. */
const DOOR_BLOCKS = 7;

/** What rooms add to a block: the paths, the reverbs and the reflections. It is made with the first room. */
export class Acoustics implements RoomFeed {
  readonly paths: Paths;
  readonly reverbs: RoomReverbs;
  readonly dullToSpeakers: MixQueue;
  readonly dullToFields: MixQueue;
  readonly #workspace: Workspace;
  readonly #voices: Voices;
  readonly #placements: Placements;
  readonly #router: Router;
  readonly #portals: TweenTable;
  readonly reflections: Reflections;
  readonly #dullMixes: readonly [DullMix, DullMix];
  #blocksToChoice = 0;

  #blocksToDoors = 0;
  #blocksToSearch = 0;
  /** A bit for each listener whose routes are behind. */
  #behind = 0;

  /** `portals` holds how far each is open. */
  constructor(
    workspace: Workspace,
    voices: Voices,
    graph: SubmixGraph,
    router: Router,
    plan: FloorPlan,
    portals: TweenTable,
  ) {
    const { director } = voices;
    this.#workspace = workspace;
    this.#voices = voices;
    this.#placements = director.placements;
    this.#router = router;
    this.#portals = portals;
    this.paths = new Paths(plan, director.placements, portals.values, workspace.config.sampleRate);
    this.reverbs = new RoomReverbs(workspace, director, graph, this.paths, portals.values);
    this.reflections = new Reflections(workspace, director, voices.outputs.incoming, portals.values);
    this.#dullMixes = [new DullMix(workspace, graph), new DullMix(workspace, director.spatializers)];
    [this.dullToSpeakers, this.dullToFields] = this.#dullMixes.map((mix) => new MixQueue(workspace, mix));
    director.panning.makeDull();
    if (director.panning.field) this.makeField();
    director.onRetarget = this.#retarget;
    voices.onSubmixGone = (id, parent) => {
      for (const part of [this.reverbs, this.reflections, ...this.#dullMixes]) part.submixGone(id, parent);
      for (const room of plan.rooms) if (room?.settings.submix === id) room.settings.submix = parent;
    };
    plan.onIdlePortal = this.#warnOfPortal;
    router.rooms = this;
  }

  /** Call it between blocks, when a spatializer is chosen. */
  makeField(): void {
    this.reverbs.panning.makeField();
    this.reflections.panning.makeField();
  }

  /** Call it when the plan or the set of listeners changes. Until the next `update`, voices are judged as if in the open. */
  invalidate(): void {
    this.#placements.paths = undefined;
  }

  /** Finds the routes again if anything has moved. Call it before the voices are rated. */
  update(): void {
    const placements = this.#placements;
    const { plan } = this.paths;
    const hasChanged = plan.settle();
    const doorsHaveMoved = (this.#blocksToDoors === 0 || placements.allMoved) && this.#portals.anyChanged;
    const isAllStale = hasChanged || placements.paths === undefined;
    placements.paths = plan.hasRooms ? this.paths : undefined;
    if (hasChanged) this.#blocksToChoice = 0;
    if (isAllStale || doorsHaveMoved) this.#portals.anyChanged = false;
    if (doorsHaveMoved) this.#blocksToDoors = DOOR_BLOCKS;
    let anySearched = false;
    for (let listener = 0; placements.paths && placements.listenerBits >> listener !== 0; listener++) {
      const pose = FIRST_LISTENER_POSE + listener;
      const bit = placements.listenerBits & (1 << listener);
      const hasMoved = placements.moved[pose] === 1;
      placements.moved[pose] = 0;
      if (isAllStale || doorsHaveMoved || hasMoved) this.#behind |= bit;
      if ((this.#behind & bit) === 0) continue;
      const mayWait = !isAllStale && this.#blocksToSearch > (placements.allMoved || doorsHaveMoved ? DOOR_BLOCKS : 0);
      if (mayWait && (!hasMoved || this.paths.routesTo(pose).isFresh(placements.positions))) continue;
      this.#behind ^= bit;
      this.paths.search(listener);
      anySearched = true;
    }
    if (anySearched) this.#blocksToSearch = SEARCH_BLOCKS;
    placements.allMoved ||= anySearched || hasChanged || doorsHaveMoved;
    if (placements.allMoved && placements.paths) this.reverbs.refresh();
  }

  /** Call it after the real voices are chosen, and before they are aimed. */
  choose(): void {
    if (this.#blocksToDoors > 0) this.#blocksToDoors--;
    if (this.#blocksToSearch > 0) this.#blocksToSearch--;
    if (this.#blocksToChoice-- > 0) return;
    this.#blocksToChoice = CHOICE_BLOCKS;
    this.#voices.tidy();
    this.reverbs.choose();
    this.reflections.choose();
  }

  send(slot: number, strip: number, row: number, width: number): void {
    const submix = this.#voices.outputs.incoming[slot];
    if (submix === NONE || !this.#placements.positional[slot]) return;
    this.reverbs.send(slot, strip, row, width, submix);
    this.reflections.send(slot, strip, row, width);
  }

  flush(): void {
    this.dullToSpeakers.flush();
    this.dullToFields.flush();
    this.reverbs.flush();
  }

  /** Call it after the voices are rendered. */
  render(): void {
    this.reverbs.render(this.#router);
    this.reflections.render(this.#router);
    this.#router.flush();
    this.#dullMixes[0].run();
    this.#dullMixes[1].run();
  }

  readonly #retarget = (slot: number, jump: boolean): void => {
    const placements = this.#placements;
    const strip = this.#voices.director.strips.of[slot];
    const paths = placements.positional[slot] ? placements.pathsOf(slot) : undefined;
    this.reverbs.retarget(slot, strip, paths, jump);
    this.reflections.retarget(slot, strip, paths, jump);
  };

  #hasWarned = false;

  /** Once, since a portal that moves may be idle on every frame. */
  readonly #warnOfPortal = ({ centre }: Portal): void => {
    if (this.#hasWarned) return;
    this.#hasWarned = true;
    this.#workspace.warn({
      code: "bad-value",
      message: `The portal at (${centre.join(", ")}) has the same room on both sides, and joins nothing. Put it in a room's wall.`,
    });
  };
}
