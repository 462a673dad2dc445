// The capture thread. It keeps a device open and feeds the readers, whatever the game thread does.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { packError } from "../../../../platform/addon.ts";
import { nameThread, raisePriority } from "../../../../platform/node/addon.ts";
import { type CaptureSettings, THREAD_NAME } from "../../capture.ts";
import { DeviceKeeper } from "../../device-keeper.ts";
import { Hub } from "../../hub.ts";
import { NodeInputs } from "../inputs.ts";
import type { FromCaptureThread, ToCaptureThread } from "../messages.ts";

const game = parentPort as MessagePort;
const tell = (message: FromCaptureThread): void => game.postMessage(message);
const hub = new Hub(tell);
const keeper = new DeviceKeeper(new NodeInputs(hub, (workerData as CaptureSettings).backend), tell);

nameThread(THREAD_NAME);
raisePriority();

game.on("message", (message: ToCaptureThread) => {
  if (message.type === "use") {
    keeper.use(message.device).then(
      () => tell({ type: "used" }),
      (thrown: unknown) => tell({ type: "used", error: packError(thrown, "device-failed") }),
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
