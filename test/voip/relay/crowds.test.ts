import { describe, expect, test } from "vitest";
import { Random } from "../../../src/dsp/random.ts";
import { Audibility } from "../../../src/voip/relay/routing/audibility.ts";
import { at, createRouter } from "./router.ts";

/** One listener at the origin, and talkers at these distances, who speak in rounds of 20 ms. */
function circle(distances: number[], options = {}) {
  const rig = createRouter(options);
  const listener = rig.join("me", { position: at(0) });
  for (const [i, distance] of distances.entries()) rig.join(`t${i}`, { position: at(distance), deafened: true });
  rig.pass(100);
  function round(amplitudes: Record<number, number | null> = {}) {
    for (const i of distances.keys()) if (amplitudes[i] !== null) rig.say(`t${i}`, { amplitude: amplitudes[i] ?? 0.2 });
    rig.pass(20);
    return listener.take().map(({ from }) => Number(from.slice(1)));
  }
  const rounds = (count: number, amplitudes = {}) => Array.from({ length: count }, () => round(amplitudes)).at(-1);
  return { ...rig, listener, round, rounds };
}

describe("the most audible talkers", () => {
  test("a listener gets the nearest 8 of 12, whoever began first", () => {
    const { rounds } = circle([29, 28, 27, 26, 8, 7, 6, 5, 4, 3, 2, 1]);
    expect(rounds(60)).toEqual([4, 5, 6, 7, 8, 9, 10, 11]);
  });

  test("in an overload a listener keeps the most important, unbroken, and gets the others back after it", () => {
    const { router, clock, update, rounds, round } = circle([1, 2, 3, 4, 5, 6, 7, 8]);
    update("t7", { priority: 1 });
    rounds(60);
    router.shareTalkers(3 / 8, clock.now);
    expect([round(), rounds(60)]).toEqual([
      [0, 1, 7],
      [0, 1, 7],
    ]);
    router.shareTalkers(1, clock.now);
    expect(round()).toEqual([0, 1, 2, 3, 4, 5, 6, 7]);
  });

  test("a shout from afar beats a whisper nearby", () => {
    expect(circle([2, 10], { maxTalkers: 1 }).rounds(3, { 0: 0.01, 1: 0.9 })).toEqual([1]);
  });

  test("priority wins at any level, and at once", () => {
    const { update, rounds, round } = circle([1, 29], { maxTalkers: 1 });
    expect(rounds(5, { 0: 1, 1: 0.001 })).toEqual([0]);
    update("t1", { priority: 1 });
    expect(round({ 0: 1, 1: 0.001 })).toContain(1);
    expect(rounds(100, { 0: 1, 1: 0.001 })).toEqual([1]);
  });

  test("two talkers who keep trading places by 2 dB never trade the stream", () => {
    const { router, update, round } = circle([10, 10], { maxTalkers: 1 });
    for (let i = 0; i < 500; i++) {
      update("t1", { position: at(i % 14 < 7 ? 8 : 12.5) });
      expect(round()).toEqual([0]);
    }
    expect(router.counters.displacements).toBe(0);
  });

  test("6 dB takes a stream after its first second, and the newcomer's speech is marked as beginning", () => {
    const { listener, say, rounds, round } = circle([10, 5], { maxTalkers: 1 });
    expect(rounds(50)).toEqual([0]);
    say("t1", { amplitude: 0.2 });
    expect(listener.take()).toMatchObject([{ from: "t1", first: true }]);
    expect(round()).toEqual([1]);
  });

  test("a stream is free after its talker's last frame, or 250 ms without any", () => {
    const ended = circle([1, 20], { maxTalkers: 1 });
    ended.rounds(5);
    ended.say("t0", { last: true });
    expect(ended.round({ 0: null })).toEqual([0, 1]);

    const cutOff = circle([1, 20], { maxTalkers: 1 });
    cutOff.rounds(5);
    expect(cutOff.rounds(12, { 0: null })).toEqual([]);
    expect(cutOff.round({ 0: null })).toEqual([1]);
  });

  test("a talker whom the listener has muted gives way at once, whatever their priority, and gets only a free place", () => {
    const { router, update, round, rounds } = circle([1, 29], { maxTalkers: 1 });
    update("t0", { priority: 9 });
    expect(rounds(5)).toEqual([0]);
    router.ensure("me").mutedTalkers = new Set([router.ensure("t0").number]);
    expect([round().at(-1), rounds(100), rounds(20, { 1: null }), round().at(-1)]).toEqual([1, [1], [0], 1]);
  });

  test("a listener's own limit can rise and fall", () => {
    const { update, rounds } = circle([1, 2, 4, 8], { maxTalkers: 2 });
    expect(rounds(2)).toEqual([0, 1]);
    update("me", { maxTalkers: 4 });
    expect(rounds(1)).toEqual([0, 1, 2, 3]);
    update("me", { maxTalkers: 1 });
    expect(rounds(1)).toEqual([0]);
  });
});

