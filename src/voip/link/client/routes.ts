import { checkArray, checkName, checkNumber, checkOptions } from "../../../platform/addon.ts";
import { schemeOf } from "../../wire/ticket.ts";
import type { ConnectionOptions } from "../connection-types.ts";
import type { ClientCrypto } from "../keys.ts";
import type { ClientTransport } from "../transport.ts";
import { checkTransportModules, loadTransport } from "../transport-modules.ts";
import type { Route } from "./path.ts";

/** What differs between Node and a browser. */
export interface ClientPlatform {
  crypto: ClientCrypto;
  transports: readonly ClientTransport[];
  importer(url: string): Promise<object>;
}

export function checkConnectionOptions(options: ConnectionOptions): void {
  checkOptions("options", options, ["ticket", "transports", "schemes", "timeoutSeconds"]);
  const { transports = [], schemes = [], timeoutSeconds } = options;
  checkTransportModules(transports);
  for (const [index, scheme] of checkArray("schemes", schemes).entries()) checkName(`schemes[${index}]`, scheme);
  if (timeoutSeconds !== undefined) checkNumber("timeoutSeconds", timeoutSeconds, Number.MIN_VALUE);
}

/** The URLs that this client can and may use, in their order. Rejects if there are none. */
export async function findRoutes(
  urls: readonly string[],
  { transports: modules = [], schemes }: ConnectionOptions,
  platform: ClientPlatform,
): Promise<Route[]> {
  const own = await Promise.all(
    modules.map((each) => loadTransport<ClientTransport>(each, "connect", platform.importer)),
  );
  for (const transport of own) checkArray("A client transport's schemes", transport.schemes);
  const transports = [...own, ...platform.transports];
  const usable = transports.flatMap((each) => each.schemes).filter((scheme) => schemes?.includes(scheme) ?? true);
  const routes = urls.flatMap((url) => {
    const scheme = schemeOf(url) ?? "";
    const transport = usable.includes(scheme) && transports.find((each) => each.schemes.includes(scheme));
    return transport ? [{ url, transport }] : [];
  });
  if (routes.length > 0) return routes;
  throw new Error(`The ticket names ${urls.join(", ")}, but this client can use ${usable.join(", ") || "no scheme"}`);
}
