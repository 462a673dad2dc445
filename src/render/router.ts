import type { VoicePanning } from "../director/panning.ts";
import { GAIN_WORDS, MIX_GAINS, MIX_JOBS, MIX_LEVEL, MIX_WORDS, RAMP_WORDS, ROW, UNITY } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { NONE } from "../protocol/commands.ts";
import { MAX_SUBMIXES } from "../protocol/limits.ts";
import { Spatial } from "../spatial/attenuation.ts";
import { MAX_FIELD_CHANNELS } from "../spatial/contract.ts";
import type { SubmixGraph } from "../submix/graph.ts";
import { GainOnsets } from "./gain-onsets.ts";
import { UNSCALED } from "./routing.ts";
import type { VoiceBatch } from "./voice-batch.ts";
import type { Voices } from "./voices.ts";

/** Each submix's rows, or its field. */
export interface MixTargets {
  readonly channels: number;
  /** The address to add sound to. */
  feed(submix: number): number;
}

/** What rooms take from the voices. */
export interface RoomFeed {
  /** For the copies that have no treble. */
  readonly dullToSpeakers: MixQueue;
  readonly dullToFields: MixQueue;
  /** The rows stay as they are until `flush`. */
  send(slot: number, strip: number, row: number, width: number): void;
  flush(): void;
}

const QUEUE_WORDS = MIX_JOBS * MIX_WORDS;

/** Gathers tracks that go to the same submix, so that one pass over its rows adds several. */
export class MixQueue {
  readonly #workspace: Workspace;
  readonly #targets: MixTargets;
  /** In kernel memory, by submix. */
  readonly #jobs: number;
  /** Zeros, which serve as the row and the gains of a job that is left over. */
  readonly #idle: number;
  /** By submix: the tracks that it has been given since the last `flush`. */
  readonly #given = new Int32Array(MAX_SUBMIXES);
  /** The submixes that have been given any. */
  readonly #open = new Int32Array(MAX_SUBMIXES);
  #openCount = 0;

  constructor(workspace: Workspace, targets: MixTargets, count = MAX_SUBMIXES) {
    this.#workspace = workspace;
    this.#targets = targets;
    this.#jobs = workspace.memory.allot(count * QUEUE_WORDS);
    this.#idle = workspace.memory.allot(Math.max(ROW, MAX_FIELD_CHANNELS * GAIN_WORDS));
    workspace.kernels.clear(this.#idle, Math.max(ROW, MAX_FIELD_CHANNELS * GAIN_WORDS));
  }

  /** The row, the gains and the level's ramp must stay as they are until `flush`. */
  add(submix: number, row: number, gains: number, level: number): void {
    const { integers } = this.#workspace.memory;
    const given = this.#given[submix]++;
    if (given === 0) this.#open[this.#openCount++] = submix;
    const place = given & (MIX_JOBS - 1);
    const job = this.#jobs + submix * QUEUE_WORDS + place * MIX_WORDS;
    integers[job] = row;
    integers[job + MIX_GAINS] = gains;
    integers[job + MIX_LEVEL] = level;
    if (place === MIX_JOBS - 1) this.#run(submix);
  }

  flush(): void {
    for (let i = 0; i < this.#openCount; i++) {
      const submix = this.#open[i];
      while (this.#given[submix] % MIX_JOBS !== 0) this.add(submix, this.#idle, this.#idle, UNITY);
      this.#given[submix] = 0;
    }
    this.#openCount = 0;
  }

  #run(submix: number): void {
    const targets = this.#targets;
    this.#workspace.kernels.mix(this.#jobs + submix * QUEUE_WORDS, targets.feed(submix), targets.channels);
  }
}

/** Adds a voice's rows to wherever it is routed: its submix, and the submixes and buses of its sends. */
export class Router {
  rooms: RoomFeed | undefined = undefined;
  readonly #graph: SubmixGraph;
  readonly #onsets: GainOnsets;
  readonly #voices: Voices;
  readonly #toSpeakers: MixQueue;
  readonly #toFields: MixQueue;
  readonly #loudness = new Float64Array(1);

  constructor(workspace: Workspace, voices: Voices, graph: SubmixGraph) {
    this.#graph = graph;
    this.#onsets = new GainOnsets(workspace, voices);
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
      const sent = this.#onsets.rowsFor(send, row, channels[slot]);
      const isMuted = this.#isMuted(slot, send) || director.classes.isMuted(director.soundClass[slot]);
      const level = sends.step(send, director.strips.presence, director.strips.of[slot], isMuted);
      if (level !== NONE) bus.add(sent, channels[slot], level, sends.late[send]);
    }
  }

