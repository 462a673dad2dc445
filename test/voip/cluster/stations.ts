// Relays on this thread, joined by a real NATS server, with clients that need no sockets.
import { vi } from "vitest";
import type { GatewayEvents } from "../../../src/voip/link/gateway-types.ts";
import { Ledger, outdates } from "../../../src/voip/link/node/gateway/ledger.ts";
import { onTick } from "../../../src/voip/link/ticker.ts";
import { Bus } from "../../../src/voip/relay/cluster/bus.ts";
import { Cluster } from "../../../src/voip/relay/cluster/cluster.ts";
import { checkRelayOptions } from "../../../src/voip/relay/options.ts";
import { checkSettings } from "../../../src/voip/relay/settings.ts";
import { Station } from "../../../src/voip/relay/worker/station.ts";
import { FakeClient } from "../relay/board.ts";

let clusters = 0;
let lastStamp = 0;

/** The game's calls lie further apart than the relays' clocks can tell. */
export function nextMillisecond() {
  while (Date.now() <= lastStamp);
  lastStamp = Date.now() + 1;
}

export async function openStation(options) {
  const ledger = new Ledger();
  const sessions = new Map();
  let events: GatewayEvents;
  function end(player: string, reason) {
    const session = sessions.get(player);
    if (sessions.delete(player)) events.closed(session, reason);
  }
  function enforce(record) {
    const session = ledger.merge(record) && sessions.get(record.player);
    if (session) end(record.player, outdates(record, session.record).reason);
  }
  function announce(record) {
    enforce(record);
    events.ticketRecord(record);
  }
  const station = await Station.open(options, async (given) => {
    events = given;
    return {
      sessions,
      clock: ledger.clock,
      revoke: (player) => announce({ player, issuedAt: ledger.stamp(player), holder: null, attempt: 0 }),
      mergeTicketRecord: enforce,
      ticketRecordOf: (player) => ledger.recordOf(player),
      // A gateway keeps the ticker going, which the cluster times silences by.
      close: onTick(() => {}),
    } as never;
  });
  return {
    station,
    ledger,
    sessions,
    end,
    update: (player: string, settings) => station.update(player, checkSettings(settings)),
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
      const [relay, bus] = [await openStation(options), await Bus.open(cluster, () => {})];
      const subscribe = vi.spyOn(bus, "subscribe");
      const joined = new Cluster(relay.station, bus, options, () => {});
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
  const close = () => Promise.all(relays.flatMap(({ cluster, station }) => [cluster.close(), station.close()]));
  return { name: cluster.name, options, relays, settle, close };
}

/** The first connection of a new client. */
export function newClient(player: string) {
  nextMillisecond();
  return { player, issuedAt: Date.now(), holder: String(Date.now()).padStart(22, "c"), attempt: 1 };
}
