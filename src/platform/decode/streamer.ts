import { BatchWriter } from "../../protocol/batch.ts";
import { Command } from "../../protocol/commands.ts";
import { Pipe, type PipeEnd } from "../../protocol/pipe.ts";
import { RecordReader, type ViewOf } from "../../protocol/records.ts";
import { fileWarning, Report, type Warning } from "../../protocol/reports.ts";
import type { FrameReader, StreamedFile } from "./streamed-file.ts";

const PIECE_FRAMES = 2048;
/** The start of a loop is kept, so that the decoder can seek back while it plays, and need not for a short loop. */
const LOOP_START_FRAMES = 32768;

/** The stream thread's line to one renderer. */
class Outlet {
  readonly #pipe: Pipe;
  readonly #batch = new BatchWriter();

  constructor(pipe: Pipe) {
    this.#pipe = pipe;
  }

  sendSamples(feed: number, piece: readonly Float32Array[]): void {
    Command.FeedSamples.write(this.#batch, { feed, samples: piece });
    this.#pipe.send(this.#batch);
  }

  sendEnd(feed: number, failed = false): void {
    Command.FeedEnd.write(this.#batch, { feed, failed });
    this.#pipe.send(this.#batch);
  }

  sendLoopEnd(feed: number, frame: number): void {
    Command.FeedLoopEnd.write(this.#batch, { feed, frame });
    this.#pipe.send(this.#batch);
  }

  warn(warning: Warning): void {
    Command.Warn.write(this.#batch, { warning });
    this.#pipe.send(this.#batch);
  }
}

/** Decodes for one voice, round its loop, as far ahead as the renderer has room for. */
class Streamer {
  readonly #outlet: Outlet;
  readonly #file: StreamedFile;
  readonly #feed: number;
  readonly #loops: boolean;
  readonly #loopStart: number;
  /** The loop's end, or the region's. */
  #end: number;
  #position: number;
  #room: number;
  #loopStartCopy: Float32Array[] = [];
  #copiedFrames = 0;
  #stopped = false;
  #wake: (() => void) | undefined;

  constructor(outlet: Outlet, file: StreamedFile, request: ViewOf<typeof Report.OpenStream>) {
    const { feed, end, loopStart, loopEnd, position, room } = request;
    this.#outlet = outlet;
    this.#file = file;
    this.#feed = feed;
    this.#loops = loopEnd > 0;
    this.#loopStart = loopStart;
    this.#end = loopEnd || end;
    this.#position = position;
    this.#room = room;
  }

  allow(frames: number): void {
    this.#room += frames;
    this.#wake?.();
  }

  readonly stop = (): void => {
    this.#stopped = true;
    this.#wake?.();
  };

  async run(): Promise<void> {
    const file = this.#file;
    let reader: FrameReader | undefined;
    file.onClose.add(this.stop);
    file.warn = (message) => this.#outlet.warn({ code: "damaged-file", message });
    try {
      reader = await file.takeReader();
      if (await this.#pump(reader)) this.#outlet.sendEnd(this.#feed);
      file.giveBack(reader);
    } catch (thrown) {
      reader?.decoder.close();
      if (!this.#stopped) this.#outlet.warn(fileWarning("A stream ended early.", thrown));
      this.#outlet.sendEnd(this.#feed, !this.#stopped);
    }
    file.onClose.delete(this.stop);
  }

  /** Resolves with whether it reached the end. */
  async #pump(reader: FrameReader): Promise<boolean> {
    while (!this.#stopped) {
      if (this.#position >= this.#end) {
        if (!this.#loops || this.#end <= this.#loopStart) return true;
        this.#position = this.#loopStart + ((this.#position - this.#loopStart) % (this.#end - this.#loopStart));
      }
      if (this.#room === 0) {
        await new Promise<void>((wake) => {
          this.#wake = wake;
        });
        continue;
      }
      const piece = await this.#nextPiece(reader, Math.min(PIECE_FRAMES, this.#room, this.#end - this.#position));
      if (!piece) {
        // An offset or a seek may lie several rounds beyond the end.
        this.#end = this.#loops ? await reader.findEnd(this.#position) : this.#position;
        if (this.#loops && this.#end > this.#loopStart) this.#outlet.sendLoopEnd(this.#feed, this.#end);
        continue;
      }
      this.#outlet.sendSamples(this.#feed, piece);
      this.#position += piece[0].length;
      this.#room -= piece[0].length;
    }
    return false;
  }

  async #nextPiece(reader: FrameReader, frames: number): Promise<Float32Array[] | undefined> {
    const intoLoop = this.#position - this.#loopStart;
    if (!this.#loops) return reader.read(this.#position, frames);
    if (intoLoop < 0) return reader.read(this.#position, Math.min(frames, -intoLoop));
    if (intoLoop < this.#copiedFrames) {
      return this.#loopStartCopy.map((copy) =>
        copy.subarray(intoLoop, Math.min(intoLoop + frames, this.#copiedFrames)),
      );
    }
    const copies = intoLoop === this.#copiedFrames && intoLoop < LOOP_START_FRAMES;
    const piece = await reader.read(this.#position, copies ? Math.min(frames, LOOP_START_FRAMES - intoLoop) : frames);
    if (!piece || !copies) return piece;
    if (intoLoop === 0) this.#loopStartCopy = piece.map(() => new Float32Array(LOOP_START_FRAMES));
    for (const [channel, samples] of piece.entries()) this.#loopStartCopy[channel].set(samples, intoLoop);
    this.#copiedFrames += piece[0].length;
    return piece;
  }
}

/** Answers one renderer's requests for streams, without the game thread. */
export function serveRenderer(end: PipeEnd, files: ReadonlyMap<number, StreamedFile>): void {
  const pipe = new Pipe(end);
  const outlet = new Outlet(pipe);
  const streamers = new Map<number, Streamer>();
  const reader = new RecordReader(Report, {
    OpenStream(request) {
      const file = files.get(request.key);
      if (!file) return outlet.sendEnd(request.feed);
      const streamer = new Streamer(outlet, file, request);
      streamers.set(request.feed, streamer);
      // A seek closes a feed and opens the next. Waiting a moment lets the old one hand its decoder back.
      setTimeout(() => streamer.run());
    },
    More: ({ feed, frames }) => streamers.get(feed)?.allow(frames),
    CloseFeed({ feed }) {
      streamers.get(feed)?.stop();
      streamers.delete(feed);
    },
    HangUp() {
      for (const streamer of streamers.values()) streamer.stop();
      pipe.close();
    },
  });
  pipe.listen(reader.read);
}
