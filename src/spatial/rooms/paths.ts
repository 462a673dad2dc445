// How a voice's sound gets to its listener: through portals, through walls, and into the rooms' reverberation.
import { NONE } from "../../protocol/commands.ts";
import { MAX_LISTENERS, MAX_ROOMS, MAX_VOICE_SLOTS } from "../../protocol/limits.ts";
import { FIRST_LISTENER_POSE, type PathInfo } from "../../protocol/space.ts";
import { type Attenuation, Spatial } from "../attenuation.ts";
import { Arrivals } from "../point-panner.ts";
import { type FloorPlan, Passage, type Room } from "./plan.ts";
import {
  Aperture,
  BASS_BEND,
  LONGEST_ROUTE,
  lengthOf,
  ROUTES_PER_ROOM,
  Routes,
  Surroundings,
  TREBLE_BEND,
} from "./routes.ts";

/** So many of the routes into a voice's room are drawn tight, and heard. */
const MOST_WAYS = 4;
/** In metres: the detour at which a sound has half the width of its opening. One that can be seen is a point. */
const HALF_WIDTH_DETOUR = 0.1;
/** Between two rooms lie others. At this many metres their walls have halved the sound. */
const INNER_WALLS = 10;
/** Air takes 3 dB at this many hertz over the root of the metres. From ISO 9613-1, at 20 °C and 50% humidity. */
const AIR_CUTOFF = 42_000;
/** Its cutoff moves in steps of a quarter tone, since a filter that stands still costs a third as much. */
const AIR_STEPS = 24 / Math.LN2;

/** In metres: how far a ray stays from a door and its frame. */
const DOORSTEP = 0.2;

/** What `Paths` needs to know of the poses. */
interface PoseTables {
  readonly positions: Float64Array;
  readonly axes: Float64Array;
  readonly attenuations: readonly (Attenuation | undefined)[];
}

/** One way from a voice to its listener, drawn tight. */
class Way {
  route = NONE;
  /** How strong it promises to be, and from 0 to 1 how clearly it is among the strongest. */
  promise = 0;
  standing = 0;
  /** Metres longer than the straight line. */
  detour = 0;
  /** Its attenuation's gain, over its whole length. */
  gain = 0;
  // Gains, with that, its portals and its bends.
  bass = 0;
  treble = 0;
  /** Of the bass that comes through its shut doors. */
  leak = 0;
  /** The listener, where it meets each portal, and the voice. */
  readonly points = new Float64Array(3 * (LONGEST_ROUTE + 2));
}

/** The loss through walls between one listener and each room, worked out as it is asked for. */
class WallLosses {
  /** By room, in nepers. */
  readonly loss = new Float64Array(MAX_ROOMS);
  readonly gain = new Float64Array(MAX_ROOMS);
  readonly #knownIn = new Int32Array(MAX_ROOMS);
  #search = 1;

  forget(): void {
    this.#search++;
  }

  /** Near an open door, the listener is partly in the room beyond it. */
  find(room: Room, { rooms, weights, count }: Surroundings): void {
    if (this.#knownIn[room.id] === this.#search) return;
    this.#knownIn[room.id] = this.#search;
    let sum = 0;
    let weight = 0;
    for (let i = 0; i < count; i++) {
      // Neighbours share a wall, so only the side that loses more counts.
      let there = rooms[i] === room ? room.settings.wallLoss : 0;
      let here = 0;
      for (let each = room; !each.encloses(rooms[i]); each = each.parent as Room) there += each.settings.wallLoss;
      for (let each = rooms[i]; !each.encloses(room); each = each.parent as Room) here += each.settings.wallLoss;
      sum += weights[i] * Math.max(there, here);
      weight += weights[i];
    }
    this.loss[room.id] = sum / weight;
    this.gain[room.id] = Math.exp(-sum / weight);
  }
}

/** Turns what a voice would sound like in the open into what it sounds like among rooms. */
export class Paths {
  readonly plan: FloorPlan;
  /** By listener. */
  readonly routes: (Routes | undefined)[] = Array.from({ length: MAX_LISTENERS });
  // What `trace` found.
  readonly arrivals = new Arrivals();
  /** The voice's. */
  readonly surroundings = new Surroundings();
  readonly ways = Array.from({ length: MOST_WAYS + 1 }, () => new Way());
  wayCount = 0;
  /** The gain of what comes through walls, and of what comes through shut doors. */
  throughWalls = 0;
  throughDoors = 0;
  /** What `estimate` found: a distance in the open at which the voice would be as loud. */
  remoteness = 0;
  /** What `excite` found. */
  excitation = 0;
  readonly #poses: PoseTables;
  readonly #openness: Float64Array;
  readonly #logNyquist: number;
  readonly #walls: WallLosses[] = [];
  /** By slot: its room, and where it was then, with the plan's version. */
  readonly #rooms: (Room | undefined)[] = Array.from({ length: MAX_VOICE_SLOTS });
  readonly #foundAt = new Float64Array(4 * MAX_VOICE_SLOTS);
  /** Spatial values for trying a distance out. */
  readonly #trial = new Float64Array(Spatial.Count);
  readonly #offset = new Float64Array(4);
  /** Of the voice that `estimate` or `trace` last saw: its distance in a straight line, and the gain of its curve there. */
  readonly #straight = new Float64Array(2);
  readonly #passage = new Passage();
  readonly #aperture = new Aperture();

