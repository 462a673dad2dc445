import { createMixer, createOfflineMixer } from "tutti-audio";
import { joinVoip } from "tutti-audio/voip";
import { createRelay } from "tutti-audio/voip/relay";
import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import { audioOf } from "../../support/mixing.ts";
import { sine } from "../../support/signals.ts";
import { startRelay } from "../link/support.ts";

const QUIET = { microphone: false, processing: false };
const relay = await createRelay();

vi.setConfig({ testTimeout: 60_000 });
afterAll(() => relay.close());

async function useMixer() {
  const mixer = await createOfflineMixer();
  onTestFinished(() => mixer.close());
  return mixer;
}

test("a mixer that closes while the thread starts rejects the join as closed", async () => {
  const mixer = await createMixer({ output: "silent" });
  const inspect = mixer.inspect.bind(mixer);
  // The last thing that a join waits for before it hands the thread its port.
  mixer.inspect = () => inspect().finally(() => mixer.close());
  await expect(joinVoip(mixer, { ticket: await relay.admit("cut"), ...QUIET })).rejects.toMatchObject({
    name: "TuttiError",
    code: "closed",
  });
});

test.for([
  ["stays", false],
  ["then vanishes", true],
])("a join times out if the relay takes the ticket, names no room and %s", async ([, vanishes]) => {
  const [mixer, { gateway, opened }] = await Promise.all([useMixer(), startRelay()]);
  const joining = joinVoip(mixer, { ticket: gateway.issueTicket("ann"), timeout: 2, ...QUIET }).catch((error) => error);
  await vi.waitUntil(() => opened.length, { timeout: 30_000 });
  if (vanishes) await gateway.close();
  expect(await joining).toMatchObject({ code: "connection-failed", message: expect.stringMatching(/no room in 2 s/) });
});

test("a wrong option or input is named and leaves the ticket good, and a player's second ticket ends nothing", async () => {
  const [mixer, ticket] = await Promise.all([useMixer(), relay.admit("me")]);
  const transports = [{ module: import.meta.url, options: { send() {} } }];
  await expect(joinVoip(mixer, { ticket, transports })).rejects.toThrow(/^transports\[0\].options must/);
  await expect(joinVoip(mixer, { ticket, microphone: "usb" })).rejects.toThrow(/^microphone must .* or false/);
  await expect(joinVoip(mixer, { ticket, input: "missing.wav" })).rejects.toMatchObject({ code: "not-found" });

  const chat = await joinVoip(mixer, { ticket, ...QUIET });
  await expect(chat.addPlayer({ ticket: await relay.admit("me"), ...QUIET })).rejects.toMatchObject({
    code: "ticket-refused",
  });
  expect([chat.state, chat.localPlayers]).toEqual(["connected", [chat]]);
  await chat.leave();
});

test("who joins in mid-speech is told of its start once, and then of its end", async () => {
  const [far, near] = await Promise.all([useMixer(), useMixer()]);
  const ann = await joinVoip(far, {
    ticket: await relay.admit("ann", { channels: ["red"] }),
    ...QUIET,
    transmit: "open",
  });
  await ann.playInput(audioOf(sine(400, 1, { amplitude: 0.25 })), { loop: true });
  let rendered = Promise.resolve();
  const feeding = setInterval(() => {
    rendered = far.render(0.02);
  }, 20);
  // A render that is under way would reject as the mixer closes.
  onTestFinished(async () => {
    clearInterval(feeding);
    await rendered;
  });
  const chat = await joinVoip(near, { ticket: await relay.admit("late", { channels: ["red"] }), ...QUIET });
  await vi.waitUntil(() => chat.talkers.get("ann")?.speaking, { timeout: 30_000 });

  const told = [];
  chat.on("speaking", ({ player, speaking }) => told.push([player, speaking]));
  expect(told).toEqual([["ann", true]]);
  await ann.leave();
  await vi.waitUntil(() => chat.talkers.size === 0, { timeout: 30_000 });
  // A busy machine may starve her input, which then stops and starts again.
  expect(told).toEqual(told.map((_, i) => ["ann", i % 2 === 0]));
  expect(told.at(-1)).toEqual(["ann", false]);
  await chat.leave();
});

test("stopping every voice of the master class spares the chat's", async () => {
  const [far, near] = await Promise.all([useMixer(), useMixer()]);
  const bob = await joinVoip(far, { ticket: await relay.admit("bob"), ...QUIET });
  const chat = await joinVoip(near, { ticket: await relay.admit("spared"), ...QUIET });
  const music = near.play(await near.load(audioOf(sine(400, 1))));
  near.masterClass.stop();
  await near.render(0.1);
  const routes = [...chat.talkers.get("bob").routes.values()];
  expect([music.state, ...routes.map(({ voice }) => voice.state)]).toEqual(["ended", "playing", "playing"]);
  await Promise.all([bob.leave(), chat.leave()]);
});
