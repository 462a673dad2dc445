// The scene in Web Audio's nodes. The gains that all voices have in common are applied once, to their sum.
import { loadClips, startVoice } from "../crowd/web-audio.ts";
import { RATE } from "../support/signals.ts";
import { WARM_UP_SECONDS, warmUp } from "../support/warm-context.ts";
import { ARMED, BANDS, COMPRESSION, ECHO } from "./scene.ts";

/** A compressor's output may be stereo, which would double the cost of all that follows. */
const MONO = { channelCount: 1, channelCountMode: "explicit" } as const;

function arm(context: BaseAudioContext, source: AudioNode, target: AudioNode): void {
  let last = source;
  for (const { type, frequency, gainDb } of BANDS) {
    const band = new BiquadFilterNode(context, { type, frequency, gain: gainDb, Q: 1 });
    for (const param of [band.frequency, band.Q, band.gain, band.detune]) param.automationRate = "k-rate";
    last = last.connect(band);
  }
  const { thresholdDb, ...rest } = COMPRESSION;
  const dry = last.connect(new DynamicsCompressorNode(context, { ...MONO, ...rest, threshold: thresholdDb, knee: 0 }));
  const line = new DelayNode(context, { ...MONO, delayTime: ECHO.time, maxDelayTime: ECHO.time });
  line.delayTime.automationRate = "k-rate";
  dry.connect(Object.assign(target, MONO));
  dry.connect(line);
  line.connect(new GainNode(context, { gain: ECHO.mix / (1 - ECHO.mix) })).connect(target);
  line.connect(new GainNode(context, { gain: ECHO.feedback })).connect(line);
}

export function prepare(Context: typeof OfflineAudioContext, seconds: number) {
  const context = new Context(2, (WARM_UP_SECONDS + seconds) * RATE, RATE);
  const buffers = loadClips(context);
  // The specification gives a compressor a make-up gain, which this takes back.
  const makeUpDb = -0.6 * COMPRESSION.thresholdDb * (1 - 1 / COMPRESSION.ratio);
  const sum = new GainNode(context, { gain: (1 - ECHO.mix) * 10 ** (-makeUpDb / 20) });
  sum.connect(context.destination);
  for (const voice of ARMED) {
    const { source, filter, panner } = startVoice(context, buffers, voice);
    source.disconnect();
    arm(context, source, filter);
    panner.connect(sum);
  }
  return warmUp(context);
}
