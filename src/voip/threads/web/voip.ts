/*!
 * Holds libopus-wasm (MIT), which holds libopus (BSD-3-Clause).
 * Source: https://github.com/openclaw/libopus-wasm
 */
import * as opus from "libopus-wasm";
import { Pipe } from "../../../platform/addon.ts";
import { importAsset } from "../../../platform/web/addon.ts";
import { serveChat } from "../../chat/thread/voip-thread.ts";
import { openConnection } from "../../link/web/connect.ts";

const game = globalThis as unknown as MessagePort;

const obey = serveChat({
  opus,
  libraries: { aec3: () => importAsset("voip-aec3"), rnnoise: () => importAsset("voip-rnnoise") },
  tell: (news) => game.postMessage(news),
  openConnection,
  openPipe: (end) => new Pipe(end),
  // A Worker can't poll its port, but runs tasks in the order in which they were queued.
  afterOrders: (run) => setTimeout(run),
});
game.onmessage = ({ data }) => obey(data);
game.postMessage("loaded");
