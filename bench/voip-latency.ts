// The time from a capture device's delivery of a sample until the listener's mixer hands it to its output.
import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { createMixer } from "tutti-audio";
import type { OutputAdapter } from "tutti-audio/outputs";
import { createMicrophone, joinVoip, type VoipOptions } from "tutti-audio/voip";
import { createRelay } from "tutti-audio/voip/relay";
import { PULSE_PROGRAMS, startPulse } from "../test/support/pulse.ts";
import { available } from "../test/support/requirements.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";

const GOAL_MILLISECONDS = 80;
const RATE = 48000;
const BLOCK = 128;
const PIPS = 30;
/** Until then the threads are held up by compiling and by their first full collections, and the buffers allow for it. */
const SETTLE_MILLISECONDS = 15_000;
/** No multiple of a packet, so that the pips fall on every place in one. It is also the longest delay that shows. */
const PIP_FRAMES = Math.round(0.4037 * RATE);
/** A quarter of a pip's amplitude. */
const ONSET = 0.1;
/** A pip begins after this many quiet frames. */
const QUIET_FRAMES = RATE / 10;

/** Notes when each pip begins in a stream. */
class Onsets {
  readonly times: number[] = [];
  #quietFrames = 0;

  /** `timeOf` gives a sample's time in milliseconds from its index. */
  add(samples: Float32Array, timeOf: (index: number) => number): void {
    for (let i = 0; i < samples.length; i++) {
      const isLoud = Math.abs(samples[i]) > ONSET;
      if (isLoud && this.#quietFrames > QUIET_FRAMES) this.times.push(timeOf(i));
      this.#quietFrames = isLoud ? 0 : this.#quietFrames + 1;
    }
  }
}

/** Takes one block at a time, on the clock, and holds none. So the mixer's own buffers count, and no device's. */
function outputTo(onsets: Onsets): OutputAdapter {
  const block = new Float32Array(BLOCK);
  let timer: NodeJS.Timeout | undefined;
  function start(pull: (samples: Float32Array) => void): void {
    const began = performance.now();
    let frames = 0;
    timer = setInterval(() => {
      for (; frames < ((performance.now() - began) * RATE) / 1000; frames += BLOCK) {
        pull(block);
        onsets.add(block, (index) => Date.now() + (1000 * index) / RATE);
      }
    }, 1);
  }
  const device = { sampleRate: RATE, channels: 1, bufferFrames: BLOCK, latencyFrames: 0, start };
  return { name: "clock", open: () => ({ ...device, close: () => clearInterval(timer) }) };
}

function pips(): Float32Array {
  const pip = (frame: number): number => (frame < 0.03 * RATE ? 0.4 * Math.sin((2 * Math.PI * 700 * frame) / RATE) : 0);
  return Float32Array.from({ length: (PIPS + 1) * PIP_FRAMES }, (_, i) => (i < PIP_FRAMES ? 0 : pip(i % PIP_FRAMES)));
}

const rows = [["Transport", "median ms", "least", "most", "pips heard", "lead ms", "jitter buffer ms", "starvations"]];

/** Adds a row, and gives its median. */
async function measure(title: string, options: Partial<VoipOptions>): Promise<number> {
  const [said, heard] = [new Onsets(), new Onsets()];
  // This thread is the output device, so making the pips and forking come before it opens.
  const signal = new Uint8Array(pips().buffer);
  const format = ["--raw", "--format=float32le", `--rate=${RATE}`, "--channels=1"];
  const player = spawn("paplay", ["-d", "micfeed", ...format], { stdio: ["pipe", "ignore", "inherit"] });
  const relay = await createRelay();
  const mixer = await createMixer({ channels: 1, output: outputTo(heard) });
  const microphone = createMicrophone();
  const join = async (id: string, own: Partial<VoipOptions>) =>
    joinVoip(mixer, { ticket: await relay.admit(id, { channels: ["all"] }), ...options, ...own });
  const listener = await join("listener", { transmit: "off" });
  await join("talker", { microphone, transmit: "open", processing: false, opus: { framesPerPacket: 1 } });
  (await microphone.createReader()).onChunk(({ samples, deliveredAt }) => said.add(samples, () => 1000 * deliveredAt));

  await sleep(SETTLE_MILLISECONDS);
  player.stdin.end(signal);
  await new Promise((resolve) => player.once("exit", resolve));
  await sleep(300);
  const { lead, received, starvations } = listener.stats;
  await Promise.all([mixer.close(), microphone.close(), relay.close()]);

  const delays = said.times
    .map((saidAt) => (heard.times.find((heardAt) => heardAt > saidAt) ?? Number.POSITIVE_INFINITY) - saidAt)
    .sort((a, b) => a - b);
  if (delays.length === 0) throw new Error("the microphone delivered no pips");
  const median = delays[delays.length >> 1];
  const waited = received.waitedSeconds / received.playedFrames;
  const times = (...milliseconds: number[]): string[] => milliseconds.map((each) => each.toFixed(1));
  const spread = times(median, delays[0], delays[delays.length - 1]);
  rows.push([
    title,
    ...spread,
    `${heard.times.length} of ${said.times.length}`,
    ...times(1000 * lead, 1000 * waited),
    String(starvations),
  ]);
  return median;
}

printHeading("Voice chat's latency on loopback, from the microphone's delivery to the mixer's output");
if (available("paplay", ...PULSE_PROGRAMS)) {
  const pulse = await startPulse();
  const before = { ...process.env };
  Object.assign(process.env, pulse.variables);
  try {
    const medians = [await measure("UDP", { schemes: ["udp"] }), await measure("WebSocket", { schemes: ["ws"] })];
    printTable(rows);
    const worst = Math.max(...medians);
    printGoal(
      `At most ${GOAL_MILLISECONDS} ms, with 20 ms packets and no processing`,
      worst <= GOAL_MILLISECONDS,
      `${worst.toFixed(1)} ms`,
    );
  } finally {
    for (const name of Object.keys(pulse.variables)) delete process.env[name];
    Object.assign(process.env, before);
    await pulse.stop();
  }
}
