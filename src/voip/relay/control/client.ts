import type { WebSocket } from "ws";
import { messageOf, schema as s, TuttiError } from "../../../platform/addon.ts";
import { RelayHandle } from "../handle.ts";
import { CONTROL_PATH, type Command, type Hello, type Reply, type Report } from "../messages.ts";
import { Sanctions } from "../moderation/sanctions.ts";
import type { TalkerFilter } from "../options.ts";
import type { FeedAddress } from "../recording/feed.ts";
import type { Relay } from "../types.ts";
import { type ControlAddress, isToken, TOKEN_RULE } from "./access.ts";
import { CommandLog } from "./command-log.ts";
import { dial } from "./dial.ts";

/** In milliseconds. */
const RETRY_INTERVAL = 250;
const CONFIRM_INTERVAL = 1000;

/** A message ends with the command that takes it past this many characters, far below the control interface's limit. */
const MESSAGE_LENGTH = 1 << 18;

/** A relay in another process. While it is out of touch, requests fail, and all else is kept for later. */
class RemoteRelay extends RelayHandle {
  readonly #address: ControlAddress;
  readonly #log = new CommandLog();
  /** From the relay's greeting on. */
  #socket: WebSocket | undefined;
  #lastProblem = "";
  #timer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(address: ControlAddress) {
    super();
    this.#address = address;
  }

  /** Resolves with the relay's greeting. */
  connect(): Promise<void> {
    return new Promise((resolve, reject) => {
      let socket: WebSocket;
      dial(this.#address, CONTROL_PATH, {
        opened: (opened) => {
          socket = opened;
          if (this.#closed) socket.terminate();
        },
        message: (bytes) => {
          const reports = parseReports(bytes);
          const first = reports?.[0];
          if (first?.type === "hello" && first.sanctions && !this.#closed) resolve(this.#greeted(socket, first));
          if (reports && socket === this.#socket) this.receive(reports);
          else socket.terminate();
        },
        closed: () => {
          if (socket === this.#socket) this.#dropped();
          else
            reject(
              new TuttiError("connection-failed", `${this.#address.url} did not greet as a relay of this version does`),
            );
        },
      }).catch(reject);
    });
  }

  override async ask(command: Command): Promise<Reply> {
    if (!this.#socket && !this.#closed) throw this.#outOfTouch();
    const asked = super.ask(command);
    const { count } = this.#log;
    const reply = await asked;
    this.#log.confirm(count);
    if (command.type === "admit") this.#log.recordAdmission(command.player, reply.settings ?? {}, count);
    return reply;
  }

  feed(filter: TalkerFilter): FeedAddress {
    return { control: this.#address, filter };
  }

  protected send(commands: Command[]): void {
    for (const command of commands) this.#log.record(command);
    if (this.#socket) this.#write(commands);
  }

  protected async disconnect(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#timer);
    const socket = this.#socket;
    if (socket) await new Promise((resolve) => socket.once("close", resolve).close());
  }

  #greeted(socket: WebSocket, { instance, sanctions }: Hello): void {
    this.#socket = socket;
    this.#lastProblem = "";
    // First, so that no admission lets anybody in without them.
    const relays = new Sanctions(sanctions);
    this.#write(
      this.knownSanctions.records.flatMap((record) => (relays.merge(record) ? { type: "sanction", record } : [])),
    );
    this.#write(this.#log.replay(instance !== this.instance, (player) => this.presence.isVisiting(player)));
    // A ping fails only when the socket drops, which is warned of.
    this.#timer = setInterval(() => this.ask({ type: "ping" }).catch(() => {}), CONFIRM_INTERVAL);
  }

  #write(commands: Command[]): void {
    let list = "";
    for (const [index, command] of commands.entries()) {
      list += `,${JSON.stringify(command)}`;
      if (list.length < MESSAGE_LENGTH && index < commands.length - 1) continue;
      this.#socket?.send(`[${list.slice(1)}]`);
      list = "";
    }
  }

  #dropped(): void {
    this.#socket = undefined;
    clearTimeout(this.#timer);
    this.requests.rejectAll(this.#outOfTouch());
    this.#retry(`lost touch with the relay at ${this.#address.url}, and will keep trying`);
  }

  #retry(problem: string): void {
    if (this.#closed) return;
    this.#timer = setTimeout(() => this.connect().catch((error) => this.#retry(messageOf(error))), RETRY_INTERVAL);
    if (problem !== this.#lastProblem) this.events.warn("connection-lost", problem);
    this.#lastProblem = problem;
  }

  #outOfTouch(): TuttiError {
    return new TuttiError("connection-failed", `out of touch with the relay at ${this.#address.url}`);
  }
}

function parseReports(bytes: Buffer): Report[] | undefined {
  try {
    const reports: unknown = JSON.parse(bytes.toString());
    return Array.isArray(reports) && reports.every((report) => typeof report?.type === "string") ? reports : undefined;
  } catch {
    return undefined;
  }
}

const connectOptions = s.options({
  /** The one that `tutti relay` was started with. */
  token: s.text(TOKEN_RULE),
  /** Certificates in PEM to trust for `https:`, in place of Node's own. */
  ca: s.optional(s.text()),
});

/** For `connectRelay`. */
export interface ConnectOptions extends s.Input<typeof connectOptions> {}

/**
 * Takes control of a relay that runs as `tutti relay`, at a URL such as `"http://127.0.0.1:7401"`. If the connection
 * breaks it comes back by itself, and tells the relay all that it missed. It keeps the process alive until `close`.
 */
export async function connectRelay(url: string | URL, options: ConnectOptions): Promise<Relay> {
  const { token, ca } = s.parse("connectRelay", connectOptions, options);
  const parsed = URL.canParse(String(url)) ? new URL(url) : undefined;
  if (!parsed || !/^https?:$/.test(parsed.protocol)) throw s.wrong("url", "an http: or https: URL", url);
  // The schema's own error would quote the token.
  if (!isToken(token)) throw new TypeError(`token must be ${TOKEN_RULE}`);
  const address = { url: parsed.origin + parsed.pathname.replace(/\/$/, ""), token, ca };
  const relay = new RemoteRelay(address);
  try {
    await relay.connect();
  } catch (error) {
    await relay.close();
    throw error;
  }
  return relay;
}
