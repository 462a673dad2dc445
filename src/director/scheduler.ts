import type { TweenTable } from "../dsp/tween-table.ts";
import { FRAMES } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { Command, NONE, Timing } from "../protocol/commands.ts";
import { Table } from "../protocol/params.ts";
import { codeAt, sizeAt, type ViewOf } from "../protocol/records.ts";
import { Report } from "../protocol/reports.ts";
import { Clock, type ClockOwner } from "./clock.ts";
import { ENTRY_WORDS, Entry, Schedule } from "./schedule.ts";

/** What timed commands act on. */
export interface ScheduleTarget {
  /** By `Table`. */
  readonly tables: readonly TweenTable[];
  /** Whether a row has an owner. The game may not have heard yet that it is gone. */
  isOwned(table: number, row: number): boolean;
  /** The `Start` of a voice will never come. */
  startCalledOff(slot: number): void;
}

/**
 * Runs timed commands: at once if their time is past, and otherwise in the block that holds it. The last call wins: a
 * command is dropped if a newer one for the same thing has acted before it, or acts on the same frame. That is decided
 * when its time comes, so it also holds between times on different clocks.
 */
export class Scheduler implements ClockOwner {
  /** By id. */
  readonly clocks: (Clock | undefined)[] = [];
  /** For the command that is running: how many frames into the next block it acts, and whether it has waited. */
  offset = 0;
  hasWaited = false;
  readonly #workspace: Workspace;
  readonly #target: ScheduleTarget;
  readonly #run: (words: Float64Array, start: number) => void;
  readonly #byFrame = new Schedule();
  readonly #thisFrame = new Schedule();
  /** The command that is arriving. Its `Order` goes on from the last one's. */
  readonly #arrival = new Float64Array(ENTRY_WORDS);
  /** By command and table, for each cell: the `Order` of the newest command that has acted on it. */
  readonly #newest: (Float64Array | undefined)[][] = Object.values(Command).map(() => []);
  readonly #cancelled = new Set<number>();

  constructor(workspace: Workspace, target: ScheduleTarget, run: (words: Float64Array, start: number) => void) {
    this.#workspace = workspace;
    this.#target = target;
    this.#run = run;
  }

