import type { Director } from "../../director/director.ts";
import { VoicePanning } from "../../director/panning.ts";
import { Tracks } from "../../director/strips.ts";
import { GAIN_WORDS, RAMP_WORDS, ROW, UNITY } from "../../kernels/layout.ts";
import type { Workspace } from "../../kernels/workspace.ts";
import type { Feed } from "../../protocol/inspection.ts";
import { MAX_ROOMS } from "../../protocol/limits.ts";
import { type Attenuation, Spatial } from "../../spatial/attenuation.ts";
import { WIDENED_MONO } from "../../spatial/panner.ts";
import type { Paths } from "../../spatial/rooms/paths.ts";
import { Passage, type Room } from "../../spatial/rooms/plan.ts";
import type { Routes } from "../../spatial/rooms/routes.ts";
import type { SubmixGraph } from "../../submix/graph.ts";
import { MixQueue, type MixTargets, type Router } from "../router.ts";
import { EASING, RoomReverb } from "./room-reverb.ts";

/** So many rooms are rendered for one listener, and one more for each other. The rest of the reverbs are for fading out. */
const ROOMS_HEARD = 4;
const MOST_HEARD = 8;
const REVERBS = MOST_HEARD + 3;
/** A room that is rendered counts as so many times more powerful, so that two don't keep changing places. */
const INCUMBENCY = 3;
/** A room is rated by its voices' volumes. A tail that rings on counts as if sounds were 15 dB under full scale. */
const TAIL_WEIGHT = 30;
/** For the rating: the share of a room's power that is taken to reach the next. */
const SPILL = 0.05;
/** The power of −80 dB. */
const INAUDIBLE = 1e-8;
/** The most of one room's amplitude that goes into the next. */
const MOST_COUPLING = 0.6;

/** Lends reverbs to the rooms that are heard most, and feeds them with voices and with each other. */
export class RoomReverbs implements MixTargets {
  readonly channels = 1;
  /** They are made as they are first needed. */
  readonly all: RoomReverb[] = [];
  readonly panning: VoicePanning;
  readonly #workspace: Workspace;
  readonly #director: Director;
  readonly #graph: SubmixGraph;
  readonly #paths: Paths;
  readonly #openness: Float64Array;
  readonly #queue: MixQueue;
  // By strip.
  readonly #rooms: (Room | undefined)[];
  readonly #excitations: Float64Array;
  /** A bit for each reverb that it feeds. */
  readonly #feeds: Uint16Array;
  readonly #isNew: Uint8Array;
  // By strip and reverb: the send's target, its level, and in kernel memory its ramp.
  readonly #aims: Float64Array;
  readonly #levels: Float64Array;
  readonly #sendRamps: number;
  // By the reverb that gives and the one that takes: the gain between their rooms, and in kernel memory the ramp.
  readonly #couplings = new Float64Array(REVERBS * REVERBS);
  readonly #flowRamps: number;
  /** By room, during `choose`: the power in it. */
  readonly #powers = new Float64Array(MAX_ROOMS);
  // The rooms that `choose` wants, the loudest first, and their ratings.
  readonly #chosen: Room[] = [];
  readonly #ratings = new Float64Array(MOST_HEARD + 1);
  #chosenCount = 0;
  #mostChosen = ROOMS_HEARD;
  readonly #passage = new Passage();
  readonly #scratch = new Float64Array(1);

