import { schema as s } from "../../../platform/addon.ts";
import { claimAudioSession, RECORDING_SESSION } from "../../../platform/web/addon.ts";
import { startThread } from "../../web-threads.ts";
import { type Tell, THREAD_NAME } from "../capture.ts";
import { DeviceKeeper } from "../device-keeper.ts";
import { type Capture, Microphone } from "../microphone.ts";
import { listOptions, type MicrophoneOptions } from "../options.ts";
import type { MicrophoneDevice } from "../types.ts";
import { listInputs } from "./devices.ts";
import { WebInputs } from "./inputs.ts";
import type { CaptureThread } from "./messages.ts";

/** Game thread. Starts a Worker, and keeps a device open for it. */
function startCapture({ browserProcessing }: MicrophoneOptions, tell: Tell): Capture {
  const { channel, started, ended } = startThread("voip-microphone", THREAD_NAME);
  const thread = channel.remote<CaptureThread>("thread");
  const inputs = new WebInputs(browserProcessing, thread, tell);
  const keeper = new DeviceKeeper(inputs, tell);
  const releaseSession = claimAudioSession(RECORDING_SESSION);
  channel.serve<{ tell: Tell }>("game", {
    tell(news) {
      if (news.type === "report") inputs.signs?.alive();
      tell(news);
    },
  });
  void ended.then((reason) => tell({ type: "crashed", reason }));
  return {
    sharesMemory: globalThis.crossOriginIsolated === true && typeof Atomics.waitAsync === "function",
    hub: channel.remote("hub"),
    cancelEcho: (isOn) => inputs.cancelEcho(isOn),
    use: (device) => started.then(() => keeper.use(device)),
    async close() {
      await keeper.close();
      thread.close();
      releaseSession();
    },
  };
}

/** Makes a microphone. It opens nothing, and asks for no permission, until it has a reader. */
export function createMicrophone(options: MicrophoneOptions = {}): Microphone {
  return new Microphone(startCapture, options);
}

/** The system's inputs. Empty where there are none, and in a browser until the page has had permission. */
export async function listMicrophones(options: Pick<MicrophoneOptions, "backend"> = {}): Promise<MicrophoneDevice[]> {
  s.parse("listMicrophones", listOptions, options);
  return listInputs();
}
