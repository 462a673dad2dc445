import { type MessagePort, parentPort } from "node:worker_threads";
import { Pipe } from "../../../platform/addon.ts";
import { nameThread, pollPort, raisePriority } from "../../../platform/node/addon.ts";
import * as opus from "../../../platform/node/addon-opus.ts";
import { type Order, THREAD_NAME } from "../../chat/messages.ts";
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
    for (let order = pollPort(game as never); order; order = pollPort(game as never)) void obey(order as Order);
    run();
  },
});
game.on("message", obey);
