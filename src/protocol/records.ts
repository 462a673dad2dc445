// Turns a table of records into their codes, writers and readers. Nothing outside this file knows where a field lies.
import { type Batch, type BatchWriter, RECORD_HEADER } from "./batch.ts";

/** The record that a view shows. */
interface Cursor {
  words: Float64Array;
  /** The index of its first field. */
  at: number;
  attachments: readonly unknown[];
}

/** One kind of field: how it is read as a `Value`, and written from a `Given`. */
export interface Field<Value, Given = Value> {
  /** In words. */
  readonly width: number;
  accessors(cursor: Cursor, offset: number): { get(): Value; set?(value: Value): void };
  write(batch: BatchWriter, at: number, given: Given): void;
  /** For a last field of any length. */
  widthOf?(given: Given): number;
}

function oneWord<Value>(accessors: Field<Value>["accessors"]): Field<Value> {
  const write = (batch: BatchWriter, at: number, given: Value): void => {
    batch.words[at] = Number(given);
  };
  return { width: 1, accessors, write };
}

/** An id, a choice or a count under 2³⁰, which engines pass on without boxing it. */
export const int: Field<number> = oneWord((cursor, offset) => ({
  get: () => cursor.words[cursor.at + offset] | 0,
  set(value) {
    cursor.words[cursor.at + offset] = value;
  },
}));

/** Any number. To make no garbage, read it where it is stored or used, and don't pass it on as an argument. */
export const float: Field<number> = oneWord((cursor, offset) => ({
  get: () => cursor.words[cursor.at + offset],
  set(value) {
    cursor.words[cursor.at + offset] = value;
  },
}));

export const flag: Field<boolean> = oneWord((cursor, offset) => ({
  get: () => cursor.words[cursor.at + offset] === 1,
  set(value) {
    cursor.words[cursor.at + offset] = value ? 1 : 0;
  },
}));

/** A fixed count of numbers. They are read into an array that the next record of the kind uses again. */
export function floats(width: number): Field<Float64Array, ArrayLike<number>> {
  const copy = new Float64Array(width);
  const accessors: Field<Float64Array>["accessors"] = (cursor, offset) => ({
    get() {
      for (let i = 0; i < width; i++) copy[i] = cursor.words[cursor.at + offset + i];
      return copy;
    },
    set: (given) => cursor.words.set(given, cursor.at + offset),
  });
  return { width, accessors, write: (batch, at, given) => batch.words.set(given, at) };
}

/** Whatever is not a number. It makes its batch travel as a message, so it is for rare records. */
export function attached<Value>(): Field<Value> {
  return {
    width: 1,
    accessors: (cursor, offset) => ({ get: () => cursor.attachments[cursor.words[cursor.at + offset]] as Value }),
    write(batch, at, given) {
      batch.words[at] = batch.attachments.push(given) - 1;
    },
  };
}

/** Samples where they lie in a batch, one channel after another. */
export interface Samples {
  words: Float64Array;
  start: number;
  /** Of all channels together. */
  length: number;
}

/** The rest of the record. It is written from one array a channel. */
export const samples: Field<Samples, readonly ArrayLike<number>[]> = {
  width: 0,
  accessors(cursor, offset) {
    const run: Samples = { words: cursor.words, start: 0, length: 0 };
    const get = (): Samples => {
      run.words = cursor.words;
      run.start = cursor.at + offset;
      run.length = (cursor.words[cursor.at - 1] | 0) - RECORD_HEADER - offset;
      return run;
    };
    return { get };
  },
  write(batch, at, channels) {
    for (const [index, channel] of channels.entries()) batch.words.set(channel, at + index * channel.length);
  },
  widthOf: (channels) => channels.length * (channels[0]?.length ?? 0),
};

/** The samples as an array, which is valid for as long as their batch is. */
export const arrayOf = ({ words, start, length }: Samples): Float64Array => words.subarray(start, start + length);

// biome-ignore lint/suspicious/noExplicitAny: a field both takes and gives its type, so no other bound fits them all.
export type Fields = Readonly<Record<string, Field<any, any>>>;
/** A record's fields by name, read and written in place. */
export type View<F extends Fields> = {
  -readonly [Name in keyof F]: F[Name] extends Field<infer V, infer _> ? V : never;
};
export type Values<F extends Fields> = { [Name in keyof F]: F[Name] extends Field<infer _, infer G> ? G : never };
export type ViewOf<Type> = Type extends RecordType<infer F> ? View<F> : never;

