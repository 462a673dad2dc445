import { expect, onTestFinished, test, vi } from "vitest";
import { available } from "../../support/requirements.ts";
import { newClient, openCluster } from "./servers.ts";
import { openNats } from "./support.ts";

test.runIf(available("nats-server"))(
  "frames that a relay has no time for reach the other relays by their own aim",
  async () => {
    const { relays, settle, close } = await openCluster((await openNats()).url, 2);
    onTestFinished(async () => void (await close()));
    const [busy, other] = relays;
    busy.admit("ann", { channels: ["red", "blue"] });
    other.admit("bob", { channels: ["blue"] });
    busy.connect(newClient("ann"));
    const bob = other.connect(newClient("bob"));
    await settle(4);
    const queueFrame = vi.spyOn(bob, "queueFrame");

    busy.say("ann", { channels: [0], proximity: false });
    vi.spyOn(busy.server.shedder, "dropsInput").mockReturnValue(true);
    busy.say("ann", { sequence: 1, channels: [1], proximity: false });
    await settle();
    expect(queueFrame.mock.calls.map(([, { sequence }]) => sequence)).toEqual([1]);
  },
);
