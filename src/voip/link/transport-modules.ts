import { checkArray, checkName, checkOptions } from "../../control/check.ts";
import { messageOf, TuttiError } from "../../protocol/errors.ts";
import type { TransportModule } from "./transport.ts";

/** Loads a game's own transport on this thread. `method` is the one that its end must have. */
export async function loadTransport<Transport>(
  { module, options }: TransportModule,
  method: keyof Transport & string,
  importer: (url: string) => Promise<object>,
): Promise<Transport> {
  try {
    const { default: create } = (await importer(module)) as { default?: unknown };
    if (typeof create !== "function") throw new Error("its default export is not a function");
    const transport: Transport | undefined = await create(options);
    if (typeof transport?.[method] !== "function") throw new Error(`its default export gave nothing with ${method}()`);
    return transport;
  } catch (cause) {
    const message = `The transport ${String(module).slice(0, 200)} could not be loaded: ${messageOf(cause)}`;
    throw new TuttiError("module-failed", message, { cause });
  }
}

export function checkTransportModules(modules: readonly TransportModule[]): readonly TransportModule[] {
  for (const [index, each] of checkArray("transports", modules).entries()) {
    checkName(`transports[${index}].module`, checkOptions(`transports[${index}]`, each, ["module", "options"]).module);
  }
  return modules;
}
