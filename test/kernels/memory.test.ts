import fc from "fast-check";
import { expect, test } from "vitest";
import { KernelMemory } from "../../src/kernels/memory.ts";

test("allotments never overlap, survive growth, and all come back when freed", () => {
  const steps = fc.array(fc.record({ size: fc.integer({ min: 1, max: 40000 }), frees: fc.option(fc.nat()) }), {
    maxLength: 60,
  });
  const property = fc.property(steps, (list) => {
    const memory = new KernelMemory();
    const first = memory.allot(1);
    memory.free(first, 1);
    const held = [];
    const free = (index) => {
      const [{ address, size, mark }] = held.splice(index, 1);
      expect(memory.floats.subarray(address, address + size).every((x) => x === mark)).toBe(true);
      memory.free(address, size);
    };
    for (const [mark, { size, frees }] of list.entries()) {
      const address = memory.allot(size);
      memory.floats.fill(mark, address, address + size);
      held.push({ address, size, mark });
      if (frees !== null && frees % 2) free(frees % held.length);
    }
    while (held.length > 0) free(held.length >> 1);
    expect(memory.allot(3e6)).toBe(first);
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});

test("more than can be addressed is refused", () => {
  expect(() => new KernelMemory().allot(2 ** 30)).toThrow(/at most 4 GiB/);
});
