import { importAsIs } from "../../../platform/addon.ts";
import { ClientConnection } from "../client/connection.ts";
import { webSocketClient } from "../client/websocket.ts";
import type { Connection, ConnectionEvents, ConnectionOptions } from "../connection-types.ts";
import { webCrypto } from "./crypto.ts";

/** Connects from a browser, over WebSocket. Throws for a wrong option, and tells of any later failure by `ended`. */
export function openConnection(options: ConnectionOptions, events: ConnectionEvents): Connection {
  const transports = [webSocketClient((url) => new WebSocket(url))];
  return new ClientConnection(options, events, { crypto: webCrypto, transports, importer: importAsIs });
}
