import fc from "fast-check";
import { expect, test } from "vitest";
import { aimOf, fingerprintOf } from "../../../src/voip/wire/control.ts";
import { channels, hints, IDS, id, place, RANGE, seldom, settings } from "./arbitraries.ts";
import { createRouter, type FakeClient } from "./router.ts";
import { routesTo } from "./rules.ts";

const step = fc.oneof(
  { weight: 3, arbitrary: fc.record({ does: fc.constant("join"), id }) },
  { weight: 1, arbitrary: fc.record({ does: fc.constantFrom("leave", "forget", "lose"), id }) },
  { weight: 2, arbitrary: fc.record({ does: fc.constant("update"), id, settings }) },
  { weight: 3, arbitrary: fc.record({ does: fc.constant("update"), id, settings: fc.record({ position: place }) }) },
  { weight: 1, arbitrary: fc.record({ does: fc.constant("update"), id, settings: fc.record({ channels }) }) },
  { weight: 1, arbitrary: fc.record({ does: fc.constant("block"), id, ids: fc.subarray(IDS, { maxLength: 1 }) }) },
  { weight: 1, arbitrary: fc.record({ does: fc.constant("mute"), id, isMuted: seldom }) },
  { weight: 4, arbitrary: fc.record({ does: fc.constant("speak"), id, speaking: seldom.map((not) => !not) }) },
  { weight: 3, arbitrary: fc.record({ does: fc.constant("check"), hints, proximity: seldom.map((not) => !not) }) },
);

const newcomer = (id: string) => ({
  ...{ id, room: "hall", channels: [], position: null, range: RANGE, loudspeakers: [], blocked: [] },
  ...{ muted: false, deafened: false, spectator: false, present: false, speaking: false },
  ...{ layer: "default", hearsLayers: [], clientBlocks: [] },
  hints: { channels: undefined, proximity: true },
  client: undefined as FakeClient | undefined,
});

test("after random joins, leaves, moves, mutes, blocks and changes of rights, who hears whom, and sees them speak, matches a simple model", () => {
  const seen = { channels: 0, position: 0, loudspeakers: 0, nothing: 0, speakers: 0 };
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
        expect([...listener.client.roster.values()].map(({ id }) => id).sort()).toEqual(others.map(({ id }) => id));
        const couldHear = others.filter((talker) => {
          const { channels, proximity } = talker.hints;
          const aimed = channels?.map((slot) => router.ensure(talker.id).channels.names[slot]) ?? talker.channels;
          return talker.speaking && routesTo(talker, listener, aimed, proximity).length > 0;
        });
        expect(listener.client.speakers).toEqual(couldHear.map(({ id }) => id));
        seen.speakers += couldHear.length;
      }
      // One who has no client stands for a talker at another relay.
      for (const talker of present) {
        const slots = talker.client ? hints : undefined;
        const wished = slots ? [...new Set(slots.map((slot) => talker.client.channels[slot]))] : talker.channels;
        talker.hints = { channels: slots, proximity };
        say(talker.id, talker.hints);
        for (const listener of listeners) {
          const heard = listener.client.take().map(({ first, ...routes }) => routes);
          expect(heard).toEqual(routesTo(talker, listener, wished, proximity));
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
      } else if (step.does === "block") {
        router.update(player, { clientBlocks: step.ids.map(fingerprintOf) });
        model.clientBlocks = step.ids;
      } else if (step.does === "mute") {
        model.serverMute = step.isMuted ? {} : undefined;
        router.setServerMute(step.id, model.serverMute);
      } else if (step.does === "speak") {
        router.setSpeaking(player, step.speaking, aimOf(model.hints));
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