  /** `openness` is by portal. */
  constructor(plan: FloorPlan, poses: PoseTables, openness: Float64Array, sampleRate: number) {
    this.plan = plan;
    this.#poses = poses;
    this.#openness = openness;
    this.#logNyquist = Math.log(sampleRate / 2);
  }

  /** Finds the routes to a listener afresh. */
  search(listener: number): void {
    this.routes[listener] ??= new Routes(this.plan, this.#openness, FIRST_LISTENER_POSE + listener);
    this.routes[listener].search(this.#poses.positions);
    this.#walls[listener] ??= new WallLosses();
    this.#walls[listener].forget();
  }

  routesTo(pose: number): Routes {
    return this.routes[pose - FIRST_LISTENER_POSE] as Routes;
  }

  roomOf(slot: number): Room {
    const { positions } = this.#poses;
    const foundAt = this.#foundAt;
    let isKnown = foundAt[4 * slot + 3] === this.plan.version;
    for (let part = 0; part < 3; part++) isKnown &&= foundAt[4 * slot + part] === positions[3 * slot + part];
    if (!isKnown) {
      for (let part = 0; part < 3; part++) foundAt[4 * slot + part] = positions[3 * slot + part];
      foundAt[4 * slot + 3] = this.plan.version;
      this.#rooms[slot] = this.plan.roomAt(positions, 3 * slot);
    }
    let room = this.#rooms[slot] as Room;
    // A hut does not hold the forest whose centre it stands on.
    const { span } = this.#poses.attenuations[slot] as Attenuation;
    while (room.parent !== undefined && span > 2 * room.span) room = room.parent;
    return room;
  }

  /** Makes the gain in `spatial` about that of all that arrives, with its reverberation. It is cheap enough for every virtual voice. */
  estimate(slot: number, listener: number, attenuation: Attenuation, spatial: Float64Array): void {
    const routes = this.routesTo(listener);
    const room = this.roomOf(slot);
    const distance = spatial[Spatial.Distance];
    this.#measureStraight(attenuation, spatial);
    let gain = spatial[Spatial.Gain];
    this.remoteness = 1 + distance;
    if (room !== routes.room) {
      const walls = this.#walls[listener - FIRST_LISTENER_POSE];
      walls.find(room, routes.surroundings);
      const isIndoors = room !== this.plan.outside && routes.room !== this.plan.outside;
      // Dull sound counts for half.
      let passed = walls.gain[room.id] / (isIndoors ? 2 + 2 * (distance / INNER_WALLS) ** 2 : 2);
      gain = passed * this.#straight[1];
      this.#choose(slot, routes, room, 1);
      if (this.wayCount > 0) {
        const { route, detour } = this.ways[0];
        const bass = routes.whole[route] / (1 + BASS_BEND * detour);
        const bent = (routes.fade[route] * (bass + routes.treble[route] / (1 + TREBLE_BEND * detour))) / 2;
        this.#trial[Spatial.Distance] = distance + detour;
        attenuation.applyGain(this.#trial);
        gain = Math.max(gain, bent * this.#trial[Spatial.Gain]);
        passed = Math.max(passed, (bent * (1 + distance)) / (1 + distance + detour));
      }
      this.remoteness /= passed + 1e-9;
    }
    this.excitation = 0;
    if (routes.audibility[room.id] > 0) this.excite(room, attenuation);
    spatial[Spatial.Gain] = Math.sqrt(gain * gain + this.excitation * this.excitation * routes.audibility[room.id]);
  }

  /** Finds the `arrivals`, and makes the gain and the distance in `spatial` theirs. A voice in its listener's room has none. */
  trace(slot: number, listener: number, attenuation: Attenuation, spatial: Float64Array): void {
    const routes = this.routesTo(listener);
    const room = this.roomOf(slot);
    this.#measureStraight(attenuation, spatial);
    this.surroundings.find(room, routes.portalsOf(room), this.#poses.positions, slot, this.#openness);
    this.arrivals.count = this.wayCount = this.throughWalls = this.throughDoors = 0;
    if (room === routes.room) return;
    this.#choose(slot, routes, room, MOST_WAYS);
    for (let i = 0; i < this.wayCount; i++) {
      this.#drawTight(this.ways[i], slot, routes);
      this.#weigh(this.ways[i], slot, routes, attenuation);
    }
    this.#passWalls(listener, routes, spatial);
    this.#gather(routes, spatial);
  }

  /** After `trace`: dulls a voice by the open air that it crosses. */
  absorb(listener: number, spatial: Float64Array): void {
    const { outside } = this.plan;
    const share = Math.max(this.surroundings.outdoors, this.routesTo(listener).surroundings.outdoors);
    const metres = spatial[Spatial.Distance] * share * outside.settings.airAbsorption;
    const depth = this.#logNyquist + Math.log(Math.sqrt(metres) / AIR_CUTOFF);
    if (depth > spatial[Spatial.LowpassDepth])
      spatial[Spatial.LowpassDepth] = Math.floor(depth * AIR_STEPS) / AIR_STEPS;
  }

  /**
   * After `estimate` or `trace`: finds how loud the voice would make a room that it was in. That is as loud as it is
   * itself at the room's `criticalDistance`, and no more than lets it fade out with its range.
   */
  excite({ settings: { reverb, criticalDistance }, boxes }: Room, attenuation: Attenuation): void {
    this.#trial[Spatial.Distance] = criticalDistance;
    attenuation.applyGain(this.#trial);
    const held = boxes.length > 0 ? Math.max(1, this.#straight[0] / criticalDistance) : 1;
    this.excitation = reverb ? reverb.volume * Math.min(this.#trial[Spatial.Gain], this.#straight[1] * held) : 0;
  }

  /** After `trace`: writes a point just before the door that the voice is heard from. Returns whether there is one. */
  findDoorstep(listener: number, point: Float64Array): boolean {
    const routes = this.routesTo(listener);
    if (this.wayCount === 0 || this.ways[0].bass === 0) return false;
    const { centre, axes, half, through, sides } = routes.portal[routes.exit[this.ways[0].route]];
    const depth = (sides[1] === routes.room ? 1 : -1) * (half[through] + DOORSTEP);
    // Half way from the frame to the middle, and no more than a step.
    const { points } = this.ways[0];
    const share = Math.min(
      0.5,
      DOORSTEP / (1e-9 + lengthOf(centre[0] - points[3], centre[1] - points[4], centre[2] - points[5])),
    );
    for (let part = 0; part < 3; part++)
      point[part] = points[3 + part] + share * (centre[part] - points[3 + part]) + depth * axes[3 * through + part];
    return true;
  }

  /** After `trace`: the paths that are heard, the loudest first. */
  describe(slot: number, listener: number): PathInfo<number>[] {
    const routes = this.routesTo(listener);
    const pointAt = (points: Float64Array, at: number): PathInfo["points"][0] => ({
      x: points[at],
      y: points[at + 1],
      z: points[at + 2],
    });
    const paths = this.ways.slice(0, this.wayCount).map(({ route, points, bass, standing }) => {
      const portals: number[] = [];
      for (let each = route; each !== NONE; each = routes.before[each]) portals.push(routes.portal[each].id);
      const corners = Array.from({ length: portals.length + 2 }, (_, i) => pointAt(points, 3 * i));
      return { points: corners.reverse(), portals, volume: bass * standing, throughWalls: false };
    });
    const ends = [slot, listener].map((pose) => pointAt(this.#poses.positions, 3 * pose));
    paths.push({
      points: ends,
      portals: [],
      volume: Math.max(this.throughWalls, this.throughDoors),
      throughWalls: true,
    });
    return paths.filter(({ volume }) => volume > 0).sort((a, b) => b.volume - a.volume);
  }

  #measureStraight(attenuation: Attenuation, spatial: Float64Array): void {
    const trial = this.#trial;
    this.#straight[0] = trial[Spatial.Distance] = spatial[Spatial.Distance];
    if (attenuation.settings.cone) attenuation.applyGain(trial);
    this.#straight[1] = attenuation.settings.cone ? trial[Spatial.Gain] : spatial[Spatial.Gain];
  }

  /** Puts the `most` routes that promise most into `ways`, each with a rough `detour`. */
  #choose(slot: number, routes: Routes, room: Room, most: number): void {
    const { ways } = this;
    const { points, routesInto } = routes;
    const { positions } = this.#poses;
    const passage = this.#passage;
    const x = positions[3 * slot];
    const y = positions[3 * slot + 1];
    const z = positions[3 * slot + 2];
    const ear = 3 * routes.pose;
    const straight = lengthOf(positions[ear] - x, positions[ear + 1] - y, positions[ear + 2] - z);
    let count = 0;
    for (let i = room.id * ROUTES_PER_ROOM, end = i + routes.countInto[room.id]; i < end; i++) {
      const route = routesInto[i];
      passage.wayRound = 0;
      routes.portal[route].addWayRound(passage, positions, 3 * slot, room);
      const length =
        routes.length[route] +
        passage.wayRound +
        lengthOf(points[3 * route] - x, points[3 * route + 1] - y, points[3 * route + 2] - z);
      const promise =
        (routes.fade[route] * routes.whole[route]) / ((1 + length) * (1 + BASS_BEND * (length - straight)));
      if (count > most && promise <= ways[most].promise) continue;
      let place = Math.min(most, count++);
      const way = ways[place];
      for (; place > 0 && ways[place - 1].promise < promise; place--) ways[place] = ways[place - 1];
      ways[place] = way;
      way.route = route;
      way.promise = promise;
      way.detour = length - straight;
    }
    this.wayCount = Math.min(most, count);
    // One that is about to lose its place has faded out by then.
    const runnerUp = count > most ? ways[most].promise : 0;
    for (let i = 0; i < this.wayCount; i++) {
      ways[i].standing = i === 0 ? 1 : Math.min(1, (ways[i].promise - runnerUp) / (0.2 * ways[0].promise + 1e-30));
    }
  }

  /** Pulls a way like a string through its portals, and finds its detour. */
  #drawTight(way: Way, slot: number, routes: Routes): void {
    const { points, route } = way;
    const { positions } = this.#poses;
    const { portal, before } = routes;
    const passage = this.#passage;
    const last = 3 * (routes.depth[route] + 1);
    for (let part = 0; part < 3; part++) {
      points[part] = positions[3 * routes.pose + part];
      points[last + part] = positions[3 * slot + part];
    }
    for (let each = route, at = last - 3; at > 0; each = before[each], at -= 3) portal[each].cross(points, 0, last, at);
    for (let pass = last > 6 ? 2 : 0; pass > 0; pass--) {
      for (let each = route, at = last - 3; at > 0; each = before[each], at -= 3)
        portal[each].cross(points, at - 3, at + 3, at);
    }
    passage.wayRound = 0;
    for (let each = route, at = last - 3; at > 0; each = before[each], at -= 3) {
      portal[each].addWayRound(passage, points, at + 3, routes.into[each]);
      portal[each].addWayRound(passage, points, at - 3, portal[each].beyond(routes.into[each]));
    }
    let length = passage.wayRound;
    for (let at = 0; at < last; at += 3) {
      length += lengthOf(points[at + 3] - points[at], points[at + 4] - points[at + 1], points[at + 5] - points[at + 2]);
    }
    way.detour = Math.max(
      0,
      length - lengthOf(points[last] - points[0], points[last + 1] - points[1], points[last + 2] - points[2]),
    );
  }

  /** Finds the gains of a way that has been drawn tight. */
  #weigh(way: Way, slot: number, routes: Routes, attenuation: Attenuation): void {
    const { points, route } = way;
    const { portal, before } = routes;
    const passage = this.#passage;
    const last = 3 * (routes.depth[route] + 1);
    let bass = 1;
    let treble = 1;
    let whole = 1;
    for (let each = route, at = last - 3; at > 0; each = before[each], at -= 3) {
      if (this.#openness[portal[each].id] === 1) continue;
      const fromVoice = lengthOf(
        points[last] - points[at],
        points[last + 1] - points[at + 1],
        points[last + 2] - points[at + 2],
      );
      passage.distance = Math.min(
        fromVoice,
        lengthOf(points[0] - points[at], points[1] - points[at + 1], points[2] - points[at + 2]),
      );
      portal[each].weigh(passage, this.#openness);
      bass *= passage.bass;
      treble *= passage.treble;
      whole *= passage.whole;
    }

    const trial = this.#trial;
    trial[Spatial.Distance] = this.#straight[0] + way.detour;
    attenuation.applyGain(trial);
    if (attenuation.settings.cone) {
      this.#aim(points, last, last - 3, last - 6);
      for (let part = 0; part < 3; part++) this.#offset[part] *= -1;
      attenuation.applyCone(trial, this.#offset, this.#poses.axes, 9 * slot);
    }
    way.gain = trial[Spatial.Gain];
    const gain = way.gain * routes.fade[route];
    way.bass = (gain * bass) / (1 + BASS_BEND * way.detour);
    way.treble = (gain * treble) / (1 + TREBLE_BEND * way.detour);
    way.leak = (gain * Math.sqrt(Math.max(0, whole * whole - bass * bass))) / (1 + BASS_BEND * way.detour);
  }

  /** Sets the offset from one point to the next, and its length. A little of the leg after that gives a direction on a threshold. */
  #aim(points: Float64Array, from: number, to: number, then: number): void {
    const offset = this.#offset;
    const lean =
      0.01 /
      (1e-9 +
        lengthOf(points[then] - points[to], points[then + 1] - points[to + 1], points[then + 2] - points[to + 2]));
    for (let part = 0; part < 3; part++) {
      offset[part] = points[to + part] - points[from + part] + lean * (points[then + part] - points[to + part]);
    }
    offset[3] = lengthOf(offset[0], offset[1], offset[2]);
  }

  #passWalls(listener: number, routes: Routes, spatial: Float64Array): void {
    const { rooms, weights, count, outdoors } = this.surroundings;
    const walls = this.#walls[listener - FIRST_LISTENER_POSE];
    let loss = 0;
    let weight = 0;
    for (let i = 0; i < count; i++) {
      walls.find(rooms[i], routes.surroundings);
      loss += weights[i] * walls.loss[rooms[i].id];
      weight += weights[i];
    }
    const indoors = (1 - outdoors) * (1 - routes.surroundings.outdoors);
    const innerWalls = 1 + indoors * (spatial[Spatial.Distance] / INNER_WALLS) ** 2;
    this.throughWalls = (spatial[Spatial.Gain] * Math.exp(-loss / weight)) / innerWalls;
    for (let i = 0; i < this.wayCount; i++) this.throughDoors = Math.max(this.throughDoors, this.ways[i].leak);
  }

  /** The strongest way sets the level, and all of them the direction. A sum would make two doors louder than no wall. */
  #gather(routes: Routes, spatial: Float64Array): void {
    const { arrivals } = this;
    const { axes } = this.#poses;
    const offset = this.#offset;
    const aperture = this.#aperture;
    const through = Math.max(this.throughWalls, this.throughDoors);
    let bass = 0;
    let treble = 0;
    let power = through * through;
    let detour = 0;
    for (let part = 0; part < 3; part++) arrivals.directions[part] = spatial[part];
    arrivals.bass[0] = through;
    arrivals.treble[0] = 0;
    arrivals.count = 1;
    for (let i = 0; i < this.wayCount; i++) {
      const way = this.ways[i];
      if (way.bass === 0) continue;
      const arrival = arrivals.count++;
      arrivals.bass[arrival] = way.bass * way.standing;
      arrivals.treble[arrival] = way.treble * way.standing;
      bass = Math.max(bass, arrivals.bass[arrival]);
      treble = Math.max(treble, arrivals.treble[arrival]);
      power += arrivals.bass[arrival] ** 2;
      detour += arrivals.bass[arrival] ** 2 * way.detour;
      this.#aim(way.points, 0, 3, 6);
      aperture.area = routes.portal[routes.exit[way.route]].area;
      aperture.distance = offset[3];
      aperture.measure();
      const scale = (1 - (aperture.share * way.detour) / (way.detour + HALF_WIDTH_DETOUR)) / (offset[3] + 1e-12);
      for (let part = 0, at = 9 * routes.pose; part < 3; part++, at += 3) {
        arrivals.directions[3 * arrival + part] =
          (offset[0] * axes[at] + offset[1] * axes[at + 1] + offset[2] * axes[at + 2]) * scale;
      }
    }
    const gain = Math.sqrt(bass * bass + through * through);
    spatial[Spatial.Gain] = gain;
    spatial[Spatial.Distance] += detour / (power + 1e-30);
    arrivals.brightness = treble / (gain + 1e-30);
  }
}
