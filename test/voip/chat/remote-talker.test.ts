import { expect, test } from "vitest";
import { Fader, RemoteTalker } from "../../../src/voip/chat/thread/remote-talker.ts";

const BLOCK = 128;
const LEAD = 12 * BLOCK;

/** An endless talker, whose thread hears of each block `lagAt(block)` blocks late. Returns the blocks of silence in its speech. */
function holesOf(lagAt, margin = 0) {
  const mixer = { queued: 0, holes: 0 };
  const queues = {
    queued: 0,
    route() {},
    write({ length }) {
      queues.queued += length;
      mixer.queued += length;
    },
  };
  const buffer = { active: true, read() {}, setMargin() {} };
  const host = { frame: 0, lead: { frames: LEAD }, margin, starvations: 0, makeBuffer: () => buffer };
  const talker = new RemoteTalker(host, 0, queues, new Fader());
  const reports = [];
  talker.play(BLOCK);
  for (let block = 0; block < 400; block++) {
    const played = Math.min(BLOCK, mixer.queued);
    mixer.queued -= played;
    mixer.holes += 1 - played / BLOCK;
    reports.push({ played, due: block + lagAt(block) });
    while (reports[0]?.due <= block) {
      queues.queued -= reports.shift().played;
      talker.play(BLOCK);
    }
  }
  return [Math.round(mixer.holes), host.starvations];
}

const lateBy = (blocks) => (block) => (block >= 100 && block < 250 ? blocks : 0);

test("a thread that stays later than the lead leaves one hole, which is counted, and not one after another", () => {
  expect(holesOf(lateBy(10))).toEqual([0, 0]);
  const [holes, starvations] = holesOf(lateBy(20));
  expect(holes).toBeGreaterThan(0);
  expect(holes).toBeLessThan(20);
  expect(starvations).toBeGreaterThan(0);
});

test("a margin covers as much more lateness", () => {
  expect(holesOf(lateBy(20), 10 * BLOCK)).toEqual([0, 0]);
});
