import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { NatsBus } from "../../../src/voip/relay/cluster/bus.ts";
import { Cluster } from "../../../src/voip/relay/cluster/cluster.ts";
import { available } from "../../support/requirements.ts";
import { channels, IDS, id, place, RANGE, seldom, settings } from "../relay/arbitraries.ts";
import { at } from "../relay/router.ts";
import { newClient, nextMillisecond, openCluster, openServer } from "./servers.ts";
import { openNats } from "./support.ts";

const hasNats = available("nats-server");

const relay = fc.nat(2);
const room = fc.constantFrom("hall", "hall", "hall", "hall.>", "* \r\n");
const farPlace = place.map(({ x, y, z }) => ({ x: 2 * x, y, z: 2 * z }));
const loudspeakers = farPlace.map((position) => [{ id: "a", position, range: 45 }]);
const update = (settings: fc.Arbitrary<object>) => fc.record({ does: fc.constant("update"), id, relay, settings });
const step = fc.oneof(
  { weight: 5, arbitrary: fc.record({ does: fc.constantFrom("join", "join", "move"), id, relay }) },
  { weight: 1, arbitrary: fc.record({ does: fc.constantFrom("leave", "lose", "kick", "remove"), id, relay }) },
  { weight: 1, arbitrary: fc.record({ does: fc.constant("admit"), id, relay }) },
  { weight: 2, arbitrary: update(settings) },
  { weight: 3, arbitrary: update(fc.record({ position: fc.oneof(place, farPlace) })) },
  { weight: 2, arbitrary: update(fc.oneof(fc.record({ channels }), fc.record({ room }), fc.record({ loudspeakers }))) },
  { weight: 1, arbitrary: fc.record({ does: fc.constant("block"), id, ids: fc.subarray(IDS, { maxLength: 2 }) }) },
  { weight: 1, arbitrary: fc.record({ does: fc.constant("mute"), id, relay, until: fc.constantFrom(0, undefined) }) },
  { weight: 1, arbitrary: fc.record({ does: fc.constant("speak"), id, speaking: fc.boolean() }) },
  {
    weight: 2,
    arbitrary: fc.record({
      does: fc.constant("check"),
      hints: fc.option(channels.map((list) => list.map((each) => each.name ?? each))),
      proximity: seldom.map((not) => !not),
    }),
  },
);

