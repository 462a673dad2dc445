import { afterEach, describe, expect, test, vi } from "vitest";
import { LoadShedder } from "../../../src/voip/relay/routing/load-shedder.ts";
import { Scheduler } from "../../../src/voip/relay/worker/scheduler.ts";
import { at, createRouter } from "./router.ts";

const PLAYERS = 100;
const TALKERS = 20;

/** Of 32 kbit/s. */
const FRAMES_A_PACKET = 11;

/** Milliseconds of the processor for a frame that comes in, for each of its listeners, and for a packet that leaves. */
interface Costs {
  frame: number;
  delivery: number;
  packet: number;
  /** For a packet, of a second processor through which all must pass, as those of data channels do. */
  transport?: number;
}

/** All of the processor, in the benchmark's proportions: 1,000 frames, 40,000 deliveries and 5,000 packets a second. */
const load = (times: number): Costs => ({ frame: 0.2 * times, delivery: 0.005 * times, packet: 0.12 * times });

afterEach(() => {
  vi.restoreAllMocks();
});

/** The relay's scheduler, router and shedder, on an event loop and a processor in simulated time. */
function crowdedRelay(maxTalkers = 8) {
  const { router, clock, say, update } = createRouter({ maxTalkers });
  const shedder = new LoadShedder();
  let costs = load(0);
  let delays: number[] = [];
  let [read, transportFreeAt, idle] = [0, 0, 0];
  for (let i = 0; i < PLAYERS; i++) {
    const bundle: number[] = [];
    const flush = () => {
      if (bundle.length === 0) return;
      clock.now += costs.packet;
      transportFreeAt = Math.max(transportFreeAt, clock.now) + (costs.transport ?? 0);
      for (const sentAt of bundle.splice(0)) delays.push(transportFreeAt - sentAt);
    };
    const queueFrame = (_talker: number, { samplePosition }: { samplePosition: number }) => {
      if (bundle.length === FRAMES_A_PACKET) flush();
      clock.now += costs.delivery;
      return bundle.push(samplePosition) > 0;
    };
    update(`p${i}`, { position: at(i % 10, Math.floor(i / 10)) });
    router.join(router.ensure(`p${i}`), { queueFrame, flush, sendControl() {} });
  }

  let timer = { run: () => {}, dueAt: 0 };
  const setTimer = (run: () => void, wait = 0) => {
    timer = { run, dueAt: clock.now + wait };
    return timer;
  };
  vi.spyOn(performance, "now").mockImplementation(() => clock.now);
  const scheduler = new Scheduler(work, () => read);
  function work(now: number): number {
    const { bundler } = router;
    bundler.sendDue(now);
    const lateness = Math.max(bundler.lateness, scheduler.inputLateness, transportFreeAt - clock.now);
    if (shedder.judge(lateness, idle, now)) {
      bundler.leastPeriod = shedder.period;
      router.shareTalkers(shedder.share, now);
    }
    return Math.min(now + 10, bundler.dueAt);
  }

  const sentAt = (frame: number) => (20 * frame) / TALKERS;
  function run(seconds: number, newCosts: Costs) {
    [costs, delays] = [newCosts, []];
    const shares = [shedder.share];
    vi.stubGlobal("setTimeout", setTimer).stubGlobal("setImmediate", setTimer);
    scheduler.wakeBy(clock.now, clock.now);
    for (const end = clock.now + 1000 * seconds; clock.now < end; ) {
      // Node reads so many datagrams in one turn.
      for (let left = 32; left > 0 && sentAt(read) <= clock.now; left--, read++) {
        clock.now += costs.frame;
        if (shedder.dropsInput(scheduler.inputLateness)) continue;
        say(`p${5 * (read % TALKERS)}`, { samplePosition: sentAt(read) });
        scheduler.wakeBy(router.bundler.dueAt, clock.now);
      }
      if (timer.dueAt <= clock.now) timer.run();
      const wakeAt = Math.max(clock.now, Math.min(timer.dueAt, sentAt(read)));
      idle += wakeAt - clock.now;
      clock.now = wakeAt;
      if (shedder.share !== shares.at(-1)) shares.push(shedder.share);
    }
    vi.unstubAllGlobals();
    const p99 = Float64Array.from(delays).sort()[Math.floor(0.99 * delays.length)];
    return { p99, shares, talkersHeard: delays.length / seconds / PLAYERS / 50 };
  }
  run(0.5, costs);
  return { run, clock, router };
}

