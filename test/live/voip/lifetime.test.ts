import { joinVoip } from "tutti-audio/voip";
import { createRelay } from "tutti-audio/voip/relay";
import { expect, onTestFinished, test } from "vitest";
import { block, hear, liveMixer, runGame, until } from "../node/support.ts";
import { CENTRE, expectTone, join, SILENT, useRelay, useRoom } from "./support.ts";

test("after a relay's restart the chat comes back once the game has admitted it, with the same talkers", async () => {
  const secret = "sixteen bytes or more";
  const { relay, mixer, chat, hum } = await useRoom({ relay: { secret } });
  await hum("ann", 400);
  const talker = chat.talkers.get("ann");
  await expectTone(mixer, 400, CENTRE);
  await relay.close();
  await until(() => chat.state === "reconnecting" && !talker.speaking);
  await expectTone(mixer, 400, SILENT);

  const next = await createRelay({ secret, port: Number(new URL(relay.urls[0]).port) });
  onTestFinished(() => next.close());
  next.on("waiting", ({ player }) => next.admit(player, { channels: ["team"] }));
  await expectTone(mixer, 400, CENTRE);
  await until(() => chat.talkers.get("ann")?.speaking);
  expect([chat.heard.state, chat.stats.connection.reconnects]).toEqual([["reconnecting", "connected"], 1]);
  expect(chat.heard.speaking).toEqual(["ann true", "ann false", "ann true"]);
});

test("refusals reject with a code, and a kick or a closed mixer ends the chat", async () => {
  const [relay, { mixer }] = await Promise.all([useRelay(), liveMixer()]);
  const options = { ticket: await relay.admit("me"), microphone: false };
  const chat = await joinVoip(mixer, { ...options, schemes: ["ws"] });
  expect(chat.stats.connection.url).toMatch(/^ws:/);
  await expect(joinVoip(mixer, options)).rejects.toMatchObject({ name: "TuttiError", code: "ticket-refused" });
  await expect(chat.addPlayer(options)).rejects.toMatchObject({ code: "ticket-refused" });
  const second = await chat.addPlayer({ ...options, ticket: await relay.admit("sofa") });
  expect(chat.localPlayers).toEqual([chat, second]);
  relay.kick("me", "cheating");
  expect([await chat.ended, await second.ended]).toEqual([
    { reason: "revoked", detail: "cheating" },
    { reason: "left" },
  ]);
  await Promise.all([chat.leave(), chat.configure({ transmit: "open" }), chat.record().stop()]);
  await expect(chat.addPlayer(options)).rejects.toMatchObject({ code: "closed" });

  // The next chat may get the same row for its class, which the last one's handle must no longer reach.
  const next = await join(relay, mixer, "me", {}, { volume: 0.5 });
  chat.volume.set(0);
  expect([chat.volume.value, next.volume.value]).toEqual([1, 0.5]);

  const ticket = await relay.admit("late");
  await relay.close();
  await expect(joinVoip(mixer, { ticket, timeout: 0.2 })).rejects.toMatchObject({ code: "connection-failed" });
  const joining = joinVoip(mixer, { ticket }).catch(({ code }) => code);
  await mixer.close();
  expect([await next.ended, await joining]).toEqual([{ reason: "closed" }, "closed"]);
  await expect(joinVoip(mixer, { ticket })).rejects.toMatchObject({ code: "closed" });
});

test("the figures count what was received, and a stall of the game thread", async () => {
  const { mixer, far, chat, hum } = await useRoom();
  const ann = await hum("ann", 400);
  await expectTone(mixer, 400, CENTRE);
  const before = chat.stats;
  block(0.4);
  await until(() => chat.stats.stalls.game > before.stalls.game);
  await mixer.suspend();
  await hear(far, 0.3);
  await mixer.resume();
  await expectTone(mixer, 400, CENTRE);

  const { packets } = chat.talkers.get("ann").stats;
  await ann.leave();
  await until(() => chat.talkers.size === 0 && chat.stats.received.bufferDepth === 0 && mixer.stats.voices === 0);
  const { received, connection, lead } = chat.stats;
  expect(received.packets).toBeGreaterThanOrEqual(packets);
  expect(received.packets).toBe(connection.framesIn);
  expect(lead).toBeGreaterThan(0.014);
});

test("a game that has left its chat exits by itself, and its thread had a name", async () => {
  const { exit, stdout, stderr } = await runGame(`
    import { createMixer } from "tutti-audio";
    import { joinVoip } from "tutti-audio/voip";
    import { createRelay } from "tutti-audio/voip/relay";
    import { Session } from "node:inspector/promises";
    const [relay, mixer] = await Promise.all([createRelay(), createMixer({ output: "silent" })]);
    const chat = await joinVoip(mixer, { ticket: await relay.admit("me"), microphone: false });
    const session = new Session();
    session.connect();
    session.on("NodeWorker.attachedToWorker", ({ params }) => console.log(params.workerInfo.title));
    await session.post("NodeWorker.enable", { waitForDebuggerOnStart: false });
    session.disconnect();
    await chat.leave();
    await Promise.all([relay.close(), mixer.close()]);`);
  expect([exit, stderr]).toEqual([0, ""]);
  expect(stdout).toContain("Tutti voip");
});
