import { checkName, checkOptions, wrong } from "../../../platform/addon.ts";
import type { Relay } from "../contract.ts";
import { RelayHandle } from "../handle.ts";
import { SocketUplink } from "./socket-uplink.ts";
import { isToken, TOKEN_RULE } from "./token.ts";

/** For `connectRelay`. */
export interface ConnectOptions {
  /** The one that `tutti relay` was started with. */
  token: string;
  /** Certificates in PEM to trust for `https:`, in place of Node's own. */
  ca?: string;
}

/**
 * Takes control of a relay that runs as `tutti relay`, at a URL such as `"http://127.0.0.1:7401"`. If the connection
 * breaks it comes back by itself, and tells the relay all that it missed. It keeps the process alive until `close`.
 */
export async function connectRelay(url: string | URL, options: ConnectOptions): Promise<Relay> {
  const { token, ca } = checkOptions("options", options, ["token", "ca"]);
  const parsed = URL.canParse(String(url)) ? new URL(url) : undefined;
  if (!parsed || !/^https?:$/.test(parsed.protocol)) throw wrong("url", "an http: or https: URL", url);
  if (!isToken(token)) throw new TypeError(`token must be ${TOKEN_RULE}`);
  if (ca !== undefined) checkName("ca", ca);
  const address = { url: parsed.origin + parsed.pathname.replace(/\/$/, ""), token, ca };
  const uplink = new SocketUplink(address, (reports) => relay.receive(reports));
  const relay: RelayHandle = new RelayHandle(uplink);
  try {
    await uplink.connect();
  } catch (error) {
    await relay.close();
    throw error;
  }
  return relay;
}
