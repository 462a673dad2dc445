import * as opus from "libopus-wasm";
import { describe, expect, test, vi } from "vitest";
import { matchSpeech, mean } from "../../../bench/jitter/listen.ts";
import { network } from "../../../bench/jitter/network.ts";
import { meanDelay, simulate } from "../../../bench/jitter/simulate.ts";
import { decodeStraight, encodeSpurt } from "../../../bench/jitter/speech.ts";
import { VoiceDecoder } from "../../../src/voip/codec/decoder.ts";
import { JitterBuffer } from "../../../src/voip/receive/jitter-buffer.ts";
import { maxDifference, peak, RATE, rms } from "../../support/signals.ts";
import { FRAME, heard, inSpurts, losing, momentAt, onset, perfect, vowels, WHOLE } from "./talk.ts";

const speech = vowels(6);
const packets = await encodeSpurt(speech);
const undisturbed = await decodeStraight(packets);

describe("on a perfect network", () => {
  test("the first words play within 15 ms of arriving, exactly as they decode", async () => {
    const call = await simulate(packets, perfect);
    const start = onset(call, 0);
    expect(start - packets[0].sentAt).toBeLessThan(0.015);
    // After the fade-in, and before the buffer trusts the network enough to shorten its delay.
    const expected = undisturbed.subarray(480, 0.4 * RATE);
    const at = Math.round(start * RATE) - undisturbed.findIndex((x) => x !== 0) + 480;
    expect(maxDifference(call.audio.subarray(at, at + expected.length), expected)).toBe(0);
  });

  test.each([1, 2, 3])("packets of %i frames all play, with next to no waiting or stretching", async (frames) => {
    const call = await simulate(await encodeSpurt(speech, { framesPerPacket: frames }), perfect);
    expect(call.counters).toMatchObject({ ...WHOLE, decodedFrames: speech.length });
    expect(call.counters.stretchedFrames).toBeLessThan(FRAME);
    expect(meanDelay(call, 2)).toBeLessThan(0.01 * frames + 0.01);
  });

  test.each([37, 480, 1024, 4096])("reads of %i frames never run dry, and add only their own length", async (size) => {
    const call = await simulate(packets, perfect, { readFrames: size });
    expect(call.counters).toMatchObject(WHOLE);
    expect(meanDelay(call, 2)).toBeLessThan(0.02 + size / 2 / RATE);
  });

  test("small reads that come in bursts never run dry", async () => {
    const call = await simulate(packets, perfect, { readFrames: 128, readsAtOnce: 12 });
    expect(call.counters).toMatchObject(WHOLE);
    expect(call.counters.stretchedFrames).toBeLessThan(3 * FRAME);
  });

  test("the length of packets can change in the middle of a word", async () => {
    const long = await encodeSpurt(speech, { framesPerPacket: 3 });
    const mixed = inSpurts([...packets.slice(0, 90), ...long.slice(30, 60), ...packets.slice(180)], [[0, 6]]);
    const call = await simulate(mixed, perfect);
    expect(call.counters).toMatchObject({ decodedFrames: speech.length, skippedFrames: 0 });
    expect(call.counters.concealedFrames).toBeLessThanOrEqual(2 * FRAME);
    expect(meanDelay(call, 5)).toBeLessThan(0.02);
  });
});

describe("with packets out of order, repeated or lost", () => {
  test("they play in the order sent, once each", async () => {
    const twice = packets.flatMap((packet) => [packet, packet]);
    const call = await simulate(twice, network({ jitter: 0.08 }));
    const tags = call.moments.flatMap(({ tag, playedFrames }) => (playedFrames > 0 ? [tag as number] : []));
    expect(tags).toEqual(tags.toSorted((a, b) => a - b));
    expect(call.counters).toMatchObject({ packets: 600, latePackets: 300, decodedFrames: speech.length });
  });

  test("after one loss it waits for FEC, which sounds nearer the truth than concealment", async () => {
    const lost = [20, 37, 54, 71, 87, 104, 121, 137];
    const likeness = async (fec: boolean) => {
      const call = await simulate(await encodeSpurt(speech, { fec }), losing(...lost));
      const hurt = matchSpeech(undisturbed, call).filter(({ time }) => time > 0.7 && time < 3);
      return { call, correlation: mean(hurt.map(({ correlation }) => correlation)) };
    };
    const [withFec, without] = [await likeness(true), await likeness(false)];
    expect(withFec.call.counters.recoveredFrames).toBeGreaterThanOrEqual(7 * FRAME);
    expect(withFec.call.counters.concealedFrames).toBeLessThanOrEqual(FRAME);
    expect(without.call.counters).toMatchObject({ recoveredFrames: 0, concealedFrames: 8 * FRAME, underruns: 0 });
    expect(meanDelay(without.call, 1)).toBeLessThan(0.02);
    expect(withFec.correlation).toBeGreaterThan(without.correlation);
  });

  test("a lone loss is soon forgotten", async () => {
    const call = await simulate(packets, losing(37));
    expect(meanDelay(call, 1.5, 2.5)).toBeGreaterThan(0.03);
    expect(meanDelay(call, 4)).toBeLessThan(0.02);
  });

  test("a run of losses is concealed in its own time, and is no underrun", async () => {
    const call = await simulate(packets, losing(102, 103, 104, 105, 106));
    const { concealedFrames, recoveredFrames, underruns } = call.counters;
    expect([concealedFrames + recoveredFrames, underruns]).toEqual([5 * FRAME, 0]);
    expect(rms(heard(call, 2.07, 2.09))).toBeGreaterThan(0.03);
    expect(meanDelay(call, 2.3)).toBeLessThan(0.02);
  });
});

describe("its state", () => {
  test("it is active only while there is something to hear, and the tag follows the audio", async () => {
    const call = await simulate(inSpurts(packets, [[1, 2]]), perfect);
    expect([0.5, 1.05, 2, 2.1].map((time) => momentAt(call, time).active)).toEqual([false, true, true, false]);
    expect(momentAt(call, 1.5).tag).toBe(1.46 * RATE);
    expect(momentAt(call, 2.1).depth).toBe(0);
  });

  test("it waits for a decoder and asks again after a failure, copies what it keeps, and frees the decoder when closed", async () => {
    const decoder = await VoiceDecoder.create(opus);
    const createDecoder = vi.fn().mockRejectedValueOnce(new Error("Out of memory")).mockResolvedValueOnce(decoder);
    let now = 0;
    const buffer = new JitterBuffer<number>(createDecoder, () => now);
    const output = new Float32Array(2 * FRAME).fill(1);
    const read = () => {
      now += output.length / RATE;
      buffer.read(output);
      return peak(output);
    };
    for (const packet of packets.slice(0, 10)) {
      const bytes = Buffer.from(packet.opus);
      buffer.push({ ...packet, opus: bytes });
      bytes.fill(0);
      if (packet === packets[0]) await new Promise(setImmediate);
    }
    expect([buffer.depth, buffer.tag, read()]).toEqual([0.2, 0, 0]);
    await new Promise(setImmediate);
    expect(read()).toBeGreaterThan(0.1);
    for (let reads = 0; reads < 25 && buffer.active; reads++) read();
    expect([buffer.active, buffer.depth, read()]).toEqual([false, 0, 0]);

    buffer.close();
    buffer.push(packets[10]);
    expect([buffer.active, read()]).toEqual([false, 0]);
    expect(() => decoder?.conceal(480)).toThrow(/freed/);
    expect(createDecoder).toHaveBeenCalledTimes(2);
  });
});
