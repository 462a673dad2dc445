// The render Worker of a page that has no shared memory. It posts each block to the worklet that ordered it.
import { messageOf } from "../../../protocol/errors.ts";
import { importAsIs } from "../../modules.ts";
import type { FromRenderer, ToRenderer } from "../messages.ts";
import { PulledRenderer } from "../pulled-renderer.ts";

const page = globalThis as unknown as MessagePort;
const post = (message: FromRenderer): void => page.postMessage(message);
const renderer = new PulledRenderer(post);

page.onmessage = async ({ data: message }: MessageEvent<ToRenderer>) => {
  const problem = message.type === "adopt" ? await importAsIs(message.url).then(() => undefined, messageOf) : undefined;
  if (problem === undefined) renderer.take(message);
  else post({ type: "adopted", contents: [], problem });
};
page.postMessage("loaded");
