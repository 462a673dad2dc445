import type { WebSocket } from "ws";
import { checkName, checkOptions, messageOf, TuttiError, wrong } from "../../../platform/addon.ts";
import { RelayHandle, type Uplink } from "../handle.ts";
import { CONTROL_PATH, type Command, type Hello, type Report } from "../messages.ts";
import type { FeedAddress } from "../recording/feed.ts";
import type { Relay, TalkerFilter } from "../types.ts";
import { type ControlAddress, isToken, TOKEN_RULE } from "./access.ts";
import { CommandLog } from "./command-log.ts";
import { dial } from "./dial.ts";

/** In milliseconds. */
const RETRY_INTERVAL = 250;
const CONFIRM_INTERVAL = 1000;

/** A message ends with the command that takes it past this many characters, far below the control interface's limit. */
const MESSAGE_LENGTH = 1 << 18;

/** The way to a relay in another process. While it is down, questions fail, and all else is kept for later. */
export class SocketUplink implements Uplink {
  readonly #address: ControlAddress;
  readonly #receive: (reports: Report[]) => void;
  readonly #log = new CommandLog();
  /** By id. The uplink's own are negative. */
  readonly #questions = new Map<number, { command: Command; count: number }>();
  #lastPing = 0;
  /** From the relay's greeting on. */
  #socket: WebSocket | undefined;
  #instance: string | undefined;
  #lastProblem = "";
  #timer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(address: ControlAddress, receive: (reports: Report[]) => void) {
    this.#address = address;
    this.#receive = receive;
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
          if (reports?.[0]?.type === "hello" && !this.#closed) resolve(this.#greeted(socket, reports[0]));
          if (reports && socket === this.#socket) this.#take(reports);
          else socket.terminate();
        },
        closed: () => {
          if (socket === this.#socket) this.#dropped();
          else reject(new TuttiError("connection-failed", `${this.#address.url} did not greet as a relay does`));
        },
      }).catch(reject);
    });
  }

  send(commands: Command[]): void {
    for (const command of commands) {
      this.#log.record(command);
      if (command.id !== undefined) this.#questions.set(command.id, { command, count: this.#log.count });
    }
    if (this.#socket) this.#write(commands);
    else this.#failQuestions();
  }

  feed(filter: TalkerFilter): FeedAddress {
    return { control: this.#address, filter };
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#timer);
    const socket = this.#socket;
    if (socket) await new Promise((resolve) => socket.once("close", resolve).close());
  }

  #greeted(socket: WebSocket, { instance }: Hello): void {
    this.#socket = socket;
    this.#lastProblem = "";
    this.#write(this.#log.replay(instance !== this.#instance));
    this.#instance = instance;
    this.#timer = setInterval(() => this.send([{ type: "ping", id: --this.#lastPing }]), CONFIRM_INTERVAL);
  }

  #take(reports: Report[]): void {
    for (const report of reports) {
      if (report.type !== "reply" || report.id === undefined) continue;
      const question = this.#questions.get(report.id);
      this.#questions.delete(report.id);
      if (question && !report.error) this.#log.confirm(question.count, question.command);
    }
    this.#receive(reports);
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
    this.#failQuestions();
    this.#retry(`lost touch with the relay at ${this.#address.url}, and will keep trying`);
  }

  #retry(problem: string): void {
    if (this.#closed) return;
    this.#timer = setTimeout(() => this.connect().catch((error) => this.#retry(messageOf(error))), RETRY_INTERVAL);
    if (problem !== this.#lastProblem) this.#receive([{ type: "warning", code: "connection-lost", message: problem }]);
    this.#lastProblem = problem;
  }

  #failQuestions(): void {
    const error = {
      code: "connection-failed",
      message: `out of touch with the relay at ${this.#address.url}`,
    } as const;
    const ids = [...this.#questions.keys()].filter((id) => id > 0);
    this.#questions.clear();
    this.#receive(ids.map((id) => ({ type: "reply", id, error })));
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
