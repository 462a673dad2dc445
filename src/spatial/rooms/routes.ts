// How sound gets to one listener from the rooms around.
import { SlotHeap } from "../../kernels/slot-lists.ts";
import { NONE } from "../../protocol/commands.ts";
import { MAX_ROOMS } from "../../protocol/limits.ts";
import { OUTSIDE } from "../../protocol/space.ts";
import { type FloorPlan, Passage, type Portal, type Room } from "./plan.ts";

/** The search keeps so many routes, the strongest first, and so many for each room. */
const MOST_ROUTES = 256;
export const ROUTES_PER_ROOM = 8;
/** The most portals on one route. */
export const LONGEST_ROUTE = 16;
const MOST_CANDIDATES = 2048;
/** Of the portals that lead outside, so many count: the nearest. They are chosen again after a walk of so many metres. */
const MOST_OUTSIDE_PORTALS = 48;
const WALK_TO_CHOOSE_AGAIN = 4;
const SLIGHT_WALK = 0.1;

// A path that is `d` metres longer than the straight line has the gain 1 / (1 + d × bend). As in Maekawa's measurements of
// screens, the detour stands for the bend. It has no jumps, where an angle has.
export const BASS_BEND = 0.25;
export const TREBLE_BEND = 1.2;

/** The share of all directions that an opening of some `area` fills, from some `distance`. It is a half at the threshold. */
export class Aperture {
  area = 0;
  distance = 0;
  share = 0;

  measure(): void {
    const { distance } = this;
    this.share = 0.5 - (0.5 * distance) / Math.sqrt(distance * distance + this.area / Math.PI + 1e-12);
  }
}

/** How a point's surroundings are shared between its own room, which comes first, and those that it sees through portals. */
export class Surroundings {
  readonly rooms: Room[] = [];
  weights = new Float64Array(8);
  count = 0;
  /** The outside's share. */
  outdoors = 0;
  readonly #points = new Float64Array(6);
  readonly #passage = new Passage();
  readonly #aperture = new Aperture();

  find(room: Room, portals: readonly Portal[], positions: Float64Array, pose: number, openness: Float64Array): void {
    if (this.weights.length <= portals.length) this.weights = new Float64Array(2 * portals.length);
    const { rooms, weights } = this;
    const points = this.#points;
    const passage = this.#passage;
    const aperture = this.#aperture;
    for (let part = 0; part < 3; part++) points[part] = positions[3 * pose + part];
    let seen = 0;
    let outdoors = 0;
    this.count = 1;
    for (let i = 0; i < portals.length; i++) {
      const portal = portals[i];
      portal.cross(points, 0, 0, 3);
      passage.distance = aperture.distance = lengthOf(
        points[3] - points[0],
        points[4] - points[1],
        points[5] - points[2],
      );
      aperture.area = portal.area;
      aperture.measure();
      portal.weigh(passage, openness);
      if (passage.treble === 0) continue;
      rooms[this.count] = portal.beyond(room);
      weights[this.count] = aperture.share * passage.bass * passage.treble;
      if (rooms[this.count].id === OUTSIDE) outdoors += weights[this.count];
      seen += weights[this.count++];
    }
    rooms[0] = room;
    weights[0] = Math.max(0.1, 1 - seen);
    this.outdoors = room.id === OUTSIDE ? weights[0] : Math.min(1, outdoors);
  }
}

/** Small enough that every engine inlines it, so that nothing is boxed. */
export const lengthOf = (x: number, y: number, z: number): number => Math.sqrt(x * x + y * y + z * z);

/** Where the listener is among a search's `points`. */
const LISTENER = 3 * MOST_CANDIDATES;

/**
 * The strongest ways from one listener into each room nearby, found by Dijkstra's search through the portals. A route is
 * a number, and is the route `before` it and one portal more. The search is bounded, so that far rooms cost nothing.
 */
