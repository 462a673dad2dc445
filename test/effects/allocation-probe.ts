// Bundled and run in a process of its own, since the test runner's module wrappers change what V8 inlines.
import { getHeapSpaceStatistics } from "node:v8";
import { createBlock } from "../../src/dsp/blocks.ts";
import { builtinEffects } from "../../src/effects/builtin/index.ts";
import { EffectRig } from "../../src/effects/rig.ts";
import { noise } from "../support/signals.ts";

const FRAMES = 128;
const ROUND_BLOCKS = 2000;
const MOST_ROUNDS = 30;
const response = { sampleRate: 44100, channels: [noise(20000), noise(20000)] };

let kept = new Float32Array(0);
const planted = {
  name: "planted",
  create: () => ({
    process(block, frames) {
      kept = block[0].subarray(0, frames);
    },
    reset: () => kept.fill(0),
  }),
};

/** Getters over an array. Each effect has a class of its own, so that V8 can inline them. */
function viewMaker(names: string[]) {
  class View {
    constructor(values: Float64Array) {
      this.values = values;
    }
  }
  for (const [index, name] of names.entries()) {
    Object.defineProperty(View.prototype, name, {
      get() {
        return this.values[index];
      },
    });
  }
  return (values: Float64Array) => new View(values);
}

/** A function that plays loud and quiet noise through the effect, moving all its parameters at times and resetting it. */
function exercise(definition) {
  const specs = Object.values(definition.params ?? {});
  const view = viewMaker(Object.keys(definition.params ?? {}));
  const settings = [0.3, 0.6].map((share) => Float64Array.from(specs, ({ min, max }) => min + share * (max - min)));
  const [now, before] = [settings[0].slice(), settings[0].slice()];
  const { processor } = new EffectRig(definition, {
    sampleRate: 48000,
    channels: 2,
    data: { pingPong: true, response },
  });
  const params = view(now);
  const context = { previous: view(before), sidechain: undefined };
  const inputs = [noise(FRAMES, { amplitude: 2 }), noise(FRAMES, { amplitude: 0.001 })];
  const block = createBlock(2, FRAMES);
  return () => {
    for (let count = 0; count < ROUND_BLOCKS; count++) {
      before.set(now);
      now.set(settings[count % 100 < 20 ? count & 1 : 0]);
      block[0].set(inputs[(count >> 6) & 1]);
      block[1].set(inputs[1]);
      processor.process(block, FRAMES, params, context);
      if (count % 200 === 199) for (let again = 0; again < 20; again++) processor.reset();
    }
  };
}

const youngBytes = () => getHeapSpaceStatistics().find((space) => space.space_name === "new_space").space_used_size;

function bytesAllocatedBy(work) {
  globalThis.gc();
  const start = youngBytes();
  work();
  return youngBytes() - start;
}

// All effects run before any is measured, so that the building blocks have met all their callers.
const rounds = [...builtinEffects, planted].map((definition) => [definition.name, exercise(definition)]);
for (const [, round] of rounds) round();
const report = rounds.map(([name, round]) => {
  let bytes = Number.POSITIVE_INFINITY;
  for (let count = 0; count < MOST_ROUNDS && bytes > 0; count++)
    bytes = bytesAllocatedBy(round) - bytesAllocatedBy(() => {});
  return [name, Math.max(0, bytes)];
});
console.log(JSON.stringify(Object.fromEntries(report)));
