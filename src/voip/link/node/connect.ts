import { WebSocket } from "ws";
import { nodeImporter } from "../../../platform/node/addon.ts";
import { MAX_PACKET_BYTES } from "../../wire/packets.ts";
import { Connection } from "../client/connection.ts";
import type { Dial } from "../client/data-channel.ts";
import { type StandardWebSocket, webSocketClient } from "../client/path.ts";
import type { ConnectionEvents, ConnectionOptions } from "../connection-types.ts";
import { nodeCrypto } from "./crypto.ts";
import { udpClient } from "./udp.ts";

/** Without `closeTimeout`, in milliseconds, a relay that has died would keep the process alive for half a minute. */
const SOCKET_OPTIONS = { maxPayload: MAX_PACKET_BYTES, perMessageDeflate: false, closeTimeout: 500 };

const TRANSPORTS = [udpClient, webSocketClient((url) => new WebSocket(url, SOCKET_OPTIONS) as StandardWebSocket)];

/** Connects from Node, over UDP or WebSocket. Throws for a malformed ticket, and tells of any later failure by `ended`. */
export function openConnection(options: ConnectionOptions, events: ConnectionEvents, dial?: Dial): Connection {
  return new Connection(options, events, { crypto: nodeCrypto, transports: TRANSPORTS, importer: nodeImporter, dial });
}
