import type { VoicePanning } from "../../director/panning.ts";
import { fullRangeChannels } from "../../dsp/channel-layouts.ts";
import { Ramp } from "../../dsp/smoothing.ts";
import { StateVariableFilter } from "../../dsp/state-variable-filter.ts";
import {
  LONGEST_PATH_SECONDS,
  MAX_PRE_DELAY,
  ReverbNetwork,
  SPARE_OUTPUT,
} from "../../effects/builtin/reverb-network.ts";
import { FRAMES, RAMP_WORDS, ROW, UNITY } from "../../kernels/layout.ts";
import { Rows } from "../../kernels/rows.ts";
import type { Workspace } from "../../kernels/workspace.ts";
import { BANDS, type RoomMessage } from "../../protocol/space.ts";
import { clearSpatial, Spatial } from "../../spatial/attenuation.ts";
import { Arrivals } from "../../spatial/point-panner.ts";
import type { Room } from "../../spatial/rooms/plan.ts";
import { Aperture, lengthOf, ROUTES_PER_ROOM, type Routes } from "../../spatial/rooms/routes.ts";
import type { Router } from "../router.ts";

/** Sabine's constant, in seconds a metre. */
const SABINE = 0.161;
/** In seconds: what the network can do. */
const SHORTEST_DECAY = 0.15;
const LONGEST_DECAY = 30;
/** A swinging door retunes the network when it has changed the decay by this share. */
const RETUNING = 0.03;
/** In seconds: a reverb that loses its place fades over the first, and its energy is averaged over the second. */
const FADE_SECONDS = 0.25;
const ENERGY_SECONDS = 0.05;
/** The power of −130 dB. */
const SILENT_POWER = 1e-13;
/** The share of the way to its target that a gain covers in a block. */
export const EASING = 0.25;

export const A_POINT = { stereoWidth: 0 };

/** One reverb, which is lent to whichever room needs it. */
export class RoomReverb {
  room: Room | undefined = undefined;
  /** Where it plays. */
  submix = 0;
  /** One that is not wanted fades out, and is then free. */
  isWanted = false;
  /** Whether anything has been added to its input in this block. */
  isFed = false;
  /** The power of its sound, lately. */
  energy = 0;
  /** In square metres: the room's absorption in the middle band, with its open portals. */
  absorption = 1;
  /** The share of its power that its listener hears. */
  audibility = 0;
  readonly input: Rows;
  /** One channel of its sound, with twice the input's power, for portals and for the next room. It lasts until the next block. */
  readonly outlet: Rows;
  readonly #workspace: Workspace;
  readonly #panning: VoicePanning;
  readonly #strip: number;
  readonly #network: ReverbNetwork;
  readonly #highpass: StateVariableFilter;
  readonly #lowpass: StateVariableFilter;
  readonly #sides: Float32Array[] = [];
  readonly #speakers: number[];
  readonly #wet: Rows;
  readonly #whollyWet = new Ramp();
  /** The ramp of its gain to each speaker, for a listener who is in the room. */
  readonly #ramp: number;
  #inside = 0;
  #insideAim = 0;
  #presence = 0;
  #isNew = true;
  /** Blocks until nothing more can be on its way through the network. */
  #busyBlocks = 0;
  #tunedFor: RoomMessage | undefined = undefined;
  readonly #decays = new Float64Array(BANDS.length);
  readonly #arrivals = new Arrivals();
  readonly #spatial = clearSpatial(new Float64Array(Spatial.Count));
  readonly #aperture = new Aperture();

