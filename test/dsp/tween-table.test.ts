import { expect, test } from "vitest";
import { Curve } from "../../src/dsp/tween-curves.ts";
import { TweenTable } from "../../src/dsp/tween-table.ts";

function glide(table, target, frames) {
  table.request.set([target, 4800, 0]);
  table.glide(0, 0, Curve.Exponential);
  table.advance(frames);
  return table.values[0];
}

test("an exponential fade that is begun again on every frame of a game can turn back at any time", () => {
  const table = new TweenTable(1, 1);
  table.values[0] = 1;
  for (let frame = 0; frame < 1000; frame++) {
    const reached = glide(table, 0, 768);
    expect(glide(table, 1, 128)).toBeLessThan(1);
    table.values[0] = reached;
  }
});
