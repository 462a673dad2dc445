import { followMouth } from "tutti-audio";
import { expect, onTestFinished, test } from "vitest";
import { audioOf, joined } from "../../support/mixing.ts";
import { RATE } from "../../support/signals.ts";
import { VOWELS, vowel } from "../../support/vowels.ts";
import { until } from "../node/support.ts";
import { join, useRoom } from "./support.ts";

const PAUSE = new Float32Array(0.3 * RATE);
const SYLLABLES = audioOf(joined(PAUSE, vowel(VOWELS.heed[0], 0.2), PAUSE, vowel(VOWELS.whod[0], 0.2)));

/** The median of how long after each of twelve syllables is heard the mouth takes its shape, in seconds by the mixer's clock. */
async function lagOf(mixer, mouth) {
  const [onsets, moves] = [[], []];
  let [loudAt, wasShaped] = [Number.POSITIVE_INFINITY, true];
  const off = mixer.master.onBuffer((buffer, startFrame) => {
    for (const [i, sample] of buffer.getChannelData(0).entries()) {
      const time = (startFrame + i) / RATE;
      if (Math.abs(sample) < 0.05) continue;
      if (time - loudAt > 0.2) onsets.push(time);
      loudAt = time;
    }
  });
  const timer = setInterval(() => {
    const shape = Math.max(mouth.wide, mouth.round) > 0.5 && (mouth.wide > 0.5 ? "wide" : "round");
    if (shape && !wasShaped) moves.push({ time: mixer.heardTime, shape });
    wasShaped = Boolean(shape);
  }, 2);
  onTestFinished(() => clearInterval(timer));
  await until(() => onsets.length > 12);
  off();
  expect(new Set(moves.map(({ shape }) => shape))).toEqual(new Set(["wide", "round"]));
  const lags = onsets.slice(0, 12).map((onset) => moves.find(({ time }) => time > onset - 0.25)?.time - onset);
  return lags.sort((a, b) => a - b)[6];
}

test.for([0, 0.2])(
  "with a lead of %f s a talker's mouth moves as they are heard, and their own moves too",
  async (lead) => {
    const { relay, mixer, far, chat } = await useRoom({ lead });
    const ann = await join(relay, far, "ann", { channels: ["team"] }, { transmit: "open" });
    await ann.playInput(SYLLABLES, { loop: true });
    await until(() => chat.talkers.has("ann") && ann.mouth.wide > 0.5);
    const { mouth } = chat.talkers.get("ann");
    const lag = await lagOf(mixer, mouth);
    console.info(`A talker's mouth lags by ${Math.round(1000 * lag)} ms`);
    expect(Math.abs(lag)).toBeLessThan(0.05);
    await until(() => mouth.open > 0.1);
    await ann.leave();
    await until(() => mouth.open === 0 && ann.mouth.open === 0);
  },
);

test("any other voice's mouth moves as it is heard", async () => {
  const { mixer } = await useRoom();
  const lag = await lagOf(mixer, followMouth(mixer.play(await mixer.load(SYLLABLES), { loop: true })));
  console.info(`A voice's mouth lags by ${Math.round(1000 * lag)} ms`);
  expect(Math.abs(lag)).toBeLessThan(0.05);
});
