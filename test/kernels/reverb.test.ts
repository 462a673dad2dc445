import { afterEach, expect, test, vi } from "vitest";
import { Ramp } from "../../src/dsp/smoothing.ts";
import { ReverbNetwork } from "../../src/effects/builtin/reverb-network.ts";
import { reverb } from "../../src/effects.ts";
import { simdRing } from "../../src/kernels/reverb.ts";
import { rig } from "../effects/support.ts";
import { maxDifference, noise, peak } from "../support/signals.ts";

afterEach(() => vi.unstubAllGlobals());

const refusing = (name) => {
  class Refused {
    constructor() {
      throw new RangeError("Out of memory");
    }
  }
  return Object.create(WebAssembly, { [name]: { value: Refused } });
};

function expectTwinToAgree(standIn, render) {
  expect(simdRing(1024, 128)).toBeDefined();
  const simd = render();
  vi.stubGlobal("WebAssembly", standIn);
  expect(simdRing(1024, 128)).toBeUndefined();
  for (const [channel, plain] of render().entries()) {
    expect(peak(plain)).toBeGreaterThan(0.05);
    expect(maxDifference(plain, simd[channel])).toBeLessThan(1e-5);
  }
}

test.each([
  ["is missing", undefined],
  ["has no address space for a memory", refusing("Memory")],
  ["can't make an instance", refusing("Instance")],
])("the reverb's plain twin takes over and agrees where WebAssembly %s", (_, standIn) => {
  const inputs = [1, 2].map((seed) => noise(200_000, { seed }));
  expectTwinToAgree(standIn, () => rig(reverb, { decay: 30, mix: 1 }, { channels: 2 }).run(inputs));
});

test.each([8000, 44100])("they agree at %i Hz through uneven blocks, retuning, a reset and the ring's end", (rate) => {
  const inputs = [1, 2].map((seed) => noise(7 * rate, { seed }));
  expectTwinToAgree(undefined, () => {
    const network = new ReverbNetwork(rate, 128);
    const mix = new Ramp();
    const outputs = Array.from({ length: 7 }, () => inputs[0].slice());
    for (let block = 0, start = 0; start < inputs[0].length; block++) {
      const frames = Math.min(1 + ((37 * block) % 128), inputs[0].length - start);
      const span = (samples) => samples.subarray(start, start + frames);
      const share = (Math.floor(block / 100) % 5) / 4;
      Object.assign(network, { decay: 0.2 + 5 * share, size: share, damping: 1 - share, preDelay: 0.2 * share });
      if (block === 250) network.reset();
      mix.target = 1 - share / 2;
      mix.begin(frames);
      network.process(inputs.map(span), frames);
      for (const [speaker, output] of outputs.entries()) network.blend(speaker, span(output), frames, mix);
      start += frames;
    }
    return outputs;
  });
});
