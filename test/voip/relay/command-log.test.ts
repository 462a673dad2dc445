import { expect, test } from "vitest";
import { CommandLog } from "../../../src/voip/relay/control/command-log.ts";
import { PresentPlayers } from "../../../src/voip/relay/messages.ts";
import { at } from "./router.ts";

const nobody = () => false;
const summary = (commands) => commands.map(({ type, player }) => `${type} ${player}`);

test("after a break only what is unconfirmed is told again, and after a restart everything, once", () => {
  const log = new CommandLog();
  log.record({ type: "update", player: "ann", settings: { muted: true } });
  log.record({ type: "kick", player: "bob" });
  log.record({ type: "remove", player: "cy" });
  log.confirm(3);
  for (let x = 0; x <= 1000; x++) log.record({ type: "update", player: "di", settings: { position: at(x) } });
  log.record({ type: "remove", player: "ed" });
  expect(log.replay(false, nobody)).toEqual([
    { type: "update", player: "di", settings: { position: at(1000) } },
    { type: "remove", player: "ed" },
  ]);
  expect(summary(log.replay(true, nobody))).toEqual(["update ann", "kick bob", "update di", "remove ed"]);
});

test("a kick stands until a later admit has been answered, and only then is the player admitted again", () => {
  const log = new CommandLog();
  const admit = { type: "admit", player: "ann", settings: {} } as const;
  log.record(admit);
  log.record({ type: "kick", player: "ann" });
  log.recordAdmission("ann", { spectator: true, muted: true }, 1);
  log.record(admit);
  expect(log.replay(true, nobody)).toEqual([
    { type: "kick", player: "ann" },
    { type: "update", player: "ann", settings: { muted: true } },
  ]);
  log.record({ type: "update", player: "ann", settings: { room: "later" } });
  log.recordAdmission("ann", { room: "hall", range: 1 }, 3);
  expect(log.replay(true, nobody)).toEqual([{ ...admit, settings: { muted: true, room: "later", range: 1 } }]);
});

test("what was said during a visit is told again as of that visit, unless a restart has cut it short", () => {
  const log = new CommandLog();
  const update = (settings, more = {}) => ({ type: "update", player: "ann", settings, ...more }) as const;
  const during = update({ spectator: true }, { ofVisit: true });
  log.record(during);
  expect(log.replay(false, () => true)).toEqual([during]);
  expect(log.replay(true, () => true)).toEqual([update({ spectator: true })]);
  log.record(update({ room: "next" }));
  expect(log.replay(true, nobody)).toEqual([during, update({ room: "next" })]);
});

test("a greeting yields the events that were missed", () => {
  const presence = new PresentPlayers();
  const greet = (speaking: Record<string, boolean>) => {
    const present = Object.entries(speaking).map(([player, speaking]) => ({ player, speaking }));
    const changes = presence.changesTo({ present, time: 0 });
    for (const change of changes) presence.apply(change);
    return summary(changes);
  };
  expect(greet({ ann: true, bob: true })).toEqual(["joined ann", "speaking ann", "joined bob", "speaking bob"]);
  expect(greet({ bob: true, cy: false })).toEqual(["speaking ann", "left ann", "joined cy"]);
});

test("a move that is told again brings no old setting with it, which would undo another server's mute", () => {
  const log = new CommandLog();
  log.record({ type: "admit", player: "ann", settings: { muted: false, position: at(0) } });
  log.recordAdmission("ann", { muted: false, position: at(0) }, 1);
  log.confirm(1);
  log.record({ type: "update", player: "ann", settings: { position: at(1) } });
  expect(log.replay(false, nobody)).toEqual([{ type: "update", player: "ann", settings: { position: at(1) } }]);
  expect(log.replay(true, nobody)).toEqual([
    { type: "admit", player: "ann", settings: { muted: false, position: at(1) } },
  ]);
});
