import { describe, expect, test } from "vitest";
import { LoadShedder } from "../../../src/voip/relay/routing/bundler.ts";
import { at, createRouter } from "./router.ts";

const PLAYERS = 200;
const TALKERS = 40;

/** A relay's loop in simulated time, on a processor that takes so many milliseconds for a delivery and for a packet. */
function crowdedRelay() {
  const { router, clock, join, say } = createRouter({ readsNews: false });
  const clients = Array.from({ length: PLAYERS }, (_, i) =>
    join(`p${i}`, { position: at(i % 15, Math.floor(i / 15)) }),
  );
  const shedder = new LoadShedder();
  let read = 0;
  const sentAt = (frame: number) => (20 * frame) / TALKERS;
  function run(milliseconds: number, cost: { delivery: number; packet: number }) {
    let [backlog, leastShare] = [0, 1];
    for (const end = clock.now + milliseconds; clock.now < end; clock.now += 0.05) {
      // Node reads so many datagrams in one turn.
      for (let turns = 32; turns > 0 && sentAt(read) <= clock.now; turns--) {
        backlog = clock.now - sentAt(read);
        clock.now += cost.delivery * say(`p${5 * (read++ % TALKERS)}`);
      }
      const isDue = router.bundler.dueAt <= clock.now;
      router.bundler.sendDue(clock.now);
      if (isDue) {
        for (const client of clients) clock.now += cost.packet * client.bundles.splice(0).length;
      }
      if (shedder.judge(router.bundler.lastWait, clock.now)) router.shareTalkers(shedder.share, clock.now);
      leastShare = Math.min(leastShare, shedder.share);
    }
    return { backlog, leastShare, share: shedder.share };
  }
  return { run, clock, router };
}

/** Half of the processor, with 80,000 deliveries and 10,000 packets a second. */
const EASY = { delivery: 0.003, packet: 0.025 };

describe("a relay that is short of time", () => {
  test("drops no talker while it keeps up, nor after one stall", () => {
    const { run, clock } = crowdedRelay();
    expect(run(1000, EASY).leastShare).toBe(1);
    clock.now += 150;
    expect(run(1000, EASY).leastShare).toBe(1);
  });

  test("forgets a stall that the talk ended with", () => {
    const { run, clock, router } = crowdedRelay();
    run(1000, EASY);
    clock.now += 150;
    while (Number.isFinite(router.bundler.dueAt)) router.bundler.sendDue(++clock.now);
    expect(router.bundler.lastWait).toBeGreaterThan(150);
    router.bundler.sendDue(clock.now + 10);
    expect(router.bundler.lastWait).toBe(0);
  });

  test("drops no talker while larger bundles will do", () => {
    const { run } = crowdedRelay();
    run(1000, EASY);
    // At 20 ms the packets would take 0.8 s of each second, beside 0.4 s for the deliveries.
    const { backlog, leastShare } = run(2000, { delivery: 0.005, packet: 0.08 });
    expect(leastShare).toBe(1);
    expect(backlog).toBeLessThan(10);
  });

  test("drops talkers and not the pace, and brings them back when it has time again", () => {
    const { run } = crowdedRelay();
    // The deliveries alone would take 1.6 s of each second.
    const { backlog, share } = run(4000, { delivery: 0.02, packet: 0.025 });
    expect(backlog).toBeLessThan(50);
    expect(share).toBeLessThan(0.6);
    expect(run(7500, EASY).share).toBe(1);
  });
});
