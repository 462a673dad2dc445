import type { ClientTransport } from "../transport.ts";

/** What a browser's WebSocket and that of `ws` have in common. */
export interface StandardWebSocket {
  binaryType: string;
  readonly readyState: number;
  readonly bufferedAmount: number;
  send(data: Uint8Array<ArrayBuffer>): void;
  close(): void;
  addEventListener(type: "open" | "message" | "error" | "close", listener: (event: object) => void): void;
}

const OPEN = 1;

/** Each packet is one binary message. */
export function webSocketClient(open: (url: string) => StandardWebSocket): ClientTransport {
  return {
    schemes: ["ws", "wss"],
    connect(url, events) {
      const socket = open(url);
      let early: Uint8Array | undefined;
      const send = (packet: Uint8Array): void => {
        if (socket.readyState === OPEN) socket.send(packet as Uint8Array<ArrayBuffer>);
        else early = packet;
      };
      socket.binaryType = "arraybuffer";
      socket.addEventListener("open", () => early && send(early));
      socket.addEventListener("message", ({ data }: { data?: unknown }) => {
        events.packet(data instanceof ArrayBuffer ? new Uint8Array(data) : new Uint8Array());
      });
      // A browser does not say what went wrong.
      socket.addEventListener("error", ({ message }: { message?: string }) => events.closed(message ?? "failed"));
      socket.addEventListener("close", () => events.closed());
      return {
        send,
        close: () => socket.close(),
        get backlog() {
          return socket.bufferedAmount;
        },
      };
    },
  };
}
