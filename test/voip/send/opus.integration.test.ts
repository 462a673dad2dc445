import { describe, expect, test } from "vitest";
import { packetFrames, recoverableFrames } from "../../../src/voip/codec/packet.ts";
import type { OpusOptions } from "../../../src/voip/send/options.ts";
import { MAX_OPUS_BYTES } from "../../../src/voip/wire/packets.ts";
import { available } from "../../support/requirements.ts";
import { fitTone, noise, RATE, sine } from "../../support/signals.ts";
import { atLevel, between, joined, mixed, sentences, silence } from "./recordings.ts";
import { heard, openRig } from "./rig.ts";

const bitrateOf = (packets) =>
  (8 * RATE * packets.reduce((sum, { opus }) => sum + opus.length, 0)) /
  packets.reduce((sum, { opus }) => sum + packetFrames(opus), 0);

async function send(samples: Float32Array, opus: OpusOptions) {
  const rig = await openRig({ transmit: "open", opus });
  rig.capture(samples);
  rig.sender.close();
  return rig.packets;
}

test.each([
  ["narrow", 3000, 5000],
  ["medium", 5000, 7000],
  ["wide", 7000, 10000],
  ["superwide", 10000, 15000],
  ["full", 15000, 22000],
  ["auto", 15000, 22000],
] as const)("the %s bandwidth keeps %i Hz and drops %i Hz", async (bandwidth, kept, dropped) => {
  const tones = mixed(sine(kept, 0.5, { amplitude: 0.1 }), sine(dropped, 0.5, { amplitude: 0.1 }));
  const output = between(await heard(await send(tones, { bandwidth, bitrate: 64000 })), 0.3, 0.4);
  expect(fitTone(output, kept).amplitude).toBeGreaterThan(0.05);
  expect(fitTone(output, dropped).amplitude).toBeLessThan(0.01);
});

describe.runIf(available("shared", "ffmpeg"))("real speech", () => {
  const speech = () => atLevel(sentences()[1], -26);

  test.each([12000, 32000, 96000])("is coded at %i bit/s", async (bitrate) => {
    expect(Math.abs(bitrateOf(await send(speech(), { bitrate })) / bitrate - 1)).toBeLessThan(0.1);
  });

  test("fits a frame in the longest packets at the highest bitrate", async () => {
    const packets = await send(joined(...sentences()), { bitrate: 128000, framesPerPacket: 3 });
    expect(Math.max(...packets.map(({ opus }) => opus.length))).toBeLessThanOrEqual(MAX_OPUS_BYTES);
    expect(bitrateOf(packets)).toBeGreaterThan(0.9 * 128000);
  });

  test("carries FEC data only when asked", async () => {
    const shareWith = async (fec: boolean) => {
      const packets = await send(speech(), { fec });
      return packets.filter(({ opus }) => recoverableFrames(opus) > 0).length / packets.length;
    };
    expect(await shareWith(true)).toBeGreaterThan(0.7);
    expect(await shareWith(false)).toBe(0);
  });

  test("takes new settings in the middle of a spurt, and loses no sample", async () => {
    const rig = await openRig({ transmit: "open", opus: { framesPerPacket: 3 } });
    const input = speech();
    rig.capture(between(input, 0, 1.25));
    const before = rig.packets.length;
    await rig.change({ opus: { framesPerPacket: 1, bitrate: 12000 } });
    rig.capture(between(input, 1.25));
    expect(rig.packets.slice(0, before + 1).every(({ opus }) => packetFrames(opus) === 2880)).toBe(true);
    expect(rig.packets.slice(before + 1).every(({ opus }) => packetFrames(opus) === 960)).toBe(true);
    expect(bitrateOf(rig.packets.slice(before + 1))).toBeLessThan(13000);
    expect(between(rig.encoded(), 1, 1.5)).toEqual(between(input, 1, 1.5));
  });

  test.each([1, 3])(
    "with DTX and %i frames a packet sends nothing in a pause, and marks it",
    async (framesPerPacket) => {
      const talk = joined(speech(), silence(3), speech());
      const input = mixed(talk, atLevel(noise(talk.length), -70));
      // Speech resumes at 5.98 s, and the packet before the one that holds that may lead in.
      const inPause = ({ position }) => position > 3.5 * RATE && position < 5.86 * RATE;
      expect((await send(input, { framesPerPacket })).filter(inPause).length).toBeGreaterThan(110 / framesPerPacket);
      const packets = await send(input, { framesPerPacket, dtx: true });
      expect(packets.filter(inPause)).toEqual([]);
      const resumed = packets.findIndex(({ position }) => position >= 5.86 * RATE);
      expect(packets[resumed - 1].last).toBe(true);
      expect(packets[resumed]).toMatchObject({ first: true, sequence: resumed });
      expect(packets[resumed].position).toBeLessThanOrEqual(6.2 * RATE);
      expect((await heard(packets)).length).toBeGreaterThan(8.8 * RATE);
    },
  );
});
