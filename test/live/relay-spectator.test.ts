import { createMixer } from "tutti-audio";
import { joinVoip } from "tutti-audio/voip";
import { expect, onTestFinished, test } from "vitest";
import { enter, openRelay, toneFrames, until } from "../voip/relay/support.ts";

test("a spectator brings a talker whom nobody hears into the server's mixer, unseen", async () => {
  const relay = await openRelay();
  const mixer = await createMixer({ output: "silent", channels: 1 });
  onTestFinished(() => mixer.close());
  const ann = await enter(relay, "ann");
  const chat = await joinVoip(mixer, {
    ticket: await relay.admit("broadcast", { spectator: true }),
    microphone: false,
  });
  onTestFinished(() => chat.leave());
  let loudFrames = 0;
  mixer.master.onBuffer((buffer) => {
    loudFrames += buffer.getChannelData(0).filter((sample) => Math.abs(sample) > 0.2).length;
  });

  const frames = await toneFrames(500, 25);
  let sequence = 0;
  const timer = setInterval(() => {
    ann.connection.sendFrame({ ...frames[sequence % 25], sequence, samplePosition: 960 * sequence++, first: false });
  }, 20);
  onTestFinished(() => clearInterval(timer));
  await until(() => loudFrames > 9600);
  expect((await relay.stats()).recipientsPerFrame).toBe(1);
  expect(JSON.stringify(ann.notices())).not.toContain("broadcast");
});
