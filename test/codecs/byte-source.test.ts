import fc from "fast-check";
import { expect, test } from "vitest";
import { buffered, bytesSource } from "../../src/codecs/byte-source.ts";

const bytes = Uint8Array.from({ length: 250 }, (_, i) => i);

test("buffered reads give the source's bytes in any order, and stay valid", async () => {
  const reads = fc.array(fc.tuple(fc.nat(270), fc.nat(60)), { maxLength: 30 });
  const property = fc.asyncProperty(reads, async (ranges) => {
    const source = buffered(bytesSource("a", bytes), 32);
    const results = [];
    for (const [offset, length] of ranges) results.push(await source.read(offset, length));
    expect(results).toEqual(ranges.map(([offset, length]) => bytes.slice(offset, offset + length)));
  });
  await fc.assert(property, { seed: 1 });
});

test("small forward reads fetch each byte once, a piece at a time", async () => {
  const fetched = [];
  const read = async (offset: number, length: number) => {
    fetched.push([offset, length]);
    return bytes.subarray(offset, offset + length);
  };
  const source = buffered({ name: "a", size: bytes.length, read }, 100);
  for (let offset = 0; offset < 300; offset += 7) await source.read(offset, 7);
  expect(fetched.join(" ")).toBe("0,100 100,100 200,50");
});
