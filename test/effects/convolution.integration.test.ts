import { readFileSync } from "node:fs";
import { decode } from "tutti-audio";
import { expect, test } from "vitest";
import { convolution } from "../../src/effects/builtin/convolution.ts";
import { audioOf, channelsOf, testMixer } from "../support/mixing.ts";
import { available, sharedPath } from "../support/requirements.ts";
import { errorOf } from "./support.ts";

test.runIf(available("shared")).each(["ir-seminar-room.wav", "ir-seminar-room-binaural.wav"])(
  "speech in a mixer through %s, with its tail",
  async (name) => {
    const bytes = (file) => readFileSync(sharedPath("scene", file));
    const { mixer, render, warnings } = await testMixer({ sampleRate: 44100 });
    const [speech] = channelsOf((await decode(bytes("speech-female-flatland.wav"))).buffer);
    const taps = channelsOf((await decode(bytes(name))).buffer);
    const effects = [convolution({ response: await mixer.load(bytes(name)), normalize: false })];
    mixer.play(await mixer.load(audioOf([speech, speech], 44100)), { effects, volume: 0.5 });
    for (const [channel, output] of (await render(3)).entries()) {
      const input = speech.map((x) => x / 2);
      expect(errorOf(output, [[input, taps[channel % taps.length]]], 101)).toBeLessThan(2e-6);
    }
    expect(warnings).toEqual([]);
  },
);
