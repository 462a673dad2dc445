// Where the rooms are, and which portals join them.
import { OUTSIDE, type PortalMessage, type RoomMessage, type RoomReverb } from "../../protocol/space.ts";
import { Box, BoxIndex } from "../boxes.ts";

/** In metres: a portal joins the rooms that are this far beyond its two faces. */
const PORTAL_REACH = 0.1;
/** In metres. Nearer than this to a door that is ajar, more and more comes through the gap. */
const NEAR_THE_GAP = 1.5;
/** In metres: feet that have sunk so far into a floor still stand on it. */
const FOOTING = 0.05;

/** One of the boxes that make up a room. */
export class RoomBox extends Box {
  readonly room: Room;

  constructor(room: Room, index: number) {
    super(room.settings.boxes[index], PORTAL_REACH);
    this.room = room;
  }
}

class ReverbNumbers implements RoomReverb {
  volume = 0;
  decay: number | undefined = undefined;
  damping: number | undefined = undefined;
  size = 0;
  preDelay = 0;
  highpass = 0;
  lowpass = 0;
}

/** Messages differ in shape, and reading a fraction from one of several shapes boxes it. */
class RoomSettings implements RoomMessage {
  boxes = [];
  volume = 0;
  surface = 0;
  absorption: ArrayLike<number>;
  reflectances: ArrayLike<number>;
  reflections = 0;
  wallLoss = 0;
  criticalDistance = 0;
  reverb: RoomReverb | undefined;
  submix = 0;
  airAbsorption = 0;

  constructor(message: RoomMessage) {
    Object.assign(this, message);
    this.absorption = Float64Array.from(message.absorption);
    this.reflectances = Float64Array.from(message.reflectances);
    this.reverb = message.reverb && Object.assign(new ReverbNumbers(), message.reverb);
  }
}

/** A space with its own sound. The outside is one too, and has no boxes. */
export class Room {
  readonly id: number;
  settings: Omit<RoomMessage, "submix"> & { submix: number };
  boxes: RoomBox[] = [];
  portals: Portal[] = [];
  /** The smallest room that it lies in. Only the outside has none. */
  parent: Room | undefined = undefined;
  isRemoved = false;
  /** In metres: about its greatest length. */
  span = 0;

  constructor(id: number, settings: RoomMessage) {
    this.id = id;
    this.settings = new RoomSettings(settings);
  }

  /** Whether it is `other`, or has that inside it. */
  encloses(other: Room): boolean {
    let room: Room | undefined = other;
    while (room !== undefined && room !== this) room = room.parent;
    return room === this;
  }
}

/** What a portal does to sound. Set `distance`, and give it to the portal's `weigh`. Fractions travel in fields, unboxed. */
export class Passage {
  /** In metres, from the portal to whoever is nearest: the listener or the voice. */
  distance = 0;
  // Gains for what goes through the opening.
  bass = 0;
  treble = 0;
  /** The gain for the bass that goes through the opening and the door together. */
  whole = 0;
  /** In metres: what `addWayRound` has summed. */
  wayRound = 0;
}

// In a portal's frame.
const THROUGH = 3;
const ACROSS = 7;
const ALONG = 11;
// biome-ignore lint/complexity/useMathMinMax: those look for NaN and for −0, which takes half of the time of `cross`
const within = (x: number, half: number): number => (x > half ? half : x < -half ? -half : x);

/** An opening between two rooms. Sound takes it for a rectangle in the middle of its box. */
export class Portal extends Box {
  readonly id: number;
  readonly transmission: number;
  /** The rooms behind and before it. They are the same while it joins nothing. */
  readonly sides: [Room, Room];
  /** In square metres. */
  area = 0;
  /** Which of its axes leads through it. */
  through = 0;
  /** For `cross`, in one array: its centre, and then for each of the axes through, across and along it, the direction and the half size. */
  readonly #frame = new Float64Array(15);

  constructor(id: number, settings: PortalMessage, outside: Room) {
    super(settings, 2 * PORTAL_REACH);
    this.id = id;
    this.transmission = settings.transmission;
    this.sides = [outside, outside];
  }

  beyond(room: Room): Room {
    return this.sides[0] === room ? this.sides[1] : this.sides[0];
  }

