import { FRAMES } from "../kernels/layout.ts";
import { RECORD_HEADER } from "../protocol/batch.ts";
import { Command, DEFAULT_RAMP, NONE, Table } from "../protocol/commands.ts";
import { Reason } from "../protocol/events.ts";
import { EPOCH, Schedule } from "./schedule.ts";
import type { Stages } from "./stages.ts";

// A timed command's arguments.
const FRAME = RECORD_HEADER;
const TABLE = FRAME + 1;
const ROW = FRAME + 2;
const REST = FRAME + 3;

/** Carries out the commands that have a time: at once if that is past, and otherwise in the block that holds it. */
export class TimedCommands {
  readonly #stages: Stages;
  readonly #schedule = new Schedule();

  constructor(stages: Stages) {
    this.#stages = stages;
  }

  /** Takes the record at `words[start]`. */
  take(words: Float64Array, start: number): void {
    const table = words[start + TABLE] | 0;
    const row = words[start + ROW] | 0;
    // The game may not have heard yet that the row's owner is gone.
    if (!this.#exists(table, row)) return;
    if (words[start + FRAME] < this.#stages.clock[0]) this.#run(words, start, 0);
    else this.#schedule.add(words, start, this.#stages.tables[table].epoch[row]);
  }

  /** Runs what falls within the next block. */
  runDue(): void {
    const { clock, tables } = this.#stages;
    const { due } = this.#schedule;
    while (this.#schedule.takeDue(clock, FRAMES)) {
      if (tables[due[TABLE] | 0].epoch[due[ROW] | 0] === due[EPOCH]) this.#run(due, 0, (due[FRAME] - clock[0]) | 0);
    }
  }

  #exists(table: number, row: number): boolean {
    const { voices, graph, rack } = this.#stages;
    if (table === Table.Voice) return voices.exists(row);
    if (table === Table.Send) return voices.sends.target[row] !== NONE;
    return table === Table.Submix ? graph.submixes[row] !== undefined : rack.has(row);
  }

  /** `offset` counts frames into the next block. */
  #run(words: Float64Array, start: number, offset: number): void {
    const { voices } = this.#stages;
    const row = words[start + ROW] | 0;
    const rest = start + REST;
    switch (words[start] | 0) {
      case Command.Tween:
        this.#tween(words[start + TABLE] | 0, row, words, rest, offset);
        break;
      case Command.Start:
        voices.start(row, offset, words[rest] | 0);
        break;
      case Command.Stop:
        voices.stop(row, offset, words[rest] | 0, Reason.Stopped);
        break;
      case Command.Pause:
        voices.transport.pause(row, offset, words[rest] | 0);
        break;
      case Command.Seek: {
        const source = voices.holdings[row]?.source;
        if (source) voices.transport.seek(row, source, offset, words, rest);
        break;
      }
    }
  }

  #tween(table: number, row: number, words: Float64Array, at: number, offset: number): void {
    const params = this.#stages.tables[table];
    const shortest = params.heard[row] ? this.#stages.workspace.rampBlocks * FRAMES : 0;
    params.request[0] = words[at + 1];
    params.request[1] = words[at + 2] === DEFAULT_RAMP ? shortest : Math.max(shortest, words[at + 2]);
    params.request[2] = offset;
    params.glide(row, words[at] | 0, words[at + 3] | 0);
  }
}
