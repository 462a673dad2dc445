import { bytesSource, sourceFrom } from "../../codecs/byte-source.ts";
import type { CheckedDecoder } from "../../codecs/checked-decoder.ts";
import { type ByteSource, type Codec, type CodecContext, definedCodecs } from "../../codecs/codec.ts";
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
import { messageOf, packError, TuttiError } from "../../protocol/errors.ts";
import { fingerprintOf } from "../../protocol/pcm.ts";
import { type Importer, loadFailure, moduleError } from "../modules.ts";
import { decodeWhole, storeWhole } from "./decode-whole.ts";
import { describeRemote, download, isTimeout, openRanges, tooLarge } from "./http.ts";
import { StreamedFile } from "./streamed-file.ts";
import { serveRenderer } from "./streamer.ts";

/** More at once would finish no sooner, and hold more memory and open files. */
const DECODES_AT_ONCE = 3;
/** How long a decode may keep the thread from its messages, in milliseconds. */
const TIME_SLICE = 8;
/** The share of a load's progress that its download stands for. */
const DOWNLOAD_SHARE = 0.8;

interface Job {
  /** Aborts when the job's files are no longer needed. */
  readonly signal: AbortSignal;
  progress(fraction: number): void;
  warn(message: string): void;
}

/** What a decode thread needs from its platform. */
export interface DecodeEnvironment {
  readonly importer: Importer;
  /** Node only. The file stays open until `signal` aborts. */
  openPath?(name: string, path: string, signal: AbortSignal): Promise<ByteSource>;
  /** Opens a file with the platform's libraries. `file` is the same object whenever one file is opened again. */
  openDecoder(
    source: ByteSource,
    warn: CodecContext["warn"],
    codecs: readonly Codec[],
    file: object,
  ): Promise<CheckedDecoder>;
  nextTask(): Promise<void>;
  reply(reply: DecodeReply, transfer?: readonly object[]): void;
}

/** Runs on a decode thread, and does what the game thread asks. */
export class DecodeService {
  readonly #environment: DecodeEnvironment;
  readonly #jobs = new Map<number, AbortController>();
  readonly #streams = new Map<number, StreamedFile>();
  readonly #codecUrls = new Set<string>();
  #codecsReady: Promise<unknown> = Promise.resolve();
  #decoding = 0;
  readonly #waitingToDecode: (() => void)[] = [];
  #sliceStart = 0;

  constructor(environment: DecodeEnvironment) {
    this.#environment = environment;
  }

  handle(request: DecodeRequest): void {
    if (request.type === "connect") serveRenderer(request.renderer, this.#streams);
    else if (request.type === "abort" || request.type === "closeStream") this.#end(request.id);
    else void this.#run(request.id, request as DecodeJob);
  }

  #end(id: number): void {
    this.#streams.get(id)?.close();
    this.#streams.delete(id);
    this.#jobs.get(id)?.abort();
    this.#jobs.delete(id);
  }

  async #run(id: number, request: DecodeJob): Promise<void> {
    const { reply } = this.#environment;
    const controller = new AbortController();
    this.#jobs.set(id, controller);
    let reported = 0;
    const job: Job = {
      signal: controller.signal,
      warn: (message) => reply({ type: "warning", id, message }),
      progress: (fraction) => {
        if (fraction < Math.min(1, reported + 0.01) || reported === 1) return;
        reported = fraction;
        reply({ type: "progress", id, fraction });
      },
    };
    try {
      const result = await this.#perform(id, request, job);
      const arrays = result && ("bytes" in result ? [result.bytes] : result.channels);
      job.progress(1);
      reply(
        { type: "done", id, result },
        arrays?.map((array) => ("buffer" in array ? array.buffer : array)),
      );
    } catch (thrown) {
      reply({ type: "failed", id, error: packError(thrown, "decoder-failed") });
    }
    if (!this.#streams.has(id) || job.signal.aborted) this.#end(id);
  }