  face(through: number): void {
    this.through = through;
    const order = [0, 1, 2].map((turn) => (through + turn) % 3);
    this.#frame.set([
      ...this.centre,
      ...order.flatMap((axis) => [...this.axes.subarray(3 * axis, 3 * axis + 3), this.half[axis]]),
    ]);
    this.area = 4 * this.half[order[1]] * this.half[order[2]];
  }

  /** The room on a point's side of it, if the point is in the doorway. That may lie in a wall, between the rooms' boxes. */
  roomAt(points: Float64Array, at: number): Room | undefined {
    const { centre, axes, half } = this;
    let side = 0;
    for (let axis = 0, i = 0; axis < 3; axis++, i += 3) {
      let along = 0;
      for (let part = 0; part < 3; part++) along += (points[at + part] - centre[part]) * axes[i + part];
      if (Math.abs(along) > half[axis] + (axis === this.through ? PORTAL_REACH : 0)) return undefined;
      if (axis === this.through && along > 0) side = 1;
    }
    return this.sides[0] === this.sides[1] ? undefined : this.sides[side];
  }

  /** Writes to `points[at..]` its point that is nearest to where a line crosses it. For the nearest to a point, give that as both ends. */
  cross(points: Float64Array, from: number, to: number, at: number): void {
    const frame = this.#frame;
    let x = points[from] - frame[0];
    let y = points[from + 1] - frame[1];
    let z = points[from + 2] - frame[2];
    if (to !== from) {
      const toX = points[to] - frame[0];
      const toY = points[to + 1] - frame[1];
      const toZ = points[to + 2] - frame[2];
      const before = Math.abs(x * frame[THROUGH] + y * frame[THROUGH + 1] + z * frame[THROUGH + 2]) + 1e-9;
      const after = Math.abs(toX * frame[THROUGH] + toY * frame[THROUGH + 1] + toZ * frame[THROUGH + 2]) + 1e-9;
      const share = before / (before + after);
      x += (toX - x) * share;
      y += (toY - y) * share;
      z += (toZ - z) * share;
    }
    const width = frame[ACROSS + 3];
    const height = frame[ALONG + 3];
    const across = within(x * frame[ACROSS] + y * frame[ACROSS + 1] + z * frame[ACROSS + 2], width);
    const along = within(x * frame[ALONG] + y * frame[ALONG + 1] + z * frame[ALONG + 2], height);
    points[at] = frame[0] + across * frame[ACROSS] + along * frame[ALONG];
    points[at + 1] = frame[1] + across * frame[ACROSS + 1] + along * frame[ALONG + 1];
    points[at + 2] = frame[2] + across * frame[ACROSS + 2] + along * frame[ALONG + 2];
  }

  /** A point of `room` that lies behind it is reached round a building. That way is longer by about its depth. */
  addWayRound(passage: Passage, points: Float64Array, at: number, room: Room): void {
    const frame = this.#frame;
    const along =
      (points[at] - frame[0]) * frame[THROUGH] +
      (points[at + 1] - frame[1]) * frame[THROUGH + 1] +
      (points[at + 2] - frame[2]) * frame[THROUGH + 2];
    const depth = (this.sides[0] === room ? along : -along) - frame[THROUGH + 3] - PORTAL_REACH;
    if (depth > 0) passage.wayRound += depth;
  }

  /** `openness` is by id. A door that is half open or more hides nothing from its own threshold, so a walk through has no step. */
  weigh(passage: Passage, openness: Float64Array): void {
    const set = openness[this.id];
    const open = set + (1 - set) * Math.min(1, 2 * set) * Math.max(0, 1 - passage.distance / NEAR_THE_GAP);
    const bass = open * (2 - open);
    passage.treble = open;
    passage.bass = bass;
    passage.whole = Math.sqrt(bass * bass + (1 - bass * bass) * this.transmission * this.transmission);
  }
}

/** All rooms and portals. Changes take effect together, at the next `settle`, so that their order never matters. */
export class FloorPlan {
  readonly outside: Room;
  /** By id. */
  readonly rooms: (Room | undefined)[] = [];
  readonly portals: (Portal | undefined)[] = [];
  /** Counts the changes that have been settled. */
  version = 0;
  /** Told of each new or moved portal that has the same room on both sides. */
  onIdlePortal: ((portal: Portal) => void) | undefined = undefined;
  readonly #boxes = new BoxIndex<RoomBox>();
  readonly #doorways = new BoxIndex<Portal>();
  readonly #lifted = new Float64Array(3);
  /** Boxes that have come or gone since the last `settle`. */
  #changed: Box[] = [];
  #unlinked: Portal[] = [];
  #isStale = false;

  constructor(outside: RoomMessage) {
    this.outside = this.rooms[OUTSIDE] = new Room(OUTSIDE, outside);
  }

  /** Whether there is any room but the outside. */
  get hasRooms(): boolean {
    return !this.#boxes.isEmpty;
  }

