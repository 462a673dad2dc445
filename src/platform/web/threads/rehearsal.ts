// A worklet tells nobody what a module threw. This Worker runs the module again among a worklet's globals, and tells.
import { messageOf } from "../../../protocol/errors.ts";
import { importAsIs } from "../../modules.ts";
import type { Rehearsal } from "../messages.ts";

const page = globalThis as unknown as MessagePort;
const post = page.postMessage.bind(page);

page.onmessage = async ({ data: { url, globals } }: MessageEvent<Rehearsal>) => {
  for (let scope: object = page; scope !== Object.prototype; scope = Object.getPrototypeOf(scope)) {
    for (const name of Object.getOwnPropertyNames(scope))
      if (!globals.includes(name)) Reflect.deleteProperty(scope, name);
  }
  // What only a worklet has gets a stand-in that can be read, called or extended.
  for (const name of globals) if (!(name in page)) Reflect.set(page, name, Object);
  post(await importAsIs(url).then(() => undefined, messageOf));
};
post("loaded");
