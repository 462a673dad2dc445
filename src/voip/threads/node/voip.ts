import { parentPort } from "node:worker_threads";
import { Pipe } from "../../../platform/addon.ts";
import { pollPort, raisePriority } from "../../../platform/node/addon.ts";
import type { ChannelMessage } from "../../channel.ts";
import { THREAD_NAME } from "../../chat/messages.ts";
import { serveChat } from "../../chat/thread/voip-thread.ts";
import { openConnection } from "../../link/node/connect.ts";
import { channelToGame, obeyExit } from "../../node-threads.ts";
import { nodeSpeechLibraries } from "../../send/node/libraries.ts";

const channel = channelToGame(THREAD_NAME, "voip-failed");
const nextCall = (): ChannelMessage | undefined => pollPort(parentPort as never) as ChannelMessage | undefined;

raisePriority();
obeyExit();
serveChat({
  channel,
  libraries: nodeSpeechLibraries,
  loadOpus: () => import("../../../platform/node/addon-opus.ts"),
  openConnection,
  openPipe: (end) => new Pipe(end, pollPort),
  afterCalls: (run) =>
    setImmediate(() => {
      for (let call = nextCall(); call; call = nextCall()) void channel.receive(call);
      run();
    }),
});
