import fc from "fast-check";
import { expect, test } from "vitest";
import { Timeline } from "../../../src/voip/recording/timeline.ts";

const SECOND = 48000;

/** Takes `[sequence, samplePosition, arrival, fields]` for frames of 20 ms, and gives `[sequence, start, lost]`. */
function place(arrivals) {
  const placed = [];
  const timeline = new Timeline(({ frame, start, lost }) => placed.push([frame.sequence, start, lost]));
  for (const [sequence, samplePosition, arrival, { number = 1, ...fields } = {}] of arrivals) {
    const frame = { sequence, samplePosition, first: false, last: false, amplitude: 1, opus: Uint8Array.of(0xf8, 1) };
    timeline.push({ player: "ann", room: "hall", muted: false, number, frame: { ...frame, ...fields } }, arrival);
    timeline.advance(arrival);
  }
  timeline.restart();
  return placed;
}

test("frames are put in order, a repeat and junk are dropped, and a hole is a loss", () => {
  const arrivals = [1, 0, 2, 2, 5].map((n, i) => [n, 777 + 960 * n, SECOND + 5760 + i]);
  expect(place([...arrivals, [6, 777 + 5760, 2 * SECOND, { opus: Uint8Array.of(0xfb, 0) }]])).toEqual([
    [0, SECOND, 0],
    [1, SECOND + 960, 0],
    [2, SECOND + 1920, 0],
    [5, SECOND + 4800, 1920],
  ]);
});

test("a pause keeps its length through jitter, and a stall in mid-speech leaves no gap", () => {
  const placed = place([
    [0, 0, 960],
    [1, SECOND, SECOND + 5000, { first: true }],
    [2, SECOND + 960, 4 * SECOND],
  ]);
  expect(placed.map(([, start]) => start)).toEqual([0, SECOND, SECOND + 960]);
});

test("a clock that has stood still, a false position and a new client are placed by arrival", () => {
  const placed = place([
    [0, 0, 960],
    [1, 9600, 10 * SECOND + 960, { first: true }],
    [2, 2 ** 48, 20 * SECOND + 960],
    [0, 0, 30 * SECOND + 960, { number: 2 }],
  ]);
  expect(placed.map(([, start]) => start / SECOND)).toEqual([0, 10, 20, 30]);
});

test("one huge sequence number does not hide the speech after it", () => {
  const placed = place([2 ** 40, 1, 2].map((sequence, i) => [sequence, 960 * i, i * SECOND]));
  expect(placed.map(([sequence]) => sequence).sort()).toEqual([1, 2 ** 40, 2]);
});

test("whatever a talker claims, frames never overlap, and no gap ends over a second after the last arrival", () => {
  const claim = fc.tuple(fc.nat(150), fc.oneof(fc.nat(5 * SECOND), fc.maxSafeNat()), fc.nat(9000), fc.boolean());
  const property = fc.property(fc.array(claim, { minLength: 1, maxLength: 60 }), (claims) => {
    let now = 0;
    const arrivals = claims.map(([sequence, position, wait, first]) => {
      now += wait;
      return [sequence, position % 2 ** 49, now, { first }];
    });
    let end = 0;
    for (const [, start, lost] of place(arrivals)) {
      expect([start % 120, lost % 120]).toEqual([0, 0]);
      expect(start - lost).toBeGreaterThanOrEqual(end);
      expect(start).toBeLessThanOrEqual(Math.max(end, now + SECOND + 60));
      end = start + 960;
    }
  });
  fc.assert(property, { seed: 3, numRuns: 200 });
});