export class Routes {
  readonly pose: number;
  /** The listener's. */
  room: Room;
  readonly surroundings = new Surroundings();
  // By route.
  readonly portal: Portal[] = [];
  /** The room that it leads into. */
  readonly into: Room[] = [];
  readonly before = new Int16Array(MOST_CANDIDATES);
  /** The first route on it, whose portal the listener hears it from. */
  readonly exit = new Int16Array(MOST_CANDIDATES);
  readonly depth = new Uint8Array(MOST_CANDIDATES);
  /** Three to a route: where it meets its portal, going by the nearest point of each. */
  readonly points = new Float64Array(LISTENER + 3);
  /** In metres. */
  readonly length = new Float64Array(MOST_CANDIDATES);
  /** The gains of its portals together, as in a `Passage`. */
  readonly whole = new Float64Array(MOST_CANDIDATES);
  readonly treble = new Float64Array(MOST_CANDIDATES);
  /** 1, but falling to 0 for the last routes that are kept, so that none comes or goes with a step. */
  readonly fade = new Float64Array(MOST_CANDIDATES);
  /** The power with which it carries the bass and the treble of its room's reverberation. */
  readonly bassPower = new Float64Array(MOST_CANDIDATES);
  readonly treblePower = new Float64Array(MOST_CANDIDATES);
  // By room.
  readonly countInto = new Uint8Array(MAX_ROOMS);
  /** `ROUTES_PER_ROOM` to a room. */
  readonly routesInto = new Int16Array(MAX_ROOMS * ROUTES_PER_ROOM);
  /** The share of its reverberation's power that the listener hears. */
  readonly audibility = new Float64Array(MAX_ROOMS);
  /** The rooms that have any, with the listener's first. */
  readonly reached: Room[] = [];
  reachedCount = 0;
  readonly #plan: FloorPlan;
  readonly #openness: Float64Array;
  readonly #cost = new Float64Array(MOST_CANDIDATES);
  readonly #queue = new SlotHeap(new Int32Array(MOST_CANDIDATES), (a, b) => this.#cost[a] < this.#cost[b]);
  readonly #kept = new Int16Array(MOST_ROUTES);
  #candidates = 0;
  /** In metres. */
  #toNearestPortal = Number.POSITIVE_INFINITY;
  readonly #passage = new Passage();
  readonly #aperture = new Aperture();
  // For a plan with too many portals that lead outside: the nearest, and their distances.
  readonly #nearOutside: Portal[] = [];
  readonly #nearDistances = new Float64Array(MOST_OUTSIDE_PORTALS + 1);
  /** Where they were chosen, and for which version of the plan. */
  readonly #chosenAt = new Float64Array(4).fill(NONE);

  /** `openness` is by portal. */
  constructor(plan: FloorPlan, openness: Float64Array, pose: number) {
    this.#plan = plan;
    this.#openness = openness;
    this.pose = pose;
    this.room = plan.outside;
  }

  /** Those that count for this listener. */
  portalsOf(room: Room): readonly Portal[] {
    return room === this.#plan.outside && room.portals.length > MOST_OUTSIDE_PORTALS ? this.#nearOutside : room.portals;
  }

  /** Whether the last search will do for a little longer: the listener is where it was, but for a small share of the way to any portal. */
  isFresh(positions: Float64Array): boolean {
    const { points, pose } = this;
    const walk = lengthOf(
      positions[3 * pose] - points[LISTENER],
      positions[3 * pose + 1] - points[LISTENER + 1],
      positions[3 * pose + 2] - points[LISTENER + 2],
    );
    return walk <= SLIGHT_WALK * this.#toNearestPortal && this.#plan.roomAt(positions, 3 * pose) === this.room;
  }

