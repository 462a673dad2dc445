// Game thread, in a browser: voice chat's bundles are found in the same ways as the mixer's.
import VOIP_ASSETS from "#threads/voip";
import { addAssets, addWorklet, startWorker } from "../platform/web/addon.ts";
import { type Post, ThreadChannel } from "./channel.ts";

export interface WebThread {
  readonly channel: ThreadChannel;
  /** Calls wait for this. It rejects if the thread's code does not load. */
  readonly started: Promise<Worker>;
  /** Resolves with the message of an error that it did not catch. */
  readonly ended: Promise<string>;
}

export function startThread(asset: string, name: string): WebThread {
  addAssets(VOIP_ASSETS);
  let worker: Worker | undefined;
  const early: Parameters<Post>[] = [];
  const channel = new ThreadChannel(
    (...call) => (worker ? worker.postMessage(...call) : early.push(call)),
    "voip-failed",
  );
  let onCrash: (reason: string) => void = () => {};
  const ended = new Promise<string>((resolve) => {
    onCrash = resolve;
  });
  const onMessage: ThreadChannel["receive"] = (message) => channel.receive(message);
  const started = startWorker(asset, name, { onMessage, onCrash });
  const connect = (running: Worker): void => {
    worker = running;
    for (const call of early.splice(0)) worker.postMessage(...call);
  };
  started.then(connect, () => channel.close());
  return { channel, started, ended };
}

export function addVoipWorklet(context: BaseAudioContext, asset: string): Promise<void> {
  addAssets(VOIP_ASSETS);
  return addWorklet(context, asset);
}
