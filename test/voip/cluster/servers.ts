// Relays on this thread, joined by a real NATS server, with clients that need no sockets.
import { vi } from "vitest";
import { NatsBus } from "../../../src/voip/relay/cluster/bus.ts";
import { Cluster } from "../../../src/voip/relay/cluster/cluster.ts";
import { parseRelayOptions } from "../../../src/voip/relay/options.ts";
import { namesIn, parseSettings } from "../../../src/voip/relay/settings.ts";
import { RelayServer } from "../../../src/voip/relay/worker/server.ts";
import { aimOf, fingerprintOf } from "../../../src/voip/wire/control.ts";
import { FakeClient } from "../relay/router.ts";

let clusters = 0;
let lastStamp = 0;

/** The game's calls lie further apart than the relays' clocks can tell. */
export function nextMillisecond() {
  while (Date.now() <= lastStamp);
  lastStamp = Date.now() + 1;
}

export function openServer(options) {
  const server = new RelayServer(options);
  const { gateway } = server;
  const { sessions, records, events } = gateway;
  return {
    server,
    records,
    sessions,
    end: (player: string, reason) => gateway.endSession(sessions.get(player), { reason }, false),
    admit: (player: string, settings = {}) => server.admit(player, parseSettings(settings)),
    update: (player: string, settings, isOfVisit = false) =>
      server.update(player, parseSettings(settings), isOfVisit ? namesIn(settings) : []),
    connect(record): FakeClient {
      gateway.enforce(record);
      events.ticketRecord(record);
      const link = { admission: { record }, secretSentAt: Date.now(), tick() {}, end() {} };
      const session = Object.assign(new FakeClient({ now: 0 }), record, link);
      sessions.set(record.player, session);
      events.opened(session);
      return session;
    },
    sanction: (kind, player: string, until?: number) =>
      server.moderator.impose({ player, kind, until, stamp: Date.now() }),
    block: (player: string, ids: string[]) =>
      events.control(sessions.get(player), { type: "blocks", fingerprints: ids.map(fingerprintOf) }),
    speak(player: string, speaking: boolean) {
      const aim = aimOf({ channels: undefined, proximity: true });
      server.tracker.speaking(player, speaking, aim, Date.now());
    },
    say(player: string, fields = {}) {
      const frame = { sequence: 0, samplePosition: 0, first: false, last: false, amplitude: 1, opus: Uint8Array.of(1) };
      events.frame(sessions.get(player), { ...frame, channels: undefined, proximity: true, ...fields });
    },
  };
}

export async function openCluster(url: string, count: number, range = 30) {
  const cluster = { servers: [url], name: `test-${clusters++}` };
  const options = parseRelayOptions({ secret: "sixteen bytes or more", range, cluster });
  const relays = await Promise.all(
    Array.from({ length: count }, async () => {
      const [relay, bus] = [openServer(options), await NatsBus.open(cluster, () => {})];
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