  /** Takes the timed command at `words[start]`. */
  take(words: Float64Array, start: number): void {
    const entry = this.#arrival;
    const timing = Timing.at(words, start);
    const { table, row, moment, clock } = timing;
    const isOwned = this.#target.isOwned(table, row);
    entry[Entry.Time] = timing.time;
    entry[Entry.Order]++;
    if (isOwned && clock === NONE && entry[Entry.Time] < this.#workspace.now[0]) {
      this.#claimsFor(words, start)[this.#cellOf(words, start)] = entry[Entry.Order];
      this.#act(words, start, 0, false);
      return;
    }
    for (let i = 0, size = sizeAt(words, start); i < size; i++) entry[Entry.Record + i] = words[start + i];
    entry[Entry.Epoch] = this.#target.tables[table].epoch[row];
    if (!isOwned) this.#report(entry, true);
    else if (clock !== NONE) this.clocks[clock]?.keep(moment, entry);
    else this.keepIn(this.#byFrame, entry);
  }

  /** It takes effect in `sweepCancelled`, so that calling off many costs one pass. */
  cancel(call: number): void {
    this.#cancelled.add(call);
  }

  sweepCancelled(): void {
    if (this.#cancelled.size === 0) return;
    this.#byFrame.sweep(this.#dropIfVoid);
    for (const clock of this.clocks) clock?.sweep(this.#dropIfVoid);
    this.#cancelled.clear();
  }

  createClock(command: ViewOf<typeof Command.CreateClock>): void {
    this.clocks[command.clock] = new Clock(this.#workspace, this, command);
  }

  removeClock(id: number): void {
    const isOnIt = (entry: Float64Array): boolean => {
      const isOn = Timing.at(entry, Entry.Record).clock === id;
      if (isOn) this.#callOff(entry);
      return isOn;
    };
    this.clocks[id]?.sweep(isOnIt);
    this.#byFrame.sweep(isOnIt);
    this.clocks[id] = undefined;
    this.#target.tables[Table.Clock].release(id);
    this.#workspace.reportReleased(Table.Clock, id);
  }

  /** Whether no clock runs, and no command falls within so many frames. */
  isIdleFor(frames: number): boolean {
    for (let i = 0; i < this.clocks.length; i++) if (this.clocks[i]?.isRunning) return false;
    return this.#byFrame.isEmpty || this.#byFrame.heap[Entry.Time] >= this.#workspace.now[0] + frames;
  }

  /** Runs what falls within the next block. */
  runDue(): void {
    const { clocks } = this;
    for (let i = 0; i < clocks.length; i++) if (!clocks[i]?.leader) clocks[i]?.runUntil(FRAMES);
    this.#runByFrame();
    for (let i = 0; i < clocks.length; i++) clocks[i]?.leader?.beforeBlock();
    this.#runByFrame();
  }

  afterModulation(): void {
    for (let i = 0; i < this.clocks.length; i++) this.clocks[i]?.leader?.afterModulation?.();
  }

  #runByFrame(): void {
    const { now } = this.#workspace;
    const waiting = this.#byFrame;
    const due = this.#thisFrame;

    while (!waiting.isEmpty && waiting.heap[Entry.Time] < now[0] + FRAMES) {
      // All of one frame stake their claims before any acts, so that the newest wins a tie.
      do {
        waiting.take();
        this.#report(waiting.due, false);
        if (this.claim(waiting.due)) due.add(waiting.due);
      } while (!waiting.isEmpty && waiting.heap[Entry.Time] === waiting.due[Entry.Time]);
      while (!due.isEmpty) {
        due.take();
        if (this.claim(due.due)) this.#act(due.due, Entry.Record, (due.due[Entry.Time] - now[0]) | 0, true);
      }
    }
  }

  keepIn(schedule: Schedule, entry: Float64Array): void {
    // Commands for a distant time would otherwise pile up after their voices have gone.
    if (schedule.isFull) schedule.sweep(this.#dropIfVoid);
    schedule.add(entry);
  }

  claim(entry: Float64Array): boolean {
    if (this.#isStale(entry)) return false;
    this.#claimsFor(entry, Entry.Record)[this.#cellOf(entry, Entry.Record)] = entry[Entry.Order];
    return true;
  }

  resolved(entry: Float64Array, actsOnClock: boolean): void {
    if (actsOnClock) this.#report(entry, false);
    else this.#byFrame.add(entry);
  }

  /** Tells the game, once, what became of a command that waited on a clock. */
  #report(entry: Float64Array, isDropped: boolean): void {
    if (Timing.at(entry, Entry.Record).clock === NONE) return;
    const report = Report.Timed.add(this.#workspace.reports);
    report.call = Timing.at(entry, Entry.Record).call;
    report.frame = isDropped || this.#isStale(entry) ? Infinity : entry[Entry.Time];
  }

  #act(words: Float64Array, start: number, offset: number, hasWaited: boolean): void {
    this.offset = offset;
    this.hasWaited = hasWaited;
    this.#run(words, start);
  }

  /** Whether its row has changed hands, or a newer command has won. */
  #isStale(entry: Float64Array): boolean {
    const { table, row } = Timing.at(entry, Entry.Record);
    if (this.#target.tables[table].epoch[row] !== entry[Entry.Epoch]) return true;
    if (codeAt(entry, Entry.Record) === Command.Push.code) return false;
    return this.#claimsFor(entry, Entry.Record)[this.#cellOf(entry, Entry.Record)] > entry[Entry.Order];
  }

  #claimsFor(words: Float64Array, start: number): Float64Array {
    const { table } = Timing.at(words, start);
    const byTable = this.#newest[codeAt(words, start)];
    const { epoch, columns } = this.#target.tables[table];
    byTable[table] ??= new Float64Array(epoch.length * Math.max(1, columns));
    return byTable[table];
  }

  #cellOf(words: Float64Array, start: number): number {
    const { table, row, column } = Timing.at(words, start);
    return row * Math.max(1, this.#target.tables[table].columns) + column;
  }

  #callOff(entry: Float64Array): void {
    const wouldStart = codeAt(entry, Entry.Record) === Command.Start.code && !this.#isStale(entry);
    this.#report(entry, true);
    if (wouldStart) this.#target.startCalledOff(Timing.at(entry, Entry.Record).row);
  }

  /** Calls off a command that is cancelled or stale, and returns whether it did. */
  readonly #dropIfVoid = (entry: Float64Array): boolean => {
    const isCancelled = this.#cancelled.size > 0 && this.#cancelled.has(Timing.at(entry, Entry.Record).call);
    const isVoid = isCancelled || this.#isStale(entry);
    if (isVoid) this.#callOff(entry);
    return isVoid;
  };
}
