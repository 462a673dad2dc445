import { type Batch, BatchWriter } from "../protocol/batch.ts";
import { NONE } from "../protocol/commands.ts";
import { messageOf, TuttiError } from "../protocol/errors.ts";
import { TABLES } from "../protocol/params.ts";
import {
  type Fields,
  type Handlers,
  RecordReader,
  type RecordType,
  type Values,
  type View,
} from "../protocol/records.ts";
import { type Overload, Report, Status, type Warning } from "../protocol/reports.ts";
import { Requests } from "../protocol/requests.ts";
import { callGuarded, EventEmitter } from "./events.ts";
import type { Host, OutputState } from "./host.ts";
import type { Refusal } from "./inspection/causes.ts";
import type { Listed } from "./registry.ts";

/** The output's state, unless the game has suspended or closed the mixer. */
export type MixerState = OutputState | "suspended" | "closed";

/** What `mixer.on` can listen for. */
export interface MixerEvents {
  /** Something went wrong, and the mixer played on. With no listener it goes to the console. */
  warning: Warning;
  /** The render thread failed, and the mixer has closed. With no listener it goes to the console. */
  error: TuttiError;
  /** `mixer.state` has changed. */
  state: MixerState;
  /** The renderer has backed off a step to meet its deadline, or has taken one back. */
  overload: Overload;
  /** A play was refused, as by a group, a cooldown or a lock. Its voice ends as `"refused"`. */
  refused: Refusal;
}

/** The longest fade or tween, in frames. It must stay a small integer on the render thread. */
const LONGEST = 2 ** 29;

class MixerWarning implements Warning {
  readonly code: Warning["code"];
  readonly message: string;

  constructor({ code, message }: Warning) {
    this.code = code;
    this.message = message;
  }

  toString(): string {
    return this.message;
  }
}

/** A row of one of the renderer's tables, for as long as a handle owns it. */
export class Row {
  readonly table: number;
  /** `NONE` for a row that the renderer never heard of. */
  readonly id: number;
  /** The part that it is of, for what the renderer says of it. */
  holder: Listed | undefined = undefined;
  /** Called when its id is free again. */
  onReleased: (() => void) | undefined = undefined;
  readonly #owner: Row | undefined;
  readonly #target: Row | undefined;
  #owned: boolean;

  /** It goes with its `owner`, such as an effect's voice, and with its `target`, such as a send's submix. */
  constructor(table: number, id: number, owner?: Row, target?: Row) {
    this.table = table;
    this.id = id;
    this.#owner = owner;
    this.#target = target;
    this.#owned = id !== NONE;
  }

  /** Once it is false, the id may be another's, and no command may name it. */
  get owned(): boolean {
    return this.#owned && this.#owner?.owned !== false && this.#target?.owned !== false;
  }

  disown(): void {
    this.#owned = false;
  }
}

/** Allots the ids of one table. The last freed comes first, which keeps the table compact. */
class RowPool {
  /** By id. */
  readonly rows: (Row | undefined)[] = [];
  readonly freed: number[] = [];
  readonly limit: number;
  readonly limitText: string;

  constructor({ rows, holds }: { rows: number; holds: string }) {
    this.limit = rows;
    this.limitText = `A mixer can have at most ${rows} ${holds} at once`;
  }
}

