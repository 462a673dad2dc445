import { defineEffect } from "tutti-audio/effects";
import { expect, onTestFinished, test } from "vitest";
import { CallerHost } from "../../dist/platform/offline-host.js";
import { RateConverter } from "../../dist/sources/rate-converter.js";
import { testMixer } from "../support/mixing.ts";
import { noise } from "../support/signals.ts";

const BLOCK_MILLISECONDS = 128 / 48;
let milliseconds = 0;

const dear = defineEffect({
  name: "dear",
  params: { load: { default: 0, min: 0, max: 3 } },
  create: () => ({
    process(_block, _frames, { load }) {
      milliseconds += load * BLOCK_MILLISECONDS;
    },
    reset() {},
  }),
});

function replace(owner, name, make) {
  const original = owner[name];
  owner[name] = make(original);
  onTestFinished(() => void Object.assign(owner, { [name]: original }));
}

/**
 * An offline mixer that sheds load as a live one does, on a machine whose clock moves only for the effect above and for
 * resampling: by `voiceLoad` for the sinc, and half that for the others. Its 20 voices get louder one by one.
 */
async function machine(voiceLoad, { shedsLoad = true, wholeMilliseconds = false, optionsOf = () => ({}) } = {}) {
  const costs = { voiceLoad };
  const resamplers = [];
  replace(performance, "now", () => () => (wholeMilliseconds ? Math.floor(milliseconds) : milliseconds));
  replace(
    CallerHost.prototype,
    "listen",
    (listen) =>
      function (listener) {
        this.config.shedsLoad = shedsLoad;
        listen.call(this, listener);
      },
  );
  replace(
    RateConverter.prototype,
    "readStraight",
    (read) =>
      function (slot, row, channels) {
        resamplers[slot] = this.playheads.usedResampler[slot];
        milliseconds += costs.voiceLoad * (resamplers[slot] === 2 ? 1 : 0.5) * BLOCK_MILLISECONDS;
        return read.call(this, slot, row, channels);
      },
  );
  const { mixer, load, render } = await testMixer({ channels: 1 });
  await mixer.addModule(dear);
  const events = [];
  mixer.on("overload", (event) => events.push(event));
  const sound = await load(noise(44100), 44100);
  for (let i = 0; i < 20; i++) mixer.play(sound, { loop: true, volume: 0.001 * 1.5 ** i, ...optionsOf(i, mixer) });
  const run = async (seconds) => {
    for (let done = 0; done < seconds; done += 0.08) await render(0.08);
  };
  const virtual = async () => (await mixer.inspect()).voices.map((voice) => voice.virtual);
  return { mixer, events, costs, resamplers, run, virtual };
}

const steps = (events) =>
  events.map(({ resampler, maxVoices, overloaded }) => `${resampler} ${maxVoices} ${overloaded}`);

test("a little too many voices cost the quieter half their sinc, and nothing else", async () => {
  const { events, resamplers, run, virtual } = await machine(0.048);
  await run(4);
  expect(steps(events)).toEqual(["sinc 512 true"]);
  expect(events[0].culprit).toEqual({ type: "voices", load: expect.closeTo(0.96, 2) });
  expect(resamplers).toEqual([...Array(10).fill(1), ...Array(10).fill(2)]);
  expect(await virtual()).not.toContain(true);
});

test("far too many cost quality first and then the quietest voices, and come back in the reverse order", async () => {
  const { events, costs, resamplers, run, virtual } = await machine(0.12);
  await run(4);
  // 12 voices at 0.06 are the most that stay below 0.75.
  expect(steps(events.splice(0))).toEqual(["sinc 512 true", "sinc 512 true", "cubic 512 true", "cubic 12 true"]);
  expect(await virtual()).toEqual([...Array(8).fill(true), ...Array(12).fill(false)]);
  expect(resamplers.slice(8)).toEqual([...Array(6).fill(0), ...Array(6).fill(1)]);
  costs.voiceLoad = 0.001;
  await run(8);
  const voicesBack = ["cubic 16 true", "cubic 22 true", "cubic 512 true"];
  expect(steps(events)).toEqual([...voicesBack, "sinc 512 true", "sinc 512 true", "sinc 512 false"]);
  expect([resamplers, events.at(-1).culprit]).toEqual([Array(20).fill(2), undefined]);
});

test.each([
  [0.79, false],
  [0.9, false],
  [0.9, true],
  [1.5, false],
])(
  "an effect that takes %f on a submix is named once, and costs the voices nothing",
  async (load, wholeMilliseconds) => {
    const optionsOf = (i, mixer) =>
      i > 0 ? {} : { submix: mixer.createSubmix({ name: "hall", effects: [dear({ load })] }) };
    const { mixer, events, resamplers, run, virtual } = await machine(0.002, { wholeMilliseconds, optionsOf });
    await run(4);
    expect(steps(events)).toEqual(["sinc 512 false"]);
    expect(events[0].culprit).toEqual({
      type: "effect",
      effect: "dear",
      submix: "hall",
      load: expect.closeTo(load, 1),
    });
    expect([resamplers, await virtual()]).toEqual([Array(20).fill(2), Array(20).fill(false)]);
    mixer.submix("hall").effects.get(dear).remove();
    await run(2.5);
    expect(events.slice(1)).toMatchObject([{ overloaded: false, culprit: undefined }]);
  },
);

test("dear effects on voices cost the quietest their places, and nobody a resampler", async () => {
  const { events, resamplers, run, virtual } = await machine(0.001, {
    optionsOf: (i) => ({ effects: i < 10 ? [dear({ load: 0.1 })] : [] }),
  });
  await run(4);
  expect(steps(events)).toEqual(["sinc 17 true"]);
  expect(events[0].culprit).toEqual({ type: "effect", effect: "dear", load: expect.closeTo(1, 2) });
  expect([resamplers.slice(10), (await virtual()).lastIndexOf(true)]).toEqual([Array(10).fill(2), 2]);
});

test("a dear effect on the loudest voice costs the others nothing", async () => {
  const { events, run } = await machine(0.001, {
    optionsOf: (i) => ({ effects: i === 19 ? [dear({ load: 1.2 })] : [] }),
  });
  await run(3);
  expect(steps(events)).toEqual(["sinc 512 false"]);
});

test("a short spike changes nothing", async () => {
  const { events, costs, run } = await machine(0.1);
  await run(0.3);
  costs.voiceLoad = 0.001;
  await run(2);
  expect(events).toEqual([]);
});

test("no load changes anything when it is off", async () => {
  const { events, run } = await machine(0.1, { shedsLoad: false });
  await run(2);
  expect(events).toEqual([]);
});
