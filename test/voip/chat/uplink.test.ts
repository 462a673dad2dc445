import * as opus from "libopus-wasm";
import { expect, onTestFinished, test } from "vitest";
import { ThreadChannel } from "../../../src/voip/channel.ts";
import { Roster } from "../../../src/voip/chat/thread/roster.ts";
import { Uplink } from "../../../src/voip/chat/thread/uplink.ts";
import { VoiceEncoder } from "../../../src/voip/codec/encoder.ts";
import { intentOf, speakSettings } from "../../../src/voip/send/options.ts";
import { RATE } from "../../support/signals.ts";

test("after a reconnection, hints name no slot until the new relay has told of its own", async () => {
  const hints = [];
  let relay = null;
  const openConnection = (_options, events) => {
    relay = events;
    return { player: "me", sendControl() {}, sendFrame: ({ channels }) => hints.push(channels) };
  };
  const context = { openConnection, channel: new ThreadChannel(() => {}, "voip-failed") };
  const listening = { blocks: [], addRoster: (self) => new Roster(self, () => {}) };
  const settings = speakSettings({ transmit: "open", channels: ["squad"], proximity: false });
  const encoder = await VoiceEncoder.create(opus);
  onTestFinished(() => encoder.free());
  const { sending } = new Uplink(context, listening, { key: 0, settings, encoder });
  const say = () => sending.sender.capture(new Float32Array(RATE / 50), RATE, intentOf(settings));
  const room = { type: "room", room: "hall", self: "me", talkers: [] };

  relay.control([{ type: "channels", channels: ["all", "squad"] }, room]);
  say();
  relay.interrupted("lost");
  relay.connected("udp://127.0.0.1:1");
  say();
  relay.control([{ type: "channels", channels: ["squad", "all"] }, room]);
  say();
  expect(hints).toEqual([[1], [], [0]]);
});