  /** Makes a room, changes it, or with no settings removes it. */
  setRoom(id: number, settings: RoomMessage | undefined): void {
    const room = this.rooms[id] ?? new Room(id, settings as RoomMessage);
    for (const box of room.boxes) this.#boxes.remove(box);
    this.#changed.push(...room.boxes);
    this.rooms[id] = settings && room;
    room.isRemoved = !settings;
    if (settings) room.settings = new RoomSettings(settings);
    room.boxes = settings?.boxes.map((_, index) => new RoomBox(room, index)) ?? [];
    room.span = room.boxes.reduce((sum, { half }) => sum + 2 * Math.hypot(...half), 0);
    for (const box of room.boxes) this.#boxes.add(box);
    this.#changed.push(...room.boxes);
    this.#isStale = true;
  }

  setPortal(id: number, settings: PortalMessage | undefined): void {
    const old = this.portals[id];
    if (old) this.#doorways.remove(old);
    if (old) this.#unlink(old);
    const portal = settings && new Portal(id, settings, this.outside);
    this.portals[id] = portal;
    this.#isStale = true;
    if (!portal) return;
    this.#doorways.add(portal);
    this.#unlinked.push(portal);
  }

  /** Returns whether anything had changed. */
  settle(): boolean {
    const wasStale = this.#isStale;
    // Apart, since a function with closures allocates as soon as it is called.
    if (wasStale) this.#relink();
    return wasStale;
  }

  #relink(): void {
    const changed = this.#changed;
    // A level that has just loaded has changed everywhere.
    const isTouched = (box: Box): boolean => changed.length > 16 || changed.some((other) => other.isNear(box));
    if (changed.length > 0) {
      for (const room of this.rooms)
        if (room?.boxes.some(isTouched)) room.parent = this.#smallestAt(room.boxes[0].centre, 0, room);
      for (const portal of this.portals) if (portal && isTouched(portal)) this.#link(portal);
    }
    for (const portal of this.#unlinked) {
      if (this.portals[portal.id] === portal && !this.#link(portal)) this.onIdlePortal?.(portal);
    }
    this.#changed = [];
    this.#unlinked = [];
    this.#isStale = false;
    this.version++;
  }

  /** The room that `points[at..at + 2]` is in. */
  roomAt(points: Float64Array, at: number): Room {
    const lifted = this.#lifted;
    for (let part = 0; part < 3; part++) lifted[part] = points[at + part];
    lifted[1] += FOOTING;
    const own = this.#exactlyAt(points, at);
    const above = this.#exactlyAt(lifted, 0);
    return above.encloses(own) ? own : above;
  }

  #exactlyAt(points: Float64Array, at: number): Room {
    const doorways = this.#doorways;
    for (let i = doorways.find(points, at) - 1; i >= 0; i--) {
      const room = doorways.found[i].roomAt(points, at);
      if (room !== undefined) return room;
    }
    return this.#smallestAt(points, at, undefined);
  }

  /** Of the rooms at a point that are larger than `inner`. */
  #smallestAt(points: Float64Array, at: number, inner: Room | undefined): Room {
    let smallest = this.outside;
    for (let i = this.#boxes.find(points, at) - 1; i >= 0; i--) {
      const box = this.#boxes.found[i];
      const { volume } = box.room.settings;
      const fits = volume < smallest.settings.volume && (inner === undefined || volume > inner.settings.volume);
      if (fits && box.contains(points, at)) smallest = box.room;
    }
    return smallest;
  }

  /** It leads along its shortest axis that has different rooms at its ends. Returns whether there is one. */
  #link(portal: Portal): boolean {
    const { centre, axes, half, sides } = portal;
    this.#unlink(portal);
    for (const axis of [0, 1, 2].sort((a, b) => half[a] - half[b]).slice(0, 2)) {
      for (let side = 0; side < 2; side++) {
        const depth = (2 * side - 1) * (half[axis] + PORTAL_REACH);
        sides[side] = this.#smallestAt(
          centre.map((x, part) => x + depth * axes[3 * axis + part]),
          0,
          undefined,
        );
      }
      if (sides[0] === sides[1]) continue;
      portal.face(axis);
      for (const room of sides) room.portals.push(portal);
      return true;
    }
    return false;
  }

  #unlink(portal: Portal): void {
    const { sides } = portal;
    if (sides[0] !== sides[1]) for (const room of sides) room.portals.splice(room.portals.indexOf(portal), 1);
    sides.fill(this.outside);
  }
}
