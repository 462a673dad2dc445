import type { WebSocket } from "ws";
import { messageOf, TuttiError } from "../../../platform/addon.ts";
import type { ControlAddress } from "./access.ts";

export interface DialEvents {
  opened?(socket: WebSocket): void;
  message(bytes: Buffer): void;
  /** Only for a socket that had opened. */
  closed(): void;
}

/** In milliseconds. */
const HANDSHAKE_TIMEOUT = 5000;
const PING_INTERVAL = 1000;

/** Silence is counted in pings and not by the clock, so a thread that was blocked does not blame the other end. */
const MOST_UNANSWERED = 5;

/** Opens a socket to the control interface, which closes by itself if the relay falls silent. */
export async function dial({ url, token, ca }: ControlAddress, path: string, events: DialEvents): Promise<WebSocket> {
  const { WebSocket } = await import("ws");
  const headers = { authorization: `Bearer ${token}` };
  const socket = new WebSocket(url.replace(/^http/, "ws") + path, { headers, ca, handshakeTimeout: HANDSHAKE_TIMEOUT });
  return new Promise((resolve, reject) => {
    socket.on("error", (cause) => {
      reject(new TuttiError("connection-failed", `cannot reach the relay at ${url}: ${messageOf(cause)}`, { cause }));
    });
    socket.on("unexpected-response", (_request, { statusCode }) => {
      if (statusCode === 401) reject(new TuttiError("permission-denied", `the relay at ${url} refused the token`));
      else
        reject(
          new TuttiError("connection-failed", `${url} is no relay's control interface: it answered ${statusCode}`),
        );
      socket.terminate();
    });
    socket.on("open", () => {
      let unanswered = 0;
      const timer = setInterval(() => {
        if (++unanswered > MOST_UNANSWERED) socket.terminate();
        else socket.ping();
      }, PING_INTERVAL);
      for (const sign of ["pong", "message"]) {
        socket.on(sign, () => {
          unanswered = 0;
        });
      }
      socket.on("message", events.message).on("close", () => {
        clearInterval(timer);
        events.closed();
      });
      events.opened?.(socket);
      resolve(socket);
    });
  });
}
