import { Pipe } from "../../../platform/addon.ts";
import { importAsset } from "../../../platform/web/addon.ts";
import { channelToPage } from "../../channel.ts";
import { serveChat } from "../../chat/thread/voip-thread.ts";
import { openConnection } from "../../link/web/connect.ts";
import { dialThrough } from "../../link/web/dial.ts";

const channel = channelToPage("voip-failed");
const dial = dialThrough(channel);

serveChat({
  channel,
  libraries: { aec3: () => importAsset("voip-aec3"), rnnoise: () => importAsset("voip-rnnoise") },
  loadOpus: () => importAsset("opus"),
  openConnection: (options, events) => openConnection(options, events, dial),
  openPipe: (end) => new Pipe(end),
  // A Worker can't poll its port, but runs tasks in the order in which they were queued.
  afterCalls: (run) => setTimeout(run),
});
