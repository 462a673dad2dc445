// Keys, rights, mutes, blocks and the history, from a whole chat through a relay.
import { createOfflineMixer, decode } from "tutti-audio";
import { joinVoip } from "tutti-audio/voip";
import { expect, onTestFinished, test, vi } from "vitest";
import { looksSealed } from "../../../src/voip/wire/packets.ts";
import { audioOf } from "../../support/mixing.ts";
import { sine } from "../../support/signals.ts";
import { untilHeard } from "../cluster/support.ts";
import { portOf, SECRET, startHop } from "../link/support.ts";
import { at } from "../relay/router.ts";
import { enter, logOf, openRelay, toneFrames, toneIn, until, untilRouted, untilTrue } from "../relay/support.ts";

const RED = { channels: ["red"] };
const MANY_BLOCKS = ["troll", ...Array.from({ length: 100 }, (_, i) => `other-${i}`)];
/** That list fills whole packets, and speech does not. */
const losingBlocks = (packet, deliver, direction) =>
  (direction === "up" && looksSealed(packet) && packet.length > 600) || deliver();

/** A player who hums without end. `renderUntil` moves their mixer on until a condition holds. */
async function join(relay, settings: object, options = {}, urls?: string[]) {
  const mixer = await createOfflineMixer();
  onTestFinished(() => mixer.close());
  const ticket = await relay.admit("me", settings, { urls });
  const chat = await joinVoip(mixer, { ticket, microphone: false, processing: false, ...options });
  await chat.playInput(audioOf(sine(400, 1, { amplitude: 0.25 })), { loop: true });
  const renderUntil = (holds: () => unknown) =>
    vi.waitUntil(() => mixer.render(0.02).then(holds), { interval: 20, timeout: 60_000 });
  /** How many frames each client gets while `pace` gets ten, once ten more have let a change take hold. */
  async function gains(pace, ...clients) {
    const tenMore = (count = pace.frames.length) => renderUntil(() => pace.frames.length >= count + 10);
    await tenMore();
    const before = clients.map(({ frames }) => frames.length);
    await tenMore();
    return clients.map(({ frames }, i) => frames.length > before[i]);
  }
  return { mixer, chat, renderUntil, gains };
}

test("one key speaks to those nearby, another to the squad, and neither beyond the player's rights", async () => {
  const relay = await openRelay();
  const keys = { near: { proximity: true }, squad: { channels: ["red", "orders"] } };
  const channels = ["red", { name: "orders", speak: false }];
  const { chat, gains } = await join(relay, { channels, position: at(0) }, { keys });
  const stranger = await enter(relay, "stranger", { position: at(1) });
  const mate = await enter(relay, "mate", RED);
  const chief = await enter(relay, "chief", { channels: ["orders"] });
  const rights = ["red", "orders", "blue"].map((name) => Object.values(chat.rightsIn(name)));
  expect(rights).toEqual([
    [true, true],
    [false, true],
    [false, false],
  ]);

  chat.key("near").pushed = true;
  expect(await gains(stranger, mate, chief)).toEqual([false, false]);
  chat.key("squad").pushed = true;
  expect(await gains(mate, stranger, chief)).toEqual([true, false]);
  await chat.configure({ keys: { squad: keys.squad } });
  expect(await gains(mate, stranger, chief)).toEqual([false, false]);
  expect(() => chat.key("near")).toThrow(/^name must be one of the option keys, which has squad/);
  await chat.configure({ keys });
  expect([chat.key("near").pushed, chat.key("squad").pushed]).toEqual([false, true]);

  relay.update("me", { channels: ["red", "orders"] });
  await until(() => chat.rightsIn("orders").speak);
  expect(await gains(mate, stranger, chief)).toEqual([false, true]);
});

test("a muted player is told once, uploads nothing though a key is down, and goes on when it is lifted", async () => {
  const relay = await openRelay();
  relay.mute("me", { reason: "spam" });
  const { chat, mixer, renderUntil } = await join(relay, RED, { transmit: "open", keys: { radio: RED } });
  const bob = await enter(relay, "bob", RED);
  const told = [];
  chat.on("serverMute", (mute) => told.push(mute));
  chat.key("radio").pushed = true;
  relay.update("me", { room: "other" });
  await renderUntil(() => chat.room === "other" && chat.level > 0.1 && mixer.time > 0.5);
  expect([told, chat.speaking, (await relay.stats()).framesIn]).toEqual([[{ reason: "spam" }], false, 0]);

  relay.update("me", { room: "default" });
  relay.unmute("me");
  await renderUntil(() => bob.frames.length > 5);
  relay.mute("me", { until: 1e10 });
  await renderUntil(() => chat.serverMute && !chat.speaking);
  const settled = mixer.time + 0.3;
  await renderUntil(() => mixer.time > settled);
  const { framesIn } = await relay.stats();
  await renderUntil(() => mixer.time > settled + 0.5);
  expect((await relay.stats()).framesIn).toBe(framesIn);
  expect(told).toEqual([{ reason: "spam" }, undefined, { until: 1e10 }]);
});

