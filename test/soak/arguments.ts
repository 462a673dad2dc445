// Arguments that are valid, though they may name a handle that is stale. `d` is a step's `Dice` and `s` its `Scene`.
import { encodeWav } from "tutti-audio";
import * as effects from "tutti-audio/effects";
import { noise as noiseSource, oscillator } from "tutti-audio/sources";
import { unrulyEffect, unrulySource } from "../fixtures/unruly.mjs";
import { audioOf } from "../support/mixing.ts";
import { noise } from "../support/signals.ts";

const EFFECTS = [...Object.values(effects).filter((each) => each.definition), unrulyEffect];
const SOURCES = [noiseSource, oscillator, unrulySource];
export const DEFINITIONS = [...EFFECTS, ...SOURCES].map(({ definition }) => definition);

const NOISES = [1e-42, 0, 0.1, 0.5, 0.5, 1, 1e5].map((amplitude, i) => noise(160_000, { seed: i + 1, amplitude }));

export const volume = (d) => (d.chance(0.02) ? 5e-324 : d.within(0, 1000, d.between(0, 1.5)));
export const pitch = (d) => d.within(1 / 256, 64, 2 ** d.between(-2, 2));
export const hertz = (d) => d.within(10, 1e6, 20 * 1000 ** d.between(0, 1));
export const seconds = (d) => d.pick(0, 0.001, d.between(0, 0.05), d.between(0, 0.3));
export const name = (d) => `name ${d.whole(0, 40)}`;
export const levels = (d) => d.some({ volume: () => volume(d), pitch: () => pitch(d), lowpass: () => hertz(d) }, 0.4);

export function vector(d) {
  const reach = d.pick(0, 1e-160, 1, 1, 5, 5, 30, 400, 1e15);
  const [x, y, z] = d.list(3, 3, () => reach * d.pick(0, 1, d.between(-1, 1), d.between(-1, 1)));
  return { x, y, z };
}

export const size = (d) => ({ x: d.within(0, 9), y: d.within(0, 9), z: d.within(0, 9) });

export function time(d, s) {
  if (d.chance(0.1) && s.any(d, "markerTime")) return s.all("markerTime").at(-1);
  const clock = d.chance(0.4) && (s.any(d, "clock") ?? s.any(d, "musicPlayback")?.clock);
  if (!clock) return s.mixer.time + d.between(-0.05, 0.25);
  const [method, count] = d.pick(["beat", d.between(0, 8)], ["bar", d.whole(0, 3)], ["nextBeat", 0.25], ["nextBar", 1]);
  return clock[method](count);
}

export const timed = (d, s) => d.some({ at: () => time(d, s) }, 0.5);
export const faded = (d, s) => d.some({ at: () => time(d, s), fade: () => seconds(d) }, 0.5);

export function samples(d, frames) {
  const made = d.pick(...NOISES).slice(0, frames);
  if (d.chance(0.1)) made[d.whole(0, frames - 1)] = d.pick(NaN, Infinity, 3e38);
  return made;
}

export function audio(d, frames = d.pick(1, 2, 127, 900, 5000, 20000), rate = d.pick(3000, 44100, 48000, 768000)) {
  return audioOf(
    d.list(1, d.pick(1, 2, 2, 8), () => samples(d, frames)),
    rate,
  );
}

/** The bytes of a WAV file, sometimes cut short, and often longer than the head that a stream keeps in memory. */
export function file(d) {
  const bytes = encodeWav(audio(d, d.pick(1, 500, 20000, 20000), d.pick(3000, 8000, 48000)));
  return d.chance(0.1) ? bytes.slice(0, d.whole(0, bytes.length)) : bytes;
}

export const span = (d) =>
  d.pick({ startFrame: d.whole(0, 60), endFrame: d.whole(61, 900) }, { end: d.between(0, 0.1) }, { endFrame: 1 });

export function paramValues(d, { params = {} }, share = 0.3) {
  const makers = Object.entries(params).map(([key, { min, max }]) => [key, () => d.within(min, max)]);
  return d.some(Object.fromEntries(makers), share);
}

