import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { WavLayout } from "../../codecs/wav-writer.ts";
import type { FileWriter, RecordedFile } from "../../control/host.ts";
import { messageOf, TuttiError } from "../../protocol/errors.ts";
import { createPipeEnds, type PipeEnd } from "../../protocol/pipe.ts";
import { Requests } from "../../protocol/requests.ts";
import { claimFile, prepareToRecord } from "./file-claims.ts";
import { startWorker } from "./workers.ts";

export interface WriterSetup {
  readonly path: string;
  readonly flags: "w" | "wx";
  readonly layout: WavLayout;
  readonly renderer: PipeEnd;
}

/** Both write all that the renderer has sent. `"flush"` is answered with its id. */
export type WriterRequest = { id: number; action: "flush" | "finish" };
/** An outcome is the thread's last word. */
export type WriterReply = number | { frames: number; problem?: string };

/** Over 2 s of stereo at 48 kHz. If the disk stalls for longer, the rest waits in messages. */
const RING_WORDS = { forth: 2 ** 18, back: 16 };

/** Starts a thread that writes a WAV file. It keeps the process alive only while it has been asked for something. */
export function openFileWriter(place: string | URL, layout: WavLayout, replace: boolean): FileWriter {
  const path = place instanceof URL ? fileURLToPath(place) : resolve(place);
  const flags = prepareToRecord(path, replace);
  const [end, renderer] = createPipeEnds(RING_WORDS);
  const setup: WriterSetup = { path, flags, layout, renderer };
  const worker = startWorker("platform/node/threads/writer.js", "Tutti writer", setup, [renderer.port]);
  const release = claimFile(path, "recorded");
  const requests = new Requests((isBusy) => (isBusy ? worker.ref() : worker.unref()));
  // `finished` tells how it ended.
  const ask = (action: WriterRequest["action"]): Promise<void> =>
    requests.ask((id) => worker.postMessage({ id, action } satisfies WriterRequest)).catch(() => {});
  let flushed: Promise<void> | undefined;

  const finished = new Promise<RecordedFile>((succeed, reject) => {
    const settle = (frames: number, problem?: string): void => {
      release();
      requests.close(new TuttiError("closed", "The recording has ended"));
      const kept = frames > 0 ? ` The file keeps its first ${frames} frames.` : "";
      if (problem === undefined) succeed({ path, frames });
      else reject(new TuttiError("write-failed", `Recording to ${path} failed: ${problem}.${kept}`));
    };
    worker.on("message", (reply: WriterReply) => {
      if (typeof reply === "number") requests.resolve(reply);
      else settle(reply.frames, reply.problem);
    });
    worker.on("error", (error) => settle(0, messageOf(error)));
    worker.on("exit", () => settle(0, "its thread ended"));
  });
  worker.unref();

  return {
    end,
    finished,
    finish: () => void ask("finish"),
    // Waits for the request before, so that writing and rendering overlap.
    async catchUp() {
      await flushed;
      flushed = ask("flush");
    },
  };
}
