import { Law } from "../protocol/modulation.ts";
import { checkFunction } from "./check.ts";
import type { Core } from "./core.ts";
import type { Layer } from "./cue.ts";
import type { EnvelopeDelegate, EnvelopeOptions } from "./delegates.ts";
import { fanOut } from "./fan-out.ts";
import { Signal } from "./modulators.ts";
import type { RowParam } from "./param.ts";
import type { Voice } from "./voice.ts";

/** Crossfades a cue's layers by one parameter, which starts at `value`. */
export function blend(core: Core, voices: readonly Voice[], layers: readonly Layer[], value: number): void {
  const signal = new Signal(core.link, undefined, { name: "voice.parameter", min: -1e15, max: 1e15 }, value);
  let held = voices.length;
  voices.forEach((voice, i) => {
    const { band, pitchFollows } = layers[i];
    if (band) (voice.volume as RowParam).follow(signal, Law.Band, { numbers: band });
    if (band && pitchFollows) (voice.pitch as RowParam).follow(signal, Law.Ratio, { numbers: [band[1]] });
    voice.attachParameter(signal.param, () => --held === 0 && signal.remove());
  });
}

/** Follows the loudest of the layers, for each channel. */
function onLoudest(voices: readonly Voice[], delegate: EnvelopeDelegate, options?: EnvelopeOptions): () => void {
  checkFunction("delegate", delegate);
  const latest: number[][] = voices.map(() => []);
  const removers = voices.map((voice, i) =>
    voice.onEnvelope((levels, time) => {
      latest[i] = levels;
      // Layers report in order, so the last one that plays speaks for all.
      if (i < voices.findLastIndex(({ state }) => state !== "ended")) return;
      const length = Math.max(...latest.map((each) => each.length));
      return delegate(
        Array.from({ length }, (_, channel) => Math.max(...latest.map((each) => each[channel] ?? 0))),
        time,
      );
    }, options),
  );
  return () => {
    for (const remove of removers) remove();
  };
}

/** One handle for a cue's layers. It has ended when all of them have. */
export function asOne(voices: readonly Voice[]): Voice {
  const [first] = voices;
  return fanOut(voices, {
    ended: Promise.all(voices.map(({ ended }) => ended)).then(
      (reasons) => reasons.find((reason) => reason !== "finished") ?? "finished",
    ),
    get state() {
      return (voices.find(({ state }) => state !== "ended") ?? first).state;
    },
    parameter: first.parameter,
    onEnvelope: (delegate, options) => onLoudest(voices, delegate, options),
    seek: (seconds, options) => {
      for (const voice of voices) if (voice.plan.entry.isSeekable) voice.seek(seconds, options);
    },
    readOffset: async () =>
      (await Promise.all(voices.map((voice) => voice.readOffset()))).find((offset) => offset !== undefined),
    crossfadeTo: (source, options) => first.crossfadeTo(source, options, voices),
  });
}
