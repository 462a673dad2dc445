import type { Server } from "node:http";
import { fileURLToPath } from "node:url";
import { createRelay } from "tutti-audio/voip/relay";
import { createServer } from "vite";
import { type WebSocket, WebSocketServer } from "ws";
import { LONGEST_NAME, type Player, TEAMS, TICK_MILLISECONDS, type ToPage, type ToServer } from "../world.ts";
import { addBots } from "./bots.ts";
import { Match } from "./match.ts";

const START = { x: 18, z: 17 };

function parse(text: string): ToServer | undefined {
  try {
    const message = JSON.parse(text);
    const isJoin = message.type === "join" && typeof message.name === "string" && TEAMS.includes(message.team);
    const isMove = message.type === "move" && Number.isFinite(message.x) && Number.isFinite(message.z);
    return isJoin || isMove ? message : undefined;
  } catch {
    return undefined;
  }
}

const send = (socket: WebSocket, message: ToPage): void => socket.send(JSON.stringify(message));

/** The game's own connection carries the ticket and the moves. Speech goes another way. */
function serve(socket: WebSocket, match: Match): void {
  let joined: Promise<Player> | undefined;
  socket.on("error", () => socket.terminate());
  socket.on("close", () => joined?.then((player) => match.remove(player)));
  socket.on("message", (data) => {
    const message = parse(String(data));
    if (message?.type === "move") void joined?.then((player) => match.move(player, message));
    if (message?.type !== "join" || joined) return;
    const spot = { x: START.x + 5 * (match.players.size % 2), z: START.z + 4 * (match.players.size % 3) - 8 };
    joined = match.add(message.name.slice(0, LONGEST_NAME), message.team, spot).then(({ player, ticket }) => {
      send(socket, { type: "ticket", ticket, self: player });
      return player;
    });
  });
}

/** Serves the page, the game and its relay, on loopback. */
export async function startGame({ port = 5174, bots = true } = {}): Promise<{ url: string; close(): Promise<void> }> {
  const relay = await createRelay();
  const match = new Match(relay);
  const removeBots = bots ? await addBots(match) : undefined;
  const root = fileURLToPath(new URL("../page", import.meta.url));
  const site = await createServer({ root, configFile: false, logLevel: "warn", server: { host: "127.0.0.1", port } });
  await site.listen();

  const sockets = new WebSocketServer({ noServer: true, maxPayload: 1024 });
  (site.httpServer as Server).on("upgrade", (request, stream, head) => {
    if (request.url !== "/game") return;
    // Or any site that is open in the browser could ask for a ticket, and listen in.
    if (request.headers.origin !== `http://${request.headers.host}`) stream.destroy();
    else sockets.handleUpgrade(request, stream, head, (socket) => serve(socket, match));
  });
  const tick = setInterval(() => {
    for (const socket of sockets.clients) send(socket, { type: "players", players: [...match.players.values()] });
  }, TICK_MILLISECONDS);

  return {
    url: site.resolvedUrls?.local[0] as string,
    async close() {
      clearInterval(tick);
      for (const socket of sockets.clients) socket.terminate();
      await Promise.all([site.close(), removeBots?.()]);
      await relay.close();
    },
  };
}
