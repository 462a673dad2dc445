// The package's entry `tutti-audio/studio`, for Node.
import { basename } from "node:path";
import type { Mixer } from "../control/mixer.ts";
import { connect, type StudioConnection, type StudioOptions } from "./connection.ts";

export type { StudioConnection, StudioOptions };

async function open(url: string): Promise<WebSocket> {
  const { WebSocket: Socket } = await import("ws");
  // It must not keep a game alive that has ended.
  const socket = new Socket(url, { finishRequest: (request) => request.once("socket", (own) => own.unref()).end() });
  return socket as unknown as WebSocket;
}

/**
 * Joins a game to `tutti studio` on this machine, now or whenever that is started. It costs nothing until a page of the
 * studio looks at the game. A second call for one mixer takes the place of the first.
 */
export function connectStudio(mixer: Mixer, options: StudioOptions = {}): StudioConnection {
  return connect(mixer, options, basename(process.argv[1] ?? "Node"), open);
}