function describe(d, s, { definition }) {
  const { name: type, data = {}, presets } = definition;
  const setting = (spec) => {
    if (spec.audio) return d.pick(s.any(d, "sound"), undefined) ?? audio(d, d.pick(1, 300, 3000), 48000);
    if (spec.choices) return d.pick(...spec.choices);
    return typeof spec.default === "number" ? d.within(spec.min, spec.max, spec.default) : d.chance(0.5);
  };
  return {
    type,
    ...(presets && d.some({ preset: () => d.pick(...Object.keys(presets)) })),
    ...paramValues(d, definition),
    ...Object.fromEntries(Object.entries(data).map(([key, spec]) => [key, setting(spec)])),
  };
}

export function effect(d, s) {
  const description = describe(d, s, d.pick(...EFFECTS));
  const listens = description.type === "compressor" || description.type === "gate";
  return {
    ...d.some({ mix: () => d.within(0, 1), bypassed: () => true }, 0.15),
    ...(listens && d.some({ sidechain: () => s.named(d, "submix") })),
    ...description,
  };
}

export function playable(d, s) {
  const kind = d.pick("sound", "sound", "sound", "sound", "cue", "cue", "bus", "queue", "groupQueue", "procedural");
  return s.any(d, kind) ?? describe(d, s, d.pick(...SOURCES));
}

export const route = (d, s) => (d.chance(0.4) && s.named(d, "bus")) || s.named(d, "submix");
export const muffle = (d) => d.some({ lowpass: () => hertz(d), volume: () => d.within(0, 1) }, 0.5);

export function attenuation(d) {
  const points = (value) => d.list(1, 3, (i) => [i * d.pick(10, 10, 10, 0), value()]);
  const shape = () =>
    d.pick(
      { type: "sphere", radius: d.within(0, 5) },
      { type: "box", size: size(d) },
      { type: "capsule", length: d.within(0, 9), radius: d.within(0, 2) },
      { type: "cone", innerDegrees: d.within(0, 90), outerDegrees: d.within(90, 360), outerVolume: d.within(0, 1) },
    );
  const curve = d.pick(
    "inverse",
    "linear",
    "natural",
    "logarithmic",
    points(() => volume(d)),
  );
  const makers = {
    minDistance: () => d.within(5e-324, 5),
    rolloff: () => d.within(0, 1000, 1),
    shape,
    lowpass: () => points(() => hertz(d)),
    highpass: () => points(() => hertz(d)),
    reverb: () => points(() => volume(d)),
    spread: () => points(() => d.within(0, 1)),
    stereoWidth: () => d.within(0, 9),
    doppler: () => d.within(0, 100, 1),
    occlusion: () => d.pick(false, { ...muffle(d), seconds: seconds(d) }),
  };
  return { ...(d.chance(0.6) && { curve, maxDistance: d.within(5, 100) }), ...d.some(makers) };
}

const CHOICES = ["a", "b", "c"];

export const parameter = (d) => ({
  name: name(d),
  ...d.pick(
    { values: CHOICES.slice(d.whole(0, 1)) },
    d.some({ max: () => d.pick(5, 1e15), glide: () => seconds(d) }, 0.5),
  ),
});

export const valueFor = (d, { values } = {}) => (values ? d.pick(...values) : d.within(-1e15, 1e15, d.between(0, 5)));

export function values(d, s) {
  const parameter = s.any(d, "parameter");
  return parameter ? { [parameter.name]: valueFor(d, parameter) } : {};
}

const TARGETS = {
  volume,
  pitch,
  lowpass: hertz,
  highpass: hertz,
  pan: (d) => d.within(-1, 1),
  weight: (d) => d.within(0, 1),
};

export function curves(d, s, ...targets) {
  return d.list(1, 2, () => {
    const by = (d.chance(0.8) && s.any(d, "parameter")) || d.pick("age", "distance", "speed");
    const target = d.pick(...targets);
    const inputs = by.values ?? d.list(1, 3, (i) => i * d.pick(1, 1, 1, 0));
    return { by, target, points: inputs.map((x) => [x, TARGETS[target](d)]) };
  });
}

