// Scheduling, cancelling, pausing, stealing and removing, against a model that applies the manual's rules as each call is made.
import fc from "fast-check";
import { expect, test } from "vitest";
import { Table } from "../../src/protocol/params.ts";
import { steadyMixer } from "../support/mixing.ts";

const RATE = 8000;
/** A tick is one beat, and longer than any ramp. All that happens does so on a tick. */
const TICK = 0.128;
const LIMIT = 2;
const CLASSES = 2;
const LONGEST_DELAY = 4;

const timing = fc.record({ delay: fc.nat(LONGEST_DELAY), onClock: fc.boolean(), signal: fc.boolean() });
const weighted = (weight, fields) => ({ weight, arbitrary: fc.record(fields) });
const action = fc.oneof(
  weighted(5, { kind: fc.constant("play"), timing, grouped: fc.boolean(), which: fc.nat() }),
  weighted(3, { kind: fc.constant("volume"), timing, which: fc.nat(), value: fc.constantFrom(0, 0.25, 0.5, 1) }),
  weighted(3, { kind: fc.constant("pause"), timing, which: fc.nat(), value: fc.boolean() }),
  weighted(2, { kind: fc.constant("stop"), timing, which: fc.nat() }),
  weighted(2, { kind: fc.constant("classVolume"), timing, which: fc.nat(), value: fc.constantFrom(0.5, 1) }),
  weighted(2, { kind: fc.constant("classPause"), timing, which: fc.nat(), value: fc.boolean() }),
  weighted(1, { kind: fc.constantFrom("abort", "removeClock", "removeClass", "removeGroup"), which: fc.nat() }),
);

class Model {
  tick = 0;
  voices = [];
  /** In the order of the calls. */
  waiting = [];
  starting = [];
  admitted = [];

  get live() {
    return this.voices.filter(({ reason }) => !reason);
  }

  schedule(call) {
    this.waiting.push(call);
    if (call.tick === undefined) this.#act(call);
  }

  callOff(isMeant) {
    const calls = this.waiting.filter(isMeant);
    this.waiting = this.waiting.filter((call) => !calls.includes(call));
    for (const { field, target } of calls) if (field === "started") target.reason ??= "stopped";
    return calls;
  }

  /** The block in which the calls with no time act. */
  runBetween() {
    for (const voice of this.live) voice.unheard &&= voice.soundClass.paused;
    for (const voice of this.starting.splice(0)) if (!voice.reason) this.#admit(voice);
  }

  runTick() {
    // Of one tick's calls for one thing, the last wins.
    const due = this.waiting.filter(({ tick }) => tick === this.tick);
    const isLast = (call, i) =>
      !due.slice(i + 1).some(({ target, field }) => target === call.target && field === call.field);
    for (const call of due.filter(isLast)) this.#act(call);
    this.runBetween();
    this.tick++;
  }

  #act(call) {
    const { target, field, value } = call;
    const index = this.waiting.indexOf(call);
    this.waiting = this.waiting.filter((other, i) => i > index || other.target !== target || other.field !== field);
    if (target.reason || target.removed) return;
    if (field === "stopped") target.reason = "stopped";
    else if (field === "paused" && value && !target.paused) target.pausedAt = call.tick ?? this.tick - 0.5;
    if (field === "started") {
      const { paused, pausedAt } = target.soundClass;
      target.unheard = call.tick !== undefined && paused && pausedAt < this.tick;
      this.starting.push(target);
    }
    target[field] = value;
    for (const voice of this.live) voice.unheard &&= voice.soundClass.paused;
  }

  /** The oldest is stolen, but one that can't be heard goes first, and takes nothing from one that can. */
  #admit(voice) {
    const members = this.admitted.filter(({ group, reason }) => group && group === voice.group && !reason);
    this.admitted.push(voice);
    if (members.length < LIMIT) return;
    const loser = members.find(({ unheard }) => unheard) ?? (voice.unheard ? voice : members[0]);
    loser.reason = loser === voice ? "refused" : "stolen";
  }

  stateOf(voice) {
    if (voice.reason) return "ended";
    if (voice.paused) return "paused";
    return !voice.started ? "scheduled" : voice.soundClass.paused ? "paused" : "playing";
  }

  /** The last volume that was given and not called off. */
  targetOf(target) {
    return this.waiting.findLast((call) => call.target === target && call.field === "volume")?.value ?? target.volume;
  }

  get level() {
    const heard = this.live.filter((voice) => this.stateOf(voice) === "playing");
    return heard.reduce((sum, { gain, volume, soundClass }) => sum + gain * volume * soundClass.volume, 0);
  }
}

