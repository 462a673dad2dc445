import { expect, test } from "vitest";
import { ROUTE_2D, ROUTE_3D, speakerRoute } from "../../../src/voip/chat/routes.ts";
import { Lead } from "../../../src/voip/chat/thread/lead.ts";
import { Reception } from "../../../src/voip/chat/thread/roster.ts";
import { QueuePool, RouteQueues } from "../../../src/voip/chat/thread/route-queues.ts";
import { joined, testMixer } from "../../support/mixing.ts";
import { createQueueGroup, openQueueGroup } from "../../support/queue-groups.ts";
import { CLICK_LIMIT, maxDifference, peak, RATE, sine, worstSecondDifference } from "../../support/signals.ts";

const LEAD = 768;
const STEP = 256;
const TONE = sine(100, 2);

/** One talker's queues on an offline mixer, with one spare. */
async function outletRig() {
  const { mixer, render } = await testMixer();
  const group = createQueueGroup(mixer);
  const writer = openQueueGroup(group.transferWriter());
  const standBy = (pan: number) => {
    const queue = group.createQueue();
    mixer.play(queue, { pan });
    return queue.key;
  };
  const rig = { standBy, released: [], parts: [], spare: standBy(-1) };
  const pool = new QueuePool(writer, [{ kind: "2d", keys: [rig.spare], unless: [] }]);
  const queues = new RouteQueues(pool);
  let written = 0;
  async function speak(routes, steps: number) {
    await render(0);
    queues.route(routes, () => undefined, LEAD, written > 0);
    for (let step = 0; step < steps; step++, written += STEP) {
      queues.write(TONE.subarray(written, written + STEP));
      writer.flush();
      const reported = new Promise((resolve) => writer.onRender(resolve));
      rig.parts.push(await render(STEP / RATE));
      await reported;
      pool.releaseDrained(performance.now(), (key) => rig.released.push(key));
    }
  }
  return Object.assign(rig, {
    queues,
    pool,
    speak,
    heard: (channel) => joined(...rig.parts.map((part) => part[channel])),
  });
}

test("speech moves from a spare to the talker's own voice, and on to its successor, without a trace", async () => {
  const rig = await outletRig();
  await rig.speak([ROUTE_2D], 20);
  expect(rig.pool.lend(ROUTE_2D)).toBeUndefined();
  const [first, second] = [rig.standBy(-1), rig.standBy(-1)];
  for (const key of [first, second]) {
    rig.queues.bind("2d", { key, unless: [] });
    await rig.speak([ROUTE_2D], 45);
  }
  const heard = rig.heard(0).subarray(LEAD);
  expect(maxDifference(heard, TONE.subarray(0, heard.length))).toBeLessThan(1e-6);
  expect([rig.released, rig.pool.lend(ROUTE_2D)]).toEqual([[first], rig.spare]);
});

test("routes come and go in mid-speech in step and with no click, beside one that has no voice", async () => {
  const rig = await outletRig();
  rig.queues.bind("3d", { key: rig.standBy(1), unless: [] });
  const horn = speakerRoute("horn");
  for (const routes of [[ROUTE_2D], [ROUTE_2D, ROUTE_3D, horn], [ROUTE_3D, horn], [], [ROUTE_3D]])
    await rig.speak(routes, 31);
  const [left, right] = [0, 1].map(rig.heard);
  const both = [LEAD + 34 * STEP, LEAD + 62 * STEP];
  expect(right.subarray(...both)).toEqual(left.subarray(...both));
  expect([
    peak(right.subarray(...both)),
    peak(left.subarray(70 * STEP)),
    peak(right.subarray(100 * STEP, 124 * STEP)),
  ]).toEqual([0.5, 0, 0]);
  expect(peak(right.subarray(130 * STEP))).toBe(0.5);
  for (const channel of [left, right])
    expect(worstSecondDifference(channel.subarray(2 * LEAD))).toBeLessThan(CLICK_LIMIT);
});

test("of routes that yield to each other one is left, and one shared channel carries a talker", () => {
  const reception = Object.assign(new Reception(), {
    isShared: true,
    isNear: true,
    channels: ["b", "a", "c"],
    loudspeakers: ["horn"],
  });
  const namesWith = (unless) =>
    reception.routes(["a", "b"], ({ name }) => (name in unless ? unless[name] : [])).map(({ name }) => name);
  expect(namesWith({})).toEqual(["2d:a", "3d", "speaker:horn"]);
  expect(namesWith({ "2d:a": undefined, "2d:b": undefined, "3d": ["speaker"] })).toEqual(["2d", "speaker:horn"]);
  expect(namesWith({ "2d:a": ["3d"], "3d": ["2d"], "speaker:horn": undefined })).toEqual(["3d"]);
});

test("the lead follows the mixer's bursts, ignores a lone stall, and comes down after stalls that recur", () => {
  const lead = new Lead(0, 0.1);
  let now = 0;
  const render = (frames: number, seconds = frames / RATE) => {
    for (let done = 0; done < Math.round(seconds * RATE); done += frames) {
      now += (1000 * frames) / RATE;
      // A burst comes as single blocks in quick succession.
      for (let block = 0; block < frames; block += 128) lead.note(128, now);
    }
    return lead.frames;
  };
  expect([render(128, 2), render(1024, 2)]).toEqual([320 + 256 + 128, 320 + 1024 + 128]);
  render(128, 9);
  expect([render(2560), render(128, 1)]).toEqual([704, 704]);
  expect([render(2560), render(128, 1), render(128, 8)]).toEqual([3008, 3008, 704]);
  render(48000);
  expect(render(48000)).toBe(4800);
});

test.each([8000, 16000])("at %i Hz the lead holds a block more than the 320 frames that a queue starts on", (rate) => {
  const lead = new Lead(0, 0.1, rate);
  lead.note((128 * RATE) / rate, 1000);
  expect(lead.frames).toBeGreaterThanOrEqual(((320 + 128) * RATE) / rate);
});
