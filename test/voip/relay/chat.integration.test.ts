// What a whole chat and a relay tell each other, beside speech.
import { createOfflineMixer } from "tutti-audio";
import { joinVoip } from "tutti-audio/voip";
import { expect, onTestFinished, test } from "vitest";
import { at } from "./router.ts";
import { enter, frameOf, openRelay, speakOn, toneFrames, toneIn, until, untilTrue } from "./support.ts";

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

test("until the game places its listener, a talker 2 m from the player's place at the relay is 6 dB down", async () => {
  const relay = await openRelay();
  const { mixer } = await listen(relay, { position: at(500) });
  const ann = await enter(relay, "ann", { position: at(502) });
  const frames = await toneFrames(500, 25);
  let sequence = 0;
  /** The tone is at half scale, and comes from the right. */
  const expectGain = (gain: number) =>
    expect
      .poll(
        async () => {
          ann.connection.sendFrame({
            ...frames[sequence % 25],
            sequence,
            samplePosition: 960 * sequence++,
            first: false,
          });
          return 2 * toneIn((await mixer.render(0.02)).getChannelData(1), 500, 0, 0.02);
        },
        { interval: 20, timeout: 30_000 },
      )
      .toBeCloseTo(gain, 1);
  await expectGain(1 / 2);
  relay.update("me", { position: at(498) });
  await expectGain(1 / 4);
  mixer.listener.setPosition(at(492));
  relay.update("me", { position: at(501) });
  await relay.players();
  for (let times = 0; times < 8; times++) await expectGain(1 / 10);
});