async function run(ticks) {
  const { mixer, load, level, warnings } = await steadyMixer({ sampleRate: RATE });
  const model = new Model();
  const master = { volume: 1, paused: false };
  const newClass = () => ({ handle: mixer.createSoundClass(), volume: 1, paused: false });
  const newClock = () => ({ handle: mixer.createClock({ tempo: 60 / TICK, at: model.tick * TICK }), born: model.tick });
  const classes = Array.from({ length: CLASSES }, newClass);
  let [clock, group, controller] = [newClock(), mixer.createGroup({ limit: LIMIT }), new AbortController()];

  const schedule = ({ delay, onClock, signal }, target, field, value) => {
    const tick = delay === 0 ? undefined : model.tick + delay - 1;
    const call = {
      tick,
      target,
      field,
      value,
      clock: tick && onClock ? clock : undefined,
      controller: signal && controller,
    };
    model.schedule(call);
    const at = call.clock ? clock.handle.beat(tick - clock.born) : tick && tick * TICK;
    return { call, options: { at, signal: signal ? controller.signal : undefined } };
  };

  async function act({ kind, timing, which, value, grouped }) {
    const voice = model.live[which % model.live.length];
    const soundClass = classes[which % CLASSES];
    const timed = (target, field) => schedule(timing, target, field, value ?? true).options;
    if (kind === "play") {
      // Each voice has a level of its own, so that the sum tells which are heard.
      const made = { gain: 1 + model.voices.length / 64, volume: 1, soundClass, group: grouped ? group : undefined };
      const sound = await load(new Float32Array(500).fill(made.gain), RATE);
      model.voices.push(made);
      const { call, options } = schedule(timing, made, "started", true);
      made.startClock = call.clock;
      made.handle = mixer.play(sound, { loop: true, class: soundClass.handle, group: made.group, ...options });
    } else if (kind === "classVolume") soundClass.handle.volume.set(value, timed(soundClass, "volume"));
    else if (kind === "classPause") soundClass.handle[value ? "pause" : "resume"](timed(soundClass, "paused"));
    else if (kind === "abort") {
      model.callOff((call) => call.controller === controller);
      controller.abort();
      controller = new AbortController();
    } else if (kind === "removeClock") {
      for (const { field, target } of model.callOff((call) => call.clock === clock)) {
        if (field === "stopped" && target.startClock === clock) target.reason ??= "stopped";
      }
      clock.handle.remove();
      clock = newClock();
    } else if (kind === "removeClass") {
      for (const each of model.voices) if (each.soundClass === soundClass) each.soundClass = master;
      soundClass.removed = true;
      soundClass.handle.remove();
      classes[which % CLASSES] = newClass();
    } else if (kind === "removeGroup") {
      for (const each of model.voices) if (each.group === group) each.group = undefined;
      group.remove();
      group = mixer.createGroup({ limit: LIMIT });
    } else if (voice && kind === "volume") voice.handle.volume.set(value, timed(voice, "volume"));
    else if (voice && kind === "pause") voice.handle[value ? "pause" : "resume"](timed(voice, "paused"));
    else if (voice) voice.handle.stop(timed(voice, "stopped"));
  }

  // The game acts and looks one block before a tick, so that what waits for that tick can still be called off.
  const BLOCK = 128 / RATE;
  await level(TICK - BLOCK);
  model.tick = 1;
  for (const actions of [...ticks, ...Array(LONGEST_DELAY).fill([])]) {
    for (const each of actions) await act(each);
    model.runBetween();
    await level(BLOCK);
    model.runTick();
    expect(await level(TICK - BLOCK)).toBeCloseTo(model.level, 4);
    expect(model.voices.map(({ handle }) => handle.state)).toEqual(model.voices.map((voice) => model.stateOf(voice)));
    for (const each of [...model.live, ...classes]) expect(each.handle.volume.value).toBe(model.targetOf(each));
    for (const { handle, paused } of classes) expect(handle.paused).toBe(paused);
  }

  mixer.masterClass.stop();
  await level(TICK);
  expect(await Promise.all(model.voices.map(({ handle }) => handle.ended))).toEqual(
    model.voices.map(({ reason }) => reason ?? "stopped"),
  );
  const rows = [Table.Voice, Table.Class, Table.Clock, Table.Group].map((table) => mixer.core.link.rowsTaken(table));
  expect([rows, warnings]).toEqual([[0, 1 + CLASSES, 1, 1], []]);
  await mixer.close();
}

test("scheduling, cancelling, pausing, stealing and removing match a model, and each getter agrees with the sound", async () => {
  const ticks = fc.array(fc.array(action, { maxLength: 4 }), { minLength: 15, maxLength: 30 });
  await fc.assert(fc.asyncProperty(ticks, run), { seed: 15, numRuns: process.env.TUTTI_RELEASE ? 2000 : 60 });
});
