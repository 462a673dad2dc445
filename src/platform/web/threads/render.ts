import { RenderLoop } from "../render-loop.ts";

const page = globalThis as unknown as MessagePort;

page.onmessage = ({ data: setup }) => {
  const loop = new RenderLoop(setup, (message) => page.postMessage(message));
  page.onmessage = ({ data }) => loop.take(data);
};
page.postMessage("loaded");
