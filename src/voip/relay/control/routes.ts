import type { IncomingMessage, ServerResponse } from "node:http";
import { messageOf } from "../../../platform/addon.ts";
import type { RelayHandle } from "../handle.ts";
import { CONTROL_PATH } from "../messages.ts";
import type { RelayStats } from "../stats.ts";
import { execute, parseCommands } from "./execute.ts";
import { Metrics } from "./metrics.ts";
import { bearsToken } from "./token.ts";

/** Of a request's body or a socket's message. */
export const MOST_BYTES = 16 << 20;

/** A relay whose thread takes longer than this to answer is unhealthy. In milliseconds. */
const ANSWER_TIMEOUT = 2000;

export const pathOf = (request: IncomingMessage): string => (request.url ?? "").split("?")[0];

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
export class Routes {
  readonly #relay: RelayHandle;
  readonly #token: string;
  readonly #metrics = new Metrics();
  #asking: Promise<RelayStats> | undefined;

  constructor(relay: RelayHandle, token: string) {
    this.#relay = relay;
    this.#token = token;
  }

  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const path = pathOf(request);
    const allowed = path === CONTROL_PATH ? ["POST"] : ["GET", "HEAD"];
    try {
      if (![CONTROL_PATH, "/health", "/metrics"].includes(path)) {
        refuse(response, 404, `there are only /health, /metrics and ${CONTROL_PATH}`);
      } else if (!allowed.includes(request.method ?? "")) {
        refuse(response, 405, `${path} takes ${allowed[0]}`, { allow: allowed.join(", ") });
      } else if (path === "/health") {
        respond(response, 200, { status: "ok", connected: (await this.#stats()).connected });
      } else if (path === "/metrics") {
        const text = await this.#metrics.render(await this.#stats());
        respond(response, 200, text, { "content-type": this.#metrics.contentType });
      } else {
        await this.#control(request, response);
      }
    } catch (error) {
      refuse(response, error instanceof SyntaxError ? 400 : 503, messageOf(error));
    }
  }

  async #control(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (!bearsToken(request.headers.authorization, this.#token)) {
      return refuse(response, 401, "the token is missing or wrong", { "www-authenticate": "Bearer" });
    }
    const body = await readBody(request);
    if (!body) return refuse(response, 413, `a request may have at most ${MOST_BYTES} bytes`);
    const replies = await Promise.all(parseCommands(body).map((command) => execute(this.#relay, command)));
    await this.#relay.ping();
    respond(response, replies.some(({ error }) => error) ? 422 : 200, replies);
  }

  /** These routes need no token, so however many ask, the relay's thread has one question at a time. */
  #stats(): Promise<RelayStats> {
    this.#asking ??= this.#relay.stats().finally(() => {
      this.#asking = undefined;
    });
    const asking = this.#asking;
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error("the relay's thread does not answer")), ANSWER_TIMEOUT);
      asking.then(resolve, reject).finally(() => clearTimeout(timer));
    });
  }
}
