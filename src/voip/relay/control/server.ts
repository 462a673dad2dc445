import { once } from "node:events";
import { createServer, STATUS_CODES } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { type AddressInfo, isIPv6, type Socket } from "node:net";
import { WebSocketServer } from "ws";
import { messageOf, TuttiError } from "../../../platform/addon.ts";
import type { RelayHandle } from "../handle.ts";
import { CONTROL_PATH, FEED_PATH } from "../messages.ts";
import { MOST_BYTES, pathOf, Routes } from "./routes.ts";
import { serveCommands, serveFeed } from "./sockets.ts";
import { bearsToken } from "./token.ts";

export interface ControlOptions {
  host: string;
  port: number;
  token: string;
  /** In PEM. */
  tls?: { key: string; cert: string };
}

export interface ControlServer {
  readonly url: string;
  close(): Promise<void>;
}

/** In milliseconds. A game's thread may be blocked for long, so only its machine's silence ends a socket. */
const KEEP_ALIVE = 10_000;
const GOODBYE_TIMEOUT = 1000;

const GOING_AWAY = 1001;

/** Serves a relay's control interface, health check and metrics from the calling thread, which carries no audio. */
export async function serveControl(relay: RelayHandle, options: ControlOptions): Promise<ControlServer> {
  const { host, port, token, tls } = options;
  const routes = new Routes(relay, token);
  const sockets = new WebSocketServer({ noServer: true, maxPayload: MOST_BYTES });
  const server = tls ? createSecureServer(tls) : createServer();
  server.on("request", (request, response) => routes.handle(request, response));
  server.on("upgrade", (request, socket: Socket, head) => {
    const path = pathOf(request);
    const serve = path === CONTROL_PATH ? serveCommands : path === FEED_PATH ? serveFeed : undefined;
    socket.on("error", () => socket.destroy());
    if (serve && bearsToken(request.headers.authorization, token)) {
      socket.setKeepAlive(true, KEEP_ALIVE);
      sockets.handleUpgrade(request, socket, head, (opened) => {
        // An error is followed by "close", which does the tidying.
        opened.on("error", () => {});
        serve(relay, opened);
      });
    } else {
      const status = serve ? 401 : 404;
      socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\n\r\n`, () => socket.destroy());
    }
  });
  await once(server.listen(port, host), "listening").catch((cause) => {
    throw new TuttiError("connection-failed", `cannot serve the control interface: ${messageOf(cause)}`, { cause });
  });
  // Running out of descriptors fails one connection, and is no reason to end every call.
  server.on("error", () => {});
  return {
    url: `${tls ? "https" : "http"}://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async close() {
      const closed = once(server.close(), "close");
      for (const socket of sockets.clients) socket.close(GOING_AWAY);
      const timer = setTimeout(() => {
        for (const socket of sockets.clients) socket.terminate();
        server.closeAllConnections();
      }, GOODBYE_TIMEOUT);
      await closed;
      clearTimeout(timer);
    },
  };
}
