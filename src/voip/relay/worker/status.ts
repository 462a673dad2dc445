// The relay's answers to `players` and `stats`.
import { performance } from "node:perf_hooks";
import { getHeapStatistics } from "node:v8";
import type { RelayStats } from "../stats.ts";
import type { PlayerStatus } from "../types.ts";
import type { RelayServer } from "./server.ts";

export function playersOf({ router, gateway, tracker }: RelayServer): PlayerStatus[] {
  const now = performance.now();
  return Array.from(router.players.values(), ({ id, roomName, channels, isPresent, speaking, isMuted, heard }) => {
    const session = gateway.sessions.get(id);
    const presentState = session ? "connected" : tracker.visits.has(id) ? "reconnecting" : "elsewhere";
    return {
      id,
      room: roomName,
      channels: channels.names.filter((name) => name !== null),
      state: isPresent ? presentState : session ? "waiting" : "absent",
      speaking,
      muted: isMuted,
      hears: heard.filter(({ talker }) => now < talker.quietAt).map(({ talker }) => talker.id),
      ...(session && { transport: session.transport, roundTrip: session.roundTrip }),
    };
  });
}

export function statsOf({ router, gateway, scheduler, shedder, stageMilliseconds }: RelayServer): RelayStats {
  const { framesRelayed, deliveries } = router.counters;
  const { commands, route, send, presence } = stageMilliseconds;
  const { active, idle } = performance.eventLoopUtilization();
  let speaking = 0;
  for (const player of router.players.values()) if (player.speaking) speaking++;
  return {
    uptime: (active + idle) / 1000,
    players: router.players.size,
    connected: gateway.sessions.size,
    speaking,
    rooms: router.rooms.size,
    ...router.counters,
    recipientsPerFrame: framesRelayed > 0 ? deliveries / framesRelayed : 0,
    ...structuredClone(gateway.counters),
    bundleSeconds: router.bundler.period / 1000,
    busySeconds: (active + idle - scheduler.idleMilliseconds) / 1000,
    talkerShare: shedder.share,
    stageSeconds: { commands: commands / 1000, route: route / 1000, send: send / 1000, presence: presence / 1000 },
    heapBytes: getHeapStatistics().used_heap_size,
    threads: { relay: { ...scheduler.meter.stats } },
  };
}