test("a block holds both ways from the first word and through a relay's restart, and the next client has its own", async () => {
  let relay = await openRelay({ secret: SECRET });
  const [troll, bob] = [await enter(relay, "troll", RED), await enter(relay, "bob", RED)];
  const { chat, gains } = await join(relay, RED, { transmit: "open", blocked: ["troll"] });
  await gains(bob);
  await relay.close();
  relay = await openRelay({ secret: SECRET, port: portOf(relay.urls[0]) });
  relay.on("waiting", ({ player }) => relay.admit(player, RED));
  await untilTrue(async () => (await relay.players()).filter(({ state }) => state === "connected").length === 3);
  await gains(bob);
  await untilHeard(troll, bob);
  expect([troll.frames, chat.stats.connection.framesIn, chat.blocked]).toEqual([[], 0, ["troll"]]);

  chat.player("troll").blocked = false;
  chat.player("bob").blocked = true;
  expect(await gains(troll, bob)).toEqual([false]);
  for (let i = 1; i < 1000; i++) chat.player(`${i}`.padEnd(128, "é")).blocked = true;
  expect(() => Object.assign(chat.player("one more"), { blocked: true })).toThrow(RangeError);
  expect([await gains(troll, bob), chat.stats.connection.reconnects]).toEqual([[false], 1]);

  await chat.leave();
  await (await join(relay, RED, { transmit: "open" })).gains(bob);
});

test("a blocked talker never shows as speaking, though the relay has yet to hear of the block", async () => {
  const relay = await openRelay();
  const log = logOf(relay);
  for (const id of ["troll", "bob"]) (await enter(relay, id, RED)).speak(true);
  await until(() => log.includes("troll speaks") && log.includes("bob speaks"));
  const hop = await startHop(relay.urls[0]);
  hop.route = losingBlocks;
  const { chat } = await join(relay, RED, { transmit: "off", blocked: MANY_BLOCKS }, [hop.url]);
  const speaking = () => ["troll", "bob"].map((id) => chat.talkers.get(id)?.speaking);
  await until(() => speaking()[1]);
  expect(speaking()).toEqual([false, true]);
  chat.player("troll").blocked = false;
  chat.player("bob").blocked = true;
  await until(() => speaking()[0] && !speaking()[1]);
});

test("speech does not overtake the blocks that a network has lost", async () => {
  const relay = await openRelay();
  const [troll, bob] = [await enter(relay, "troll", RED), await enter(relay, "bob", RED)];
  const hop = await startHop(relay.urls[0]);
  hop.route = losingBlocks;
  const options = { transmit: "open", blocked: MANY_BLOCKS };
  const { chat, mixer, renderUntil, gains } = await join(relay, RED, options, [hop.url]);
  await renderUntil(() => chat.speaking && mixer.time > 0.5);
  hop.route = (_packet, deliver) => deliver();
  await gains(bob);
  expect(troll.frames.length).toBe(0);
});

test("the history has who was heard and nobody else, is off unless asked for, and outlasts a kick", async () => {
  const relay = await openRelay();
  const { chat, mixer } = await join(relay, RED, { transmit: "off", historySeconds: 60 });
  await chat.addPlayer({ ticket: await relay.admit("sofa", RED), microphone: false });
  chat.player("muted").muted = true;
  const frames = await toneFrames(500, 50);
  const begun = Date.now() / 1000;
  for (const [id, settings] of Object.entries({ ann: RED, muted: RED, far: {} })) {
    const { connection } = await enter(relay, id, settings);
    await until(() => chat.talkers.has(id));
    for (const frame of frames) connection.sendFrame(frame);
  }
  await untilRouted(relay, 150);
  await until(() => chat.localPlayers.every(({ stats }) => stats.connection.framesIn === 100));
  const during = await chat.history();
  relay.kick("me");
  await chat.ended;
  for (const { startTime, tracks } of [during, await chat.history()]) {
    expect(tracks.map(({ player }) => player)).toEqual(["ann"]);
    const [{ bytes, duration }] = tracks;
    const samples = (await decode(bytes)).buffer.getChannelData(0);
    expect(toneIn(samples, 500, duration - 0.9, duration - 0.1)).toBeCloseTo(0.5, 1);
    expect(toneIn(samples, 500, duration - 2, duration - 1.1)).toBe(0);
    expect(startTime + duration).toBeGreaterThan(begun - 0.1);
    expect(startTime + duration).toBeLessThan(Date.now() / 1000 + 1.1);
  }
  const plain = await joinVoip(mixer, { ticket: await relay.admit("plain"), microphone: false });
  await expect(plain.history()).rejects.toThrow(/historySeconds/);
});
