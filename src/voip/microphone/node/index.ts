import { schema as s, TuttiError } from "../../../platform/addon.ts";
import { startThread } from "../../node-threads.ts";
import { closedEarly, type Tell, THREAD_NAME } from "../capture.ts";
import { type Capture, Microphone } from "../microphone.ts";
import { listOptions, type MicrophoneOptions } from "../options.ts";
import type { MicrophoneDevice } from "../types.ts";
import { describe, findBackend } from "./backends.ts";
import type { CaptureThread } from "./threads/capture.ts";

function startCapture({ backend }: MicrophoneOptions, tell: Tell): Capture {
  const { channel, ended } = startThread("voip/microphone/node/threads/capture.js", THREAD_NAME, backend);
  const thread = channel.remote<CaptureThread>("thread");
  channel.serve("game", { tell });
  void ended.then((reason) => {
    if (reason === undefined) return;
    channel.close(new TuttiError("device-failed", `The microphone's thread has ended: ${reason}`));
    tell({ type: "crashed", reason });
  });
  return {
    sharesMemory: true,
    hub: channel.remote("hub"),
    use: thread.ask.use,
    close() {
      thread.close();
      channel.close(closedEarly());
      return ended;
    },
  };
}

/** Makes a microphone. It opens nothing, and asks for no permission, until it has a reader. */
export function createMicrophone(options: MicrophoneOptions = {}): Microphone {
  return new Microphone(startCapture, options);
}

/** The system's inputs. Empty where there are none, and in a browser until the page has had permission. */
export async function listMicrophones(options: Pick<MicrophoneOptions, "backend"> = {}): Promise<MicrophoneDevice[]> {
  const found = await findBackend(s.parse("listMicrophones", listOptions, options).backend).catch(() => undefined);
  return found?.devices.map(describe) ?? [];
}
