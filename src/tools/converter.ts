// Makes the audio that ships of each file, and keeps it for the next build.

import { createHash } from "node:crypto";
import { readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { extname, join } from "node:path";
import { hasText } from "../codecs/byte-source.ts";
import type { SoundSettings } from "../control/banks/sections.ts";
import { createBlock } from "../dsp/blocks.ts";
import { db } from "../dsp/levels.ts";
import { LoudnessMeter } from "../dsp/loudness-meter.ts";
import type { Decoded } from "../protocol/decode-jobs.ts";
import { TuttiError } from "../protocol/errors.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";
import { decodeSound, isTooLong } from "./audio.ts";
import { bytesOf, isFile, namesIn, type Place } from "./bank-file.ts";
import { encodeOpus, OPUS_RATE } from "./opus-file.ts";
import { writeWhole } from "./output-folder.ts";
import { cut, loopsOf, type Play } from "./uses.ts";

const DEFAULT_BITRATE = 96_000;
/** Normalising raises no true peak above this, which leaves room for the coding error. */
const CEILING = db(-1);
/** In seconds: the least that has a loudness. A shorter sound is measured with silence after it. */
const SHORTEST_MEASURE = 0.41;
/** Where the first packet of an Ogg file starts, if it is alone on its page. */
const FIRST_PACKET = 28;
const UNCHANGED = [OPUS_RATE, OPUS_RATE] as const;
const CACHED = /^[\da-f]{32}\.built$/;

export function hashOf(...parts: readonly (Uint8Array | string)[]): string {
  const hash = createHash("sha256");
  for (const part of parts) hash.update(`${part.length} `).update(part);
  return hash.digest("hex").slice(0, 32);
}

function gainFor({ sampleRate, channels, frames }: Decoded, lufs: number): number {
  const meter = new LoudnessMeter(sampleRate, channels.length);
  const rest = Math.max(64, Math.ceil(SHORTEST_MEASURE * sampleRate) - frames);
  meter.push(channels, 0, frames);
  meter.push(createBlock(channels.length, rest), 0, rest);
  return Number.isFinite(meter.integrated) ? Math.min(db(lufs - meter.integrated), CEILING / meter.truePeak) : 1;
}

export interface Converted {
  readonly bytes: Uint8Array;
  readonly extension: string;
  /** In hertz: that of the file that it was made from, and its own. Of a copy, they are only known to be equal. */
  readonly rates: readonly [before: number, after: number];
}

export interface Job {
  readonly settings: SoundSettings;
  readonly plays: readonly Play[];
  /** An effect needs its very samples. */
  readonly isExact: boolean;
  /** Normalising it would upset the balance of its music. */
  readonly isStem: boolean;
}

interface Quality {
  readonly normalize?: number | undefined;
  readonly bitrate?: number | undefined;
  readonly signal?: AbortSignal | undefined;
}

export class Converter {
  readonly #folder: string;
  readonly #quality: Quality;
  readonly #used = new Set<string>();
  readonly #release: string = createRequire(import.meta.url)("../../package.json").version;

  /** `folder` is the cache of one bank. */
  constructor(folder: string, quality: Quality) {
    this.#folder = folder;
    this.#quality = quality;
  }

  async convert({ name, path }: Place, { settings, plays, isExact, isStem }: Job): Promise<Converted> {
    const { bitrate } = this.#quality;
    const normalize = isStem ? undefined : this.#quality.normalize;
    const source = bytesOf(path as string, settings);
    const isOpus = hasText(source, FIRST_PACKET, "OpusHead");
    // Encoding Opus again would only lose quality.
    const isCopy = isExact || (isOpus && (normalize ?? bitrate) === undefined);
    const looped = plays.filter(({ loop }) => loop);
    const shape = [settings.mono, settings.sprites, settings.maxSampleRate, looped];
    const key = `${hashOf(source, JSON.stringify([this.#release, isCopy || [normalize, bitrate, shape]]))}.built`;
    const cached = join(this.#folder, key);
    const copy = { bytes: source, extension: isOpus ? ".opus" : extname(name), rates: UNCHANGED };
    this.#used.add(key);
    try {
      if (!isFile(cached))
        writeWhole(cached, await this.#encode(name, source, settings, normalize, isCopy ? undefined : looped));
    } catch (error) {
      if (isTooLong(error, settings)) return copy;
      throw error;
    }
    if (isCopy) return copy;
    const entry = readFileSync(cached);
    return { bytes: entry.subarray(4), extension: ".opus", rates: [entry.readUInt32LE(), OPUS_RATE] };
  }

  /** Gives an entry of the cache: the source's rate, and then the Opus file. With no `plays`, it only tries the source. */
  async #encode(
    name: string,
    source: Uint8Array,
    settings: SoundSettings,
    normalize: number | undefined,
    plays?: readonly Play[],
  ): Promise<Buffer> {
    const { bitrate = DEFAULT_BITRATE, signal } = this.#quality;
    const sound = await decodeSound(name, source, settings, signal);
    if (sound.channels.length > MAX_CHANNELS)
      throw new TuttiError("unsupported-format", `${name}: it has more than ${MAX_CHANNELS} channels`);
    const rate = Buffer.alloc(4);
    rate.writeUInt32LE(sound.sampleRate);
    if (!plays) return rate;
    const gain = normalize === undefined ? 1 : gainFor(sound, normalize);
    const loops = loopsOf(sound, settings, plays);
    const sprites = Object.values(settings.sprites).map((span) =>
      cut(span, sound.sampleRate, [0, sound.frames / sound.sampleRate]),
    );
    return Buffer.concat([rate, await encodeOpus(sound, { bitrate, gain, loops, sprites, signal })]);
  }

  /** Forgets what this build had no use for. */
  prune(): void {
    for (const name of namesIn(this.#folder))
      if (CACHED.test(name) && !this.#used.has(name)) rmSync(join(this.#folder, name), { force: true });
  }
}
