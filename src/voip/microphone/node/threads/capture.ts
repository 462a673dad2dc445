// The capture thread. It keeps a device open and feeds the readers, whatever the game thread does.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { type PackedError, packError } from "../../../../platform/addon.ts";
import { nameThread, raisePriority } from "../../../../platform/node/addon.ts";
import { type CaptureNews, type CaptureSettings, type HubOrder, THREAD_NAME } from "../../capture.ts";
import { DeviceKeeper } from "../../device-keeper.ts";
import { Hub } from "../../hub.ts";
import { NodeInputs } from "../inputs.ts";

export type ToCaptureThread = HubOrder | { type: "use"; id: number; device: string | undefined } | { type: "close" };
export type FromCaptureThread = CaptureNews | { type: "used"; id: number; error?: PackedError };

const game = parentPort as MessagePort;
const tell = (message: FromCaptureThread): void => game.postMessage(message);
const hub = new Hub(tell);
const keeper = new DeviceKeeper(new NodeInputs(hub, (workerData as CaptureSettings).backend), tell);

nameThread(THREAD_NAME);
raisePriority();

game.on("message", (message: ToCaptureThread) => {
  if (message.type === "use") {
    keeper.use(message.device).then(
      () => tell({ type: "used", id: message.id }),
      (thrown: unknown) => tell({ type: "used", id: message.id, error: packError(thrown, "device-failed") }),
    );
  } else if (message.type === "close") {
    // The thread ends by itself once the processes that it started have.
    hub.close();
    void keeper.close();
    game.unref();
  } else {
    hub.obey(message);
  }
});
