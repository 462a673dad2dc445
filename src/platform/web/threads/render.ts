import type { FromRenderer, WorkerSetup } from "../messages.ts";
import { PostingLoop } from "../posting-loop.ts";
import { RenderLoop } from "../render-loop.ts";

const page = globalThis as unknown as MessagePort;
const post = (message: FromRenderer): void => page.postMessage(message);

page.onmessage = ({ data: { channels, shared } }: MessageEvent<WorkerSetup>) => {
  const loop = shared ? new RenderLoop(shared, post) : new PostingLoop(channels, post);
  page.onmessage = ({ data }) => loop.take(data);
};
page.postMessage("loaded");