  async #perform(id: number, request: DecodeJob, job: Job): Promise<Decoded | Stored | FileContents | undefined> {
    if (request.type === "reduce") return storeWhole(request.sound, request.reduction);
    if (request.type === "addCodec") {
      const added = this.#codecsReady.then(() => this.#addCodec(request.url));
      this.#codecsReady = added.catch(() => {});
      await added;
      return undefined;
    }
    await this.#codecsReady;
    const failures = new Map<string, TuttiError>();
    for (const [index, file] of request.files.entries()) {
      // A server that is silent about one spelling of a name would be as silent about the next.
      if (isTimeout(failures.get(file.name))) continue;
      try {
        if (request.type === "read") return { ...(await this.#read(file, request, job)), index };
        const { reduction } = request;
        return await (request.type === "decode"
          ? this.#decode(file, reduction, job)
          : this.#openStream(id, file, reduction, job));
      } catch (thrown) {
        if (!(thrown instanceof TuttiError) || job.signal.aborted) throw thrown;
        // Of several spellings of one name, the one that found a file has most to tell.
        if ((failures.get(file.name)?.code ?? "not-found") === "not-found") failures.set(file.name, thrown);
      }
    }
    const all = [...failures.values()];
    throw new TuttiError(all[all.length - 1].code, all.map(messageOf).join("; "));
  }

  async #addCodec(url: string): Promise<void> {
    if (this.#codecUrls.has(url)) return;
    const before = definedCodecs().length;
    await this.#environment.importer(url).catch((thrown: unknown) => Promise.reject(loadFailure(url, thrown)));
    if (definedCodecs().length === before) throw moduleError(url, "was loaded, but did not call defineCodec");
    this.#codecUrls.add(url);
  }

  async #read(file: EncodedFile, { limit, fresh }: ReadRequest, job: Job): Promise<Omit<FileContents, "index">> {
    const remote = "url" in file && { ...file, signal: job.signal, fresh, limit };
    const source: ByteSource & { version?: string | undefined } = await (!remote
      ? this.#open(file, job)
      : limit > 0
        ? download(remote, job.progress)
        : describeRemote(remote));
    const { name, size, version } = source;
    if (limit === 0) return { size, version, bytes: new Uint8Array(0) };
    if (size > limit) throw tooLarge(name, limit);
    const bytes = (await source.read(0, size)).slice();
    return { size, bytes, version: `${fingerprintOf([bytes.buffer])} ${bytes.subarray(size & ~3)}` };
  }

  async #decode(file: EncodedFile, reduction: Reduction, job: Job): Promise<Stored> {
    const { signal } = job;
    const share = "url" in file ? DOWNLOAD_SHARE : 0;
    const downloaded = "url" in file && (await download({ ...file, signal }, (part) => job.progress(share * part)));
    if (this.#decoding >= DECODES_AT_ONCE) await new Promise<void>((go) => this.#waitingToDecode.push(go));
    else this.#decoding++;
    try {
      const whole = downloaded || (await this.#open(file, job));
      const source = file.range ? sourceFrom(whole, ...file.range) : whole;
      const onProgress = (part: number): void => job.progress(0.99 * (share + (1 - share) * part));
      const sound = await decodeWhole(await this.#openDecoder(source, job.warn), { ...reduction, signal, onProgress });
      const { sampleRate, frames, storage, channels } = sound;
      return { ...sound, name: file.name, fingerprint: [sampleRate, frames, storage, fingerprintOf(channels)].join() };
    } finally {
      const next = this.#waitingToDecode.shift();
      if (next) next();
      else this.#decoding--;
    }
  }

  async #openStream(id: number, file: EncodedFile, { mono = false }: Reduction, job: Job): Promise<Decoded> {
    const source = await this.#open(file, job);
    const stream = new StreamedFile(file.name, mono, (warn) => this.#openDecoder(source, warn));
    stream.watched = file.watched === true;
    const head = await stream.readHead(job.warn);
    this.#streams.set(id, stream);
    return head;
  }

  async #open(file: EncodedFile, { signal, warn }: Job): Promise<ByteSource> {
    const { name } = file;
    if ("bytes" in file) return bytesSource(name, file.bytes);
    if ("url" in file) return openRanges({ ...file, signal }, warn);
    if ("path" in file)
      return (this.#environment.openPath as Required<DecodeEnvironment>["openPath"])(name, file.path, signal);
    const read = async (offset: number, length: number): Promise<Uint8Array> =>
      new Uint8Array(await file.blob.slice(offset, offset + length).arrayBuffer());
    return { name, size: file.blob.size, read };
  }

  async #openDecoder(source: ByteSource, warn: (message: string) => void): Promise<CheckedDecoder> {
    const { name, size, read } = source;
    // Reading from memory never returns to the event loop by itself.
    const yieldingRead = async (offset: number, length: number): Promise<Uint8Array> => {
      if (performance.now() - this.#sliceStart > TIME_SLICE) {
        await this.#environment.nextTask();
        this.#sliceStart = performance.now();
      }
      return read(offset, length);
    };
    return this.#environment.openDecoder({ name, size, read: yieldingRead }, warn, definedCodecs(), source);
  }
}
