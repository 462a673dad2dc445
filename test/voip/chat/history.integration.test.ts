import { decode } from "tutti-audio";
import { expect, test } from "vitest";
import { filesOf, History } from "../../../src/voip/recording/history.ts";
import { RATE } from "../../support/signals.ts";
import { toneFrames, toneIn } from "../relay/support.ts";

const bytesIn = ({ pages }) => pages.flatMap(([, own]) => own).reduce((sum, page) => sum + page.buffer.byteLength, 0);

/** Adds the frames as a spurt that was said from `seconds` on, and arrives at once. */
function say(history: History, player: string, frames, seconds: number, number = 1) {
  for (const [i, frame] of frames.entries()) history.add(player, number, frame, seconds * RATE + 960 * (i + 1));
}

test("the files line up, hold only the last seconds, and take disorder, loss and a talker's return", async () => {
  const [low, high] = await Promise.all([toneFrames(300, 100), toneFrames(700, 50)]);
  const history = new History(5);
  const shuffled = high.toSpliced(10, 3, high[11], high[10], high[10]);
  say(history, "gone", low, 1);
  say(history, "ann", low, 4);
  say(history, "../bob\n", shuffled, 6.5);
  say(history, "ann", high, 8, 2);
  const { tracks, startTime } = await filesOf({ ...history.snapshot(10 * RATE), endTime: 1000 });
  expect(startTime).toBe(995);
  expect(tracks.map(({ player, name }) => [player, name])).toEqual([
    ["ann", "001-ann.opus"],
    ["../bob\n", "002-_bob_.opus"],
  ]);
  const [ann, bob] = await Promise.all(tracks.map(async ({ bytes }) => (await decode(bytes)).buffer.getChannelData(0)));
  expect(tracks.map(({ duration }) => Math.round(duration * RATE))).toEqual([ann.length, bob.length]);
  const levels = [toneIn(ann, 300, 0.1, 0.9), toneIn(ann, 300, 1.1, 2.9), toneIn(ann, 700, 3.1, 3.9)];
  levels.push(toneIn(bob, 700, 0, 1.4), toneIn(bob, 700, 1.6, 1.7), toneIn(bob, 700, 1.9, 2.45));
  expect(levels).toEqual([0.5, 0, 0.5, 0, 0.5, 0.5].map((level) => expect.closeTo(level, 1)));
});

test("a flood stays within 128 KiB for each second, pushes out nobody else, and is forgotten in time", async () => {
  const history = new History(10);
  const frames = await toneFrames(300, 100);
  say(history, "ann", frames, 0);
  for (let i = 0; i < 20_000; i++)
    history.add(`flood ${i % 3}`, 1, { ...frames[0], opus: new Uint8Array(960) }, 3 * RATE);
  const snapshot = history.snapshot(10 * RATE);
  expect(bytesIn(snapshot)).toBe(10 * 128 * 1024);
  expect((await filesOf(snapshot)).tracks[0]).toMatchObject({ player: "ann", duration: expect.closeTo(2, 1) });
  history.forgetOld(14 * RATE);
  expect(history.snapshot(14 * RATE).pages).toEqual([]);
});
