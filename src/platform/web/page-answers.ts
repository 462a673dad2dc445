// Game thread: the other end of page-requests.ts.

import { toPcm } from "../../control/audio-buffer.ts";
import { messageOf } from "../../protocol/errors.ts";
import { loadAsset } from "./assets.ts";
import type { PageRequest } from "./messages.ts";

let anyAnswered = false;

/** Whether the page has loaded more than whole PCM WAV files. It then gains little by having only part of the renderer. */
export const decodersInUse = (): boolean => anyAnswered;

export async function answer(request: PageRequest): Promise<void> {
  const { port } = request;
  anyAnswered = true;
  // The thread tries each URL, and answers with what went wrong, if anything.
  const offer = (url: string): Promise<void> =>
    new Promise((resolve, reject) => {
      port.onmessage = ({ data: problem }) => (problem ? reject(problem) : resolve());
      port.postMessage({ url });
    });
  try {
    if (request.type === "asset") return await loadAsset(request.name, offer);
    // A context converts what it decodes to its own rate.
    const pcm = toPcm(await new OfflineAudioContext(1, 1, request.sampleRate).decodeAudioData(request.bytes));
    port.postMessage(
      { pcm },
      pcm.channels.map(({ buffer }) => buffer),
    );
  } catch (thrown) {
    port.postMessage({ problem: messageOf(thrown) });
  }
}