/** A fifth of the players talk, each at a phase of its own, and all walk. There are 60 square metres for each. */
function crowd(players: number, readsNews = false) {
  const rig = createRouter({ readsNews });
  const random = new Random();
  random.seed(players, 0);
  const side = Math.sqrt(60 * players);
  const places = Array.from({ length: players }, () => at(side * random.next(), side * random.next()));
  const clients = places.map((position, i) => rig.join(`p${i}`, { position }));
  function run(milliseconds: number, talkers = players / 5) {
    for (let step = 0; step < milliseconds; step++) {
      for (let i = step % 20; i < talkers; i += 20) rig.say(`p${i}`);
      for (let i = step % 100; i < players; i += 100) {
        places[i] = at(places[i].x + random.next() - 0.5, places[i].z + random.next() - 0.5);
        rig.update(`p${i}`, { position: places[i] });
      }
      rig.pass(1);
    }
    return clients.map((client) => client.bundles.splice(0));
  }
  return { ...rig, clients, run };
}

const waitsIn = (bundles) => bundles.flatMap(({ sentAt, frames }) => frames.map(({ queuedAt }) => sentAt - queuedAt));

describe("crowds", () => {
  test("frames leave at once while idle, in bundles under load, and at once again afterwards", () => {
    const { run } = crowd(200);
    expect(new Set(waitsIn(run(300, 1).flat()))).toEqual(new Set([0]));

    run(300);
    const loaded = run(1000);
    const waits = waitsIn(loaded.flat());
    expect(waits.reduce((a, b) => Math.max(a, b))).toBeLessThanOrEqual(20);
    expect(waits.length / loaded.flat().length).toBeGreaterThan(6);
    for (const bundles of loaded) expect(waitsIn(bundles).length).toBeLessThanOrEqual(8 * 52);

    run(1300, 0);
    expect(new Set(waitsIn(run(100, 1).flat()))).toEqual(new Set([0]));
  });

  test("sends are spread evenly when everybody hears the same talkers, even after a stall", () => {
    const { router, clock, join, say, pass } = createRouter({ readsNews: false });
    const clients = Array.from({ length: 400 }, (_, i) => join(`p${i}`, { channels: ["all"] }));
    const sent = () => clients.flatMap((client) => client.bundles.splice(0)).length;
    const counts = Array.from({ length: 300 }, (_, step) => {
      if (step % 20 < 4) say(`p${step % 20}`);
      pass(1);
      return sent();
    });
    // A quarter of them every 5 ms.
    expect(counts.slice(200).filter(Boolean)).toEqual(new Array(20).fill(100));

    say("p0");
    clock.now += 75;
    const backlog = [];
    while (router.bundler.dueAt < Number.POSITIVE_INFINITY) {
      router.bundler.sendDue(clock.now++);
      backlog.push(sent());
    }
    expect(Math.max(...backlog)).toBe(100);
    expect(clients.flatMap(({ queued }) => queued)).toEqual([]);
  });

  test("the backlog after a stall is bundled, though the stall looked like a lull", () => {
    const { run, pass, say, clients } = crowd(200);
    run(300);
    for (let i = 0; i < 2; i++) pass(400);
    for (const client of clients) client.bundles.length = 0;
    expect(say("p0")).toBeGreaterThan(0);
    expect(clients.flatMap(({ bundles }) => bundles)).toEqual([]);
  });

  test("the pairs that are looked at for each player do not grow with the crowd", () => {
    const { measure } = Audibility.prototype;
    let pairs = 0;
    Audibility.prototype.measure = function (...args) {
      pairs++;
      return measure.apply(this, args);
    };
    const [small, large] = [250, 1000].map((players) => {
      pairs = 0;
      crowd(players).run(200);
      return pairs / players;
    });
    Audibility.prototype.measure = measure;
    expect(large / small).toBeLessThan(1.25);
  });

  test("in a channel of 600 a mute holds from the next frame, and a newcomer hears within 10", () => {
    const { join, update, say, pass } = createRouter({ readsNews: false });
    for (let i = 0; i < 600; i++) join(`p${i}`, { channels: ["all"] });
    expect(say("p0")).toBe(599);
    update("p1", { channels: [] });
    expect(say("p0")).toBe(598);
    join("late", { channels: ["all"] });
    const counts = Array.from({ length: 10 }, () => {
      pass(20);
      return say("p0");
    });
    expect(counts.at(-1)).toBe(599);
    update("p0", { muted: true });
    expect(say("p0")).toBe(0);
  });

  test("a big room's news is batched, and none is lost", () => {
    const { router, clients, pass, update } = crowd(200, true);
    for (let i = 0; i < 200; i++) update(`p${i}`, { channels: ["all"] });
    pass(200);
    const before = clients[0].controlMessages;
    for (let i = 0; i < 200; i++) {
      router.setSpeaking(router.ensure(`p${i}`), true, 1);
      pass(5);
    }
    pass(200);
    expect(clients[0].controlMessages - before).toBeLessThanOrEqual(11);
    expect(clients[0].speakers).toHaveLength(199);
  });

  test("an overloaded relay sends news less often, and still all of it", () => {
    const { router, clock, join, update, pass } = createRouter();
    const me = join("me", { position: at(0) });
    function messagesInThreeSeconds() {
      const before = me.controlMessages;
      for (let x = 1; x <= 300; x++) {
        update("me", { position: at(x) });
        pass(10);
      }
      return me.controlMessages - before;
    }
    expect(messagesInThreeSeconds()).toBe(30);
    router.shareTalkers(0.25, clock.now);
    expect(messagesInThreeSeconds()).toBe(7);
    pass(450);
    expect(me.position.x).toBe(300);
  });

  test("a client is told its own player's position and moves, until it has no use for them", () => {
    const { router, join, update, pass } = createRouter();
    const me = join("me", { position: at(500) });
    const afterMove = (x: number) => {
      update("me", { position: at(x) });
      pass(100);
      return me.position.x;
    };
    expect([me.position.x, afterMove(501)]).toEqual([500, 501]);
    router.ensure("me").wantsPosition = false;
    expect(afterMove(502)).toBe(501);
  });

  test("a listener who walks up to a loudspeaker learns where it has moved", () => {
    const { join, update, pass } = createRouter();
    const far = join("far", { position: at(500) });
    join("dj", { loudspeakers: [{ position: at(0) }] });
    pass(200);
    update("dj", { loudspeakers: [{ position: at(100) }] });
    const known = () => [...far.roster.values()].find(({ id }) => id === "dj").loudspeakers[0].position;
    pass(200);
    expect(known()).toEqual(at(0));
    update("far", { position: at(135) });
    pass(200);
    expect(known()).toEqual(at(100));
  });
});
