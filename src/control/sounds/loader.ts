// From a file, or audio in memory, to a sound that the renderer can play.

import { Command, END_OF_STREAM, SILENT_SOURCE } from "../../protocol/commands.ts";
import type { Decoded, EncodedFile, Reduction, Stored } from "../../protocol/decode-jobs.ts";
import { TuttiError } from "../../protocol/errors.ts";
import { MAX_CHANNELS, MAX_MARKERS } from "../../protocol/limits.ts";
import { asStored, type Marker, silenceDamage } from "../../protocol/pcm.ts";
import { fileWarning } from "../../protocol/reports.ts";
import type { Core } from "../core.ts";
import type { FileInput, LoadHooks, OpenStream } from "../host.ts";
import {
  boolean,
  check,
  dictionary,
  either,
  type Input,
  list,
  number,
  optional,
  options,
  type Parsed,
  parse,
  text,
  where,
  wrong,
} from "../schema.ts";
import { checkAudioBuffer, isAudioBuffer, toPcm } from "./audio-buffer.ts";
import type { AudioBufferLike } from "./encode-wav.ts";
import { type DecodedSound, describeFiles, readOptions, reductionOptions } from "./files.ts";
import { ClipStore, Sound, type StoredClip } from "./sound.ts";
import { SourceEntry, span, spanInFrames, UNLOADED } from "./source.ts";

/** A file, a list of alternatives of which the first that loads is used, or audio that is decoded already. */
export type SoundInput = FileInput | readonly FileInput[] | AudioBufferLike | DecodedSound;

const region = where(
  options({
    /** In seconds. */
    start: number(0),
    /** In seconds. */
    end: number(0),
  }),
  "a region that starts before its end",
  ({ start, end }) => start < end,
);

const decodedMarkers = optional(list(options({ name: text(), start: number(0), end: optional(number(0)) })));

export const loadOptions = options({
  ...readOptions.entries,
  ...reductionOptions.entries,
  /** Decode it as it plays instead of holding it in memory. For music and other long sounds. Default false. */
  stream: optional(boolean, false),
  /** `play` and cues take it in place of the sound, unless an older sound has it. Default: none, and `sound.name` is its path or URL. */
  name: optional(text()),
  /** Whether a memory budget must leave it alone, so that it never waits for a reload. Default false. */
  keep: optional(boolean, false),
  /** Named parts of the sound, for `play`'s `region` option. */
  sprites: optional(dictionary(span), {}),
  /** Markers by name: a point in seconds, or a region. They take the place of the file's own of the same name. */
  markers: optional(
    where(
      dictionary(either("seconds, or an object with a start and an end", number(0), region)),
      `an object with at most ${MAX_MARKERS} markers, each with a name`,
      (all) => Object.keys(all).length <= MAX_MARKERS && !Object.hasOwn(all, ""),
    ),
    {},
  ),
});

/** For `mixer.load`. */
export interface LoadOptions extends Input<typeof loadOptions> {}
type Settings = Parsed<typeof loadOptions>;

/** A stream is played as it is decoded. */
export function checkStreamOptions(settings: Pick<Settings, "stream" | "maxSampleRate" | "storage">): void {
  const stray = settings.stream && (["maxSampleRate", "storage"] as const).find((name) => settings[name]);
  if (stray) throw wrong(stray, "left out for a stream, which is played as it is decoded", settings[stray]);
}

const EXPECTED = "a path, URL, Blob, bytes, AudioBuffer or what decode returns";

function fromMemory(source: SoundInput): Decoded | undefined {
  const { buffer, loop, markers }: Partial<DecodedSound> | { buffer: AudioBufferLike; loop?: never; markers?: never } =
    isAudioBuffer(source) ? { buffer: source } : ((source ?? {}) as DecodedSound);
  if (!isAudioBuffer(buffer)) return undefined;
  if (!(buffer.length > 0)) throw new TuttiError("empty-file", "The AudioBuffer holds no audio");
  const pcm = toPcm(checkAudioBuffer(buffer));
  silenceDamage(pcm);
  const whole = { startFrame: 0, endFrame: buffer.length };
  const loopPoints = loop && spanInFrames("loop", check("loop", span, loop), pcm.sampleRate, whole);
  return {
    ...pcm,
    name: "the AudioBuffer",
    frames: buffer.length,
    loop: loopPoints,
    markers: check("markers", decodedMarkers, markers),
  };
}

/** Sprites in frames count the file's own, which the loaded sound may have fewer of. */
function spritesOf(
  { kind, frames, sampleRate, fileSampleRate }: SourceEntry,
  sprites: Settings["sprites"],
): SourceEntry["sprites"] {
  // A stream's length may be an estimate, so its sprites are not cut to it.
  const end = kind === "clip" ? frames : END_OF_STREAM;
  const scale = (frame: number): number => Math.min(end, Math.round((frame * sampleRate) / fileSampleRate));
  const whole = { startFrame: 0, endFrame: Math.round(end * (fileSampleRate / sampleRate)) };
  return new Map(
    Object.entries(sprites).map(([sprite, given]) => {
      const { startFrame, endFrame } = spanInFrames(`sprites.${sprite}`, given, fileSampleRate, whole);
      return [sprite, { startFrame: scale(startFrame), endFrame: scale(endFrame) }];
    }),
  );
}