test.runIf(hasNats)("who hears whom on three relays is the same as on one", { timeout: 120_000 }, async () => {
  const url = (await openNats()).url;
  const crossed = { channels: 0, position: 0, loudspeakers: 0, nothing: 0 };
  const steps = fc.array(step, { minLength: 50, maxLength: 70, size: "max" });
  const property = fc.asyncProperty(steps, async (steps) => {
    const { relays, options, settle, close } = await openCluster(url, 3, RANGE);
    const lone = openServer(options);
    const records = new Map();
    const homeOf = (id: string) => relays.find(({ sessions }) => sessions.has(id));

    async function check(hints: string[] | null, proximity: boolean) {
      const ids = [...lone.sessions.keys()].sort();
      expect(relays.flatMap(({ sessions }) => [...sessions.keys()]).sort()).toEqual(ids);
      const rosters = (placeOf) =>
        ids.map((id) => {
          placeOf(id).server.router.sendPresence(Number.POSITIVE_INFINITY);
          const { room, roster } = placeOf(id).sessions.get(id);
          return [id, room, [...roster.values()].map(({ id, speaking }) => [id, speaking]).sort()];
        });
      // A relay that is new to a room learns who is speaking with the next heartbeat.
      await expect.poll(() => rosters(homeOf), { interval: 10, timeout: 10_000 }).toEqual(rosters(() => lone));
      for (const id of ids) {
        for (const where of [lone, homeOf(id)]) {
          const slots = where.sessions.get(id).channels;
          where.say(id, { proximity, channels: hints?.map((name) => slots.indexOf(name)).filter((slot) => slot >= 0) });
        }
      }
      await settle(1);
      const heardBy = (client) => {
        client.flush();
        const frames = client.take().map(({ first, ...routes }) => routes);
        return frames.sort((a, b) => a.from.localeCompare(b.from));
      };
      for (const id of ids) {
        const heard = heardBy(homeOf(id).sessions.get(id));
        expect(heard).toEqual(heardBy(lone.sessions.get(id)));
        for (const talker of ids.filter((talker) => homeOf(talker) !== homeOf(id))) {
          const frame = heard.find(({ from }) => from === talker) ?? { nothing: true };
          for (const route in crossed) if (frame[route]) crossed[route]++;
        }
      }
    }

    try {
      for (const id of IDS) for (const where of [lone, relays[0]]) where.admit(id, { position: at(0), room: "hall" });
      await settle();
      for (const step of steps) {
        nextMillisecond();
        const { does, id } = step;
        if (does === "check") await check(step.hints, step.proximity);
        else if (does === "join") records.set(id, newClient(id));
        else if (does === "move" && records.has(id)) records.set(id, { ...records.get(id), attempt: Date.now() });
        else if (does === "kick" || does === "remove" || does === "leave") records.delete(id);
        for (const [where, home] of [
          [lone, lone.sessions.has(id) ? lone : undefined],
          [relays[step.relay], homeOf(id)],
        ]) {
          if (does === "update") where.update(id, step.settings);
          else if (does === "kick" || does === "remove") where.server[does](id);
          else if (does === "leave" || does === "lose") home?.end(id, does === "lose" ? "lost" : "left");
          else if (does === "speak") home?.speak(id, step.speaking);
          else if (does === "block") home?.block(id, step.ids);
          else if (does === "mute") where.sanction("mute", id, step.until);
          else if (does === "admit") where.admit(id, { room: "hall", position: at(0) });
          else if (records.has(id)) where.connect(records.get(id));
        }
        await settle();
      }
      await check(null, true);
      for (const { cluster } of relays) expect(cluster.stats).toMatchObject({ junk: 0, strayFrames: 0, peers: 2 });
    } finally {
      await Promise.all([close(), lone.server.close()]);
    }
  });
  await fc.assert(property, { seed: 8, numRuns: 20, endOnFailure: true });
  for (const count of Object.values(crossed)) expect(count).toBeGreaterThan(30);
});

test.runIf(hasNats)("a relay receives only what its listeners may hear", async () => {
  const { relays, settle, close } = await openCluster((await openNats()).url, 2);
  onTestFinished(async () => void (await close()));
  const [west, east] = relays;
  west.admit("ann", { position: at(0), channels: ["red"] });
  west.admit("bob", { position: at(500), channels: ["blue"] });
  await settle();
  west.connect(newClient("ann"));
  east.connect(newClient("bob"));
  async function arrivalsAfter(player: string, settings: object) {
    west.update(player, settings);
    await settle();
    const arrivals = () => east.cluster.stats.framesIn + east.cluster.stats.strayFrames;
    const before = arrivals();
    west.say("ann");
    await settle(1);
    return arrivals() - before;
  }
  expect(await arrivalsAfter("bob", {})).toBe(0);
  expect(await arrivalsAfter("bob", { position: at(29) })).toBe(1);
  expect(await arrivalsAfter("bob", { channels: ["red"] })).toBe(1);
  expect(await arrivalsAfter("ann", { muted: true })).toBe(0);
  expect(await arrivalsAfter("ann", { muted: false })).toBe(1);
  expect(await arrivalsAfter("bob", { deafened: true })).toBe(0);
  expect(await arrivalsAfter("bob", { deafened: false, room: ">" })).toBe(0);
  expect(await arrivalsAfter("bob", { room: "default", position: at(500), channels: ["*", ">"] })).toBe(0);
  expect(await arrivalsAfter("ann", { range: 1000 })).toBe(1);
  expect(await arrivalsAfter("ann", { range: 30, loudspeakers: [{ position: at(510) }] })).toBe(1);
  expect(await arrivalsAfter("ann", { loudspeakers: [{ position: at(250) }] })).toBe(0);
  expect(await arrivalsAfter("bob", { spectator: true })).toBe(1);
  east.end("bob", "left");
  expect(await arrivalsAfter("ann", {})).toBe(0);
  expect(east.cluster.stats.subscriptions).toBe(0);
});

