import fc from "fast-check";
import { delay } from "tutti-audio/effects";
import { expect, test } from "vitest";
import { Table } from "../../src/protocol/params.ts";
import { point, steadyMixer } from "../support/mixing.ts";
import { RATE } from "../support/signals.ts";

const MAX_VOICES = 4;
const GROUPS = [
  { name: "refuse", limit: 2 },
  { name: "oldest", limit: 2 },
  { name: "lowestPriority", limit: 3 },
];
const DUCKS = [0.5, 0.25];

const action = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.record({
      play: fc.record({
        group: fc.constantFrom(undefined, ...GROUPS),
        priority: fc.nat(2),
        far: fc.boolean(),
        echoes: fc.boolean(),
      }),
    }),
  },
  { weight: 2, arbitrary: fc.record({ stop: fc.nat() }) },
  fc.record({ move: fc.nat() }),
  fc.record({ pause: fc.nat() }),
  fc.record({ mix: fc.nat(1), push: fc.boolean() }),
);

/** What the rules say, with no engine. */
class Model {
  voices = [];
  pushes = [0, 0];

  get alive() {
    return this.voices.filter(({ reason }) => !reason);
  }

  play(voice) {
    const { group } = voice;
    const members = this.alive.filter((other) => group && other.group === group);
    this.voices.push(voice);
    if (!group || members.length < group.limit) return;
    // A voice that can't be heard takes nothing from one that can.
    const far = [...members, voice].filter((other) => other.far);
    const candidates = far.length > 0 ? far : [...members, voice];
    const loser = {
      refuse: candidates.includes(voice) ? voice : candidates[0],
      oldest: candidates[0],
      lowestPriority: candidates.reduce((weakest, other) => (other.priority < weakest.priority ? other : weakest)),
    }[group.name];
    loser.reason = loser === voice ? "refused" : "stolen";
  }

  get level() {
    const audible = this.alive.filter(({ far, paused }) => !far && !paused).length;
    return Math.min(MAX_VOICES, audible) * DUCKS.reduce((gain, duck, i) => gain * (this.pushes[i] > 0 ? duck : 1), 1);
  }
}

async function run(ticks) {
  const { mixer, play, render, level, warnings } = await steadyMixer({ maxVoices: MAX_VOICES });
  for (const { name, limit } of GROUPS) mixer.createGroup({ name, limit, rule: name });
  const mixes = DUCKS.map((volume) => mixer.createMix({ classes: { master: { volume } }, fadeIn: 0, fadeOut: 0 }));
  const model = new Model();
  const place = (far) => point(far ? 100 : 1);
  for (const { blocks, act } of ticks) {
    const target = model.alive[(act.stop ?? act.move ?? act.pause ?? 0) % model.alive.length];
    if (act.play) {
      const { group, priority, far, echoes } = act.play;
      const effects = echoes ? [delay({ time: 0.02, feedback: 0, mix: 0 })] : [];
      model.play({
        ...act.play,
        handle: play({ group: group?.name, priority, effects, position: place(far), attenuation: { maxDistance: 50 } }),
      });
    } else if (act.mix !== undefined) {
      mixes[act.mix][act.push ? "push" : "pop"]();
      model.pushes[act.mix] = Math.max(0, model.pushes[act.mix] + (act.push ? 1 : -1));
    } else if (target && act.stop !== undefined) {
      target.handle.stop();
      target.reason = "stopped";
    } else if (target && act.move !== undefined) {
      target.far = !target.far;
      target.handle.setPosition(place(target.far));
    } else if (target) {
      target.paused = !target.paused;
      target.handle[target.paused ? "pause" : "resume"]();
    }
    await render((blocks * 128) / RATE);
    expect(mixer.stats.voices).toBeLessThanOrEqual(MAX_VOICES);
  }

  expect(await level()).toBeCloseTo(model.level, 5);
  expect(new Set((await mixer.inspect()).voices.map(({ voice }) => voice))).toEqual(
    new Set(model.alive.map(({ handle }) => handle)),
  );
  for (const { handle } of model.voices) handle.stop();
  await level();
  expect(await Promise.all(model.voices.map(({ handle }) => handle.ended))).toEqual(
    model.voices.map(({ reason }) => reason ?? "stopped"),
  );
  const { voices, virtualVoices, ringingVoices } = mixer.stats;
  // The limiter is off, so the reverb's and the EQ's are the only effects left.
  const rows = [Table.Voice, Table.Effect].map((table) => mixer.core.link.rowsTaken(table));
  expect([voices, virtualVoices, ringingVoices, rows, warnings]).toEqual([0, 0, 0, [0, 2], []]);
}

test("random plays, stops, steals and mixes match a model, exceed no limit and leak nothing", async () => {
  const ticks = fc.array(fc.record({ blocks: fc.integer({ min: 1, max: 6 }), act: action }), {
    minLength: 20,
    maxLength: 60,
  });
  await fc.assert(fc.asyncProperty(ticks, run), { seed: 1, numRuns: 40 });
});
