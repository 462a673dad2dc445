import { decode, encodeWav } from "tutti-audio";
import { expect, test } from "vitest";
import { audioOf, testMixer } from "../support/mixing.ts";
import { noise } from "../support/signals.ts";

test("decode warns as a mixer does", async () => {
  const cut = encodeWav(audioOf(noise(1000))).subarray(0, 2000);
  const { mixer, warnings } = await testMixer();
  const told = [];
  await decode(cut, { onWarning: (warning) => told.push(warning) });
  await mixer.load(cut);
  expect(told).toEqual([{ code: "damaged-file", message: warnings[0].message }]);
});

function fail() {
  throw new Error("boom");
}

test.for([
  ["throws", fail],
  ["rejects", async () => fail()],
])("an event's listener that %s is a warning", async ([, listener]) => {
  const { mixer, warnings } = await testMixer();
  mixer.on("state", listener);
  await mixer.close();
  expect(warnings).toMatchObject([{ code: "callback-failed", message: expect.stringMatching(/"state" threw: boom/) }]);
});
