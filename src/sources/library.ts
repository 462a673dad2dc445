import type { EffectRack } from "../effects/rack.ts";
import type { Workspace } from "../kernels/workspace.ts";
import {
  type ClipMessage,
  generatorSource,
  NONE,
  type QueueGroupMessage,
  SILENT_SOURCE,
} from "../protocol/commands.ts";
import { packError } from "../protocol/errors.ts";

import { MAX_CHANNELS, MAX_SOUND_BYTES } from "../protocol/limits.ts";
import { type BorrowedPcm, moveWords } from "../protocol/pcm.ts";
import { Bus } from "./bus.ts";
import { Clip } from "./clip.ts";
import { Feeds } from "./feed.ts";
import { Generators } from "./generators.ts";
import { Playheads } from "./playheads.ts";
import { QueueGroup } from "./queue.ts";
import { RateConverter } from "./rate-converter.ts";
import type { Source } from "./source.ts";
import { Stream } from "./stream.ts";

/** A source with the count of voices that hold it. */
export interface SourceRef {
  readonly id: number;
  readonly source: Source;
  /** Its samples in kernel memory, if it has any. */
  readonly clip: Clip | undefined;
  voices: number;
  unloaded: boolean;
}

/** The renderer's sources, by id. */
export class SourceLibrary {
  readonly playheads = new Playheads();
  readonly feeds: Feeds;
  readonly generators: Generators;
  readonly queueGroups = new Map<number, QueueGroup>();
  /** Those of them that follow the blocks. */
  syncedGroups: QueueGroup[] = [];
  /** Called when a bus has been freed. */
  onBusGone: ((bus: Bus) => void) | undefined = undefined;
  /** Kernel memory held by clips. */
  clipWords = 0;
  readonly #workspace: Workspace;
  readonly converter: RateConverter;
  readonly #sources = new Map<number, SourceRef>();
  #uploads: { request: number; clip: Clip; channels: ArrayBuffer[]; left: number }[] = [];
  #buses: Bus[] = [];

  constructor(workspace: Workspace, rack: EffectRack) {
    this.#workspace = workspace;
    this.converter = new RateConverter(workspace, this.playheads);
    this.feeds = new Feeds(this.converter);
    this.generators = new Generators(this.converter, rack);
    for (let channels = 1; channels <= MAX_CHANNELS; channels++) {
      this.hold(generatorSource(channels), this.generators.sourceWith(channels));
    }
    // Its voices have an infinite delay, so it is never read.
    this.hold(SILENT_SOURCE, { sampleRate: workspace.config.sampleRate, channels: 1, read: () => false });
  }

  get isUploading(): boolean {
    return this.#uploads.length > 0;
  }

  find(id: number): SourceRef | undefined {
    return this.#sources.get(id);
  }

  hold(id: number, source: Source, clip?: Clip): void {
    this.#sources.set(id, { id, source, clip, voices: 0, unloaded: false });
  }

  /** A loaded sound for an effect's setting. The borrower holds it as a voice does. */
  borrow(id: number): BorrowedPcm | undefined {
    const ref = this.find(id);
    if (!(ref?.source instanceof Clip)) return undefined;
    ref.voices++;
    return ref.source.borrow(() => this.letGo(ref, NONE));
  }

  /** Queues a sound for `upload`. */
  loadClip(request: number, id: number, message: ClipMessage): void {
    const workspace = this.#workspace;
    const clip = this.find(id)?.clip ?? new Clip(this.converter, message);
    const { samples } = clip;
    // A sound that was dropped again while it was reloading comes twice.
    if (samples.address !== NONE) {
      workspace.reply(request);
      return;
    }
    try {
      if (4 * (this.clipWords + samples.words) > MAX_SOUND_BYTES)
        throw new RangeError("sounds can hold at most 3 GiB together");
      samples.address = workspace.memory.allot(samples.words);
    } catch (error) {
      workspace.reply(request, packError(error, "limit-exceeded"));
      return;
    }
    this.clipWords += samples.words;
    this.#uploads.push({ request, clip, channels: message.channels, left: samples.words });
    if (this.find(id)) return;
    this.hold(id, message.stream ? new Stream(this.feeds, message.stream, clip) : clip, clip);
  }

  openQueueGroup(id: number, settings: QueueGroupMessage): void {
    const group = new QueueGroup(this.feeds, settings);
    this.queueGroups.set(id, group);
    if (settings.pacing === "synced") this.syncedGroups.push(group);
  }

  closeQueueGroup(id: number): void {
    const group = this.queueGroups.get(id);
    group?.close();
    this.queueGroups.delete(id);
    this.syncedGroups = this.syncedGroups.filter((other) => other !== group);
  }

  createBus(id: number, channels: number): void {
    const bus = new Bus(this.#workspace, channels);
    this.#buses.push(bus);
    this.hold(id, bus);
  }

  /** `uploadBudget` is as for `upload`. */
  beginBlock(uploadBudget: number): void {
    if (this.#uploads.length > 0) this.upload(uploadBudget);
    for (let i = 0; i < this.#buses.length; i++) this.#buses[i].beginBlock();
  }

  /** Copies up to `budget` words of queued sounds into kernel memory. All at once would make the block late. */
  upload(budget: number): void {
    for (let left = budget; left > 0 && this.#uploads.length > 0; ) {
      const upload = this.#uploads[0];
      const { request, clip, channels } = upload;
      const { address, channelWords } = clip.samples;
      const channel = Math.ceil(upload.left / channelWords) - 1;
      const end = upload.left - channel * channelWords;
      const words = Math.min(end, left);
      moveWords(channels[channel], end - words, end, this.#workspace.memory.integers, address + channel * channelWords);
      left -= words;
      upload.left -= words;
      if (upload.left > 0) continue;
      this.#uploads.shift();
      clip.filled = true;
      this.#workspace.reply(request);
    }
  }

  evict(id: number): void {
    this.#freeClip(this.find(id)?.clip);
  }

  /** Forgets a source. Its memory is freed when its last voice lets go. */
  unload(id: number): void {
    const ref = this.find(id);
    if (!ref) return;
    this.#sources.delete(id);
    ref.unloaded = true;
    ref.source.abandon?.();
    this.#disposeIfIdle(ref);
  }

  letGo(ref: SourceRef, slot: number): void {
    ref.source.close?.(slot);
    ref.voices--;
    this.#disposeIfIdle(ref);
  }

  #disposeIfIdle({ source, clip, voices, unloaded }: SourceRef): void {
    if (!unloaded || voices > 0) return;
    this.#freeClip(clip);
    source.dispose?.();
    if (!(source instanceof Bus)) return;
    this.#buses = this.#buses.filter((bus) => bus !== source);
    this.onBusGone?.(source);
  }

  #freeClip(clip: Clip | undefined): void {
    if (!clip || clip.samples.address === NONE) return;
    for (const upload of this.#uploads) if (upload.clip === clip) this.#workspace.reply(upload.request);
    this.#uploads = this.#uploads.filter((upload) => upload.clip !== clip);
    this.#workspace.memory.free(clip.samples.address, clip.samples.words);
    this.clipWords -= clip.samples.words;
    clip.samples.address = NONE;
    clip.filled = false;
    this.playheads.straightUntil.fill(0);
  }
}
