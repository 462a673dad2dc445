// From a decoder to a sound as the renderer holds it, piece by piece, so that no second copy of it ever exists.

import type { CheckedDecoder } from "../../codecs/checked-decoder.ts";
import { fileError } from "../../codecs/errors.ts";
import { checkDecodedSize } from "../../codecs/limits.ts";
import { loopAfter, type PieceSink, reducing } from "../../codecs/reduce.ts";
import { createBlock } from "../../dsp/blocks.ts";
import { PAGE_FRAMES } from "../../kernels/layout.ts";
import { packPage, wordsFor } from "../../kernels/storage.ts";
import type { Decoded, Reduction, SoundFacts, Stored } from "../../protocol/decode-jobs.ts";
import { TuttiError } from "../../protocol/errors.ts";
import { moveWords, type Storage } from "../../protocol/pcm.ts";

interface DecodeWholeOptions extends Reduction {
  /** Called with a rising fraction, about a hundred times at most, and with 1 at the end. */
  onProgress?(fraction: number): void;
  /** Looked at before each piece. */
  signal?: { readonly aborted: boolean };
}

const PROGRESS_STEP = 0.01;
/** A stated length is believed up to this many times what has arrived, or up to `ALWAYS_BELIEVED_FRAMES`. */
const BELIEVED_GROWTH = 16;
const ALWAYS_BELIEVED_FRAMES = 2 ** 20;
const MOVED_WORDS = 2 ** 18;

/** The same words with room for more. */
function enlarged(buffer: ArrayBuffer, maxByteLength: number): ArrayBuffer {
  const larger = new ArrayBuffer(buffer.byteLength, { maxByteLength });
  for (let end = buffer.byteLength / 4; end > 0; end -= MOVED_WORDS) {
    moveWords(buffer, Math.max(0, end - MOVED_WORDS), end, new Int32Array(larger), 0);
  }
  return larger;
}

/** Encodes pieces of any length, a page at a time, into buffers that grow in place. */
class Packer implements PieceSink {
  frames = 0;
  channels: ArrayBuffer[];
  readonly #storage: Storage;
  readonly #expectedFrames: number;
  readonly #page: Float32Array[];
  #filled = 0;

  constructor(storage: Storage, channels: number, expectedFrames: number) {
    this.#storage = storage;
    this.#expectedFrames = expectedFrames;
    this.#page = createBlock(channels, PAGE_FRAMES);
    this.channels = this.#page.map(() => new ArrayBuffer(0));
  }

  add(piece: readonly Float32Array[]): void {
    for (let done = 0; done < piece[0].length; ) {
      const end = Math.min(piece[0].length, done + PAGE_FRAMES - this.#filled);
      for (const [channel, page] of this.#page.entries()) page.set(piece[channel].subarray(done, end), this.#filled);
      this.#filled += end - done;
      done = end;
      if (this.#filled === PAGE_FRAMES) this.finish();
    }
  }

  /** Encodes what there is of a page. */
  finish(): void {
    if (this.#filled === 0) return;
    const start = this.channels[0].byteLength;
    this.frames += this.#filled;
    const bytes = 4 * wordsFor(this.#storage, this.frames);
    if (bytes > this.channels[0].maxByteLength) this.#makeRoom();
    for (const [channel, buffer] of this.channels.entries()) {
      buffer.resize(bytes);
      new Int32Array(buffer, start).set(packPage(this.#storage, this.#page[channel].subarray(0, this.#filled)));
    }
    this.#filled = 0;
  }

  #makeRoom(): void {
    const believed = Math.min(this.#expectedFrames, Math.max(ALWAYS_BELIEVED_FRAMES, BELIEVED_GROWTH * this.frames));
    const room = this.frames <= believed ? believed : 2 * this.frames;
    this.channels = this.channels.map((buffer) => enlarged(buffer, 4 * wordsFor(this.#storage, room)));
  }
}

type Shape = { readonly sampleRate: number; readonly channels: number; readonly frames: number };

/** Gives a sink for a sound's pieces, and a function that ends it. */
function storing(shape: Shape, storage: Storage, reduction: Reduction): [PieceSink, (facts: SoundFacts) => Stored] {
  const sampleRate = Math.min(shape.sampleRate, reduction.maxSampleRate ?? shape.sampleRate);
  const step = shape.sampleRate / sampleRate;
  const packer = new Packer(storage, reduction.mono ? 1 : shape.channels, Math.ceil(shape.frames / step));
  const sink = reducing(shape.sampleRate, sampleRate, reduction.mono === true, packer);
  const end = ({ name, loop, markers }: SoundFacts): Stored => {
    sink.finish();
    const { frames, channels } = packer;
    const timing = { ...(loop && { loop: loopAfter(loop, step, frames) }), ...(markers?.length && { markers }) };
    return {
      name,
      sampleRate,
      ...(step > 1 && { fileSampleRate: shape.sampleRate }),
      storage,
      frames,
      channels,
      ...timing,
    };
  };
  return [sink, end];
}

/** For audio that is decoded already. */
export function storeWhole(sound: Decoded, reduction: Reduction): Stored {
  const shape = { ...sound, channels: sound.channels.length };
  const [sink, end] = storing(shape, reduction.storage ?? "float32", reduction);
  sink.add(sound.channels);
  return end(sound);
}

/** Reads a decoder to its end and closes it. */
export async function decodeWhole(decoder: CheckedDecoder, options: DecodeWholeOptions = {}): Promise<Stored> {
  try {
    const { fileName: name, frames: stated, markers, sampleRate } = decoder;
    checkDecodedSize(stated, decoder.channels);
    const [sink, end] = storing(decoder, options.storage ?? (decoder.bits > 16 ? "float32" : "int16"), options);
    let frames = 0;
    for (let reported = 0; ; ) {
      if (options.signal?.aborted) throw new TuttiError("aborted", "loading was aborted");
      const piece = await decoder.read();
      if (!piece) break;
      frames += piece[0].length;
      checkDecodedSize(frames, decoder.channels);
      sink.add(piece);
      if (frames < stated && frames / stated >= reported + PROGRESS_STEP) {
        reported = frames / stated;
        options.onProgress?.(reported);
      }
    }
    if (frames === 0) throw new TuttiError("empty-file", "the file holds no audio");
    options.onProgress?.(1);
    return end({ name, sampleRate, frames, loop: decoder.loopWithin(frames), markers });
  } catch (thrown) {
    throw fileError(decoder.fileName, thrown);
  } finally {
    decoder.close();
  }
}
