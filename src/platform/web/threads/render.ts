// The render Worker of a page that has shared memory.
import type { SharedSetup } from "../messages.ts";
import { RenderLoop } from "../render-loop.ts";

const page = globalThis as unknown as MessagePort;

page.onmessage = ({ data: setup }: MessageEvent<SharedSetup>) => {
  const loop = new RenderLoop(setup, (message) => page.postMessage(message));
  page.onmessage = ({ data }) => loop.take(data);
};
page.postMessage("loaded");