  /** What it sends through portals is placed by a strip of `panning`. */
  constructor(workspace: Workspace, panning: VoicePanning, strip: number) {
    const { memory, config } = workspace;
    this.#workspace = workspace;
    this.#panning = panning;
    this.#strip = strip;
    this.#network = new ReverbNetwork(config.sampleRate, FRAMES, config.simd);
    this.#highpass = new StateVariableFilter("highpass", config.sampleRate);
    this.#lowpass = new StateVariableFilter("lowpass", config.sampleRate);
    this.#speakers = fullRangeChannels(config.channels);
    this.input = new Rows(memory, 1);
    this.outlet = new Rows(memory, 1);
    this.#wet = new Rows(memory, 1);
    this.#ramp = memory.allot(RAMP_WORDS);
    for (const { address } of [this.input, this.outlet, this.#wet]) workspace.kernels.clear(address, ROW);
    this.#whollyWet.target = 1;
    this.#whollyWet.begin(FRAMES);
    this.#spatial[Spatial.Focus] = 1;
  }

  get isSounding(): boolean {
    return this.#busyBlocks > 0 || this.energy > SILENT_POWER;
  }

  lend(room: Room): void {
    this.room = room;
    this.submix = room.settings.submix;
    this.isWanted = this.#isNew = true;
    this.#presence = 1;
    this.#tunedFor = undefined;
    this.#busyBlocks = this.energy = 0;
    this.#network.reset();
    this.#highpass.reset();
    this.#lowpass.reset();
  }

  /** Sets the decay by Eyring's formula. An open portal absorbs all that reaches it. `openness` is by portal. */
  tune(openness: Float64Array): void {
    const { settings, portals } = this.room as Room;
    const { reverb, volume, surface, absorption } = settings;
    const network = this.#network;
    const decays = this.#decays;
    if (!reverb) return;
    let open = 0;
    for (let i = 0; i < portals.length && volume < Infinity; i++) open += portals[i].area * openness[portals[i].id];
    const solid = Math.max(0.01, 1 - open / surface);
    const area = -surface * Math.log((1 - absorption[1]) * solid);
    if (settings === this.#tunedFor && Math.abs(area / this.absorption - 1) < RETUNING) return;
    this.#tunedFor = settings;
    this.absorption = area;
    for (let band = 0; band < BANDS.length; band++) {
      const ratio = area / (-surface * Math.log((1 - absorption[band]) * solid));
      const decay = ratio * (reverb.decay === undefined ? (SABINE * volume) / area : +reverb.decay);
      decays[band] = Math.max(SHORTEST_DECAY, Math.min(LONGEST_DECAY, decay));
    }
    network.size = reverb.size;
    network.preDelay = reverb.preDelay;
    this.#highpass.frequency = reverb.highpass;
    this.#lowpass.frequency = reverb.lowpass;
    if (reverb.damping === undefined) network.fit(decays);
    else {
      network.decay = decays[1];
      network.damping = reverb.damping;
      network.bassRate = 1;
    }
  }

  /** Places it for a listener: all round in its own room, and otherwise at the portals that it comes by. */
  place(routes: Routes, positions: Float64Array, axes: Float64Array): void {
    const room = this.room as Room;
    const arrivals = this.#arrivals;
    const aperture = this.#aperture;
    const { directions } = arrivals;
    const { points, pose } = routes;
    let bass = 0;
    let treble = 0;
    arrivals.count = room.isRemoved ? 0 : routes.countInto[room.id];
    for (let i = 0; i < arrivals.count; i++) {
      const route = routes.routesInto[room.id * ROUTES_PER_ROOM + i];
      const exit = routes.exit[route];
      const portal = routes.portal[exit];
      bass += routes.bassPower[route];
      treble += routes.treblePower[route];
      arrivals.bass[i] = Math.sqrt(routes.bassPower[route]);
      arrivals.treble[i] = Math.sqrt(routes.treblePower[route]);
      aperture.area = portal.area;
      aperture.distance = routes.length[exit];
      aperture.measure();
      // From a little beyond the portal, which gives it a direction on the threshold too.
      const depth = (portal.sides[1] === routes.into[exit] ? 0.2 : -0.2) * Math.sqrt(portal.area);
      const n = 3 * portal.through;
      const x = points[3 * exit] - positions[3 * pose] + depth * portal.axes[n];
      const y = points[3 * exit + 1] - positions[3 * pose + 1] + depth * portal.axes[n + 1];
      const z = points[3 * exit + 2] - positions[3 * pose + 2] + depth * portal.axes[n + 2];
      const scale = (1 - aperture.share) / (lengthOf(x, y, z) + 1e-12);
      for (let part = 0, at = 9 * pose; part < 3; part++, at += 3) {
        directions[3 * i + part] = (x * axes[at] + y * axes[at + 1] + z * axes[at + 2]) * scale;
      }
    }
    // One whose room has gone fades out where it was.
    if (room.isRemoved) return;
    this.audibility = routes.audibility[room.id];
    this.#insideAim = room === routes.room ? Math.sqrt(routes.audibility[room.id] / (2 * this.#speakers.length)) : 0;
    this.#spatial[Spatial.Gain] = Math.sqrt(Math.min(1, bass) / 2);
    arrivals.brightness = Math.sqrt(treble / (bass + 1e-30));
    if (this.#isNew) this.#panning.dullBlocks[this.#strip] = 0;
    this.#panning.place(this.#strip, 1, 1, this.#spatial, A_POINT, bass > 0 ? arrivals : undefined);
  }

  /** Runs a block, and adds it to the rows at `target` and to the router's queues. */
  render(router: Router, graph: { feed(submix: number): number }): void {
    const { kernels, memory, config } = this.#workspace;
    const blockSeconds = FRAMES / config.sampleRate;
    const isSounding = this.isFed || this.isSounding;
    const step = this.isWanted ? blockSeconds : -blockSeconds;
    this.#presence = Math.max(0, Math.min(1, this.#presence + step / FADE_SECONDS));
    this.#inside += (this.#insideAim - this.#inside) * (this.#isNew ? 1 : EASING);
    if (this.#inside < 1e-6) this.#inside = 0;
    const { floats } = memory;
    floats[this.#ramp] = this.#isNew ? this.#inside : floats[this.#ramp + 1];
    floats[this.#ramp + 1] = this.#inside * this.#presence;
    this.#panning.volume[this.#strip] = this.#presence;
    this.#panning.step(this.#strip, 1, this.#isNew);
    this.#isNew = false;
    if (!this.isWanted && (!isSounding || this.#presence === 0)) this.room = undefined;
    if (!isSounding) return;

    const network = this.#network;
    const input = this.input.block(1);
    if (this.isFed) this.#busyBlocks = Math.ceil((MAX_PRE_DELAY + LONGEST_PATH_SECONDS) / blockSeconds) | 0;
    else if (this.#busyBlocks > 0) this.#busyBlocks--;
    this.#highpass.process(input, FRAMES);
    this.#lowpass.process(input, FRAMES);
    this.#sides[0] = this.#sides[1] = input[0];
    network.process(this.#sides, FRAMES);
    kernels.clear(this.input.address, ROW);
    this.isFed = false;

    const outlet = this.outlet.block(1)[0];
    network.blend(SPARE_OUTPUT, outlet, FRAMES, this.#whollyWet);
    let sum = 0;
    for (let i = 0; i < FRAMES; i++) sum += outlet[i] * outlet[i];
    this.energy += (sum / FRAMES - this.energy) * Math.min(1, blockSeconds / ENERGY_SECONDS);
    router.queue(this.#panning, this.#strip, this.outlet.address, 1, this.submix, UNITY);
    for (let i = 0; i < this.#speakers.length && floats[this.#ramp] + floats[this.#ramp + 1] > 0; i++) {
      network.blend(i, this.#wet.block(1)[0], FRAMES, this.#whollyWet);
      kernels.accumulate(this.#wet.address, graph.feed(this.submix) + this.#speakers[i] * ROW, 1, this.#ramp);
    }
  }
}
