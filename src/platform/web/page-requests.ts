// On a Worker: what only the page can do for it.

import { messageOf } from "../../protocol/errors.ts";
import type { Pcm } from "../../protocol/pcm.ts";
import { importAsIs } from "../modules.ts";
import type { PageRequest } from "./messages.ts";

const page = globalThis as unknown as MessagePort;
const imported = new Map<string, Promise<object>>();

/** Imports another of the threads' bundles. The page knows where it is, or makes a blob of it. */
export function importAsset<Module>(name: string): Promise<Module> {
  const module =
    imported.get(name) ??
    new Promise<object>((resolve, reject) => {
      const { port1, port2: port } = new MessageChannel();
      port1.onmessage = async ({ data: { url, problem } }) => {
        if (!url) {
          imported.delete(name);
          port1.close();
          return reject(new Error(problem));
        }
        port1.postMessage(await importAsIs(url).then(resolve, messageOf));
      };
      page.postMessage({ type: "asset", name, port } satisfies PageRequest, [port]);
    });
  imported.set(name, module);
  return module as Promise<Module>;
}

/** Has the browser decode a whole file, which it does for the game thread only. */
export function decodeOnPage(bytes: ArrayBuffer, sampleRate: number): Promise<Pcm> {
  return new Promise((resolve, reject) => {
    const { port1, port2: port } = new MessageChannel();
    port1.onmessage = ({ data: { pcm, problem } }) => {
      port1.close();
      if (pcm) resolve(pcm);
      else reject(new Error(problem));
    };
    page.postMessage({ type: "decodeAudioData", bytes, sampleRate, port } satisfies PageRequest, [bytes, port]);
  });
}