describe("a relay that is short of time", () => {
  test("drops no talker while it keeps up, nor after one stall", () => {
    const { run, clock } = crowdedRelay();
    expect(run(1, load(0.9)).p99).toBeLessThan(30);
    clock.now += 150;
    expect(run(2, load(0.5)).shares).toEqual([1]);
  });

  test("forgets a stall that the talk ended with", () => {
    const { clock, router } = crowdedRelay();
    clock.now += 150;
    while (Number.isFinite(router.bundler.dueAt)) router.bundler.sendDue(++clock.now);
    expect(router.bundler.lateness).toBeGreaterThan(130);
    router.bundler.sendDue(clock.now + 10);
    expect(router.bundler.lateness).toBe(0);
  });

  test("drops no talker while slightly larger bundles will do", () => {
    // With four talkers a packet has room to spare. At 20 ms the work would take 1.125 s of each second.
    const { shares, p99 } = crowdedRelay(4).run(3, load(1.25));
    expect(shares).toEqual([1]);
    expect(p99).toBeLessThan(40);
  });

  test.each([
    ["twice the load that fits", load(2), 2],
    ["a load of deliveries", { ...load(0.5), delivery: 0.04 }, 2],
    ["a load of packets", { ...load(0.5), packet: 0.35 }, 3],
    ["twice the packets that a transport can carry", { ...load(0.3), transport: 0.4 }, 3],
  ])("under %s, drops talkers and stays under 100 ms, and brings them back afterwards", (_name, costs, leastHeard) => {
    const { run } = crowdedRelay();
    run(2, costs);
    const { p99, talkersHeard } = run(10, costs);
    expect(p99).toBeLessThan(100);
    expect(talkersHeard).toBeGreaterThan(leastHeard);
    expect(talkersHeard).toBeLessThan(7);
    run(22, load(0.5));
    const after = run(1, load(0.5));
    expect(after.talkersHeard).toBeCloseTo(8, 0);
    expect(after.p99).toBeLessThan(30);
  });

  test("takes no talkers back while it has no time to spare", () => {
    const { run } = crowdedRelay();
    run(6, load(2));
    expect(run(10, load(2)).shares).toHaveLength(1);
  });

  test("keeps each listener's nearest talkers", () => {
    const { run, router } = crowdedRelay();
    run(3, load(2));
    // The talkers stand at x = 0 and x = 5, a metre apart.
    const heard = router.ensure("p1").heard.map(({ talker }) => talker.id);
    expect(heard.length).toBeLessThan(6);
    expect(heard).toEqual(expect.arrayContaining(["p0", "p10"]));
  });

  test("bundles even a lone talker's frames, when there is no other to drop", () => {
    const { run } = crowdedRelay(1);
    run(2, load(2));
    const { p99, talkersHeard } = run(5, load(2));
    expect(p99).toBeLessThan(100);
    expect(talkersHeard).toBeCloseTo(1, 1);
  });

  test("with no talker left to drop, loses frames and lets no backlog stand", () => {
    const { run } = crowdedRelay();
    const costs = { ...load(1), delivery: 0.1 };
    run(3, costs);
    const { shares, p99, talkersHeard } = run(5, costs);
    expect(Math.min(...shares)).toBe(0.25);
    expect(p99).toBeLessThan(200);
    expect(talkersHeard).toBeGreaterThan(1);
  });
});

test("a relay that stays overloaded tries more talkers ever less often, and gives up each try within 0.2 s", () => {
  const shedder = new LoadShedder();
  const tries: { start: number; end: number }[] = [];
  for (let now = 0; now < 70_000; now += 10) {
    const before = shedder.share;
    shedder.judge(before > 0.5 ? 20 : 0, now / 2, now);
    if (shedder.share > before) tries.push({ start: now, end: Number.NaN });
    else if (shedder.share < before && tries.length > 0) tries[tries.length - 1].end = now;
  }
  const pauses = tries.slice(1).map(({ start }, index) => start - tries[index].end);
  expect(pauses).toEqual([2000, 4000, 8000, 16_000, 16_000, 16_000]);
  for (const { start, end } of tries) expect(end - start).toBeLessThanOrEqual(200);
});