  constructor(workspace: Workspace, director: Director, graph: SubmixGraph, paths: Paths, openness: Float64Array) {
    const { memory, kernels } = workspace;
    const { strips } = director.strips.tracks;
    this.#workspace = workspace;
    this.#director = director;
    this.#graph = graph;
    this.#paths = paths;
    this.#openness = openness;
    this.panning = new VoicePanning(workspace, new Tracks(REVERBS), director.spatializers);
    this.panning.makeDull();
    this.#queue = new MixQueue(workspace, this, REVERBS);
    this.#rooms = Array.from({ length: strips });
    this.#excitations = new Float64Array(strips);
    this.#feeds = new Uint16Array(strips);
    this.#isNew = new Uint8Array(strips);
    this.#aims = new Float64Array(strips * REVERBS);
    this.#levels = new Float64Array(strips * REVERBS);
    this.#sendRamps = memory.allot(strips * REVERBS * GAIN_WORDS);
    this.#flowRamps = memory.allot(REVERBS * REVERBS * RAMP_WORDS);
    kernels.clear(this.#flowRamps, REVERBS * REVERBS * RAMP_WORDS);
  }

  feed(reverb: number): number {
    this.all[reverb].isFed = true;
    return this.all[reverb].input.address;
  }

  /** Call it when a listener or a portal has moved. */
  refresh(): void {
    for (let i = 0; i < this.all.length; i++) if (this.all[i].room) this.#refreshOne(i);
  }

  /** Gives reverbs to the rooms that deserve them, by the voices that are in them and by what still rings there. */
  choose(): void {
    const { strips, panning, placements } = this.#director;
    const { all } = this;
    const powers = this.#powers;
    for (let i = 0; i < strips.count; i++) {
      const strip = strips.of[strips.slots[i]];
      const room = this.#rooms[strip];
      if (room) powers[room.id] += (panning.volume[strip] * this.#excitations[strip]) ** 2;
    }
    for (let i = 0; i < all.length; i++)
      if (all[i].room) powers[(all[i].room as Room).id] += TAIL_WEIGHT * all[i].energy;
    this.#chosenCount = 0;
    this.#mostChosen = ROOMS_HEARD - 1;
    for (let bits = placements.listenerBits; bits !== 0; bits &= bits - 1) this.#mostChosen++;
    this.#mostChosen = Math.min(MOST_HEARD, this.#mostChosen);
    for (let listener = 0; placements.paths && placements.listenerBits >> listener !== 0; listener++) {
      if ((placements.listenerBits >> listener) & 1) this.#rate(this.#paths.routes[listener] as Routes);
    }
    for (let i = 0; i < strips.count; i++) powers[this.#rooms[strips.of[strips.slots[i]]]?.id ?? 0] = 0;
    for (let i = 0; i < all.length; i++) {
      powers[all[i].room?.id ?? 0] = 0;
      all[i].isWanted = false;
    }
    for (let i = 0; i < this.#chosenCount; i++) this.#want(this.#chosen[i]);
  }

  /** Aims a voice's sends. `paths` has just traced it, unless it has nothing to do with rooms. */
  retarget(slot: number, strip: number, paths: Paths | undefined, jump: boolean): void {
    const { all } = this;
    const { placements } = this.#director;
    const attenuation = placements.attenuations[slot] as Attenuation;
    if (jump) this.#feeds[strip] = 0;
    if (jump) this.#isNew[strip] = 1;
    this.#rooms[strip] = paths?.surroundings.rooms[0];
    if (paths) {
      paths.excite(paths.surroundings.rooms[0], attenuation);
      this.#excitations[strip] = paths.excitation;
      if (jump) this.#admit(slot, strip);
    }
    for (let reverb = 0, at = strip * REVERBS; reverb < all.length; reverb++, at++) {
      const { room } = all[reverb];
      let weight = 0;
      for (let i = 0; paths && i < paths.surroundings.count; i++) {
        if (paths.surroundings.rooms[i] === room) weight += paths.surroundings.weights[i];
      }
      this.#aims[at] = 0;
      if (!paths || weight === 0 || all[reverb].submix !== room?.settings.submix) continue;
      paths.excite(room, attenuation);
      this.#aims[at] = Math.sqrt(weight) * paths.excitation * placements.spatial[Spatial.Muffling];
      if (this.#feeds[strip] & (1 << reverb)) continue;
      this.#feeds[strip] |= 1 << reverb;
      this.#levels[at] = this.#workspace.memory.floats[this.#sendRamps + at * GAIN_WORDS + 1] = 0;
    }
  }

  /** Queues a voice's rows for its rooms. They follow the volumes of the submixes that they go round. */
  send(slot: number, strip: number, row: number, width: number, submix: number): void {
    const { floats } = this.#workspace.memory;
    const { panning, inputs } = this.#director;
    const levels = this.#levels;
    const isNew = this.#isNew[strip] === 1;
    const volume = panning.volume[strip] * (inputs[slot] === WIDENED_MONO ? 0.5 : 1 / Math.sqrt(width));
    this.#isNew[strip] = 0;
    for (let bits = this.#feeds[strip]; bits !== 0; bits &= bits - 1) {
      const reverb = 31 - Math.clz32(bits & -bits);
      const at = strip * REVERBS + reverb;
      const ramp = this.#sendRamps + at * GAIN_WORDS;
      this.#graph.volumeGoneRound(submix, this.all[reverb].submix, this.#scratch);
      levels[at] += (this.#aims[at] * this.#scratch[0] - levels[at]) * (isNew ? 1 : EASING);
      if (levels[at] < 1e-6) levels[at] = 0;
      floats[ramp] = isNew ? levels[at] * volume : floats[ramp + 1];
      floats[ramp + 1] = levels[at] * volume;
      if (this.all[reverb].room === undefined || (levels[at] === 0 && this.#aims[at] === 0))
        this.#feeds[strip] ^= 1 << reverb;
      else if (floats[ramp] + floats[ramp + 1] > 0)
        for (let channel = 0; channel < width; channel++) this.#queue.add(reverb, row + channel * ROW, ramp, UNITY);
    }
  }

  /** The gain from a voice through each reverb that it reaches to the listener, without its volume. */
  feedsOf(strip: number): Feed[] {
    const { floats } = this.#workspace.memory;
    const fed = this.all.map((_, reverb) =>
      this.#feeds[strip] & (1 << reverb) ? this.#levels[strip * REVERBS + reverb] ** 2 : 0,
    );
    const flow = (from: number, to: number): number =>
      this.all[from].room && from !== to
        ? 2 * floats[this.#flowRamps + (from * REVERBS + to) * RAMP_WORDS + 1] ** 2
        : 0;
    // Each round takes its power one room further.
    const powers = fed.reduce(
      (before) => fed.map((own, to) => before.reduce((sum, power, from) => sum + power * flow(from, to), own)),
      fed,
    );
    return this.all.flatMap(({ room, submix, audibility }, reverb) =>
      room
        ? {
            submix,
            steps: [{ code: "room-reverb", value: Math.sqrt(powers[reverb] * audibility) }],
            band: room.settings.reverb,
          }
        : [],
    );
  }

  /** Call it before the rows that were sent are used again. */
  flush(): void {
    this.#queue.flush();
  }

  render(router: Router): void {
    const { all } = this;
    for (let from = 0; from < all.length; from++) {
      for (let to = 0; to < all.length && all[from].room; to++) if (all[to].room && to !== from) this.#flow(from, to);
    }
    for (let i = 0; i < all.length; i++) if (all[i].room) all[i].render(router, this.#graph);
  }

  submixGone(id: number, parent: number): void {
    for (const reverb of this.all) if (reverb.submix === id) reverb.submix = parent;
  }

  /** Sound flows only from the fuller room to the emptier, as its energy does. Both ways at once, two reverbs could howl. */
  #flow(from: number, to: number): void {
    const { kernels, memory } = this.#workspace;
    const { floats } = memory;
    const giver = this.all[from];
    const ramp = this.#flowRamps + (from * REVERBS + to) * RAMP_WORDS;
    const excess = giver.isSounding ? Math.max(0, 1 - (2 * this.all[to].energy) / (giver.energy + 1e-30)) : 0;
    const aim = this.#couplings[from * REVERBS + to] * Math.sqrt(excess / 2);
    floats[ramp] = floats[ramp + 1];
    floats[ramp + 1] = aim === 0 && floats[ramp] < 1e-5 ? 0 : floats[ramp] + (aim - floats[ramp]) * EASING * EASING;
    if (floats[ramp] > 0 && giver.isSounding) kernels.accumulate(giver.outlet.address, this.feed(to), 1, ramp);
  }

  #refreshOne(index: number): void {
    const { all } = this;
    const { placements } = this.#director;
    const reverb = all[index];
    const room = reverb.room as Room;
    const passage = this.#passage;
    let best = this.#paths.routes[0] as Routes;
    for (let listener = 1; placements.listenerBits >> listener !== 0; listener++) {
      const routes = this.#paths.routes[listener] as Routes;
      if ((placements.listenerBits >> listener) & 1 && routes.audibility[room.id] > best.audibility[room.id])
        best = routes;
    }
    reverb.tune(this.#openness);
    reverb.place(best, placements.positions, placements.axes);
    const own = room.settings.reverb;
    passage.distance = Number.POSITIVE_INFINITY;
    for (let from = 0; from < all.length; from++) {
      const giver = all[from].room;
      const near = giver && giver.portals.length < room.portals.length ? giver : room;
      let open = 0;
      for (let i = 0; giver && giver !== room && i < near.portals.length; i++) {
        if (near.portals[i].beyond(near) !== (near === room ? giver : room)) continue;
        near.portals[i].weigh(passage, this.#openness);
        open += near.portals[i].area * passage.bass * passage.treble;
      }
      const coupling = Math.sqrt(open / reverb.absorption) * (own === undefined ? 0 : own.volume);
      this.#couplings[from * REVERBS + index] = Math.min(MOST_COUPLING, coupling);
    }
  }

  /** Offers each room that a listener can hear. Their own comes before all. */
  #rate(routes: Routes): void {
    const powers = this.#powers;
    const chosen = this.#chosen;
    const ratings = this.#ratings;
    for (let i = 0; i < routes.reachedCount; i++) {
      const room = routes.reached[i];
      const portals = routes.portalsOf(room);
      if (!room.settings.reverb) continue;
      let power = powers[room.id];
      for (let p = 0; p < portals.length; p++)
        power += SPILL * this.#openness[portals[p].id] * powers[portals[p].beyond(room).id];
      const own = this.#reverbOf(room);
      const rating = i === 0 ? Infinity : power * routes.audibility[room.id] * (own ? INCUMBENCY : 1);
      let place = 0;
      while (place < this.#chosenCount && chosen[place] !== room) place++;
      const isNew = place === this.#chosenCount;
      if ((rating < INAUDIBLE && !own?.isSounding) || (!isNew && rating <= ratings[place])) continue;
      for (; place > 0 && ratings[place - 1] < rating; place--) {
        chosen[place] = chosen[place - 1];
        ratings[place] = ratings[place - 1];
      }
      chosen[place] = room;
      ratings[place] = rating;
      if (isNew && this.#chosenCount < this.#mostChosen) this.#chosenCount++;
    }
  }

  /** A new voice's attack can't wait for the next choice. */
  #admit(slot: number, strip: number): void {
    const { placements } = this.#director;
    const routes = this.#paths.routesTo(placements.listener);
    const { rooms, weights, count } = this.#paths.surroundings;
    this.#director.volumeOf(slot, this.#scratch, 0);
    const weakest = this.#chosenCount < this.#mostChosen ? INAUDIBLE : this.#ratings[this.#chosenCount - 1];
    const power = (this.#scratch[0] * this.#excitations[strip]) ** 2;
    for (let i = 0; i < count; i++) {
      if (rooms[i].settings.reverb && power * weights[i] * routes.audibility[rooms[i].id] > weakest)
        this.#want(rooms[i]);
    }
  }

  #reverbOf(room: Room): RoomReverb | undefined {
    for (let i = 0; i < this.all.length; i++) {
      if (this.all[i].room === room && this.all[i].submix === room.settings.submix) return this.all[i];
    }
    return undefined;
  }

  /** If no reverb is free, the room waits for the next choice. */
  #want(room: Room): void {
    const { all } = this;
    const own = this.#reverbOf(room);
    if (own) {
      own.isWanted = true;
      return;
    }
    let free = 0;
    while (free < all.length && all[free].room) free++;
    if (free === Math.min(REVERBS, this.#mostChosen + 3) || free === REVERBS) return;
    all[free] ??= new RoomReverb(this.#workspace, this.panning, free);
    all[free].lend(room);
    const { floats } = this.#workspace.memory;
    for (let other = 0; other < REVERBS; other++) {
      floats[this.#flowRamps + (free * REVERBS + other) * RAMP_WORDS + 1] = 0;
      floats[this.#flowRamps + (other * REVERBS + free) * RAMP_WORDS + 1] = 0;
    }
    for (let strip = 0; strip < this.#feeds.length; strip++) this.#feeds[strip] &= ~(1 << free);
    this.refresh();
    this.#director.placements.allMoved = true;
  }
}
