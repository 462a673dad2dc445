import { checkEffect } from "tutti-audio/effects";
import { expect, test } from "vitest";
import { Round } from "../../examples/game/rules.ts";
import stutter from "../../examples/game/stutter.ts";

test("the game's effect passes the checks", () => {
  for (const hold of [0, 0.5, 1]) expect(checkEffect(stutter, { params: { hold } })).toEqual([]);
});

test("a pulse clears drones only on the beat, and once a beat", () => {
  const happenings = [];
  const round = new Round(({ type }) => happenings.push(type));
  for (const x of [2, 9]) round.drones.add({ x, y: 0, z: 0 });
  for (const beat of [0.4, 0.9, 1.1, 2]) round.pulse(beat);
  expect(happenings).toEqual(["miss", "pulse", "burst", "miss", "pulse"]);
  expect([round.score, round.streak, round.drones.size]).toEqual([11, 1, 1]);
});