  /** For the rows after effects and filters. */
  routeOutputs({ slots, strips, widths, count, firstRow }: VoiceBatch): void {
    const { sends, outputs, director } = this.#voices;
    const { submix, isMoving } = outputs;
    const { speakers, field } = director.panning;
    const firstSend = sends.first;
    const toSpeakers = this.#toSpeakers;
    const { rooms } = this;
    const { admissions } = this.#graph;
    const anyOnset = this.#onsets.any;
    for (let i = 0, row = firstRow; i < count; i++) {
      const slot = slots[i];
      const width = widths[i];
      const moveRamps = isMoving[slot] ? outputs.step(slot) : NONE;
      const target = submix[slot];
      if (anyOnset) this.#onsets.delayVolume(slot, row);
      const delaysPan = anyOnset && this.#onsets.delaysPan(slot);
      if (moveRamps !== NONE) {
        this.#queue(strips[i], row, width, target, moveRamps, delaysPan);
        this.#queue(strips[i], row, width, outputs.incoming[slot], moveRamps + RAMP_WORDS, delaysPan);
      } else if (target !== NONE) {
        const level = admissions + target * RAMP_WORDS;
        if (width === 1 && field === undefined && rooms === undefined && !delaysPan)
          toSpeakers.add(target, row, speakers.address(strips[i], 0), level);
        else this.#queue(strips[i], row, width, target, level, delaysPan);
      }
      for (let send = firstSend[slot]; send !== NONE; send = sends.next[send])
        this.#send(send, slot, row, width, delaysPan);
      rooms?.send(slot, strips[i], row, width);
      row += width * ROW;
    }
    this.flush();
  }

  /** Queues some rows for a submix, by the gains of a strip of `panning`. They must stay as they are until `flush`. */
  queue(panning: VoicePanning, strip: number, row: number, width: number, submix: number, level: number): void {
    const { rooms } = this;
    panning.queue(this.#toSpeakers, this.#toFields, strip, row, width, submix, level);
    if (rooms !== undefined && panning.dullBlocks[strip] > 0) {
      panning.dull?.queue(rooms.dullToSpeakers, rooms.dullToFields, strip, row, width, submix, level);
    }
  }

  /** The ramp for what a voice plays into its own submix. */
  levelInto(submix: number): number {
    return this.#graph.admissions + submix * RAMP_WORDS;
  }

  flush(): void {
    this.#toSpeakers.flush();
    this.#toFields.flush();
    this.rooms?.flush();
  }

  #send(send: number, slot: number, row: number, width: number, delaysPan: boolean): void {
    const { sends, director } = this.#voices;
    const sent = this.#onsets.rowsFor(send, row, width);
    if (sends.bus[send] !== undefined) {
      this.#sendToBus(slot, sent, send);
      return;
    }
    const isMuted = this.#isMuted(slot, send);
    const level = sends.byDistance[send]
      ? sends.step(send, director.smoother.values, director.smoother.origin(slot) + Spatial.Reverb, isMuted)
      : sends.step(send, UNSCALED, 0, isMuted);
    if (level !== NONE) this.#queue(director.strips.of[slot], sent, width, sends.target[send], level, delaysPan);
    if (sent !== row) this.flush();
  }

  #isMuted(slot: number, send: number): boolean {
    const { outputs, sends } = this.#voices;
    return this.#graph.mutesSend(outputs.incoming[slot], sends.target[send]);
  }

  /** A bus hears a voice's volume and attenuation, but not its panning. */
  #sendToBus(slot: number, row: number, send: number): void {
    const { sends, director } = this.#voices;
    if (sends.pre[send]) return;
    const { panning, smoother, strips, inputs } = director;
    this.#loudness[0] = panning.volume[strips.of[slot]] * smoother.values[smoother.origin(slot) + Spatial.Gain];
    const level = sends.step(send, this.#loudness, 0, this.#isMuted(slot, send));
    if (level !== NONE) sends.bus[send]?.add(row, inputs[slot], level, sends.late[send]);
  }

  #queue(strip: number, row: number, width: number, submix: number, level: number, delaysPan: boolean): void {
    if (delaysPan) this.#onsets.mixPanned(strip, row, width, this.#graph.feed(submix), level);
    else this.queue(this.#voices.director.panning, strip, row, width, submix, level);
  }
}
