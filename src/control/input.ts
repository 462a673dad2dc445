import { checkOptions } from "./check.ts";
import type { Core } from "./core.ts";
import { type InputOptions, Queue } from "./queue.ts";

/** Makes a live queue that a browser's stream, element or node feeds. */
export async function createInput(core: Core, input: unknown, options: InputOptions): Promise<Queue> {
  const { channels = 2, latency = 0.03 } = checkOptions("createInput's options", options, ["channels", "latency"]);
  const live = await core.link.host.openInput?.(input);
  if (!live) throw new TypeError("createInput needs a live mixer in a browser. Elsewhere, write to a queue.");
  core.link.checkOpen();
  const maxSeconds = Math.max(0.1, 4 * latency);
  const queue = new Queue(core, { sampleRate: live.sampleRate, channels, latency, maxSeconds, live: true });
  try {
    const disconnect = await live.feed(queue.transferWriter());
    const { onUnload } = queue.entry;
    queue.entry.onUnload = () => {
      onUnload?.();
      disconnect();
    };
  } catch (error) {
    queue.unload();
    throw error;
  }
  return queue;
}
