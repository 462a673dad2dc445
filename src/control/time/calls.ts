// The game's record of what it has scheduled, so that it can be called off, and so that getters need not ask the renderer.
import { Command, NONE, type TimedFields, Timing } from "../../protocol/commands.ts";
import type { RecordType, Values, View } from "../../protocol/records.ts";
import type { Link, Row } from "../link.ts";

/** When a call acts, after that has been checked. */
export interface When {
  /** A frame, or on a clock the count of its `Moment`. */
  readonly time: number;
  readonly clock?: Row;
  readonly moment?: number;
  readonly signal?: AbortSignal | undefined;
}

/** A frame that is always past. */
export const AT_ONCE = -1;

/** One call that can be timed. It stands for a command to each row that it acts on. */
export class Call {
  readonly id: number;
  readonly when: When;
  /** Infinite until its clock has found it. */
  frame: number;
  calledOff = false;
  /** Its commands that still wait on its clock. */
  waiting = 0;
  /** What is done in its place if its clock is removed. */
  readonly onClockRemoved: (() => void)[] = [];
  /** Called when the renderer says that a command of it, on a clock, will never act. */
  onDropped: (() => void) | undefined = undefined;

  constructor(id: number, when: When) {
    this.id = id;
    this.when = when;
    this.frame = when.clock ? Infinity : when.time;
  }
}

/** For a call with no time and no signal. */
export const IMMEDIATE = new Call(0, { time: AT_ONCE });

/** Sends timed commands, and calls them off. */
export class Calls {
  readonly #link: Link;
  /** By id: those with a command on a clock. */
  readonly #onClocks = new Map<number, Call>();
  readonly #bySignal = new WeakMap<AbortSignal, Set<Call>>();
  #lastId = 0;

  constructor(link: Link) {
    this.#link = link;
    link.on({
      Timed: ({ call: id, frame }) => {
        const call = this.#onClocks.get(id) as Call;
        if (--call.waiting === 0) this.#onClocks.delete(id);
        if (frame === Infinity) return call.onDropped?.();
        // It may have acted just before it was called off.
        call.frame = frame;
        call.calledOff = false;
      },
    });
  }

  /** One whose signal has been aborted, or whose clock has been removed, is called off from the start. */
  begin(when: When): Call {
    const call = new Call(++this.#lastId, when);
    const { signal, clock } = when;
    call.calledOff = signal?.aborted === true || clock?.owned === false;
    if (signal && !call.calledOff) this.#watch(signal, call);
    return call;
  }

  /** Whether it has acted by `mixer.time`. */
  isDue({ frame, calledOff }: Call): boolean {
    return !calledOff && frame <= this.#link.host.schedulableFrame;
  }

  send<F extends TimedFields>(
    type: RecordType<F>,
    call: Call,
    row: Row,
    values: Omit<Values<F>, keyof TimedFields>,
  ): void {
    const command = this.add(type, call, row, 0);
    if (command) Object.assign(command, values);
  }

  /** Like `send`, with no garbage. The caller sets the command's own fields, if it is sent at all. */
  add<F extends TimedFields>(type: RecordType<F>, call: Call, row: Row, column: number): View<F> | undefined {
    if (!row.owned || call.calledOff) return undefined;
    const { commands } = this.#link;
    const start = commands.length;
    const command = this.#link.add(type);
    const { time, clock, moment = 0 } = call.when;
    const timing = Timing.at(commands.words, start);
    timing.time = time;
    timing.clock = clock ? clock.id : NONE;
    timing.moment = moment;
    timing.call = call.id;
    timing.table = row.table;
    timing.row = row.id;
    timing.column = column;
    if (clock && call.waiting++ === 0) this.#onClocks.set(call.id, call);
    return command;
  }

  callOff(call: Call): void {
    if (call.calledOff || this.isDue(call)) return;
    call.calledOff = true;
    this.#link.send(Command.Cancel, { call: call.id });
  }

  /** The renderer drops a clock's commands with it. */
  clockRemoved(clock: Row): void {
    for (const call of this.#onClocks.values()) {
      if (call.when.clock !== clock || call.calledOff) continue;
      call.calledOff = true;
      for (const instead of call.onClockRemoved) instead();
    }
  }

  #watch(signal: AbortSignal, call: Call): void {
    const calls = this.#bySignal.get(signal) ?? new Set();
    if (!this.#bySignal.has(signal)) {
      this.#bySignal.set(signal, calls);
      signal.addEventListener("abort", () => {
        for (const each of calls) this.callOff(each);
      });
    }
    // A signal may last as long as the game, so each new call looks at two old ones, and lets go of those that have passed.
    const [first, second] = calls;
    for (const old of [first, second]) {
      if (!calls.delete(old)) continue;
      const hasPassed = old.calledOff || this.isDue(old) || (old.frame === Infinity && old.waiting === 0);
      if (!hasPassed) calls.add(old);
    }
    calls.add(call);
  }
}

/** A call to a timeline. `how` is what else it takes to make the call again. */
interface Noted<Value, How> {
  readonly call: Call;
  readonly value: Value;
  readonly how: How;
}

/**
 * The values that one setting has been given over time. The last call wins here as it does in the renderer: what holds
 * is the newest of the calls whose time has come.
 */
export class Timeline<Value, How = undefined> {
  readonly #calls: Calls;
  /** What held before the calls in `#later`. */
  #settled: Value;
  #later: Noted<Value, How>[] | undefined = undefined;
  #pruneAt = 0;

  constructor(calls: Calls, value: Value) {
    this.#calls = calls;
    this.#settled = value;
  }

  /** As of `mixer.time`. */
  get now(): Value {
    const due = this.#later?.findLast(({ call }) => this.#calls.isDue(call));
    return due ? due.value : this.#settled;
  }

  /** Once all that waits has happened. */
  get last(): Value {
    const last = this.#later?.findLast(({ call }) => !call.calledOff);
    return last ? last.value : this.#settled;
  }

  /** The calls that have yet to act, oldest first. */
  get waiting(): Noted<Value, How>[] {
    const later = this.#later ?? [];
    return later
      .slice(later.findLastIndex(({ call }) => this.#calls.isDue(call)) + 1)
      .filter(({ call }) => !call.calledOff);
  }

  note(call: Call, value: Value, how?: How): void {
    if (call === IMMEDIATE) {
      this.#settled = value;
      this.#later = undefined;
      return;
    }
    this.#later ??= [];
    if (this.#later.push({ call, value, how: how as How }) < this.#pruneAt) return;
    // The newest few stay, since a play that is due may yet be refused, and its crossfade with it.
    const due = this.#later.slice(0, -4).findLastIndex((each) => this.#calls.isDue(each.call));
    if (due >= 0) this.#settled = this.#later[due].value;
    this.#later = this.#later.filter((each, i) => i > due && (!each.call.calledOff || each.call.waiting > 0));
    this.#pruneAt = 2 * this.#later.length + 2;
  }

  callOffWaiting(): void {
    for (const { call } of this.#later ?? []) this.#calls.callOff(call);
  }
}
