import { createOfflineMixer } from "tutti-audio";
import { RATE, sine, worstSecondDifference } from "./signals.ts";

/** The least that `mixer.load` takes for an AudioBuffer. */
export function audioOf(channels: Float32Array | Float32Array[], sampleRate = RATE) {
  const planes = Array.isArray(channels) ? channels : [channels];
  const { length } = planes[0];
  const duration = length / sampleRate;
  return { sampleRate, length, duration, numberOfChannels: planes.length, getChannelData: (i: number) => planes[i] };
}

export const channelsOf = (buffer) =>
  Array.from({ length: buffer.numberOfChannels }, (_, i) => buffer.getChannelData(i));

/** An offline mixer without the limiter, which gathers its warnings. */
export async function testMixer(options = {}) {
  const mixer = await createOfflineMixer({ limiter: false, ...options });
  const warnings = [];
  mixer.on("warning", (warning) => warnings.push(warning));
  const load = (channels, rate = RATE) => mixer.load(audioOf(channels, rate));
  const render = async (seconds) => channelsOf(await mixer.render(seconds));
  return { mixer, warnings, load, render };
}

/** What a new mixer holds for its own reverb, once its first blocks have made it. */
export async function ownMemory(mixer) {
  await mixer.render((4 * 128) / mixer.sampleRate);
  return mixer.stats.memory;
}

export function joined(...parts: Float32Array[]) {
  const whole = new Float32Array(parts.reduce((length, part) => length + part.length, 0));
  parts.reduce((at, part) => {
    whole.set(part, at);
    return at + part.length;
  }, 0);
  return whole;
}

/**
 * The worst second difference that an action leaves on a 100 Hz sine at half scale, over several phases. `arrange`
 * starts the sound and returns the action, or a list of actions that are taken 60 ms apart.
 */
export async function clickOf(arrange, options = {}) {
  let worst = 0;
  for (const blocks of [40, 41, 42, 43]) {
    const rig = await testMixer(options);
    const tone = await rig.load(sine(100, 2));
    const actions = [await arrange({ ...rig, tone })].flat();
    const parts = [await rig.render((blocks * 128) / RATE)];
    for (const act of actions) {
      await act();
      parts.push(await rig.render(0.06));
    }
    parts.push(await rig.render(0.15));
    for (const channel of parts[0].keys()) {
      const heard = joined(...parts.map((part) => part[channel]));
      worst = Math.max(worst, worstSecondDifference(heard.subarray(4800)));
    }
    await rig.mixer.close();
  }
  return worst;
}

/** A mixer whose `play` loops a constant 1, so that `level` reads off the gain once changes have settled. */
export async function steadyMixer(options = {}) {
  const rig = await testMixer({ channels: 1, ...options });
  const one = await rig.load(new Float32Array(1000).fill(1));
  const play = (playOptions = {}) => rig.mixer.play(one, { loop: true, ...playOptions });
  const levels = async (seconds = 0.16) => (await rig.render(seconds)).map((samples) => samples.at(-1));
  return { ...rig, one, play, levels, level: async (seconds?: number) => (await levels(seconds))[0] };
}

export const point = (x = 0, y = 0, z = 0) => ({ x, y, z });
