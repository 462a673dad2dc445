import type { WebSocket } from "ws";
import { messageOf } from "../../../platform/addon.ts";
import type { RelayHandle } from "../handle.ts";
import { type Reply, type Report, wallTime } from "../messages.ts";
import { checkFilter } from "../options.ts";
import { execute, parseCommands } from "./execute.ts";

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
  const { instance, urls, roll } = relay;
  report({ type: "hello", instance, urls, time: wallTime(performance.now()), present: roll.present });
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
