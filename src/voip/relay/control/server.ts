import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse, STATUS_CODES } from "node:http";
import { createServer as createSecureServer, type Server as SecureServer } from "node:https";
import { type AddressInfo, isIPv6, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocketServer } from "ws";
import { messageOf, TuttiError } from "../../../platform/addon.ts";
import type { EmbeddedRelay } from "../embedded.ts";
import { CONTROL_PATH, FEED_PATH } from "../messages.ts";
import type { RelayStats } from "../stats.ts";
import { bearsToken } from "./access.ts";
import { execute, parseCommands, serveCommands, serveFeed } from "./commands.ts";
import { Metrics } from "./metrics.ts";

/** Of a request's body or a socket's message. */
const MOST_BYTES = 16 << 20;

/** A relay whose thread takes longer than this to answer is unhealthy. In milliseconds. */
const ANSWER_TIMEOUT = 2000;

const pathOf = (request: IncomingMessage): string => (request.url ?? "").split("?")[0];

function respond(response: ServerResponse, status: number, body: unknown, headers: object = {}): void {
  response.writeHead(status, { "content-type": "application/json", "cache-control": "no-store", ...headers });
  response.end(typeof body === "string" ? body : `${JSON.stringify(body)}\n`);
}

const refuse = (response: ServerResponse, status: number, message: string, headers?: object): void =>
  respond(response, status, { error: { message } }, headers);

/** Gives nothing for one that is too long. That is still read to its end, so that its sender sees the answer. */
async function readBody(request: IncomingMessage): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of request) {
    length += chunk.length;
    if (length <= MOST_BYTES) chunks.push(chunk);
  }
  return length <= MOST_BYTES ? Buffer.concat(chunks) : undefined;
}

/** The control interface's plain HTTP. */
function handlerFor(relay: EmbeddedRelay, token: string): RequestListener {
  const metrics = new Metrics();
  let asking: Promise<RelayStats> | undefined;

  /** Its routes need no token, so however many ask, the relay's thread has one question at a time. */
  function stats(): Promise<RelayStats> {
    asking ??= relay.stats().finally(() => {
      asking = undefined;
    });
    const timeout = sleep(ANSWER_TIMEOUT, new Error("the relay's thread does not answer"), { ref: false });
    return Promise.race([asking, timeout.then((error) => Promise.reject(error))]);
  }

  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const path = pathOf(request);
    const allowed = path === CONTROL_PATH ? ["POST"] : ["GET", "HEAD"];
    if (![CONTROL_PATH, "/health", "/metrics"].includes(path)) {
      return refuse(response, 404, `there are only /health, /metrics and ${CONTROL_PATH}`);
    }
    if (!allowed.includes(request.method ?? "")) {
      return refuse(response, 405, `${path} takes ${allowed[0]}`, { allow: allowed.join(", ") });
    }
    if (path === "/health") return respond(response, 200, { status: "ok", connected: (await stats()).connected });
    if (path === "/metrics") {
      return respond(response, 200, await metrics.render(await stats()), { "content-type": metrics.contentType });
    }
    if (!bearsToken(request.headers.authorization, token)) {
      return refuse(response, 401, "the token is missing or wrong", { "www-authenticate": "Bearer" });
    }
    const body = await readBody(request);
    if (!body) return refuse(response, 413, `a request may have at most ${MOST_BYTES} bytes`);
    const replies = await Promise.all(parseCommands(body).map((command) => execute(relay, command)));
    await relay.ask({ type: "ping" });
    respond(response, replies.some(({ error }) => error) ? 422 : 200, replies);
  }

  return (request, response) =>
    handle(request, response).catch((error) =>
      refuse(response, error instanceof SyntaxError ? 400 : 503, messageOf(error)),
    );
}

export interface ControlOptions {
  host: string;
  port: number;
  token: string;
  /** In PEM. */
  tls?: { key: string; cert: string };
}

export interface ControlServer {
  readonly url: string;
  /** For the connections to come, if it was started with TLS. */
  setTls(tls: { key: string; cert: string }): void;
  close(): Promise<void>;
}

/** In milliseconds. A game's thread may be blocked for long, so only its machine's silence ends a socket. */
const KEEP_ALIVE = 10_000;
const GOODBYE_TIMEOUT = 1000;

const GOING_AWAY = 1001;

/** Serves a relay's control interface, health check and metrics from the calling thread, which carries no audio. */
export async function serveControl(relay: EmbeddedRelay, options: ControlOptions): Promise<ControlServer> {
  const { host, port, token, tls } = options;
  const sockets = new WebSocketServer({ noServer: true, maxPayload: MOST_BYTES });
  const server = tls ? createSecureServer(tls) : createServer();
  server.on("request", handlerFor(relay, token));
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
    setTls: (next) => (server as SecureServer).setSecureContext(next),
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
