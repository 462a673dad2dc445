import { expect, test } from "vitest";
import { SessionTracker } from "../../../src/voip/relay/worker/session-tracker.ts";
import { createRouter, FakeClient } from "./router.ts";

function setUp() {
  const rig = createRouter();
  const tracker = new SessionTracker(rig.router, (event, id) => event === "waiting" && rig.events.push(`${id} waits`));
  rig.update("ann", { channels: ["red"] });
  rig.router.ensure("ann").isAdmitted = true;
  function connect(player: string, holder: string) {
    const session = Object.assign(new FakeClient(rig.clock), { player, admission: { record: { player, holder } } });
    tracker.opened(session, 0);
    return session;
  }
  return { ...rig, tracker, connect };
}

test("a quick reconnection keeps the talker's number, and one that never comes is a leave after 10 s", () => {
  const { router, tracker, connect, events } = setUp();
  const first = connect("ann", "phone");
  const { number } = router.ensure("ann");
  tracker.speaking("ann", true, 0, 0);
  tracker.closed(first, "lost", 0);
  const second = connect("ann", "phone");
  tracker.tick(20_000);
  expect(router.ensure("ann").number).toBe(number);
  expect(second.channels).toContain("red");

  tracker.closed(second, "lost", 20_000);
  tracker.tick(29_999);
  expect(events).toEqual(["ann joined", "ann speaks", "ann stops"]);
  tracker.tick(30_000);
  expect(events.at(-1)).toBe("ann left");
});

test("another client of the same player is a new talker", () => {
  const { tracker, connect, events } = setUp();
  tracker.closed(connect("ann", "phone"), "lost", 0);
  connect("ann", "laptop");
  expect(events).toEqual(["ann joined", "ann left", "ann joined"]);
});

test("a client whose player the game has not admitted is in no room, and the game is reminded until it does", () => {
  const { router, update, tracker, connect, events } = setUp();
  update("bob", { room: "yard" });
  const stranger = connect("bob", "phone");
  tracker.speaking("bob", true, 0, 0);
  for (let now = 0; now < 3000; now += 100) tracker.tick(now);
  expect([stranger.controlMessages, events.splice(0)]).toEqual([0, ["bob waits", "bob waits"]]);
  tracker.admitted(router.ensure("bob"));
  tracker.tick(9000);
  expect([stranger.room, events]).toEqual(["yard", ["bob joined", "bob speaks"]]);
});

test("a flood of changes of speaking is thinned, and ends on the last one", () => {
  const { tracker, connect, events } = setUp();
  connect("ann", "phone");
  for (let i = 0; i <= 1000; i++) tracker.speaking("ann", i % 2 === 0, 0, 0);
  expect(events).toHaveLength(21);
  tracker.tick(50);
  expect(events.slice(20)).toEqual(["ann stops", "ann speaks"]);
});
