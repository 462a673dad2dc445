import { checkArray, checkName, checkOptions, messageOf, TuttiError } from "../../platform/addon.ts";
import type { TransportModule } from "./transport.ts";

/** Loads a game's own transport on this thread. `method` is the one that its end must have. */
export async function loadTransport<Transport>(
  { module, options }: TransportModule,
  method: keyof Transport & string,
  importer: (url: string) => Promise<object>,
): Promise<Transport> {
  try {
    const { default: create } = (await importer(String(module))) as { default?: unknown };
    if (typeof create !== "function") throw new Error("its default export is not a function");
    const transport: Transport | undefined = await create(options);
    if (typeof transport?.[method] !== "function") throw new Error(`its default export gave nothing with ${method}()`);
    return transport;
  } catch (cause) {
    const message = `The transport ${String(module).slice(0, 200)} could not be loaded: ${messageOf(cause)}`;
    throw new TuttiError("module-failed", message, { cause });
  }
}

/** Gives a copy that can be posted to another thread. */
export function checkTransportModules(modules: readonly TransportModule[]): readonly TransportModule[] {
  return checkArray("transports", modules).map((each, index) => {
    const name = `transports[${index}]`;
    const { module, options } = checkOptions(name, each, ["module", "options"]);
    const url = checkName(`${name}.module`, module instanceof URL ? module.href : module);
    try {
      return { module: url, options: structuredClone(options) };
    } catch {
      throw new TypeError(`${name}.options must be what postMessage can copy, with no functions`);
    }
  });
}
