import { delay } from "tutti-audio/effects";
import { expect, test } from "vitest";
import { joined, point } from "../../support/mixing.ts";
import { peak } from "../../support/signals.ts";
import { until } from "../node/support.ts";
import { amplitudeOf, CENTRE, expectTone, join, LOUD, SILENT, useRoom } from "./support.ts";

/** The voices that stand by for each type of route. */
const SPARES = 4;

const activeRoutes = (talker) => [...talker.routes.values()].filter(({ active }) => active).map(({ name }) => name);

test("talkers come and go with their players, and speaking is told once for each change, to those who could hear it", async () => {
  const { relay, mixer, far, chat, hum } = await useRoom();
  const standing = (await mixer.inspect()).voices.length;
  const ann = await hum("ann", 400);
  const stranger = await hum("bob", 700, { channels: ["other"] });
  await expectTone(mixer, 400, CENTRE);
  await expectTone(mixer, 700, SILENT);

  const late = [];
  chat.on("talker", ({ id }) => late.push(id));
  const talker = chat.talkers.get("ann");
  await expect.poll(() => talker.level).toBeCloseTo(LOUD * Math.SQRT1_2, 1);
  expect([late, activeRoutes(talker), chat.talkers.get("bob").level]).toEqual([["ann", "bob"], ["2d"], 0]);
  expect([chat.id, chat.room, chat.channels, chat.state]).toEqual(["me", "default", ["team"], "connected"]);

  await ann.configure({ transmit: "off" });
  await until(() => !talker.speaking && talker.level === 0 && mixer.stats.voices === 0);
  expect([activeRoutes(talker), ann.heard.speaking.filter((event) => event.startsWith("ann"))]).toEqual([
    [],
    ["ann true", "ann false"],
  ]);

  await stranger.leave();
  await until(() => !chat.talkers.has("bob"));
  relay.update("ann", { room: "cellar" });
  await until(() => talker.hasLeft && ann.room === "cellar");
  expect(await talker.routes.get("2d").voice.ended).toBe("unloaded");
  expect(chat.heard).toMatchObject({ talker: ["ann", "bob"], talkerLeft: ["bob", "ann"], warning: [] });
  expect(chat.heard.speaking).toEqual(["ann true", "ann false"]);
  await expect.poll(async () => (await mixer.inspect()).voices.length).toBe(standing);

  // The same id is a new client now, whose packets count from 0 again.
  relay.update("ann", { room: "default" });
  await hum("ann", 550);
  await expectTone(mixer, 550, CENTRE);
  expect(await ann.ended).toMatchObject({ reason: "replaced" });
  await join(relay, far, "cy");
  await chat.leave();
  expect([await chat.ended, chat.talkers.size, chat.heard.state]).toEqual([{ reason: "left" }, 0, ["closed"]]);
  await expect.poll(async () => (await mixer.inspect()).voices).toEqual([]);
});

test("a talker is decoded once, and plays on each route with its own place, attenuation, effects and submix", async () => {
  const { relay, mixer, chat, hum } = await useRoom({
    me: { position: point() },
    prepare(mixer) {
      for (const name of ["radio", "world", "horns"]) mixer.createSubmix({ name });
      const routes = {
        "2d": { submix: "radio", pan: -1, effects: [delay({ time: 0.01, feedback: 0, mix: 1 })] },
        "3d": { submix: "world", attenuation: { curve: "linear", minDistance: 0, maxDistance: 10 } },
        speaker: { submix: "horns" },
      };
      return { routes };
    },
  });
  const loudspeakers = [
    { id: "west", position: point(-2), range: 5 },
    { id: "east", position: point(4), range: 5 },
    { id: "far", position: point(90), range: 5 },
  ];
  await hum("ann", 400, { channels: ["team"], position: point(5), loudspeakers });
  const talker = chat.talkers.get("ann");
  const [radio, world, horns] = ["radio", "world", "horns"].map((name) => mixer.submix(name));
  await expectTone(mixer, 400, [1, 0], radio);
  await expectTone(mixer, 400, [0, 0.5], world);
  await expectTone(mixer, 400, [0.5, 0.25], horns);
  expect([activeRoutes(talker), talker.position]).toEqual([["2d", "3d", "speaker:west", "speaker:east"], point(5)]);
  expect([...talker.routes.get("2d").voice.effects].map(({ type }) => type)).toEqual(["delay"]);
  const { packets, decodedFrames } = talker.stats;
  expect(decodedFrames).toBeGreaterThan(0);
  expect(decodedFrames).toBeLessThanOrEqual(960 * packets);

  const west = talker.routes.get("speaker:west").voice;
  relay.update("ann", { position: point(-2), loudspeakers: [{ id: "east", position: point(1), range: 5 }] });
  await expectTone(mixer, 400, [0.8, 0], world);
  await expectTone(mixer, 400, [0, 1], horns);
  expect([await west.ended, [...talker.routes.keys()]]).toEqual(["unloaded", ["2d", "3d", "speaker:east"]]);

  talker.setPosition(point(7));
  await expectTone(mixer, 400, [0, 0.3], world);
  talker.setPosition(point(Number.NaN));
  talker.setPosition(undefined);
  await expectTone(mixer, 400, [0.8, 0], world);
  relay.update("ann", { position: point(500) });
  await expectTone(mixer, 400, SILENT, world);
  expect(chat.heard.warning).toEqual(["bad-value"]);
});