function markersOf({ fileMarkers }: SourceEntry, given: Settings["markers"]): Marker[] {
  const own = Object.entries(given).map(([name, at]) => ({ name, ...(typeof at === "number" ? { start: at } : at) }));
  return [...fileMarkers.filter(({ name }) => !Object.hasOwn(given, name)), ...own].sort((a, b) => a.start - b.start);
}

/** What a sound's options add to its file. */
const namedParts = (entry: SourceEntry, { sprites, markers }: Settings): Pick<SourceEntry, "sprites" | "markers"> => ({
  sprites: spritesOf(entry, sprites),
  markers: markersOf(entry, markers),
});

type Facts = Pick<
  SourceEntry,
  "kind" | "sampleRate" | "fileSampleRate" | "channels" | "frames" | "loop" | "fileMarkers"
>;

function factsOf(decoded: Decoded | Stored, stream: boolean): Facts {
  const { name, channels, frames, loop, sampleRate, fileSampleRate = sampleRate } = decoded;
  if (channels.length > MAX_CHANNELS) {
    const limit = `a mixer plays at most ${MAX_CHANNELS}; load it with { mono: true }, or decode it`;
    throw new TuttiError("limit-exceeded", `${name}: it has ${channels.length} channels, and ${limit}`);
  }
  return {
    kind: stream ? "stream" : "clip",
    sampleRate,
    fileSampleRate,
    channels: channels.length,
    frames,
    loop,
    fileMarkers: decoded.markers ?? [],
  };
}

/** In seconds. A sound that has yet to load counts as this long, so that any region fits it. */
const UNKNOWN_LENGTH = 1e6;

/** Gets sounds from the decode threads to the renderer. */
export class Loader {
  /** The loads that voices are waiting for. A mixer with no deadline waits for them too. */
  readonly reloads = new Set<Promise<void>>();
  readonly clips: ClipStore;
  readonly #core: Core;
  readonly #defaults: Reduction;
  readonly #hasBudget: boolean;

  readonly #streams = new Set<SourceEntry>();
  readonly #loads = new Set<AbortController>();
  #disconnectStreams: (() => void) | undefined;

  constructor(core: Core, defaults: Reduction, budgetBytes: number | undefined) {
    this.#core = core;
    this.#defaults = defaults;
    this.#hasBudget = budgetBytes !== undefined;
    this.clips = new ClipStore(core, budgetBytes ?? Infinity);
  }

