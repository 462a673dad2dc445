// What a whole chat and a relay tell each other, beside speech.
import { createOfflineMixer } from "tutti-audio";
import { joinVoip } from "tutti-audio/voip";
import { expect, onTestFinished, test } from "vitest";
import { at } from "./router.ts";
import { enter, frameOf, openRelay, speakOn, until, untilTrue } from "./support.ts";

async function listen(relay, settings: object) {
  const mixer = await createOfflineMixer({ limiter: false });
  onTestFinished(() => mixer.close());
  const chat = await joinVoip(mixer, { ticket: await relay.admit("me", settings), microphone: false });
  return { mixer, chat };
}

test("a talker who is muted here leaves their place to another", async () => {
  const relay = await openRelay({ maxTalkers: 1 });
  const { chat } = await listen(relay, { position: at(0) });
  chat.player("troll").muted = true;
  const troll = await enter(relay, "troll", { position: at(1), priority: 5 });
  const friend = await enter(relay, "friend", { position: at(20) });
  let sequence = 0;
  const untilHears = (id: string) =>
    untilTrue(async () => {
      for (const { connection } of [troll, friend]) connection.sendFrame(frameOf(sequence));
      sequence++;
      return (await relay.players())[0].hears.join() === id;
    });
  await untilHears("friend");
  chat.player("troll").muted = false;
  await untilHears("troll");
});

test("a chat is told of speech that any of its players could hear, and of no other", async () => {
  const relay = await openRelay();
  const { chat } = await listen(relay, { channels: ["blue"], position: at(0) });
  await chat.addPlayer({ ticket: await relay.admit("sofa", { channels: ["green"] }), microphone: false });
  const told = [];
  chat.on("speaking", ({ player, speaking }) => told.push(`${player} ${speaking}`));
  const enemy = await enter(relay, "enemy", { channels: ["red"], position: at(1) });
  const friend = await enter(relay, "friend", { channels: ["green"] });
  speakOn(enemy.connection, true, { proximity: false });
  await until(() => relay.isSpeaking("enemy"));
  friend.speak(true);
  await until(() => told.length);
  expect(told).toEqual(["friend true"]);

  enemy.connection.sendFrame(frameOf(0));
  await until(() => told.length === 2);
  relay.update("enemy", { position: at(500) });
  await until(() => told.length === 3);
  expect(told.slice(1)).toEqual(["enemy true", "enemy false"]);
});
