import { expect, test } from "vitest";
import { Ledger } from "../../../src/voip/relay/control/ledger.ts";
import { Roll } from "../../../src/voip/relay/roll.ts";
import { at } from "./board.ts";

const summary = (commands) => commands.map(({ type, player }) => `${type} ${player}`);

test("after a break only what is unconfirmed is told again, and after a restart everything, once", () => {
  const ledger = new Ledger();
  ledger.record({ type: "update", player: "ann", settings: { muted: true } });
  ledger.record({ type: "kick", player: "bob" });
  ledger.record({ type: "remove", player: "cy" });
  ledger.confirm(3);
  for (let x = 0; x <= 1000; x++) ledger.record({ type: "update", player: "di", settings: { position: at(x) } });
  ledger.record({ type: "remove", player: "ed" });
  expect(ledger.replay(false)).toEqual([
    { type: "update", player: "di", settings: { position: at(1000) } },
    { type: "remove", player: "ed" },
  ]);
  expect(summary(ledger.replay(true))).toEqual(["update ann", "kick bob", "update di", "remove ed"]);
});

test("a kick stands until a later admit has been answered", () => {
  const ledger = new Ledger();
  const admit = { type: "admit", player: "ann", settings: {} } as const;
  ledger.record(admit);
  ledger.record({ type: "kick", player: "ann" });
  ledger.confirm(1, admit);
  ledger.record(admit);
  expect(summary(ledger.replay(true))).toEqual(["kick ann", "update ann"]);
  ledger.confirm(3, admit);
  expect(summary(ledger.replay(true))).toEqual(["update ann"]);
});

test("a greeting yields the events that were missed", () => {
  const roll = new Roll();
  const greet = (speaking: Record<string, boolean>) => {
    const present = Object.entries(speaking).map(([player, speaking]) => ({ player, speaking }));
    const changes = roll.changesTo({ present, time: 0 });
    for (const change of changes) roll.apply(change);
    return summary(changes);
  };
  expect(greet({ ann: true, bob: true })).toEqual(["joined ann", "speaking ann", "joined bob", "speaking bob"]);
  expect(greet({ bob: true, cy: false })).toEqual(["speaking ann", "left ann", "joined cy"]);
});

test("a move that is told again brings no old setting with it, which would undo another server's mute", () => {
  const ledger = new Ledger();
  ledger.record({ type: "admit", player: "ann", settings: { muted: false, position: at(0) } });
  ledger.confirm(1);
  ledger.record({ type: "update", player: "ann", settings: { position: at(1) } });
  expect(ledger.replay(false)).toEqual([{ type: "update", player: "ann", settings: { position: at(1) } }]);
  expect(ledger.replay(true)).toEqual([{ type: "update", player: "ann", settings: { muted: false, position: at(1) } }]);
});