/** Every handle's line to the renderer. It gathers the commands of one tick, sends them together, and hands out the reports. */
export class Link {
  readonly host: Host;
  readonly sampleRate: number;
  readonly commands = new BatchWriter();
  readonly events = new EventEmitter<MixerEvents>(
    ["warning", "error", "state", "overload", "refused"],
    (name, thrown) => {
      const message = `A listener to the mixer's "${name}" threw: ${messageOf(thrown)}`;
      if (name === "warning") console.warn(`Tutti: ${message}`);
      else this.warn({ code: "callback-failed", message });
    },
  );
  readonly requests = new Requests<unknown>();
  closed = false;
  /** For a link that only rehearses: the real one, whose sounds it may name. */
  original: Link = this;
  /** Its commands still leave with the batch. */
  beforeFlush: (() => void) | undefined = undefined;
  /** By `Table`. */
  readonly #pools = Object.values(TABLES).map((table) => new RowPool(table));
  readonly #reports = new RecordReader(Report, {
    Reply: ({ request, answer }) => this.requests.resolve(request, answer),
    Playhead: ({ request, frame }) => this.requests.resolve(request, frame),
    Released: ({ table, row }) => this.release(this.#pools[table].rows[row] as Row),
    Warning: ({ warning }) => this.warn(warning),
  });
  readonly #warned = new Set<string>();
  #flushIsQueued = false;

  constructor(host: Host) {
    this.host = host;
    this.sampleRate = host.config.sampleRate;
  }

  /** The time whose sound is being heard now, in seconds. */
  get heardTime(): number {
    return Math.max(0, this.host.heardFrame - this.host.status[Status.LimiterFrames]) / this.sampleRate;
  }

  send<F extends Fields>(type: RecordType<F>, values: Values<F>, transfer?: readonly object[]): void {
    this.#queueFlush();
    type.write(this.commands, values, transfer);
  }

  /** Like `send`, with no garbage. The caller sets every field. */
  add<F extends Fields>(type: RecordType<F>): View<F> {
    this.#queueFlush();
    return type.add(this.commands);
  }

  /** Sends a command that the renderer answers. */
  ask<F extends Fields>(
    type: RecordType<F>,
    values: Omit<Values<F>, "request">,
    transfer?: readonly object[],
  ): Promise<unknown> {
    return this.requests.ask((request) => this.send(type, { ...values, request } as Values<F>, transfer));
  }

  flush(): void {
    this.beforeFlush?.();
    if (this.commands.length > 0 && !this.closed) this.host.send(this.commands);
    this.commands.clear();
  }

  on(handlers: Partial<Handlers<typeof Report>>): void {
    this.#reports.on(handlers);
  }

  receive(batch: Batch): void {
    this.#reports.read(batch);
  }

  holderOf(table: number, id: number): Listed | undefined {
    return this.#pools[table].rows[id]?.holder;
  }

  idsIn(table: number): number[] {
    return this.#pools[table].rows.flatMap((row) => row?.id ?? []);
  }

  /** How many rows of a table are in use. */
  rowsTaken(table: number): number {
    return this.#pools[table].rows.length - this.#pools[table].freed.length;
  }

  /** A sentence that states a table's limit, if it has no room for `count` more rows. */
  lackOfRoom(table: number, count: number): string | undefined {
    const { limit, limitText } = this.#pools[table];
    return this.rowsTaken(table) + count > limit ? limitText : undefined;
  }

  checkRoom(table: number, count: number): void {
    const lack = this.lackOfRoom(table, count);
    if (lack) throw new TuttiError("limit-exceeded", lack);
  }

  /** A row whose owner or target has gone gets no id. */
  takeRow(table: number, owner?: Row, target?: Row): Row {
    if (owner?.owned === false || target?.owned === false) return new Row(table, NONE);
    this.checkRoom(table, 1);
    const { rows, freed } = this.#pools[table];
    const row = new Row(table, freed.pop() ?? rows.length, owner, target);
    rows[row.id] = row;
    return row;
  }

  /** Frees a row's id: when the renderer says so, or at once for one that it drops on the spot. */
  release(row: Row): void {
    const { rows, freed } = this.#pools[row.table];
    rows[row.id] = undefined;
    freed.push(row.id);
    row.disown();
    row.onReleased?.();
  }

  framesIn(seconds: number): number {
    return Math.max(0, Math.min(LONGEST, Math.round(seconds * this.sampleRate)));
  }

  checkOpen(): void {
    if (this.closed) throw new TuttiError("closed", "The mixer is closed");
  }

  warn(warning: Warning): void {
    if (!this.events.emit("warning", new MixerWarning(warning))) console.warn(`Tutti: ${warning.message}`);
  }

  /** For what may go wrong on every frame of a game. Warnings with one `topic` count as the same. */
  warnOnce(code: Warning["code"], message: string, topic = message): void {
    if (this.#warned.has(topic)) return;
    this.#warned.add(topic);
    this.warn({ code, message });
  }

  /** A setter was given NaN or the like. A glitch in the physics must not end a game. */
  ignoreBadValue(name: string): void {
    this.warnOnce("bad-value", `${name} was given something other than finite numbers, and keeps its last value.`);
  }

  /** Calls the game's delegate. One that throws or rejects is reported, and disturbs nothing. */
  callDelegate(name: string, call: () => unknown): void {
    callGuarded(call, (thrown) =>
      this.warnOnce("callback-failed", `A delegate given to ${name} threw: ${messageOf(thrown)}`, name),
    );
  }

  #queueFlush(): void {
    if (this.#flushIsQueued) return;
    this.#flushIsQueued = true;
    Promise.resolve().then(this.#flushOnYield);
  }

  readonly #flushOnYield = (): void => {
    this.#flushIsQueued = false;
    this.flush();
  };
}
