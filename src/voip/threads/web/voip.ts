import { Pipe } from "../../../platform/addon.ts";
import { importAsset } from "../../../platform/web/addon.ts";
import { channelToPage } from "../../channel.ts";
import { serveChat } from "../../chat/thread/voip-thread.ts";
import { openConnection } from "../../link/web/connect.ts";

serveChat({
  channel: channelToPage("voip-failed"),
  libraries: { aec3: () => importAsset("voip-aec3"), rnnoise: () => importAsset("voip-rnnoise") },
  loadOpus: () => importAsset("opus"),
  openConnection,
  openPipe: (end) => new Pipe(end),
  // A Worker can't poll its port, but runs tasks in the order in which they were queued.
  afterCalls: (run) => setTimeout(run),
});