  search(positions: Float64Array): void {
    const { reached, countInto, audibility, points } = this;
    const queue = this.#queue;
    for (let part = 0; part < 3; part++) points[LISTENER + part] = positions[3 * this.pose + part];
    for (let i = 0; i < this.reachedCount; i++) countInto[reached[i].id] = audibility[reached[i].id] = 0;
    const room = this.#plan.roomAt(points, LISTENER);
    this.room = reached[0] = room;
    this.reachedCount = 1;
    this.#chooseNearOutside();
    this.surroundings.find(room, this.portalsOf(room), positions, this.pose, this.#openness);
    audibility[room.id] = this.surroundings.weights[0];

    let kept = 0;
    queue.count = this.#candidates = 0;
    this.#extend(NONE, room);
    this.#toNearestPortal = Number.POSITIVE_INFINITY;
    for (let i = 0; i < this.#candidates; i++) this.#toNearestPortal = Math.min(this.#toNearestPortal, this.length[i]);
    while (queue.count > 0 && kept < MOST_ROUTES) {
      const route = queue.slots[0];
      queue.remove(route);
      if (!this.#keep(route)) continue;
      this.#kept[kept++] = route;
      if (this.depth[route] < LONGEST_ROUTE) this.#extend(route, this.into[route]);
    }
    const horizon = kept === MOST_ROUTES ? this.#cost[this.#kept[kept - 1]] : Number.POSITIVE_INFINITY;
    for (let i = 0; i < kept; i++) {
      this.fade[this.#kept[i]] = Math.min(1, 4 * (1 - this.#cost[this.#kept[i]] / horizon));
      this.#carryReverb(this.#kept[i]);
    }
  }

  /** Queues the routes that go on from one, or from the listener, through each portal of its room. */
  #extend(before: number, room: Room): void {
    const { points } = this;
    const passage = this.#passage;
    const portals = this.portalsOf(room);
    const isFirst = before === NONE;
    const from = isFirst ? LISTENER : 3 * before;
    for (let i = 0; i < portals.length && this.#candidates < MOST_CANDIDATES; i++) {
      const portal = portals[i];
      const into = portal.beyond(room);
      if (this.countInto[into.id] === ROUTES_PER_ROOM || this.#passes(before, into)) continue;
      const route = this.#candidates;
      const at = 3 * route;
      portal.cross(points, from, from, at);
      passage.wayRound = 0;
      portal.addWayRound(passage, points, from, room);
      if (!isFirst) this.portal[before].addWayRound(passage, points, at, room);
      const leg =
        passage.wayRound +
        lengthOf(points[at] - points[from], points[at + 1] - points[from + 1], points[at + 2] - points[from + 2]);
      this.length[route] = passage.distance = isFirst ? leg : leg + this.length[before];
      portal.weigh(passage, this.#openness);
      if (passage.whole === 0) continue;
      this.#candidates++;
      this.whole[route] = isFirst ? passage.whole : passage.whole * this.whole[before];
      this.treble[route] = isFirst ? passage.treble : passage.treble * this.treble[before];
      this.portal[route] = portal;
      this.into[route] = into;
      this.before[route] = before;
      this.exit[route] = isFirst ? route : this.exit[before];
      this.depth[route] = isFirst ? 1 : this.depth[before] + 1;
      this.#cost[route] = (1 + this.length[route]) / this.whole[route];
      this.#queue.add(route);
    }
  }

  #passes(last: number, room: Room): boolean {
    for (let route = last; route !== NONE; route = this.before[route]) if (this.into[route] === room) return true;
    return room === this.room;
  }

  /** A portal is worth two routes, if they reach the listener by different exits. */
  #keep(route: number): boolean {
    const { routesInto, exit, portal } = this;
    const room = this.into[route];
    const first = room.id * ROUTES_PER_ROOM;
    const count = this.countInto[room.id];
    if (count === ROUTES_PER_ROOM) return false;
    for (let i = first, rivals = 0; i < first + count; i++) {
      if (portal[routesInto[i]] === portal[route] && (exit[routesInto[i]] === exit[route] || ++rivals === 2))
        return false;
    }
    if (count === 0) this.reached[this.reachedCount++] = room;
    routesInto[first + this.countInto[room.id]++] = route;
    return true;
  }

  /** A room's reverberation is as loud as its portals look large. */
  #carryReverb(route: number): void {
    const { points } = this;
    const aperture = this.#aperture;
    const at = 3 * route;
    const straight = lengthOf(
      points[at] - points[LISTENER],
      points[at + 1] - points[LISTENER + 1],
      points[at + 2] - points[LISTENER + 2],
    );
    const detour = this.length[route] - straight;
    aperture.area = this.portal[route].area;
    aperture.distance = this.length[route];
    aperture.measure();
    const bass = (this.fade[route] * this.whole[route]) / (1 + BASS_BEND * detour);
    const treble = (this.fade[route] * this.treble[route]) / (1 + TREBLE_BEND * detour);
    this.bassPower[route] = aperture.share * bass * bass;
    this.treblePower[route] = aperture.share * treble * treble;
    this.audibility[this.into[route].id] += (this.bassPower[route] + this.treblePower[route]) / 2;
  }

  #chooseNearOutside(): void {
    const { points } = this;
    const { outside, version } = this.#plan;
    const chosenAt = this.#chosenAt;
    const walk = lengthOf(
      points[LISTENER] - chosenAt[0],
      points[LISTENER + 1] - chosenAt[1],
      points[LISTENER + 2] - chosenAt[2],
    );
    if (outside.portals.length <= MOST_OUTSIDE_PORTALS || (chosenAt[3] === version && walk < WALK_TO_CHOOSE_AGAIN))
      return;
    for (let part = 0; part < 3; part++) chosenAt[part] = points[LISTENER + part];
    chosenAt[3] = version;
    const near = this.#nearOutside;
    const distances = this.#nearDistances.fill(Number.POSITIVE_INFINITY);
    for (let i = 0; i < outside.portals.length; i++) {
      const distance = outside.portals[i].measure(points, LISTENER)[3];
      let place = Math.min(i, MOST_OUTSIDE_PORTALS);
      for (; place > 0 && distances[place - 1] > distance; place--) {
        distances[place] = distances[place - 1];
        if (place < MOST_OUTSIDE_PORTALS) near[place] = near[place - 1];
      }
      distances[place] = distance;
      if (place < MOST_OUTSIDE_PORTALS) near[place] = outside.portals[i];
    }
  }
}
