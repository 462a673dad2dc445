import type { WebSocket } from "ws";
import { checkChoice, checkInteger, checkOptions, messageOf, TuttiError } from "../../../platform/addon.ts";
import type { RelayHandle } from "../handle.ts";
import { type Command, type Reply, type Report, wallTime } from "../messages.ts";
import { checkFilter } from "../options.ts";

const FIELDS: Record<Command["type"], string[]> = {
  admit: ["type", "id", "player", "settings", "ticket"],
  update: ["type", "id", "player", "settings"],
  kick: ["type", "id", "player", "reason"],
  remove: ["type", "id", "player"],
  players: ["type", "id"],
  stats: ["type", "id"],
  ping: ["type", "id"],
};
const TYPES = Object.keys(FIELDS) as Command["type"][];

/** One command or a list of them. It throws for text that is not JSON. */
export function parseCommands(bytes: Uint8Array): unknown[] {
  try {
    // A decoder drops the byte order mark that some editors and shells put first.
    return [JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes))].flat();
  } catch (error) {
    throw new SyntaxError(`commands must be JSON in UTF-8: ${messageOf(error)}`);
  }
}

function call(relay: RelayHandle, command: Command): unknown {
  const type = checkChoice("a command's type", command?.type, TYPES);
  checkOptions(type, command, FIELDS[type]);
  if (command.id !== undefined) checkInteger("id", command.id, -Number.MAX_VALUE);
  switch (command.type) {
    case "admit":
      return relay.admit(command.player, command.settings, command.ticket);
    case "update":
      return relay.update(command.player, command.settings);
    case "kick":
      return relay.kick(command.player, command.reason);
    case "remove":
      return relay.remove(command.player);
    default:
      return relay[command.type]();
  }
}

/** Takes any JSON value, and has passed it on by the time it returns. A wrong one gets a reply with an error. */
export function execute(relay: RelayHandle, value: unknown): Reply | Promise<Reply> {
  const command = value as Command;
  const id = typeof command?.id === "number" ? command.id : undefined;
  const succeed = (result: unknown): Reply => ({ type: "reply", id, result });
  const fail = (error: unknown): Reply => {
    const code = error instanceof TuttiError ? error.code : undefined;
    return { type: "reply", id, error: { message: messageOf(error), code } };
  };
  try {
    const result = call(relay, command);
    return result instanceof Promise ? result.then(succeed, fail) : succeed(result);
  } catch (error) {
    return fail(error);
  }
}

/** A reader that is this many bytes behind is cut off. For a feed, that is over two minutes of 100 talkers. */
const MOST_BACKLOG = 128 << 20;

const POLICY_VIOLATION = 1008;

function send(socket: WebSocket, data: string | Uint8Array): void {
  if (socket.bufferedAmount > MOST_BACKLOG) socket.terminate();
  else socket.send(data);
}

/** Commands in, replies and events out. */
export function serveCommands(relay: RelayHandle, socket: WebSocket): void {
  let reports: Report[] = [];
  const report = (next: Report): void => {
    if (reports.push(next) > 1) return;
    queueMicrotask(() => {
      send(socket, JSON.stringify(reports));
      reports = [];
    });
  };
  const answer = (reply: Reply): void => {
    if (reply.id !== undefined || reply.error) report(reply);
  };
  const { instance, urls, presence } = relay;
  report({ type: "hello", instance, urls, time: wallTime(performance.now()), present: presence.present });
  const removers = (["joined", "left", "speaking"] as const).map((type) =>
    relay.on(type, (event) => report({ type, ...event } as Report)),
  );
  socket.on("close", () => {
    for (const remove of removers) remove();
  });
  socket.on("message", (bytes: Buffer) => {
    try {
      for (const command of parseCommands(bytes)) {
        const reply = execute(relay, command);
        if (reply instanceof Promise) reply.then(answer);
        else answer(reply);
      }
    } catch (error) {
      answer({ type: "reply", error: { message: messageOf(error) } });
    }
  });
}

/** The first message is the filter. From then on the socket stands in for the feed's port. */
export function serveFeed(relay: RelayHandle, socket: WebSocket): void {
  socket.once("message", (bytes: Buffer) => {
    try {
      const feed = relay.uplink.feed(checkFilter(JSON.parse(bytes.toString())));
      if (!("port" in feed)) throw new Error("only a relay in this process has a feed to serve");
      feed.port.on("message", (batch) => send(socket, batch)).on("close", () => socket.close());
      socket.on("message", () => feed.port.postMessage("end")).on("close", () => feed.port.close());
    } catch {
      socket.close(POLICY_VIOLATION, "the first message must be a filter");
    }
  });
}
