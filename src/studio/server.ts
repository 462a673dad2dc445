// Serves the studio's page and its banks on loopback, and passes messages between pages and games.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { extname } from "node:path";
import { fileURLToPath } from "node:url";
import { type WebSocket, WebSocketServer } from "ws";
import { messageOf } from "../protocol/errors.ts";
import { fileAt, sendFile } from "../tools/serving.ts";
import { BankFiles, FILES } from "./bank-files.ts";
import { type FromServer, pack, type ToGame, type ToServer } from "./messages.ts";

export interface StudioSettings {
  readonly banks: readonly string[];
  readonly port: number;
  /** Of games that are not served from this machine's loopback. */
  readonly origins: readonly string[];
  readonly locale: string | undefined;
}

const LOOPBACK = ["127.0.0.1", "localhost", "[::1]"];
/** A peer that is this many bytes behind misses what it would be sent. It may send no more than this at once. */
const MOST_BYTES = 2 ** 25;

const ofPackage = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
const ASSETS: Record<string, string> = {
  "/": ofPackage("./index.html"),
  "/page.js": ofPackage("./page.js"),
  "/bank.schema.json": ofPackage("../../bank.schema.json"),
};
const TYPES: Record<string, string> = { ".html": "text/html; charset=utf-8", ".js": "text/javascript" };
/** With these, no other site can frame the page or embed a file, and the page can run nothing but its own scripts. */
const HEADERS = {
  "content-security-policy":
    "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; connect-src *; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
  "cross-origin-resource-policy": "same-origin",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-embedder-policy": "require-corp",
  "x-content-type-options": "nosniff",
};

function send(socket: WebSocket, data: Uint8Array | string): void {
  if (socket.bufferedAmount < MOST_BYTES) socket.send(data);
}