const voiceCurves = (d, s) => curves(d, s, "volume", "pitch", "lowpass", "highpass", "pan");

export function playOptions(d, s, source = undefined) {
  const usual = {
    volume: () => volume(d),
    pitch: () => pitch(d),
    position: () => vector(d),
    loop: () => true,
    at: () => time(d, s),
    attenuation: () => (d.chance(0.5) && s.named(d, "attenuation")) || attenuation(d),
    class: () => s.named(d, "soundClass"),
    group: () => s.named(d, "group"),
    sends: () => d.list(1, 2, () => ({ to: route(d, s), volume: volume(d), pre: d.chance(0.1) })),
    effects: () => d.list(1, 3, () => effect(d, s)),
  };
  const rare = {
    lowpass: () => hertz(d),
    highpass: () => hertz(d),
    pan: () => d.within(-1, 1),
    velocity: () => vector(d),
    orientation: () => vector(d),
    fade: () => seconds(d),
    sendsOnly: () => true,
    resampler: () => d.pick("linear", "cubic", "sinc"),
    priority: () => d.pick(-1000, 1, 1000),
    parameter: () => d.between(0, 5),
    parameters: () => values(d, s),
    curves: () => voiceCurves(d, s),
  };
  const spans = { loop: () => span(d), region: () => span(d), offset: () => seconds(d) };
  return {
    ...(d.chance(0.85) && { submix: s.named(d, "submix") }),
    ...d.some(usual, 0.35),
    ...d.some(rare, 0.15),
    ...(source?.duration && d.some(spans, 0.15)),
  };
}

export function play(d, s) {
  const source = playable(d, s);
  return [source, playOptions(d, s, source)];
}

export function cue(d, s) {
  const range = (make) =>
    d.pick(
      make(d),
      [make(d), make(d)].sort((a, b) => a - b),
    );
  const factors = () => d.some({ volume: () => range(volume), pitch: () => range(pitch) });
  const mode = d.pick("random", "weighted", "sequence", "layers", "blend", "switch", "scatter");
  const by = s.any(d, "parameter") ?? "distance";
  const ofMode = (i) =>
    ({
      blend: { value: i + 1 },
      switch: { value: by.values ? by.values[i] : i },
      weighted: { weight: d.between(0.1, 2) },
    })[mode];
  const own = {
    delay: () => range(seconds),
    chance: () => 0.5,
    lowpass: () => hertz(d),
    effects: () => [effect(d, s)],
    curves: () => voiceCurves(d, s),
  };
  const sound = () => s.any(d, "sound") ?? playable(d, s);
  const item = (i) => ({
    sound: mode === "scatter" ? sound() : playable(d, s),
    ...ofMode(i),
    ...factors(),
    ...d.some(own, 0.15),
  });
  const scatter = { interval: d.pick(0.005, [0.01, 0.1]), distance: range((d) => d.within(0, 50)) };
  const forMode = { switch: { by, fade: seconds(d) }, scatter }[mode];
  const extras = {
    name: () => name(d),
    cooldown: () => seconds(d),
    pitchFollows: () => mode === "blend",
    defaults: () => playOptions(d, s),
    start: sound,
    end: sound,
    curves: () => voiceCurves(d, s),
  };
  return { sounds: d.list(1, 3, item), mode, ...forMode, ...factors(), ...d.some(extras, 0.2) };
}

/** Mostly well behaved, but it may throw, reject, or use the mixer in the middle of a report. */
export function delegate(d, s, answer = undefined) {
  const habit = d.pick("none", "none", "none", "throw", "reject", "stop");
  const victim = s.any(d, "voice");
  return (...values) => {
    s.watch.numbers("A delegate's arguments", values);
    if (habit === "throw") throw new Error("planted");
    if (habit === "stop") victim?.stop();
    return habit === "reject" ? Promise.reject(new Error("planted")) : answer;
  };
}
