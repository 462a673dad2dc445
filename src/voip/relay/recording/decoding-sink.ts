import { setImmediate as nextTask } from "node:timers/promises";
import { DecoderPool, type VoiceDecoder } from "../../codec/decoder.ts";
import { VOIP_RATE } from "../../codec/library.ts";
import { recoverableFrames } from "../../codec/packet.ts";
import type { RelayAudio } from "../contract.ts";
import type { Sink } from "./sink.ts";
import type { PlacedFrame } from "./timeline.ts";

/** Concealment has faded to nothing after this many samples, so the rest of a longer loss is left as a pause. */
const MOST_CONCEALED = 5760;

/** A talker's decoder is freed after this many samples of silence. */
const IDLE = 30 * VOIP_RATE;

/** Decodes each talker for the game. */
export class DecodingSink implements Sink {
  readonly #pool: DecoderPool;
  readonly #post: (pieces: RelayAudio[]) => void;
  readonly #talkers = new Map<string, { decoder: VoiceDecoder; end: number }>();
  #pieces: RelayAudio[] = [];

  static async create(post: (pieces: RelayAudio[]) => void): Promise<DecodingSink> {
    return new DecodingSink(await DecoderPool.create(await import("../../codec/libopus.ts")), post);
  }

  private constructor(pool: DecoderPool, post: (pieces: RelayAudio[]) => void) {
    this.#pool = pool;
    this.#post = post;
  }

  async write({ player, room, muted, start, length, lost, frame }: PlacedFrame): Promise<void> {
    const decoder = this.#talkers.get(player)?.decoder ?? (await this.#newDecoder());
    this.#talkers.set(player, { decoder, end: start + length });
    const add = (at: number, samples: Float32Array | undefined): void => {
      if (samples) this.#pieces.push({ player, room, muted, offset: at / VOIP_RATE, samples });
    };
    const recovered = recoverableFrames(frame.opus) <= lost ? recoverableFrames(frame.opus) : 0;
    if (lost > recovered) add(start - lost, decoder.conceal(Math.min(lost - recovered, MOST_CONCEALED)));
    if (recovered > 0) add(start - recovered, decoder.recover(frame.opus, recovered));
    add(start, decoder.decode(frame.opus));
  }

  flush(now: number): void {
    if (this.#pieces.length > 0) this.#post(this.#pieces);
    this.#pieces = [];
    for (const [player, { decoder, end }] of this.#talkers) {
      if (now < end + IDLE) continue;
      decoder.free();
      this.#talkers.delete(player);
    }
  }

  finish(): void {
    this.flush(Number.POSITIVE_INFINITY);
    this.#pool.close();
  }

  async #newDecoder(): Promise<VoiceDecoder> {
    for (;;) {
      const decoder = this.#pool.take();
      if (decoder) return decoder;
      await nextTask();
    }
  }
}