export class StudioServer {
  readonly #settings: StudioSettings;
  readonly #files: BankFiles;
  readonly #http = createServer(
    (request, response) => void this.#serve(request, response).catch(() => response.destroy()),
  );
  readonly #sockets = new WebSocketServer({ noServer: true, maxPayload: MOST_BYTES });
  readonly #games = new Map<number, { readonly name: string; readonly socket: WebSocket }>();
  /** With the game that each watches. */
  readonly #pages = new Map<WebSocket, number | undefined>();
  #lastGame = 0;

  constructor(settings: StudioSettings) {
    this.#settings = settings;
    this.#files = new BankFiles(settings.banks, () => this.#tellPages(this.#bankNews));
    this.#http.on("upgrade", (request, socket, head) => {
      const join = this.#roleOf(request);
      socket.on("error", () => {});
      if (!join) socket.end("HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\n");
      else this.#sockets.handleUpgrade(request, socket, head, (peer) => join(peer.on("error", () => {})));
    });
  }

  get port(): number {
    return (this.#http.address() as AddressInfo).port;
  }

  async listen(): Promise<void> {
    await this.#files.open();
    await once(this.#http.listen(this.#settings.port, "127.0.0.1"), "listening");
  }

  async close(): Promise<void> {
    this.#files.close();
    for (const peer of this.#sockets.clients) peer.terminate();
    this.#http.closeAllConnections();
    await new Promise((resolve) => this.#http.close(resolve));
  }

  /** A site can make its own name lead to loopback, but not change the name that is sent. */
  #isForUs({ headers: { host } }: IncomingMessage): boolean {
    return LOOPBACK.some((name) => host === `${name}:${this.port}`);
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { headers, method, url = "" } = request;
    const [path] = url.split("?");
    // A link may lead to the page, and to nothing else.
    const isOwn = ["same-origin", "none", undefined].includes(headers["sec-fetch-site"] as string) || path === "/";
    if (
      !this.#isForUs(request) ||
      !isOwn ||
      (headers.origin ?? `http://${headers.host}`) !== `http://${headers.host}`
    ) {
      return void response.writeHead(403).end();
    }
    const named = path.startsWith(FILES) ? fileAt(path.slice(FILES.length)) : undefined;
    const script = /^\/tutti\/([\w.-]+\.js)$/.exec(path)?.[1];
    const asset = script ? ofPackage(`../browser/${script}`) : Object.hasOwn(ASSETS, path) ? ASSETS[path] : undefined;
    const file = asset ?? (named && this.#files.serves(named) ? named : undefined);
    if (!file || (method !== "GET" && method !== "HEAD")) return void response.writeHead(file ? 405 : 404).end();
    for (const [name, value] of Object.entries(HEADERS)) response.setHeader(name, value);
    await sendFile(request, response, file, asset && TYPES[extname(asset)]);
  }

  /** Only the studio's own page is a page. A game is trusted with nothing: it is sent no bank that it does not have. */
  #roleOf(request: IncomingMessage): ((peer: WebSocket) => void) | undefined {
    const { origin, host } = request.headers;
    const [path, query] = (request.url ?? "").split("?");
    if (!this.#isForUs(request)) return undefined;
    if (path === "/page") return origin === `http://${host}` ? (peer) => this.#addPage(peer) : undefined;
    const isLocal = origin === undefined || (URL.canParse(origin) && LOOPBACK.includes(new URL(origin).hostname));
    const name = new URLSearchParams(query).get("name")?.slice(0, 100) || "A game";
    const isGame = path === "/game" && (isLocal || this.#settings.origins.includes(origin));
    return isGame ? (peer) => this.#addGame(peer, name) : undefined;
  }

  #addGame(socket: WebSocket, name: string): void {
    const id = ++this.#lastGame;
    this.#games.set(id, { name, socket });
    this.#tellPages(this.#gameNews);
    // Only as binary, or a game could pass for the server.
    socket.on("message", (data: Buffer) => {
      for (const [page, watched] of this.#pages) if (watched === id) send(page, data);
    });
    socket.on("close", () => {
      this.#games.delete(id);
      this.#tellPages(this.#gameNews);
    });
  }

  #addPage(page: WebSocket): void {
    this.#pages.set(page, undefined);
    for (const news of [this.#bankNews, this.#gameNews]) send(page, JSON.stringify(news));
    page.on("message", (data: Buffer, isBinary) => {
      const game = this.#games.get(this.#pages.get(page) ?? 0);
      if (isBinary) return game && send(game.socket, data);
      try {
        this.#obey(page, JSON.parse(data.toString()));
      } catch {
        page.terminate();
      }
    });
    page.on("close", () => {
      this.#watch(page, undefined);
      this.#pages.delete(page);
    });
  }

  #obey(page: WebSocket, message: ToServer): void {
    if ("save" in message) this.#save(page, message);
    else this.#watch(page, message.watch);
  }

  #save(page: WebSocket, { request, save, tag, text }: Extract<ToServer, { save: string }>): void {
    const reply = (news: FromServer): void => send(page, JSON.stringify(news));
    try {
      reply({ request, answer: this.#files.save(save, tag, text) });
    } catch (error) {
      reply({ request, error: messageOf(error) });
    }
  }

  #watch(page: WebSocket, game: number | undefined): void {
    const before = this.#pages.get(page);
    this.#pages.set(page, game);
    for (const id of new Set([before, game])) {
      const { socket } = this.#games.get(id ?? 0) ?? {};
      if (socket) send(socket, pack({ body: { watched: [...this.#pages.values()].includes(id) } satisfies ToGame }));
    }
  }

  get #gameNews(): FromServer {
    return { games: Array.from(this.#games, ([id, { name }]) => ({ id, name })) };
  }

  get #bankNews(): FromServer {
    return { banks: [...this.#files.texts.values()], locale: this.#settings.locale };
  }

  #tellPages(news: FromServer): void {
    for (const page of this.#pages.keys()) send(page, JSON.stringify(news));
  }
}
