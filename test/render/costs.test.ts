// Costs are counted in calls, so that they hold on any machine. The `growth` benchmark times the same scenes.
import { expect, onTestFinished, test } from "vitest";
import { AudibilityRanker } from "../../dist/director/audibility.js";
import { Modulations } from "../../dist/director/modulations.js";
import { Transport } from "../../dist/sources/transport.js";
import { Zone, Zones } from "../../dist/spatial/zones.js";
import { point, steadyMixer } from "../support/mixing.ts";
import { noise } from "../support/signals.ts";

/** Counts the calls of some methods. A spy would keep every call's arguments. */
function countCalls(...methods) {
  const counter = { calls: 0 };
  for (const [{ prototype }, name] of methods) {
    const original = prototype[name];
    prototype[name] = function (...args) {
      counter.calls++;
      return original.apply(this, args);
    };
    onTestFinished(() => void Object.assign(prototype, { [name]: original }));
  }
  return counter;
}

test.each(["refuse", "oldest", "quietest", "farthest", "lowestPriority"])(
  "a burst into a large %s group rates each play a few times, and keeps the right ones",
  async (rule) => {
    const [plays, limit] = [1000, 400];
    const { mixer, play, render } = await steadyMixer({ maxVoices: 8 });
    const group = mixer.createGroup({ limit, rule });
    // Each number below `plays` once, shuffled.
    const worths = Array.from({ length: plays }, (_, i) => (i * 617) % plays);
    const optionsFor = (worth) =>
      ({
        quietest: { volume: worth / plays },
        farthest: { position: point(plays - worth) },
        lowestPriority: { priority: worth },
      })[rule];
    const voices = worths.map((worth) => play({ group, ...optionsFor(worth) }));
    const work = countCalls([AudibilityRanker, "rate"]);
    await render(0.005);
    expect(work.calls).toBeLessThan(4 * plays);
    await render(0.03);
    const stays = (worth, i) => (rule === "refuse" ? i < limit : (rule === "oldest" ? i : worth) >= plays - limit);
    expect(voices.map(({ state }) => state !== "ended")).toEqual(worths.map(stays));
  },
);

test("a play in each block costs no more in a group of thousands", async () => {
  const { mixer, play, render } = await steadyMixer({ maxVoices: 8 });
  const group = mixer.createGroup({ limit: 2000, rule: "quietest" });
  for (let i = 0; i < 2100; i++) play({ group, at: (Math.max(0, i - 1999) * 128) / 48000 });
  await render(128 / 48000);
  const work = countCalls([AudibilityRanker, "rate"]);
  await render((100 * 128) / 48000);
  // A block rates 192 voices for the choice of real ones, and as many for the group.
  expect(work.calls / 100).toBeLessThan(2.2 * 192);
});

test("a group goes by its members' volumes as they are now, and counts a cue while any layer plays", async () => {
  const { mixer, load, one, play, level } = await steadyMixer();
  const group = mixer.createGroup({ limit: 2, rule: "quietest" });
  const layers = mixer.createCue({ mode: "layers", sounds: [await load(noise(100)), await load(noise(48000))] });
  const [cue, plain] = [mixer.play(layers, { group }), play({ group, volume: 0.5 })];
  await level();
  cue.volume.set(0.1);
  await level();
  mixer.play(one, { group, volume: 0.3 });
  await level();
  expect([await cue.ended, plain.state]).toEqual(["stolen", "playing"]);
});

test("one-shots played into a paused class look only at the twin that they replace", async () => {
  const { mixer, one, render } = await steadyMixer();
  const soundClass = mixer.createSoundClass();
  soundClass.pause();
  const voices = Array.from({ length: 500 }, () => mixer.play(one, { class: soundClass }));
  const work = countCalls([Transport, "hasBegun"]);
  await render(0.02);
  expect(work.calls).toBeLessThan(2 * voices.length);
  expect(voices.filter(({ state }) => state !== "ended")).toEqual([voices.at(-1)]);
});

test("distant zones are not looked at, when they are made or as voices move", async () => {
  const { mixer, play, render } = await steadyMixer();
  const voices = Array.from({ length: 20 }, (_, i) => play({ position: point(i) }));
  const work = countCalls([Zone, "weigh"], [Zones, "add"]);
  for (let i = 0; i < 1000; i++) {
    mixer.createZone({ position: point(500 + 30 * (i % 40), 0, 30 * (i >> 5)), radius: 1 + (i % 50), muffle: true });
  }
  for (let step = 0; step < 10; step++) {
    mixer.listener.setPosition(point(step));
    await render(0.01);
  }
  expect([work.calls, mixer.stats.voices]).toEqual([1000, voices.length]);
});

test("a distant zone's reverb is not applied until the listener comes", async () => {
  const { mixer, play, render } = await steadyMixer();
  mixer.createZone({ position: point(100), radius: 5, fade: 0, reverb: { volume: 0.25 } });
  mixer.reverb.effects.get("reverb").remove();
  play({ submix: mixer.reverb });
  const { apply } = Modulations.prototype;
  onTestFinished(() => void Object.assign(Modulations.prototype, { apply }));
  let looks = 0;
  Modulations.prototype.apply = function (tables) {
    apply.call(this, new Proxy(tables, { get: (all, index) => ++looks && all[index] }));
  };
  const heardAt = async (x) => {
    mixer.listener.setPosition(point(x));
    await render(0.1);
    looks = 0;
    return [(await render(0.01))[0].at(-1), looks > 0];
  };
  expect([await heardAt(0), await heardAt(100), await heardAt(0)]).toEqual([
    [1, false],
    [0.25, true],
    [1, false],
  ]);
});

test("the grids find the zones that a look at every one does", () => {
  const draws = noise(20000, { seed: 5 });
  let drawn = 0;
  const draw = (scale) => 2 * scale * draws[drawn++];
  const zones = new Zones();
  const all = Array.from({ length: 200 }, (_, id) => {
    const [cos, sin] = [Math.cos(id), Math.sin(id)];
    const half = [0, 0, 0].map(() => Math.abs(draw(2 ** (id % 7))));
    const radius = id === 1 ? Number.MAX_VALUE : id % 3;
    const axes = [cos, 0, sin, 0, 1, 0, sin, 0, -cos];
    return new Zone(id, 48000, { box: { centre: [draw(30), draw(5), draw(30)], axes, half }, radius, blend: id % 4 });
  });
  for (const zone of all) zones.add(zone);
  for (const zone of all.splice(150)) zones.remove(zone);
  let total = 0;
  for (let i = 0; i < 300; i++) {
    const position = Float64Array.of(draw(40), draw(8), draw(40));
    const found = zones.found.slice(0, zones.findAt(position, 0)).map(({ id }) => id);
    for (const zone of all) zone.weigh(position, 0);
    expect(found.sort((a, b) => a - b)).toEqual(all.filter(({ weight }) => weight[0] > 0).map(({ id }) => id));
    total += found.length;
  }
  expect(total).toBeGreaterThan(600);
});
