import { type MessagePort, parentPort, receiveMessageOnPort } from "node:worker_threads";
import { Pipe } from "../../../platform/addon.ts";
import { nameThread, pollPort, raisePriority } from "../../../platform/node/addon.ts";
import * as opus from "../../../platform/node/addon-opus.ts";
import { THREAD_NAME } from "../../chat/messages.ts";
import { serveChat } from "../../chat/thread/voip-thread.ts";
import { openConnection } from "../../link/node/connect.ts";
import { obeyExit } from "../../link/node/exit.ts";
import { nodeSpeechLibraries } from "../../send/node/libraries.ts";

const game = parentPort as MessagePort;

nameThread(THREAD_NAME);
raisePriority();
obeyExit();
const obey = serveChat({
  opus,
  libraries: nodeSpeechLibraries,
  tell: (news) => game.postMessage(news),
  openConnection,
  openPipe: (end) => new Pipe(end, pollPort),
  afterOrders(run) {
    for (let next = receiveMessageOnPort(game); next; next = receiveMessageOnPort(game)) void obey(next.message);
    run();
  },
});
game.on("message", obey);