test.runIf(hasNats)("a kick and a mute that reached only one relay before theirs died get to the rest", async () => {
  const { relays, settle, close } = await openCluster((await openNats()).url, 3);
  onTestFinished(async () => void (await close()));
  const [dying, told, missed] = relays;
  for (const id of ["ann", "bob"]) missed.admit(id);
  for (const id of ["ann", "bob"]) missed.connect(newClient(id));
  await expect.poll(() => relays.map(({ cluster }) => cluster.stats.catchUps), { timeout: 10_000 }).toEqual([2, 2, 2]);
  const publish = dying.bus.publish.bind(dying.bus);
  const lastWords: Uint8Array[] = [];
  dying.bus.publish = (_subject, bytes) => lastWords.push(bytes);
  nextMillisecond();
  dying.server.kick("ann");
  dying.update("bob", { muted: true });
  await settle();
  for (const bytes of lastWords) publish(told.inbox, bytes);
  await settle();
  const view = ({ server }) => [server.router.players.get("ann").isPresent, server.router.players.get("bob").muted];
  expect([view(told), view(missed)]).toEqual([
    [false, true],
    [true, false],
  ]);
  await expect.poll(() => view(missed), { timeout: 15_000 }).toEqual([false, true]);
});

async function openPair() {
  const pair = await openCluster((await openNats()).url, 2);
  onTestFinished(async () => void (await pair.close()));
  await expect
    .poll(() => pair.relays.map(({ cluster }) => cluster.stats.catchUps), { timeout: 10_000 })
    .toEqual([1, 1]);
  return pair;
}

/** Ann talks at one relay, and Bob listens at the other. */
async function openCall(annsSettings: object) {
  const { relays, settle } = await openPair();
  const [west, east] = relays;
  west.admit("ann", annsSettings);
  west.admit("bob", { channels: ["red"] });
  await settle();
  west.connect(newClient("ann"));
  const bob = east.connect(newClient("bob"));
  return async function heardAfter(player: string, settings: object) {
    west.update(player, settings);
    await settle();
    east.server.router.sendPresence(Number.POSITIVE_INFINITY);
    west.say("ann");
    await settle(1);
    return bob.take();
  };
}

test.runIf(hasNats)(
  "a voice that carries across the map also reaches a listener who has only its channel",
  async () => {
    const heardAfter = await openCall({ channels: ["red"], position: at(0), range: 1000 });
    expect(await heardAfter("bob", {})).toMatchObject([{ from: "ann", channels: ["red"] }]);
  },
);

test.runIf(hasNats)("speech that a relay takes up midway is marked as beginning, as on one relay", async () => {
  const heardAfter = await openCall({ channels: ["red"] });
  await heardAfter("ann", {});
  expect(await heardAfter("ann", {})).toMatchObject([{ first: false }]);
  for (const [player, setting] of Object.entries({ ann: "muted", bob: "deafened" })) {
    expect(await heardAfter(player, { [setting]: true })).toEqual([]);
    expect(await heardAfter(player, { [setting]: false })).toMatchObject([{ first: true }]);
    expect(await heardAfter(player, {})).toMatchObject([{ first: false }]);
  }
});

