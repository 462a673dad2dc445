import { accessSync, appendFileSync, constants, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, TuttiError } from "../../../platform/addon.ts";
import { VoiceDecoder } from "../../codec/decoder.ts";
import { type OpusLibrary, VOIP_RATE } from "../../codec/library.ts";
import { recoverableFrames } from "../../codec/packet.ts";
import { fileNameOf, OggOpusWriter, PRE_SKIP } from "../../recording/ogg-opus.ts";
import type { RecordedTrack, RelayAudio } from "../types.ts";
import type { PlacedFrame, Sink } from "./recording.ts";

/** Files are written this often, in samples. It is about the most that a killed process loses. */
const FLUSH_INTERVAL = VOIP_RATE;

interface Track {
  readonly writer: OggOpusWriter;
  path: string | undefined;
  failed: boolean;
}

/** One Ogg Opus file for each talker. None is held open, so a crowd needs no more descriptors than one talker. */
export class FileSink implements Sink {
  readonly #folder: string;
  readonly #warn: (message: string) => void;
  readonly #tracks = new Map<string, Track>();
  #nextNumber = 1;
  #flushAt = 0;
  #failure: TuttiError | undefined;

  constructor(folder: string, warn: (message: string) => void) {
    this.#folder = folder;
    this.#warn = warn;
    try {
      mkdirSync(folder, { recursive: true });
      accessSync(folder, constants.W_OK);
    } catch (cause) {
      throw new TuttiError("write-failed", `cannot record into ${folder}: ${messageOf(cause)}`, { cause });
    }
  }

  write(placed: PlacedFrame): void {
    const { player } = placed;
    const track = this.#tracks.get(player) ?? {
      writer: new OggOpusWriter([`TITLE=${player}`]),
      path: undefined,
      failed: false,
    };
    this.#tracks.set(player, track);
    if (!track.failed) track.writer.place(placed);
  }

  flush(now: number): void {
    if (now < this.#flushAt) return;
    this.#flushAt = now + FLUSH_INTERVAL;
    for (const [player, track] of this.#tracks) this.#save(player, track);
  }

  finish(): RecordedTrack[] {
    const tracks = Array.from(this.#tracks, ([player, track]) => {
      track.writer.finish();
      this.#save(player, track);
      return { player, path: track.path as string, duration: (track.writer.samples - PRE_SKIP) / VOIP_RATE };
    });
    if (this.#failure) throw this.#failure;
    return tracks;
  }

  #save(player: string, track: Track): void {
    const bytes = track.writer.take();
    if (track.failed || bytes.length === 0) return;
    try {
      track.path ??= this.#create(player);
      // Without O_CREAT: a file that has been moved away must not come back without its headers.
      appendFileSync(track.path, bytes, { flag: (constants.O_WRONLY | constants.O_APPEND) as never });
    } catch (cause) {
      track.failed = true;
      const message = `cannot record ${JSON.stringify(player)} into ${this.#folder}: ${messageOf(cause)}`;
      this.#failure ??= new TuttiError("write-failed", message, { cause });
      this.#warn(message);
    }
  }

  #create(player: string): string {
    for (;;) {
      const path = join(this.#folder, fileNameOf(this.#nextNumber++, player));
      try {
        writeFileSync(path, "", { flag: "wx" });
        return path;
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
      }
    }
  }
}

/** Concealment has faded to nothing after this many samples, so the rest of a longer loss is left as a pause. */
const MOST_CONCEALED = 5760;

/** A talker's decoder is freed after this many samples of silence. */
const IDLE = 30 * VOIP_RATE;

const loadOpus = (): Promise<OpusLibrary> => import("../../../platform/node/addon-opus.ts");

/** Decodes each talker for the game. */
export class DecodingSink implements Sink {
  readonly #post: (pieces: RelayAudio[]) => void;
  readonly #talkers = new Map<string, { decoder: VoiceDecoder; end: number }>();
  #pieces: RelayAudio[] = [];

  constructor(post: (pieces: RelayAudio[]) => void) {
    this.#post = post;
  }

  async write({ player, room, muted, start, length, lost, frame }: PlacedFrame): Promise<void> {
    const decoder = this.#talkers.get(player)?.decoder ?? (await VoiceDecoder.create(await loadOpus()));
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
  }
}