  async load(source: SoundInput, given: LoadOptions): Promise<Sound> {
    const { platform, registry } = this.#core;
    const settings = parse("load", loadOptions, given);
    const inMemory = fromMemory(source);
    if (settings.stream && inMemory) throw wrong("source", "a file when it is to be streamed", source);
    const entry = await this.open(inMemory ?? describeFiles(platform, source as FileInput, EXPECTED), settings);
    const sound = new Sound(this.#core, entry);
    return settings.name === undefined || registry.lookUp("sound", settings.name) ? sound : registry.add(sound);
  }

  /** `origin` is where a memory budget finds it again, if not in `source`. */
  async open(source: Decoded | EncodedFile[], settings: Settings, origin?: EncodedFile[]): Promise<SourceEntry> {
    const { stream } = settings;
    checkStreamOptions(settings);
    const files = Array.isArray(source) ? source : undefined;
    const defaults = this.#defaults;
    const { maxSampleRate = defaults.maxSampleRate, mono = defaults.mono, storage = defaults.storage } = settings;
    const reduction = { maxSampleRate, mono, storage };

    return this.cancellable(settings, async (hooks) => {
      const { decoding } = this.#core.platform;
      // The bytes go to the decode thread for good, so a sound that may be reloaded gives away a copy.
      const reloadFrom = this.#hasBudget && !stream && !settings.keep ? structuredClone(origin ?? files) : undefined;
      const opened = files && stream ? await this.#openStream(files, reduction, hooks) : undefined;
      const stored: Stored = opened
        ? { ...opened.head, ...asStored(opened.head) }
        : await (files
            ? decoding.decode(files, reduction, hooks)
            : decoding.reduce(source as Decoded, reduction, hooks));
      const decoded = opened?.head ?? stored;
      let entry: SourceEntry | undefined;
      try {
        const facts = factsOf(decoded, stream);
        const clip = this.clips.clipFor(stored);
        entry = this.#entryOn(clip, facts, settings.name ?? decoded.name);
        if (opened) this.#track(entry, opened);
        Object.assign(entry, namedParts(entry, settings));
        await (clip.isAbsent || clip.awaitsSamples
          ? clip.upload(stored, opened && { key: opened.key, frames: decoded.frames })
          : clip.uploaded);
        if (hooks.signal?.aborted) throw new TuttiError("aborted", `${decoded.name}: loading was aborted`);
        // The renderer keeps the clip's storage, though the file may by then have another depth.
        const again = { ...reduction, storage: stored.storage };
        if (reloadFrom) clip.users.set(entry, this.#reload.bind(this, clip, entry, reloadFrom, again));
        this.clips.touch(clip, true);
        return entry;
      } catch (error) {
        if (entry) entry.unload();
        else opened?.close();
        throw error;
      }
    });
  }

  /** Another load of a sound that is held in memory, with nothing to fetch. */
  share(original: SourceEntry, settings: Settings): SourceEntry {
    const { name = original.name, keep } = settings;
    const clip = original.storage as StoredClip;
    const found = namedParts(original, settings);
    const entry = Object.assign(this.#entryOn(clip, original, name), found);
    if (!keep) clip.users.set(entry, clip.users.get(original));
    else clip.use(true);
    return entry;
  }

  /** What a sound is until its first use has called `fetch`. */
  standIn(settings: Settings, fetch: () => Promise<void>): SourceEntry {
    const { link } = this.#core;
    const entry = new SourceEntry(link, SILENT_SOURCE, "clip", link.sampleRate, settings.name ?? "");
    entry.frames = UNKNOWN_LENGTH * link.sampleRate;
    Object.assign(entry, namedParts(entry, settings));
    entry.fetch = fetch;
    entry.onUnload.push(() => {
      for (const voice of entry.voices) voice.stopBy(UNLOADED);
    });
    return entry;
  }

  close(): void {
    for (const load of this.#loads) load.abort();
    for (const entry of this.#streams) entry.unload();
    this.#disconnectStreams?.();
  }

  /** Runs a load that the caller's signal, or closing the mixer, can end. */
  async cancellable<T>({ signal, onProgress }: Partial<Settings>, load: (hooks: LoadHooks) => Promise<T>): Promise<T> {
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

  #entryOn(
    clip: StoredClip,
    { kind, sampleRate, fileSampleRate, channels, frames, loop, fileMarkers }: Facts,
    name: string,
  ): SourceEntry {
    const entry = new SourceEntry(this.#core.link, clip.id, kind, sampleRate, name);
    entry.onUnload.push(() => this.clips.release(clip, entry));
    clip.users.set(entry, undefined);
    return Object.assign(entry, { storage: clip, fileSampleRate, channels, frames, loop, fileMarkers });
  }

  /** Each of the files is claimed until it is known which one is used, and that one until the stream closes. */
  async #openStream(files: EncodedFile[], reduction: Reduction, hooks: LoadHooks): Promise<OpenStream> {
    const { platform } = this.#core;
    const releases = files.map((file) => ("path" in file ? platform.claimStreamed?.(file.path) : undefined));
    let used = -1;
    try {
      const stream = await platform.decoding.openStream(files, reduction, hooks);
      used = files.findIndex(({ name }) => name === stream.head.name);
      const close = (): void => {
        stream.close();
        releases[used]?.();
      };
      return { ...stream, close };
    } finally {
      for (const [index, release] of releases.entries()) if (index !== used) release?.();
    }
  }

  #track(entry: SourceEntry, stream: OpenStream): void {
    const { link, platform } = this.#core;
    this.#streams.add(entry);
    entry.onUnload.push(() => {
      this.#streams.delete(entry);
      stream.close();
    });
    if (this.#disconnectStreams || link.closed) return;
    const { end, disconnect } = platform.decoding.connectStreams(link.host.sharesMemory, () => {
      link.warn({
        code: "decoder-failed",
        message: "The stream thread stopped, so all streamed sounds were unloaded.",
      });
      for (const lost of this.#streams) lost.unload();
      this.#disconnectStreams = undefined;
    });
    this.#disconnectStreams = disconnect;
    link.send(Command.ConnectStreams, { streamThread: end }, [end.port]);
  }

  #reload(clip: StoredClip, sound: SourceEntry, files: EncodedFile[], reduction: Reduction): Promise<void> {
    const { link, platform } = this.#core;
    const reload = this.cancellable({}, async (hooks) => {
      const decoded = await platform.decoding.decode(structuredClone(files), reduction, hooks);
      const { sampleRate, frames, channels } = decoded;
      if (sampleRate !== sound.sampleRate || frames !== sound.frames || channels.length !== sound.channels) {
        throw new TuttiError("file-changed", "the file has changed");
      }
      if ((clip.users.size > 0 || clip.isPinned) && clip.awaitsSamples) await clip.upload(decoded);
    })
      .catch((error: unknown) => {
        if (link.closed) return;
        link.warn(fileWarning(`${sound.name} could not be reloaded, and is unloaded:`, error));
        for (const entry of clip.users.keys()) entry.unload();
      })
      .finally(() => this.reloads.delete(reload));
    this.reloads.add(reload);
    return reload;
  }
}
