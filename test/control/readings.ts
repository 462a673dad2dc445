import { testMixer } from "../support/mixing.ts";
import { RATE } from "../support/signals.ts";

/** All that a delegate is told while the channels pass the master, and `after` seconds more. */
export async function readingsOf(method, channels, options?, sampleRate = RATE, after = 0) {
  const { mixer, load, render } = await testMixer({ sampleRate, channels: channels.length });
  const readings = [];
  mixer.master[method]((reading) => readings.push(reading), options);
  mixer.play(await load(channels, sampleRate));
  const heard = await render(channels[0].length / sampleRate + after);
  await mixer.close();
  return Object.assign(readings, { heard });
}
