import { joinVoip } from "tutti-audio/voip";
import { expect, test } from "vitest";
import { point } from "../support/mixing.ts";
import { decibels } from "../support/signals.ts";
import { enter, openRelay, toneFrames, toneIn, untilRouted } from "../voip/relay/support.ts";
import { roomMixer, rowOfRooms } from "./support.ts";

const TONES = [250, 4000];
/** Frames of 20 ms in a measurement. */
const COUNT = 25;

test("a talker in range is muffled by a shut door, and is clear again once it is open", async () => {
  const [relay, { mixer, render }, frames] = await Promise.all([openRelay(), roomMixer(), toneFrames(TONES, COUNT)]);
  const [door] = rowOfRooms(mixer, 2).doors;
  await joinVoip(mixer, { ticket: await relay.admit("me", { position: point(1) }), microphone: false });
  const ann = await enter(relay, "ann", { position: point(5) });
  let sequence = 0;

  /** Each tone's decibels. Gaps are left out, and the median ignores a frame that was concealed. */
  async function hear() {
    const heard = [];
    while (heard.length < 2 * COUNT) {
      ann.connection.sendFrame({ ...frames[sequence % COUNT], sequence, samplePosition: 960 * sequence, first: false });
      await untilRouted(relay, ++sequence);
      const channels = await render(0.02);
      const levels = TONES.map((hertz) => Math.hypot(...channels.map((samples) => toneIn(samples, hertz, 0, 0.02))));
      if (levels[0] > 1e-4) heard.push(levels.map(decibels));
    }
    const settled = heard.slice(COUNT);
    const [bass, treble] = TONES.map((_, i) => settled.map((levels) => levels[i]).sort((a, b) => a - b)[COUNT >> 1]);
    return { bass, treble };
  }

  const open = await hear();
  door.open.set(0);
  const shut = await hear();
  door.open.set(1);
  const again = await hear();
  expect(open.bass - shut.bass).toBeGreaterThan(6);
  expect(open.treble - shut.treble).toBeGreaterThan(open.bass - shut.bass + 10);
  expect(Math.abs(again.bass - open.bass)).toBeLessThan(2);
  expect(Math.abs(again.treble - open.treble)).toBeLessThan(2);
});
