import { Pipe } from "../../../platform/addon.ts";
import { pollPort, raisePriority } from "../../../platform/node/addon.ts";
import { THREAD_NAME } from "../../chat/messages.ts";
import { serveChat } from "../../chat/thread/voip-thread.ts";
import { openConnection } from "../../link/node/connect.ts";
import { channelToGame, obeyExit } from "../../node-threads.ts";
import { nodeSpeechLibraries } from "../../send/node/libraries.ts";

const channel = channelToGame(THREAD_NAME, "voip-failed");

raisePriority();
obeyExit();
serveChat({
  channel,
  libraries: nodeSpeechLibraries,
  loadOpus: () => import("../../../platform/node/addon-opus.ts"),
  openConnection,
  openPipe: (end) => new Pipe(end, pollPort),
  // The event loop reads its ports between the two. Deno can't poll a worker's own port.
  afterCalls: (run) => setImmediate(() => setImmediate(run)),
});
