import { expect, test } from "vitest";
import { Attendance } from "../../../src/voip/relay/worker/attendance.ts";
import { createBoard, FakeClient } from "./board.ts";

function setUp() {
  const rig = createBoard();
  const attendance = new Attendance(rig.board);
  rig.update("ann", { channels: ["red"] });
  function connect(player: string, holder: string) {
    const session = Object.assign(new FakeClient(rig.clock), { player, transport: "udp", roundTrip: 0 });
    attendance.ticketUsed({ player, holder, issuedAt: 1, attempt: 0 });
    attendance.opened(session);
    return session;
  }
  return { ...rig, attendance, connect };
}

test("a quick reconnection keeps the talker's number, and one that never comes is a leave after 10 s", () => {
  const { board, attendance, connect, events } = setUp();
  const first = connect("ann", "phone");
  const { number } = board.enrol("ann");
  attendance.speaking("ann", true, 0);
  attendance.closed(first, "lost", 0);
  const second = connect("ann", "phone");
  attendance.tick(20_000);
  expect(board.enrol("ann").number).toBe(number);
  expect(second.channels).toContain("red");

  attendance.closed(second, "lost", 20_000);
  attendance.tick(29_999);
  expect(events).toEqual(["ann joined", "ann speaks", "ann stops"]);
  attendance.tick(30_000);
  expect(events.at(-1)).toBe("ann left");
});

test("another client of the same player is a new talker", () => {
  const { attendance, connect, events } = setUp();
  attendance.closed(connect("ann", "phone"), "lost", 0);
  connect("ann", "laptop");
  expect(events).toEqual(["ann joined", "ann left", "ann joined"]);
});

test("a client whose player the game has not named is in no room until it does", () => {
  const { board, update, attendance, connect, events } = setUp();
  const stranger = connect("bob", "phone");
  attendance.speaking("bob", true, 0);
  attendance.tick(10);
  expect([stranger.controlMessages, events]).toEqual([0, []]);
  update("bob", { room: "yard" });
  attendance.enrolled(board.enrol("bob"));
  attendance.tick(20);
  expect([stranger.room, events]).toEqual(["yard", ["bob joined", "bob speaks"]]);
});

test("a flood of changes of speaking is thinned, and ends on the last one", () => {
  const { attendance, connect, events } = setUp();
  connect("ann", "phone");
  for (let i = 0; i <= 1000; i++) attendance.speaking("ann", i % 2 === 0, 0);
  expect(events).toHaveLength(21);
  attendance.tick(50);
  expect(events.slice(20)).toEqual(["ann stops", "ann speaks"]);
});
