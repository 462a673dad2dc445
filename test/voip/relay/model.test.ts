import fc from "fast-check";
import { expect, test } from "vitest";
import { channels, hints, IDS, id, place, RANGE, seldom, settings } from "./arbitraries.ts";
import { createRouter, type FakeClient } from "./router.ts";

const step = fc.oneof(
  { weight: 3, arbitrary: fc.record({ does: fc.constant("join"), id }) },
  { weight: 1, arbitrary: fc.record({ does: fc.constantFrom("leave", "forget", "lose"), id }) },
  { weight: 2, arbitrary: fc.record({ does: fc.constant("update"), id, settings }) },
  { weight: 3, arbitrary: fc.record({ does: fc.constant("update"), id, settings: fc.record({ position: place }) }) },
  { weight: 1, arbitrary: fc.record({ does: fc.constant("update"), id, settings: fc.record({ channels }) }) },
  { weight: 2, arbitrary: fc.record({ does: fc.constant("speak"), id, speaking: fc.boolean() }) },
  { weight: 3, arbitrary: fc.record({ does: fc.constant("check"), hints, proximity: seldom.map((not) => !not) }) },
);

const newcomer = (id: string) => ({
  ...{ id, room: "hall", channels: [], position: null, range: RANGE, loudspeakers: [], blocked: [] },
  ...{ muted: false, deafened: false, spectator: false, present: false, speaking: false },
  client: undefined as FakeClient | undefined,
});

const within = (a, b, range) =>
  a && b && range > 0 && (a.x - b.x) ** 2 + (a.y - b.y) ** 2 + (a.z - b.z) ** 2 <= range ** 2;

/** The rules, with no index and no memory. */
function expected(talker, listener, wished: string[], proximity: boolean) {
  if (talker === listener || talker.room !== listener.room || talker.muted || talker.spectator) return [];
  if (listener.deafened || listener.blocked.includes(talker.id)) return [];
  const shared = wished.filter((name) => talker.channels.includes(name) && listener.channels.includes(name)).sort();
  const near = proximity ? talker.loudspeakers.filter((l) => within(l.position, listener.position, l.range)) : [];
  const routes = {
    channels: shared.length > 0 || listener.spectator ? shared : undefined,
    position: proximity && within(talker.position, listener.position, talker.range) ? talker.position : undefined,
    loudspeakers: near.length > 0 ? near.map((each) => each.id).sort() : undefined,
  };
  return Object.values(routes).some(Boolean) ? [{ from: talker.id, ...routes }] : [];
}

test("after random joins, leaves, moves and channel changes, who hears whom matches a simple model", () => {
  const seen = { channels: 0, position: 0, loudspeakers: 0, nothing: 0 };
  const property = fc.property(fc.array(step, { minLength: 30, maxLength: 90, size: "max" }), (steps) => {
    const { router, update, join, say, pass } = createRouter({ range: RANGE });
    const world = new Map(IDS.map((id) => [id, newcomer(id)]));
    for (const id of IDS) update(id, { room: "hall" });

    function check(hints: number[] | undefined, proximity: boolean) {
      pass(200);
      const present = [...world.values()].filter((player) => player.present);
      const listeners = present.filter((player) => player.client);
      for (const listener of listeners) {
        const others = present.filter((p) => p.room === listener.room && (!p.spectator || p === listener));
        const known = [...listener.client.roster.values()].map(({ id, speaking }) => [id, speaking]).sort();
        expect(known).toEqual(others.map((p) => [p.id, p.speaking && !p.muted && !p.spectator]));
      }
      // One who has no client stands for a talker at another relay.
      for (const talker of present) {
        const slots = talker.client ? hints : undefined;
        const wished = slots ? [...new Set(slots.map((slot) => talker.client.channels[slot]))] : talker.channels;
        say(talker.id, { channels: slots, proximity });
        for (const listener of listeners) {
          const heard = listener.client.take().map(({ first, ...routes }) => routes);
          expect(heard).toEqual(expected(talker, listener, wished, proximity));
          if (heard.length === 0) seen.nothing++;
          for (const route of ["channels", "position", "loudspeakers"]) if (heard[0]?.[route]) seen[route]++;
        }
      }
    }

    for (const step of steps) {
      if (step.does === "check") {
        check(step.hints, step.proximity);
        continue;
      }
      const [model, player] = [world.get(step.id), router.ensure(step.id)];
      if (step.does === "join") {
        Object.assign(model, { present: true, client: join(step.id) });
      } else if (step.does === "update") {
        update(step.id, step.settings);
        Object.assign(model, step.settings);
      } else if (step.does === "speak") {
        router.setSpeaking(player, step.speaking);
        model.speaking = model.present && step.speaking;
      } else if (step.does === "lose") {
        router.join(player, undefined);
        Object.assign(model, { present: true, client: undefined });
      } else if (step.does === "leave") {
        router.leave(player);
        Object.assign(model, { present: false, speaking: false, client: undefined });
      } else {
        router.forget(player);
        update(step.id, { room: "hall" });
        Object.assign(model, newcomer(step.id));
      }
    }
    check(undefined, true);
    for (const player of [...router.players.values()]) router.forget(player);
    expect(router.rooms.size).toBe(0);
  });
  fc.assert(property, { seed: 7, numRuns: 300 });
  for (const count of Object.values(seen)) expect(count).toBeGreaterThan(500);
});
