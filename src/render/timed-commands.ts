import type { Clock, FrameScheduler } from "../director/clock.ts";
import { EPOCH, Schedule } from "../director/schedule.ts";
import { FRAMES } from "../kernels/layout.ts";
import { RECORD_HEADER } from "../protocol/batch.ts";
import { Command, DEFAULT_RAMP, Table, VoiceColumn } from "../protocol/commands.ts";
import { Reason, Report } from "../protocol/events.ts";
import { PausedBy } from "../sources/transport.ts";
import type { Stages } from "./stages.ts";

// A timed command's arguments.
const FRAME = RECORD_HEADER;
const TABLE = FRAME + 1;
const ROW = FRAME + 2;
const REST = FRAME + 3;

/** Carries out the commands that have a time: at once if that is past, and otherwise in the block that holds it. */
export class TimedCommands implements FrameScheduler {
  readonly #stages: Stages;
  readonly #schedule = new Schedule();
  /** What the last `OnClock` command said of the next. */
  #clock: Clock | undefined = undefined;
  #moment = 0;
  /** A `Tween` command's own arguments, for a linear fade of column 0. */
  readonly #pushTween = new Float64Array(4);

  constructor(stages: Stages) {
    this.#stages = stages;
  }

  /** Takes the record at `words[start]`. */
  take(words: Float64Array, start: number): void {
    const stages = this.#stages;
    const code = words[start];
    if (code === Command.OnClock || code === Command.RemoveClock) {
      this.#clock = stages.clocks[words[start + FRAME] | 0];
      this.#moment = words[start + TABLE] | 0;
      if (code === Command.RemoveClock) this.#removeClock(words[start + FRAME] | 0);
      return;
    }
    const clock = this.#clock;
    const table = words[start + TABLE] | 0;
    const row = words[start + ROW] | 0;
    this.#clock = undefined;
    if (!stages.isOwned(table, row)) return;
    const epoch = stages.tables[table].epoch[row];
    (clock ?? this.#schedule).makeRoom(stages.tables);
    if (clock) clock.keep(this.#moment, words, start, epoch, stages.clock);
    else if (words[start + FRAME] < stages.clock[0]) this.#run(words, start, 0);
    else this.#schedule.add(words, start, epoch);
  }

  takeFromClock(words: Float64Array, epoch: number): void {
    const { tables, workspace } = this.#stages;
    this.#schedule.add(words, 0, epoch);
    const table = words[TABLE] | 0;
    const isFollowed = table === Table.Voice ? words[0] !== Command.Tween : words[0] === Command.Pause;
    if (!isFollowed || tables[table].epoch[words[ROW] | 0] !== epoch) return;
    const at = workspace.reports.add(Report.Timed, 5);
    workspace.reports.words[at] = words[ROW];
    workspace.reports.words[at + 1] = words[0];
    workspace.reports.words[at + 2] = words[FRAME];
    workspace.reports.words[at + 3] = words[REST];
    workspace.reports.words[at + 4] = table;
  }

  /** Runs what falls within the next block. */
  runDue(): void {
    const { clock, clocks, tables } = this.#stages;
    const schedule = this.#schedule;
    const { due } = schedule;
    for (let i = 0; i < clocks.length; i++) clocks[i]?.run(clock, this);
    while (!schedule.isEmpty && schedule.heap[FRAME] < clock[0] + FRAMES) {
      schedule.take();
      if (tables[due[TABLE] | 0].epoch[due[ROW] | 0] === due[EPOCH]) this.#run(due, 0, (due[FRAME] - clock[0]) | 0);
    }
  }

  #removeClock(id: number): void {
    const { clock, clocks, tables } = this.#stages;
    tables[Table.Clock].release(id);
    clocks[id]?.flush(clock, this);
    clocks[id] = this.#clock = undefined;
    this.#stages.workspace.report(Report.ClockReleased, id);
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
        voices.start(row, offset, words[rest] | 0, words[rest + 1] | 0);
        break;
      case Command.Stop:
        voices.stop(row, offset, words[rest] | 0, words[rest + 1] | 0, Reason.Stopped);
        break;
      case Command.Pause:
        if (words[start + TABLE] === Table.Class) voices.pauseClass(row, offset, words[rest] | 0);
        else if (words[start + TABLE] === Table.Clock) this.#pauseClock(row, offset, words[rest] | 0);
        else voices.pause(row, offset, PausedBy.Game, words[rest] === 1);
        break;
      case Command.Push:
        this.#push(row, words, rest, offset);
        break;
      case Command.Tempo:
        this.#stages.clocks[row]?.setTempo(words, rest, this.#stages.clock, offset);
        break;
      case Command.StartClock:
        this.#stages.clocks[row]?.begin(this.#stages.clock, offset, this);
        break;
      case Command.Seek:
        voices.seek(row, offset, words, rest);
        break;
    }
  }

  #pauseClock(id: number, offset: number, pauses: number): void {
    const { clock, clocks } = this.#stages;
    if (pauses) clocks[id]?.pause(clock, offset);
    else clocks[id]?.resume(clock, offset, this);
  }

  #push(mix: number, words: Float64Array, at: number, offset: number): void {
    const { pushes } = this.#stages.modulators;
    const held = pushes[mix] > 0;
    pushes[mix] += words[at];
    if (pushes[mix] > 0 === held) return;
    const tween = this.#pushTween;
    tween[1] = held ? 0 : 1;
    tween[2] = words[at + 1];
    this.#tween(Table.Modulator, mix, tween, 0, offset);
  }

  #tween(table: number, row: number, words: Float64Array, at: number, offset: number): void {
    const params = this.#stages.tables[table];
    // A virtual voice's pitch glides as a real one's does, so that it keeps its place in time.
    const keepsTime = table === Table.Voice && words[at] === VoiceColumn.Pitch && this.#stages.voices.isActive[row];
    const shortest = params.heard[row] || keepsTime ? this.#stages.workspace.rampBlocks * FRAMES : 0;
    params.request[0] = words[at + 1];
    params.request[1] = words[at + 2] === DEFAULT_RAMP ? shortest : Math.max(shortest, words[at + 2]);
    params.request[2] = offset;
    params.glide(row, words[at] | 0, words[at + 3] | 0);
  }
}
