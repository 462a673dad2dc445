import { type MessagePort, parentPort } from "node:worker_threads";
import { Pipe } from "../../../platform/addon.ts";
import { nameThread, pollPort, raisePriority } from "../../../platform/node/addon.ts";
import { serveChat } from "../../chat/thread/voip-thread.ts";
import { THREAD_NAME } from "../../chat/thread-line.ts";
import * as opus from "../../codec/libopus.ts";
import { openConnection } from "../../link/node/connect.ts";
import { nodeSpeechLibraries } from "../../send/node/libraries.ts";

const game = parentPort as MessagePort;

nameThread(THREAD_NAME);
raisePriority();
game.on(
  "message",
  serveChat({
    opus,
    libraries: nodeSpeechLibraries,
    tell: (news) => game.postMessage(news),
    openConnection,
    openPipe: (end) => new Pipe(end, pollPort),
  }),
);
