import type { AudioBufferLike } from "../codecs/wav-writer.ts";
import { type ClipMessage, Command } from "../protocol/commands.ts";
import type { Decoded, EncodedFile, Reduction } from "../protocol/decode-jobs.ts";
import { messageOf, TuttiError } from "../protocol/errors.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";
import { silenceDamage } from "../protocol/pcm.ts";
import { checkAudioBuffer, isAudioBuffer, toPcm } from "./audio-buffer.ts";
import { checkBoolean, checkName, checkOptions, wrong } from "./check.ts";
import type { Core } from "./core.ts";
import { SourceEntry } from "./entry.ts";
import { checkDecodeOptions, DECODE_OPTIONS, type DecodedSound, describeFiles, type ReadOptions } from "./files.ts";
import { MemoryBudget } from "./memory-budget.ts";
import type { FileInput, LoadHooks, OpenStream } from "./platform.ts";
import { Sound } from "./sound.ts";
import { type Span, spanInFrames } from "./spans.ts";

/** A file, a list of alternatives of which the first that loads is used, or audio that is decoded already. */
export type SoundInput = FileInput | readonly FileInput[] | AudioBufferLike | DecodedSound;

/** For `mixer.load`. */
export interface LoadOptions extends ReadOptions {
  /** Decode it as it plays instead of holding it in memory. For music and other long sounds. Default false. */
  stream?: boolean;
  /** What `sound.name` and `mixer.inspect` call it. Default: its path or URL. */
  name?: string;
  /** Whether a memory budget must leave it alone, as for a response that is convolved with later. Default false. */
  keep?: boolean;
  /** Named parts of the sound, for `play`'s `region` option. */
  sprites?: Readonly<Record<string, Span>>;
}

const LOAD_OPTIONS = [...DECODE_OPTIONS, "stream", "sprites", "name", "keep"];
const EXPECTED = "a path, URL, Blob, bytes, AudioBuffer or what decode returns";

function fromMemory(source: SoundInput): Decoded | undefined {
  const { buffer, loop } = isAudioBuffer(source)
    ? { buffer: source, loop: undefined }
    : ((source ?? {}) as DecodedSound);
  if (!isAudioBuffer(buffer)) return undefined;
  if (!(buffer.length > 0)) throw new TuttiError("empty-file", "The AudioBuffer holds no audio");
  const pcm = toPcm(checkAudioBuffer(buffer));
  silenceDamage(pcm);
  const whole = { startFrame: 0, endFrame: buffer.length };
  return {
    ...pcm,
    name: "the AudioBuffer",
    frames: buffer.length,
    loop: loop && spanInFrames("loop", loop, pcm.sampleRate, whole),
  };
}

/** Gets sounds from the decode threads to the renderer, and keeps track of them there. */
export class Sounds {
  /** Reloads under way. A mixer with no deadline waits for them. */
  readonly reloads = new Set<Promise<void>>();
  readonly #core: Core;
  readonly #defaults: Reduction;
  readonly #budget: MemoryBudget | undefined;
  readonly #uploads = new Map<number, (error?: TuttiError) => void>();
  readonly #streams = new Set<SourceEntry>();
  readonly #loads = new Set<AbortController>();
  #disconnectStreams: (() => void) | undefined;

  constructor(core: Core, defaults: Reduction, budgetBytes: number | undefined) {
    this.#core = core;
    this.#defaults = defaults;
    this.#budget = budgetBytes === undefined ? undefined : new MemoryBudget(budgetBytes);
  }

  async load(source: SoundInput, options: LoadOptions): Promise<Sound> {
    const { link, platform } = this.#core;
    const {
      stream = false,
      sprites = {},
      signal,
      onProgress,
    } = checkDecodeOptions("load's options", options, LOAD_OPTIONS);
    const { maxSampleRate = this.#defaults.maxSampleRate, mono = this.#defaults.mono } = options;
    checkOptions("sprites", sprites, Object.keys(sprites ?? {}));
    const name = options.name === undefined ? undefined : checkName("name", options.name);
    const keep = checkBoolean("keep", options.keep ?? false);
    const inMemory = fromMemory(source);
    if (checkBoolean("stream", stream) && inMemory) throw wrong("source", "a file when it is to be streamed", source);
    const files = inMemory ? [] : describeFiles(platform, source as FileInput, EXPECTED);
    const reduction = { maxSampleRate, mono };

    return this.#cancellable(signal, onProgress, async (hooks) => {
      const { decoding } = platform;
      // The bytes go to the decode thread for good, so a sound that may be reloaded gives away a copy.
      const reloadFrom = this.#budget && !inMemory && !stream && !keep ? structuredClone(files) : undefined;
      const opened = stream ? await decoding.openStream(files, reduction, hooks) : undefined;
      const decoded =
        opened?.head ??
        (await (inMemory ? decoding.reduce(inMemory, reduction, hooks) : decoding.decode(files, reduction, hooks)));
      const entry = new SourceEntry(
        link,
        this.#core.nextSourceId(),
        stream ? "stream" : "clip",
        decoded.sampleRate,
        name ?? decoded.name,
      );
      this.#track(entry, opened);
      try {
        this.#describe(entry, decoded, sprites);
        const sound = new Sound(this.#core, entry, decoded.channels.length);
        const bytes = 4 * decoded.channels.length * decoded.channels[0].length;
        await this.#upload(entry, decoded, opened?.key);
        if (hooks.signal?.aborted) throw new TuttiError("aborted", `${decoded.name}: loading was aborted`);
        this.#budget?.add(entry, { bytes, reload: reloadFrom && (() => this.#reload(sound, reloadFrom, reduction)) });
        return sound;
      } catch (error) {
        entry.unload();
        throw error;
      }
    });
  }

