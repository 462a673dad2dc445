// Relays on this thread, joined by a real NATS server, with clients that need no sockets.
import { vi } from "vitest";
import { outdates, TicketRecords } from "../../../src/voip/link/gateway/tickets.ts";
import type { GatewayEvents } from "../../../src/voip/link/gateway/types.ts";
import { onTick } from "../../../src/voip/link/ticker.ts";
import { NatsBus } from "../../../src/voip/relay/cluster/bus.ts";
import { Cluster } from "../../../src/voip/relay/cluster/cluster.ts";
import { checkRelayOptions } from "../../../src/voip/relay/options.ts";
import { checkSettings } from "../../../src/voip/relay/settings.ts";
import { RelayServer } from "../../../src/voip/relay/worker/server.ts";
import { FakeClient } from "../relay/router.ts";

let clusters = 0;
let lastStamp = 0;

/** The game's calls lie further apart than the relays' clocks can tell. */
export function nextMillisecond() {
  while (Date.now() <= lastStamp);
  lastStamp = Date.now() + 1;
}

export async function openServer(options) {
  const records = new TicketRecords();
  const sessions = new Map();
  let events: GatewayEvents;
  function end(player: string, reason) {
    const session = sessions.get(player);
    if (sessions.delete(player)) events.closed(session, reason);
  }
  function enforce(record) {
    const session = records.merge(record) && sessions.get(record.player);
    if (session) end(record.player, outdates(record, session.record).reason);
  }
  function announce(record) {
    enforce(record);
    events.ticketRecord(record);
  }
  const server = await RelayServer.open(options, async (given) => {
    events = given;
    return {
      sessions,
      clock: records.clock,
      revoke: (player) => announce({ player, issuedAt: records.stamp(player), holder: null, attempt: 0 }),
      mergeTicketRecord: enforce,
      ticketRecordOf: (player) => records.recordOf(player),
      // A gateway keeps the ticker going, which the cluster times silences by.
      close: onTick(() => {}),
    } as never;
  });
  return {
    server,
    records,
    sessions,
    end,
    update: (player: string, settings) => server.update(player, checkSettings(settings)),
    connect(record): FakeClient {
      announce(record);
      const session = Object.assign(new FakeClient({ now: 0 }), { player: record.player, record });
      sessions.set(record.player, session);
      events.opened(session);
      return session;
    },
    say(player: string, fields = {}) {
      const frame = { sequence: 0, samplePosition: 0, first: false, last: false, amplitude: 1, opus: Uint8Array.of(1) };
      events.frame(sessions.get(player), { ...frame, channels: undefined, proximity: true, ...fields });
    },
  };
}

export async function openCluster(url: string, count: number, range = 30) {
  const cluster = { servers: [url], name: `test-${clusters++}` };
  const options = checkRelayOptions({ secret: "sixteen bytes or more", range, cluster });
  const relays = await Promise.all(
    Array.from({ length: count }, async () => {
      const [relay, bus] = [await openServer(options), await NatsBus.open(cluster, () => {})];
      const subscribe = vi.spyOn(bus, "subscribe");
      const joined = new Cluster(relay.server, bus, options, () => {});
      const [inbox] = subscribe.mock.calls.find(([subject]) => subject.includes(".relay."));
      return { ...relay, bus, inbox, cluster: joined };
    }),
  );
  /** Resolves when all that was said so far has been heard, and the answers to that too. */
  async function settle(rounds = 2) {
    for (let round = 0; round < rounds; round++) {
      await new Promise(setImmediate);
      for (const _ of ["sent", "received"]) await Promise.all(relays.map(({ bus }) => bus.flush()));
    }
  }
  await settle();
  const close = () => Promise.all(relays.flatMap(({ cluster, server }) => [cluster.close(), server.close()]));
  return { name: cluster.name, options, relays, settle, close };
}

/** The first connection of a new client. */
export function newClient(player: string) {
  nextMillisecond();
  return { player, issuedAt: Date.now(), holder: String(Date.now()).padStart(22, "c"), attempt: 1 };
}
