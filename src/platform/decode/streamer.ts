import { BatchWriter } from "../../protocol/batch.ts";
import { Command } from "../../protocol/commands.ts";
import { Pipe, type PipeEnd } from "../../protocol/pipe.ts";
import { RecordReader, type ViewOf } from "../../protocol/records.ts";
import { fileWarning, Report, type Warning } from "../../protocol/reports.ts";
import type { FrameReader, StreamedFile } from "./streamed-file.ts";

const PIECE_FRAMES = 2048;
/** The start of a loop is kept, so that the decoder can seek back while it plays, and need not for a short loop. */
const LOOP_START_FRAMES = 32768;
/** A stream that is a second ahead, and at least this many frames, rests at times, so that it holds up none that is short. */
const AMPLE_FRAMES = 48000;
const REST = { everyFrames: 8192, milliseconds: 10 };

/** The stream thread's line to one renderer. `write` puts a command in the batch, which then leaves at once. */
type Send = (write: (batch: BatchWriter) => void) => void;

/** Decodes for one voice, round its loop, as far ahead as the renderer has room for. */
function startStreamer(send: Send, file: StreamedFile, request: ViewOf<typeof Report.OpenStream>) {
  const { feed, loopStart, room: firstRoom } = request;
  const loops = request.loopEnd > 0;
  let { position, room } = request;
  // The loop's end, or the region's.
  let end = request.loopEnd || request.end;
  let loopStartCopy: Float32Array[] = [];
  let copiedFrames = 0;
  let stopped = false;
  let wake: (() => void) | undefined;

  const warn = (warning: Warning): void => send((batch) => Command.Warn.write(batch, { warning }));
  const sendEnd = (failed: boolean): void => send((batch) => Command.FeedEnd.write(batch, { feed, failed }));

  function allow(frames: number): void {
    room += frames;
    wake?.();
  }

  function stop(): void {
    stopped = true;
    wake?.();
  }

  async function run(): Promise<void> {
    let reader: FrameReader | undefined;
    file.onClose.add(stop);
    file.warn = (message) => warn({ code: "damaged-file", message });
    try {
      reader = await file.takeReader();
      if (await pump(reader)) sendEnd(false);
      file.giveBack(reader);
    } catch (thrown) {
      reader?.decoder.close();
      const warning = fileWarning("A stream ended early.", thrown);
      const awaitsReload = !stopped && loops && file.watched && ["file-changed", "not-found"].includes(warning.code);
      if (!stopped && !awaitsReload) warn(warning);
      if (!awaitsReload) sendEnd(!stopped);
    }
    file.onClose.delete(stop);
  }

  /** Resolves with whether it reached the end. */
  async function pump(reader: FrameReader): Promise<boolean> {
    const ampleFrames = Math.max(AMPLE_FRAMES, reader.decoder.sampleRate);
    let framesToRest = REST.everyFrames;
    while (!stopped) {
      if (position >= end) {
        if (!loops || end <= loopStart) return true;
        position = loopStart + ((position - loopStart) % (end - loopStart));
      }
      if (room === 0) {
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
        continue;
      }
      const piece = await nextPiece(reader, Math.min(PIECE_FRAMES, room, end - position));
      if (!piece) {
        // An offset or a seek may lie several rounds beyond the end.
        end = loops ? await reader.findEnd(position) : position;
        if (loops && end > loopStart) send((batch) => Command.FeedLoopEnd.write(batch, { feed, frame: end }));
        continue;
      }
      send((batch) => Command.FeedSamples.write(batch, { feed, samples: piece }));
      position += piece[0].length;
      room -= piece[0].length;
      if (firstRoom - room > ampleFrames) framesToRest -= piece[0].length;
      if (framesToRest > 0) continue;
      framesToRest = REST.everyFrames;
      await new Promise((resolve) => setTimeout(resolve, REST.milliseconds));
    }
    return false;
  }

  async function nextPiece(reader: FrameReader, frames: number): Promise<Float32Array[] | undefined> {
    const intoLoop = position - loopStart;
    if (!loops) return reader.read(position, frames);
    if (intoLoop < 0) return reader.read(position, Math.min(frames, -intoLoop));
    if (intoLoop < copiedFrames) {
      return loopStartCopy.map((copy) => copy.subarray(intoLoop, Math.min(intoLoop + frames, copiedFrames)));
    }
    const copies = intoLoop === copiedFrames && intoLoop < LOOP_START_FRAMES;
    const piece = await reader.read(position, copies ? Math.min(frames, LOOP_START_FRAMES - intoLoop) : frames);
    if (!piece || !copies) return piece;
    if (intoLoop === 0) loopStartCopy = piece.map(() => new Float32Array(LOOP_START_FRAMES));
    for (const [channel, samples] of piece.entries()) loopStartCopy[channel].set(samples, intoLoop);
    copiedFrames += piece[0].length;
    return piece;
  }

  // A seek closes a feed and opens the next. Waiting a moment lets the old one hand its decoder back.
  setTimeout(run);
  return { allow, stop };
}

/** Answers one renderer's requests for streams, without the game thread. */
export function serveRenderer(end: PipeEnd, files: ReadonlyMap<number, StreamedFile>): void {
  const pipe = new Pipe(end);
  const outbox = new BatchWriter();
  const send: Send = (write) => {
    write(outbox);
    pipe.send(outbox);
  };
  const streamers = new Map<number, ReturnType<typeof startStreamer>>();
  const reader = new RecordReader(Report, {
    OpenStream(request) {
      const file = files.get(request.key);
      if (file) streamers.set(request.feed, startStreamer(send, file, request));
      else send((batch) => Command.FeedEnd.write(batch, { feed: request.feed, failed: false }));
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