  /** The renderer has a sound in place, has no room for it, or need not answer any more. */
  finishUpload(id: number, error?: TuttiError): void {
    this.#uploads.get(id)?.(error);
    this.#uploads.delete(id);
  }

  close(): void {
    for (const load of this.#loads) load.abort();
    for (const id of this.#uploads.keys()) this.finishUpload(id, new TuttiError("closed", "The mixer is closed"));
    for (const entry of this.#streams) entry.unload();
    this.#disconnectStreams?.();
  }

  /** Runs a load that the caller's signal, or closing the mixer, can end. */
  async #cancellable<T>(
    signal: AbortSignal | undefined,
    onProgress: LoadHooks["onProgress"],
    load: (hooks: LoadHooks) => Promise<T>,
  ): Promise<T> {
    const { link } = this.#core;
    link.checkOpen();
    const controller = new AbortController();
    const abort = (): void => controller.abort();
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    this.#loads.add(controller);
    try {
      return await load({
        signal: controller.signal,
        onProgress: onProgress && ((fraction) => link.callDelegate("onProgress", () => onProgress(fraction))),
        onWarning: (message) => link.warn({ code: "damaged-file", message }),
      });
    } catch (error) {
      link.checkOpen();
      throw error;
    } finally {
      signal?.removeEventListener("abort", abort);
      this.#loads.delete(controller);
    }
  }

  #describe(entry: SourceEntry, decoded: Decoded, sprites: Readonly<Record<string, Span>>): void {
    const { name, channels, frames, loop, sampleRate } = decoded;
    if (channels.length > MAX_CHANNELS) {
      const limit = `a mixer plays at most ${MAX_CHANNELS}; load it with { mono: true }, or decode it`;
      throw new TuttiError("limit-exceeded", `${name}: it has ${channels.length} channels, and ${limit}`);
    }
    // Sprites in frames count the file's own, which the loaded sound may have fewer of.
    const fileRate = decoded.fileSampleRate ?? sampleRate;
    const scale = (frame: number): number => Math.min(frames, Math.round((frame * sampleRate) / fileRate));
    const whole = { startFrame: 0, endFrame: Math.round((frames * fileRate) / sampleRate) };
    entry.frames = frames;
    entry.loop = loop;
    entry.sprites = new Map(
      Object.entries(sprites).map(([sprite, span]) => {
        const { startFrame, endFrame } = spanInFrames(`sprites.${sprite}`, span, fileRate, whole);
        return [sprite, { startFrame: scale(startFrame), endFrame: scale(endFrame) }];
      }),
    );
  }

  #track(entry: SourceEntry, stream: OpenStream | undefined): void {
    entry.onUnload = () => {
      this.finishUpload(entry.id);
      this.#budget?.remove(entry);
      this.#streams.delete(entry);
      stream?.close();
    };
    if (!stream) return;
    this.#streams.add(entry);
    if (this.#disconnectStreams || entry.link.closed) return;
    const { link, platform } = this.#core;
    const { end, disconnect } = platform.decoding.connectStreams(link.host.sharesMemory, () => {
      link.warn({ code: "damaged-file", message: "The stream thread stopped, so all streamed sounds were unloaded." });
      for (const lost of this.#streams) lost.unload();
      this.#disconnectStreams = undefined;
    });
    this.#disconnectStreams = disconnect;
    link.send(Command.ConnectStreams, link.commands.attach(end, [end.port]));
  }

  #upload({ link, id }: SourceEntry, { sampleRate, channels }: Decoded, streamKey?: number): Promise<void> {
    const message: ClipMessage = { sampleRate, channels, streamKey };
    const buffers = channels.map(({ buffer }) => buffer);
    link.checkOpen();
    link.send(Command.LoadClip, link.commands.attach(message, buffers), id);
    return new Promise((resolve, reject) => this.#uploads.set(id, (error) => (error ? reject(error) : resolve())));
  }

  #reload({ entry, name, channels }: Sound, files: EncodedFile[], reduction: Reduction): void {
    const giveUp = (error: unknown): void => {
      if (entry.link.closed) return;
      const message = `${name} could not be reloaded, and is unloaded: ${messageOf(error)}`;
      entry.link.warn({ code: "damaged-file", message });
      entry.unload();
    };
    const reload = this.#cancellable(undefined, undefined, async (hooks) => {
      const decoded = await this.#core.platform.decoding.decode(structuredClone(files), reduction, hooks);
      const { sampleRate, frames } = decoded;
      if (sampleRate !== entry.sampleRate || frames !== entry.frames || decoded.channels.length !== channels) {
        throw new TuttiError("damaged-file", "the file has changed");
      }
      // Not awaited: the renderer never answers for a sound that is dropped again before it is in place.
      if (!entry.unloaded && !entry.evicted) this.#upload(entry, decoded).catch(giveUp);
    })
      .catch(giveUp)
      .finally(() => this.reloads.delete(reload));
    this.reloads.add(reload);
  }
}
