import { expect, test, vi } from "vitest";
import { Roster } from "../../../src/voip/chat/thread/roster.ts";
import { Uplink } from "../../../src/voip/chat/thread/uplink.ts";

vi.mock("../../../src/voip/chat/thread/sending.ts", () => ({
  Sending: class {
    say: () => void;
    constructor(_facilities, _settings, events) {
      this.say = () => events.packet({ position: 0, audience: { channels: ["squad"], proximity: false } });
    }
  },
}));

test("after a reconnection, hints name no slot until the new relay has told of its own", () => {
  const hints = [];
  let relay = null;
  const openConnection = (_options, events) => {
    relay = events;
    return { player: "me", sendFrame: ({ channels }) => hints.push(channels) };
  };
  const listening = { addRoster: (self) => new Roster(self, () => {}) };
  const { sending } = new Uplink({ openConnection, tell() {} }, listening, 0, {});
  const room = { type: "room", room: "hall", self: "me", talkers: [] };

  relay.control([{ type: "channels", channels: ["all", "squad"] }, room]);
  sending.say();
  relay.interrupted("lost");
  relay.connected("udp://127.0.0.1:1");
  sending.say();
  relay.control([{ type: "channels", channels: ["squad", "all"] }, room]);
  sending.say();
  expect(hints).toEqual([[1], [], [0]]);
});
