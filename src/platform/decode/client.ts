import type { Decoding, LoadHooks, OpenStream } from "../../control/host.ts";
import type {
  Decoded,
  DecodeJob,
  DecodeReply,
  DecodeRequest,
  EncodedFile,
  FileContents,
  ReadRequest,
  Reduction,
  Stored,
} from "../../protocol/decode-jobs.ts";
import { TuttiError, unpackError } from "../../protocol/errors.ts";
import { asStored } from "../../protocol/pcm.ts";
import { createPipeEnds, type PipeEnd } from "../../protocol/pipe.ts";
import { Requests } from "../../protocol/requests.ts";

/** A worker that runs the decode service. */
export interface DecodeThread {
  post(request: DecodeRequest, transfer?: readonly object[]): void;
  /** In Node, whether it keeps the process alive. */
  keepAlive(keep: boolean): void;
}

export type SpawnDecodeThread = (
  name: string,
  onReply: (reply: DecodeReply) => void,
  onCrash: (cause: string) => void,
) => DecodeThread;

interface Done<Result = unknown> {
  readonly id: number;
  readonly result: Result;
}

const NO_HOOKS: LoadHooks = { onWarning: () => {} };
/** Towards the renderer: a third of a second of stereo. Back: its requests. */
const STREAM_RING_WORDS = { forth: 2 ** 15, back: 2 ** 12 };

function nameOf(job: DecodeJob): string {
  return job.type === "addCodec" ? job.url : job.type === "reduce" ? job.sound.name : job.files[0].name;
}

function buffersOf(job: DecodeJob): object[] {
  if (job.type === "addCodec") return [];
  if (job.type === "reduce") return job.sound.channels.map(({ buffer }) => buffer);
  return job.files.flatMap((file) => ("bytes" in file ? [file.bytes.buffer] : []));
}

/** One decode thread, started when it is first needed and again after a crash. */
class Lane {
  readonly onCrash = new Set<() => void>();
  readonly #name: string;
  readonly #spawn: SpawnDecodeThread;
  readonly #codecUrls: readonly string[];
  readonly #jobs = new Requests<Done, LoadHooks>((isBusy) => this.#thread?.keepAlive(isBusy));
  #thread: DecodeThread | undefined;

  constructor(name: string, spawn: SpawnDecodeThread, codecUrls: readonly string[]) {
    this.#name = name;
    this.#spawn = spawn;
    this.#codecUrls = codecUrls;
  }

  get started(): boolean {
    return this.#thread !== undefined;
  }

  start(): DecodeThread {
    if (!this.#thread) {
      this.#thread = this.#spawn(this.#name, this.#receive, this.#crash);
      this.#thread.keepAlive(false);
      for (const url of this.#codecUrls) this.#thread.post({ type: "addCodec", id: 0, url });
    }
    return this.#thread;
  }

  post(request: DecodeRequest, transfer?: readonly object[]): void {
    this.start().post(request, transfer);
  }

  run<Result = Stored>(job: DecodeJob, hooks: LoadHooks): Promise<Done<Result>> {
    const { signal } = hooks;
    const onAbort = (id: number): TuttiError => {
      this.#thread?.post({ type: "abort", id });
      return new TuttiError("aborted", `${nameOf(job)}: loading was aborted`, { cause: signal?.reason });
    };
    return this.#jobs.ask((id) => this.post({ ...job, id }, buffersOf(job)), {
      context: hooks,
      signal,
      onAbort,
    }) as Promise<Done<Result>>;
  }

  readonly #receive = (reply: DecodeReply): void => {
    const { id } = reply;
    if (reply.type === "progress") this.#jobs.contextOf(id)?.onProgress?.(reply.fraction);
    else if (reply.type === "warning") this.#jobs.contextOf(id)?.onWarning(reply.message);
    else if (reply.type === "done") this.#jobs.resolve(id, { id, result: reply.result });
    else this.#jobs.reject(id, unpackError(reply.error));
  };

  readonly #crash = (cause: string): void => {
    this.#thread = undefined;
    this.#jobs.rejectAll(new TuttiError("module-failed", `The ${this.#name} thread stopped: ${cause}`));
    for (const listener of [...this.onCrash]) listener();
    this.onCrash.clear();
  };
}

/** The decode threads, which all mixers share. Streams have one of their own, so that no load can starve them. */
export class DecodeClient implements Decoding {
  readonly #codecUrls: string[] = [];
  readonly #loads: Lane;
  readonly #streams: Lane;

  constructor(spawn: SpawnDecodeThread) {
    this.#loads = new Lane("Tutti decode", spawn, this.#codecUrls);
    this.#streams = new Lane("Tutti stream", spawn, this.#codecUrls);
  }

  /** Starts the thread for loads before the first of them. */
  prepare(): void {
    this.#loads.start();
  }

  async decode(files: readonly EncodedFile[], reduction: Reduction, hooks: LoadHooks): Promise<Stored> {
    return (await this.#loads.run({ type: "decode", files: [...files], reduction }, hooks)).result;
  }

  async read(files: readonly EncodedFile[], request: ReadRequest, hooks: LoadHooks): Promise<FileContents> {
    return (await this.#loads.run<FileContents>({ type: "read", files: [...files], ...request }, hooks)).result;
  }

  async reduce(sound: Decoded, reduction: Reduction, hooks: LoadHooks): Promise<Stored> {
    const { maxSampleRate = sound.sampleRate, mono, storage = "float32" } = reduction;
    if (maxSampleRate < sound.sampleRate || (mono && sound.channels.length > 1) || storage !== "float32")
      return (await this.#loads.run({ type: "reduce", sound, reduction }, hooks)).result;
    hooks.onProgress?.(1);
    return { ...sound, ...asStored(sound) };
  }

  async openStream(files: readonly EncodedFile[], reduction: Reduction, hooks: LoadHooks): Promise<OpenStream> {
    const lane = this.#streams;
    const { id, result } = await lane.run<Decoded>({ type: "openStream", files: [...files], reduction }, hooks);
    return { key: id, head: result, close: () => void (lane.started && lane.post({ type: "closeStream", id })) };
  }

  connectStreams(shared: boolean, onLost: () => void): { end: PipeEnd; disconnect(): void } {
    const [renderer, end] = createPipeEnds(shared ? STREAM_RING_WORDS : undefined);
    this.#streams.post({ type: "connect", renderer }, [renderer.port]);
    this.#streams.onCrash.add(onLost);
    return { end, disconnect: () => void this.#streams.onCrash.delete(onLost) };
  }

  async addCodec(url: string): Promise<void> {
    await this.#loads.run({ type: "addCodec", url }, NO_HOOKS);
    this.#codecUrls.push(url);
    if (this.#streams.started) await this.#streams.run({ type: "addCodec", url }, NO_HOOKS);
  }
}
