import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { messageOf } from "../../../protocol/errors.ts";
import { Pipe } from "../../../protocol/pipe.ts";
import { arrayOf, RecordReader } from "../../../protocol/records.ts";
import { Report } from "../../../protocol/reports.ts";
import type { WriterReply, WriterRequest, WriterSetup } from "../file-writer.ts";
import { WavFile } from "../wav-file.ts";
import { pollPort } from "../workers.ts";

const game = parentPort as MessagePort;
const { path, flags, layout, renderer } = workerData as WriterSetup;
const pipe = new Pipe(renderer, pollPort);
let file: WavFile | undefined;

const reply = (message: WriterReply): void => game.postMessage(message);

function end(problem?: string): never {
  reply({ frames: file?.frames ?? 0, problem });
  process.exit();
}

function attempt(work: (file: WavFile) => void): void {
  try {
    file ??= new WavFile(path, layout, flags);
    work(file);
  } catch (error) {
    file?.salvage();
    end(messageOf(error));
  }
}

const { read: take } = new RecordReader(Report, {
  Recorded: ({ samples }) => attempt((file) => file.append(arrayOf(samples))),
  Rewind: ({ frames }) => attempt((file) => file.rewind(frames)),
});

// A bad path shows at once, and a good one is a valid file from the start.
attempt((file) => file.flush());
pipe.listen(take);
game.on("message", ({ id, action }: WriterRequest) => {
  pipe.poll(take);
  attempt((file) => file[action]());
  if (action === "finish") end();
  reply(id);
});