test.runIf(hasNats).for([0, 1])(
  "an update that a goodbye overtook gives no right to a visit at relay %i",
  async (index) => {
    const { relays, settle } = await openPair();
    const [west, east] = relays;
    west.admit("ann");
    east.connect(newClient("ann"));
    await settle();
    east.end("ann", "left");
    await settle();
    west.update("ann", { spectator: true, range: 9000, muted: true }, true);
    west.update("ann", { room: "next" });
    await settle();
    relays[index].admit("ann");
    await settle();
    for (const { server } of relays) {
      expect(server.router.players.get("ann")).toMatchObject({
        spectator: false,
        range: 30,
        muted: true,
        roomName: "next",
      });
    }
  },
);

test.runIf(hasNats)("a relay that is catching up lets nobody in on a part of their settings", async () => {
  const { relays, settle } = await openPair();
  const [west, east] = relays;
  const arrivals = [];
  east.server.observers.add({
    changed: (event, { roomName, muted }) => event === "joined" && arrivals.push({ roomName, muted }),
  });
  east.connect(newClient("troll"));
  const outage = vi.spyOn(west.bus, "publish").mockImplementation(() => {});
  west.update("troll", { room: "hall", muted: true });
  east.update("troll", { priority: 1 });
  await new Promise(setImmediate);
  outage.mockRestore();
  west.update("troll", { position: at(1) });
  west.server.update("troll", { admitted: true });
  await settle();
  await expect.poll(() => arrivals, { timeout: 10_000 }).toHaveLength(1);
  expect(arrivals).toEqual([{ roomName: "hall", muted: true }]);
  expect(east.server.router.players.get("troll").position).toEqual(at(1));
});

test.runIf(hasNats)("a relay does not take over a removal that has outlived every ticket", async () => {
  const { relays, settle } = await openPair();
  const [west, east] = relays;
  const clock = vi.spyOn(west.records, "stamp").mockReturnValue(Date.now() - 26 * 3_600_000);
  west.server.remove("old");
  clock.mockRestore();
  west.server.remove("new");
  await settle();
  expect(["old", "new"].filter((id) => east.server.gateway.records.recordOf(id))).toEqual(["new"]);
});

test.runIf(hasNats)("a kick voids an unused ticket from a relay whose clock is ahead", async () => {
  const { relays, settle } = await openPair();
  const [west, east] = relays;
  const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 30_000);
  for (let n = 0; n < 5; n++) west.records.stamp("another");
  const issuedAt = west.records.stamp("cheat");
  west.update("cheat", {});
  clock.mockRestore();
  await settle();
  east.server.kick("cheat");
  await settle();
  const wish = { ...newClient("cheat"), issuedAt };
  expect(relays.map(({ records }) => records.refusalOf(wish)?.reason)).toEqual(["revoked", "revoked"]);
});

test.runIf(hasNats).for([
  ["answers", () => true, 0],
  ["dies", () => false, 1],
  ["never answers", (subject: string) => subject.endsWith(".all"), 1],
] as const)(
  "a relay that starts warns unless it has caught up, when the other %s",
  { timeout: 60_000 },
  async ([, passes, count]) => {
    const { relays, options, close } = await openCluster((await openNats()).url, 1);
    const [{ bus: oldBus }] = relays;
    const publish = oldBus.publish.bind(oldBus);
    const [{ server }, bus] = [openServer(options), await NatsBus.open(options.cluster, () => {})];
    const warn = vi.fn();
    const starting = new Cluster(server, bus, options, warn);
    onTestFinished(async () => void (await Promise.all([close(), starting.close(), server.close()])));
    // It is heard of, and has not answered yet.
    oldBus.publish = (subject, bytes) => subject.endsWith(".all") && publish(subject, bytes);
    await vi.waitUntil(() => starting.stats.peers === 1, { timeout: 10_000 });
    oldBus.publish = (subject, bytes) => passes(subject) && publish(subject, bytes);
    await starting.catchUp();
    expect(warn.mock.calls).toEqual(Array(count).fill([expect.stringMatching(/before it had learned/)]));
  },
);