test("volumes and mutes go by player id, also before the player joins, and decoded audio is untouched by them", async () => {
  const { mixer, chat, hum } = await useRoom({ volume: 2, routes: { "2d": { pan: -1 } } });
  for (const handle of [chat, chat.player("ann")]) {
    expect(() => Object.assign(handle, { volume: 0.25 })).toThrow("Call volume.set(value)");
  }
  chat.player("ann").volume.set(0.25);
  chat.player("bob").muted = true;
  const take = mixer.master.record();
  const decoded = { ann: [], bob: [] };
  const stopListening = chat.on("audio", ({ talker, samples }) => decoded[talker.id].push(samples));
  await Promise.all([hum("ann", 400), hum("bob", 1000)]);
  await expectTone(mixer, 400, [0.5, 0]);
  for (const [id, hertz] of Object.entries({ ann: 400, bob: 1000 }))
    await expect
      .poll(() => amplitudeOf(joined(...decoded[id].slice(-5)), hertz), { timeout: 20_000 })
      .toBeCloseTo(LOUD, 1);
  expect(peak((await take.stop()).getChannelData(0))).toBeLessThan(0.8 * LOUD);
  stopListening();
  const pieces = decoded.ann.length;

  const bob = chat.talkers.get("bob");
  expect([chat.player(bob.id).muted, bob.speaking, activeRoutes(bob), chat.player("ann").volume.value]).toEqual([
    true,
    true,
    [],
    0.25,
  ]);
  chat.player(bob.id).muted = false;
  chat.volume.to(1, { seconds: 0.05 });
  chat.player("ann").volume.to(1.5, { seconds: 0.2 });
  await expectTone(mixer, 1000, [1, 0]);
  await expectTone(mixer, 400, [1.5, 0]);
  expect([decoded.ann.length, chat.volume.value, chat.player("bob").muted]).toEqual([pieces, 1, false]);
  expect(() => chat.player(7)).toThrow(/id must be a non-empty string/);
});

test("a rule switches and changes routes, and channels can have routes of their own", async () => {
  let radio = false;
  const rule = (talker, route) => (talker.id === "ann" && route.channel === "team" ? radio : undefined);
  const routes = { "2d": { pan: 1 }, channels: { team: { pan: -1, unless: ["3d"] } } };
  const { relay, mixer, chat, hum } = await useRoom({
    me: { channels: ["team", "party"], position: point() },
    rule,
    routes,
  });
  await hum("ann", 400, { channels: ["team", "party"] });
  const talker = chat.talkers.get("ann");
  await expectTone(mixer, 400, [0, 1]);
  expect([...talker.routes.keys()]).toEqual(["2d", "3d"]);

  const answer = async (options, shares) => {
    radio = options;
    chat.applyRule(talker);
    await expectTone(mixer, 400, shares);
    return talker.routes.get("2d:team").voice;
  };
  const echo = () => [delay({ time: 0.01, feedback: 0, mix: 1 })];
  const plain = await answer(true, [1, 0]);
  expect(await answer({ volume: 0.5 }, [0.5, 0])).toBe(plain);
  const echoing = await answer({ volume: 0.25, effects: echo() }, [0.25, 0]);
  expect(await plain.ended).toBe("unloaded");
  expect(await answer({ effects: echo() }, [1, 0])).toBe(echoing);

  relay.update("ann", { position: point(2) });
  await expectTone(mixer, 400, [0, 0.5]);
  expect(activeRoutes(talker)).toEqual(["3d"]);

  chat.setRule(() => false);
  await expectTone(mixer, 400, SILENT);
  chat.setRule(() => ({ submix: "nowhere" }));
  await expectTone(mixer, 400, [0, 0.5]);
  expect(chat.heard.warning).toEqual(["callback-failed"]);
});

test("a spectator hears everyone in 2D, and a route that is switched off has no voice", async () => {
  const { mixer, chat, hum } = await useRoom({
    me: { spectator: true, channels: [] },
    routes: { "3d": false },
  });
  await hum("ann", 400, { position: point(900) });
  await expectTone(mixer, 400, CENTRE);
  expect([[...chat.talkers.get("ann").routes.keys()], (await mixer.inspect()).voices.length]).toEqual([
    ["2d"],
    1 + 2 * SPARES,
  ]);
});
