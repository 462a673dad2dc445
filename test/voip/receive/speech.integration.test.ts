import * as opus from "libopus-wasm";
import { beforeAll, describe, expect, test } from "vitest";
import { matchSpeech, mean } from "../../../bench/jitter/listen.ts";
import { meanDelay, simulate } from "../../../bench/jitter/simulate.ts";
import { decodeStraight, encodeSpurt, readSpeech, type SentPacket } from "../../../bench/jitter/speech.ts";
import { type Row, recoverySeconds, STALL_ROW, STEADY_ROWS, score, stallOf } from "../../../bench/jitter/table.ts";
import { VoiceEncoder } from "../../../src/voip/codec/encoder.ts";
import { nodeSpeechLibraries } from "../../../src/voip/send/node/libraries.ts";
import { intentOf, speakSettings } from "../../../src/voip/send/options.ts";
import { Sender } from "../../../src/voip/send/sender.ts";
import { available, sharedPath } from "../../support/requirements.ts";
import { RATE } from "../../support/signals.ts";
import { FRAME, perfect, WHOLE } from "./talk.ts";

const SEEDS = [101, 102, 103, 104, 105, 106];

describe.skipIf(!available("shared"))("real speech", () => {
  let speech: Float32Array;
  let packets: SentPacket[];
  beforeAll(async () => {
    speech = await readSpeech(sharedPath("speech"));
    packets = await encodeSpurt(speech);
  });

  async function scoreAgainstNetEq(row: Row, seeds: number[]) {
    const scores = [];
    for (const seed of seeds) scores.push(await score(packets, row, seed));
    const { bufferMs, concealedPercent } = row.netEq;
    expect(mean(scores.map((each) => each.bufferMs))).toBeLessThanOrEqual(Math.max(...bufferMs));
    expect(mean(scores.map((each) => each.concealedPercent))).toBeLessThanOrEqual(Math.max(...concealedPercent));
    return scores;
  }

  test.each(STEADY_ROWS)("$name: level with NetEq or better, and under 3% dropped or stretched", async (row) => {
    for (const each of await scoreAgainstNetEq(row, row === STEADY_ROWS[0] ? [1] : SEEDS)) {
      expect(each.droppedPercent + each.stretchedPercent).toBeLessThan(3);
    }
  });

  test("a 1 s stall: level with NetEq or better, and back under 100 ms within 500 ms", async () => {
    const seeds = SEEDS.slice(0, 3);
    for (const [index, { call }] of (await scoreAgainstNetEq(STALL_ROW, seeds)).entries()) {
      expect(recoverySeconds(call, stallOf(seeds[index]).at + 1, 0.1)).toBeLessThan(0.5);
    }
  });

  test("a real sender's spurts, with pre-roll and DTX, play whole and with little delay", async () => {
    const sent: SentPacket[] = [];
    let captured = 0;
    const settings = speakSettings({ processing: false, hold: 1, opus: { dtx: true } });
    const sender = new Sender(await VoiceEncoder.create(opus), settings, {
      libraries: nodeSpeechLibraries,
      onPacket: (packet) => sent.push({ ...packet, tag: packet.position, sentAt: captured / RATE }),
      onSpeaking() {},
      onWarning: (message) => expect.fail(message),
    });
    await sender.prepare();
    // Two seconds of speech and two of silence, in turn.
    for (const piece = new Float32Array(480); captured < 12 * RATE; ) {
      piece.set(speech.subarray(captured, captured + piece.length));
      if (captured % (4 * RATE) >= 2 * RATE) piece.fill(0);
      captured += piece.length;
      sender.capture(piece, RATE, intentOf(settings));
    }
    sender.close();
    const call = await simulate(sent, perfect);
    expect(sent.filter(({ first }) => first).length).toBeGreaterThanOrEqual(3);
    expect(call.counters).toMatchObject({ ...WHOLE, decodedFrames: sent.length * FRAME });
    expect(meanDelay(call)).toBeLessThan(0.035);
  });

  test("on the worst network the output is the speech, with the delay and the gaps that the counters report", async () => {
    const { call } = await score(packets, STEADY_ROWS[3], SEEDS[0]);
    const matches = matchSpeech(await decodeStraight(packets), call);
    expect(matches.length).toBeGreaterThan(200);
    expect(mean(matches.map(({ correlation }) => correlation))).toBeGreaterThan(0.9);
    // Opus alone, with its high-pass filter, brings this down to 0.84.
    expect(mean(matchSpeech(speech, call).map(({ correlation }) => correlation))).toBeGreaterThan(0.8);

    // A frame waits half a packet to be sent, 20 ms on the network on average, and then in the buffer.
    const heardDelay = mean(matches.map(({ delay }) => delay));
    expect(Math.abs(heardDelay - 0.03 - meanDelay(call))).toBeLessThan(0.004);
    const sounded = call.audio.findLastIndex((x) => x !== 0) - call.audio.findIndex((x) => x !== 0);
    expect(Math.abs(sounded - call.counters.playedFrames - call.counters.concealedFrames)).toBeLessThan(0.005 * RATE);
  });
});