const NO_WORDS = new Float64Array(0);
const NO_ATTACHMENTS: readonly unknown[] = [];

/** One row of a table. It has one view, which shows whichever record it was last pointed at. */
export class RecordType<F extends Fields = Fields> {
  readonly code: number;
  readonly fields: F;
  /** In words, without its header and its samples. */
  readonly width: number;
  readonly #layout: { name: string; field: Field<unknown>; offset: number }[] = [];
  readonly #cursor: Cursor = { words: NO_WORDS, at: 0, attachments: NO_ATTACHMENTS };
  // With a prototype of its own it shares no shape with another view, so that its accessors are inlined.
  readonly #view: View<F> = Object.create({});

  constructor(code: number, fields: F) {
    this.code = code;
    this.fields = fields;
    let offset = 0;
    for (const [name, field] of Object.entries(fields)) {
      this.#layout.push({ name, field, offset });
      Object.defineProperty(this.#view, name, { ...field.accessors(this.#cursor, offset), enumerable: true });
      offset += field.width;
    }
    this.width = offset;
  }

  /** Appends a record. `transfer` has the buffers and ports of its attachments that move instead of being copied. */
  write(batch: BatchWriter, values: Values<F>, transfer?: readonly object[]): void {
    const last = this.#layout.at(-1);
    const start = batch.add(this.code, this.width + (last?.field.widthOf?.(values[last.name]) ?? 0));
    for (const { name, field, offset } of this.#layout)
      field.write(batch, start + RECORD_HEADER + offset, values[name]);
    if (transfer) batch.transfer.push(...transfer);
  }

  /** Appends a record with no garbage, for the caller to set every field of. A `patient` one need not leave at once. */
  add(batch: BatchWriter, sampleCount = 0, patient = false): View<F> {
    const start = batch.add(this.code, this.width + sampleCount, patient);
    return this.at(batch.words, start);
  }

  /** Shows the record that begins at `words[start]`. */
  at(words: Float64Array, start: number): View<F> {
    this.#cursor.words = words;
    this.#cursor.at = start + RECORD_HEADER;
    return this.#view;
  }

  /** Calls `handle` with the record, and then lets go of its batch, which may hold a whole sound. */
  handle(handle: (record: View<F>) => void, words: Float64Array, start: number, attachments = NO_ATTACHMENTS): void {
    this.#cursor.attachments = attachments;
    handle(this.at(words, start));
    this.#cursor.words = NO_WORDS;
    this.#cursor.attachments = NO_ATTACHMENTS;
  }
}

export type Handlers<Table> = { readonly [Name in keyof Table]: (record: ViewOf<Table[Name]>) => void };

/** A record's code is its place in the table. */
export function declareRecords<const Rows extends Record<string, Fields>>(
  rows: Rows,
): { readonly [Name in keyof Rows]: RecordType<Rows[Name]> } {
  const types = Object.entries(rows).map(([name, fields], code) => [name, new RecordType(code, fields)]);
  return Object.fromEntries(types);
}

/** Hands each record to the handler of its name. One that has none is passed over. */
export class RecordReader<Table extends object> {
  /** By code. */
  readonly types: readonly RecordType[];
  readonly #names: readonly string[];
  readonly #handlers: (((record: View<Fields>) => void) | undefined)[];

  constructor(table: Table, handlers: Partial<Handlers<Table>> = {}) {
    this.types = Object.values(table);
    this.#names = Object.keys(table);
    this.#handlers = this.types.map(() => undefined);
    this.on(handlers);
  }

  /** A record has one handler. It must read what it needs before it calls a user's code, which may move the view. */
  on(handlers: Partial<Handlers<Table>>): void {
    for (const [name, handler] of Object.entries(handlers))
      this.#handlers[this.#names.indexOf(name)] = handler as never;
  }

  readonly read = ({ words, length, attachments }: Batch): void => {
    for (let start = 0; start < length; start += sizeAt(words, start)) this.readOne(words, start, attachments);
  };

  readOne(words: Float64Array, start: number, attachments?: readonly unknown[]): void {
    const code = codeAt(words, start);
    const handler = this.#handlers[code];
    if (handler) this.types[code].handle(handler, words, start, attachments);
  }
}

export const codeAt = (words: Float64Array, start: number): number => words[start] | 0;
/** In words, with its header. */
export const sizeAt = (words: Float64Array, start: number): number => words[start + 1] | 0;
