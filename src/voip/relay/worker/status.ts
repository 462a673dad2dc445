import { performance } from "node:perf_hooks";
import { getHeapStatistics } from "node:v8";
import type { PlayerStatus } from "../events.ts";
import type { RelayStats } from "../stats.ts";
import type { Station } from "./station.ts";

export function playersOf({ board, gateway, attendance }: Station): PlayerStatus[] {
  const now = performance.now();
  return Array.from(board.players.values(), ({ id, roomName, channels, room, speaking, muted, heard }) => {
    const session = gateway.sessions.get(id);
    return {
      id,
      room: roomName,
      channels: channels.names.filter((name) => name !== null),
      state: session ? "connected" : !room ? "absent" : attendance.has(id) ? "reconnecting" : "elsewhere",
      speaking,
      muted,
      hears: heard.filter(({ talker }) => now < talker.quietAt).map(({ talker }) => talker.id),
      ...(session && { transport: session.transport, roundTrip: session.roundTrip }),
    };
  });
}

export function statsOf({ board, gateway, pacer, shedder, stageMilliseconds }: Station): RelayStats {
  const { framesRelayed, deliveries } = board.counters;
  const { commands, route, send, presence } = stageMilliseconds;
  const { active, idle } = performance.eventLoopUtilization();
  let speaking = 0;
  for (const player of board.players.values()) if (player.speaking) speaking++;
  return {
    uptime: (active + idle) / 1000,
    players: board.players.size,
    connected: gateway.sessions.size,
    speaking,
    rooms: board.rooms.size,
    ...board.counters,
    recipientsPerFrame: framesRelayed > 0 ? deliveries / framesRelayed : 0,
    ...structuredClone(gateway.counters),
    bundleSeconds: board.bundler.period / 1000,
    busySeconds: (active - pacer.nappedMilliseconds) / 1000,
    talkerShare: shedder.share,
    stageSeconds: { commands: commands / 1000, route: route / 1000, send: send / 1000, presence: presence / 1000 },
    heapBytes: getHeapStatistics().used_heap_size,
    threads: { relay: { ...pacer.meter.stats } },
  };
}
