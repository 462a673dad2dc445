import { followMouth } from "tutti-audio";
import { eq, reverb } from "tutti-audio/effects";
import { oneSpeaker } from "../fixtures/unruly.mjs";
import { createQueueGroup, openQueueGroup } from "../support/queue-groups.ts";
import * as a from "./arguments.ts";

export interface Call {
  args?: (d, s, target) => unknown[];
  /** The kind of handle that it returns or resolves with. */
  gives?: string;
  /** How often it is drawn. Default 1. */
  weight?: number;
  /** Its arguments are never spoilt, since they name a file or a length of work. */
  exact?: boolean;
  /** Its promise needs no rendering, so the step may wait for it. */
  waits?: boolean;
  /** It is a property to set. */
  assigns?: boolean;
  /** It is no method, but this function of the target. */
  through?: (target, ...values) => unknown;
}

export const MODULE = new URL("../fixtures/unruly.mjs", import.meta.url);

const named = (d, makers, share = 0.4) => d.some({ name: () => a.name(d), ...makers }, share);
const creates = (gives, options, weight = 2): Call => ({ gives, weight, args: (d, s) => [options(d, s)] });
const follows = (d) => d.some({ attack: () => a.seconds(d), release: () => a.seconds(d) });
const format = (d) => d.some({ format: () => d.pick("int16", "int24", "float32") });
const rate = (d) => d.pick(3000, 16000, 44100, 768000);
const anyValue = (d, { value }) =>
  d.pick(0, 1, 5e-324, value * d.between(0, 3), d.between(-1, 1), 10 ** d.between(-3, 5), -1e6);
const chunk = (d, { channels }) => a.samples(d, channels * d.pick(1, 128, 3000, 20000));

const key = (d, s) => s.any(d, "groupQueue")?.key ?? 0;

const POSED = {
  setPosition: { weight: 3, args: (d) => [a.vector(d)] },
  setVelocity: { args: (d) => [a.vector(d)] },
  setOrientation: { args: (d) => d.list(1, 2, () => a.vector(d)) },
};
const ENVELOPE = { gives: "remover", args: (d, s) => [a.delegate(d, s), { ...follows(d), interval: a.seconds(d) }] };
const DELEGATE = { gives: "remover", args: (d, s) => [a.delegate(d, s)] };
const TIMED = { weight: 2, args: (d, s) => [a.timed(d, s)] };
const FADED = { weight: 2, args: (d, s) => [a.faded(d, s)] };
const SWITCH = { assigns: true, args: (d) => [d.chance(0.5)] };

function load(d, s) {
  const stream = d.chance(0.3);
  const source =
    stream || d.chance(0.3) ? d.pick(a.file(d), new Blob([a.file(d)]), ["missing.wav", a.file(d)]) : a.audio(d);
  const extras = {
    mono: () => true,
    maxSampleRate: () => 8000,
    keep: () => true,
    markers: () => ({ m: a.seconds(d), n: { start: 0, end: 0.01 } }),
    sprites: () => ({ part: a.span(d) }),
    signal: () => s.keep("aborter", new AbortController()).signal,
    onProgress: () => a.delegate(d, s),
  };
  return [source, { stream, ...named(d, extras, 0.15) }];
}

function bank(d, s) {
  const file = () => s.fileOf(a.file(d));
  const sounds = { [a.name(d)]: { file: file(), ...d.some({ lazy: () => true, stream: () => true }) } };
  return [
    { version: 1, sounds, cues: { [a.name(d)]: { sounds: Object.keys(sounds), defaults: { loop: d.chance(0.5) } } } },
  ];
}

const SEGMENTS = ["a", "b"];

const transition = (d) =>
  d.some({
    on: () => d.pick("now", "beat", "bar", "marker", "end"),
    enter: () => d.pick("start", "same", "last"),
    fadeOut: () => a.seconds(d),
    fadeIn: () => a.seconds(d),
    via: () => d.pick(...SEGMENTS),
  });

function music(d, s) {
  const stem = () => ({
    sound: s.any(d, "sound"),
    on: d.pick("now", "beat"),
    ...(s.any(d, "parameter") && d.some({ curves: () => a.curves(d, s, "volume", "lowpass") })),
  });
  const segment = () => ({
    bars: d.pick(1, 1, 3),
    stems: d.list(1, 2, stem),
    markers: { m: d.between(0, 1) },
    ...d.some({ pickupBeats: () => d.pick(0.5, 9), next: () => d.list(0, 2, () => d.pick(...SEGMENTS)) }),
  });
  const segments = Object.fromEntries(SEGMENTS.map((name) => [name, segment()]));
  return {
    ...named(d, {}),
    tempo: d.pick(300, 2000),
    beatsPerBar: d.pick(1, 4),
    start: "a",
    segments,
    transitions: [transition(d)],
  };
}

function mix(d, s) {
  return named(
    d,
    {
      classes: () => ({ [s.any(d, "soundClass").name ?? "master"]: a.levels(d) }),
      eq: () => a.paramValues(d, eq.definition, 0.15),
      fadeIn: () => a.seconds(d),
      fadeOut: () => a.seconds(d),
      whilePlaying: () => s.named(d, "soundClass"),
    },
    0.6,
  );
}

function zone(d) {
  const makers = {
    orientation: () => a.vector(d),
    priority: () => d.whole(-1, 1),
    blend: () => d.within(0, 5),
    fade: () => a.seconds(d),
    reverb: () => ({ ...a.paramValues(d, reverb.definition), volume: a.volume(d) }),
    muffle: () => d.pick(true, a.muffle(d)),
  };
  return { position: a.vector(d), ...d.pick({ radius: d.within(0, 9) }, { size: a.size(d) }), ...d.some(makers, 0.5) };
}

/** On a grid of 3 m, so that rooms touch and nest, and portals lie in their walls. */
const onGrid = (d) => ({ x: 1.5 * d.whole(-3, 3), y: 0, z: 1.5 * d.whole(-3, 3) });
const box = (d) => ({
  position: d.pick(onGrid(d), onGrid(d), a.vector(d)),
  size: d.pick({ x: 3, y: 9, z: 6 }, a.size(d)),
});

function room(d, s) {
  const share = () => d.within(0, 1);
  const material = () =>
    d.pick("stone", "carpet", { low: share(), mid: share(), high: share(), transmission: share() });
  const { mix: _, ...values } = a.paramValues(d, reverb.definition);
  const makers = {
    orientation: () => a.vector(d),
    boxes: () => [box(d)],
    material,
    floor: material,
    reverb: () => d.pick(false, { ...values, volume: a.volume(d) }),
    reflections: () => d.within(0, 4),
    submix: () => s.named(d, "submix"),
  };
  return { ...box(d), ...d.some(makers, 0.3), ...named(d, {}) };
}

function portal(d) {
  const makers = { orientation: () => a.vector(d), open: () => d.within(0, 1), transmission: () => d.within(0, 1) };
  return {
    position: onGrid(d),
    size: d.pick({ x: 0.2, y: 2, z: 2 }, a.size(d)),
    ...d.some(makers, 0.3),
    ...named(d, {}),
  };
}

const VALUED = {
  set: {
    weight: 4,
    args: (d, s, { value }) => [typeof value === "string" ? d.pick("b", "c") : a.valueFor(d), a.timed(d, s)],
  },
  to: { weight: 2, args: (d) => [a.valueFor(d), { seconds: a.seconds(d) }] },
};

/** By kind of handle, all that can be called or set on one. */
export const CALLS: Record<string, Record<string, Call>> = {
  mixer: {
    render: {
      weight: 40,
      exact: true,
      waits: true,
      args: (d) => [d.pick(0, 1e-4, 0.003, 0.02, 0.02, d.between(0, 0.2))],
    },
    play: { weight: 40, gives: "voice", args: a.play },
    load: { weight: 7, gives: "sound", waits: true, args: load },
    loadBank: { gives: "bank", exact: true, waits: true, args: bank },
    sound: { gives: "sound", args: (d, s) => [d.pick(a.name(d), s.any(d, "sound")?.name)] },
    createSubmix: creates(
      "submix",
      (d, s) =>
        named(d, {
          parent: () => s.named(d, "submix"),
          volume: () => a.volume(d),
          muted: () => d.chance(0.3),
          effects: () => d.list(1, 2, () => a.effect(d, s)),
          sends: () => d.list(0, 2, () => ({ to: s.named(d, "submix"), volume: a.volume(d) })),
          ...(s.any(d, "parameter") && { curves: () => a.curves(d, s, "volume") }),
        }),
      5,
    ),
    createBus: creates("bus", (d) => named(d, { channels: () => d.whole(1, 8) })),
    createQueue: creates("queue", (d) =>
      d.some({
        sampleRate: () => rate(d),
        channels: () => d.whole(1, 8),
        latency: () => a.seconds(d),
        maxSeconds: () => d.pick(0.05, 0.6),
        live: () => true,
      }),
    ),
    createQueueGroup: {
      // Only voice chat makes one, and its arguments are always right.
      exact: true,
      through: createQueueGroup,
      ...creates("queueGroup", (d, s) =>
        d.some({ sampleRate: () => rate(d), maxSeconds: () => 0.05, monitor: () => s.named(d, "submix") }),
      ),
    },
    createCue: creates("cue", a.cue, 5),
    createParameter: creates("parameter", a.parameter, 3),
    createEmitter: creates("emitter", (d, s) =>
      d.some({ position: () => a.vector(d), parameters: () => a.values(d, s) }, 0.5),
    ),
    createGroup: creates("group", (d) => ({
      limit: d.whole(1, 3),
      ...named(
        d,
        { rule: () => d.pick("refuse", "oldest", "quietest", "farthest", "lowestPriority"), fade: () => a.seconds(d) },
        0.7,
      ),
    })),
    createSoundClass: creates("soundClass", (d, s) => ({
      ...a.levels(d),
      ...named(d, {
        parent: () => s.named(d, "soundClass"),
        submix: () => s.named(d, "submix"),
        eq: () => d.chance(0.5),
        reverb: () => a.volume(d),
        ...(s.any(d, "parameter") && { curves: () => a.curves(d, s, "volume", "pitch", "lowpass") }),
      }),
    })),
    createMix: creates("mix", (d, s) => ({
      ...mix(d, s),
      ...d.some(
        {
          weight: () => d.within(0, 1),
          curves: () => a.curves(d, s, "weight"),
          submixes: () => ({
            [s.any(d, "submix").name]: d.some(
              { volume: () => a.volume(d), sends: () => ({ [s.any(d, "submix").name]: a.volume(d) }) },
              0.5,
            ),
          }),
        },
        0.2,
      ),
    })),
    createClock: creates("clock", (d, s) =>
      named(
        d,
        {
          tempo: () => d.within(1, 2000),
          beatsPerBar: () => d.pick(1, 3, 64),
          at: () => a.time(d, s),
        },
        0.6,
      ),
    ),
    createMusic: creates("music", music),
    playMusic: {
      weight: 3,
      gives: "musicPlayback",
      args: (d, s) => [
        s.named(d, "music"),
        d.some({
          class: () => s.named(d, "soundClass"),
          pitch: () => a.pitch(d),
          at: () => a.time(d, s),
          position: () => ({ segment: "b", beat: d.between(0, 9) }),
        }),
      ],
    },
    createDialogue: creates("dialogue", (d, s) =>
      named(d, { class: () => s.named(d, "soundClass"), mix: () => s.named(d, "mix"), gap: () => a.seconds(d) }),
    ),
    createLfo: creates("modulator", (d) =>
      named(
        d,
        {
          frequency: () => d.within(0, 50),
          waveform: () => d.pick("sine", "triangle", "square", "sawtooth", "random"),
          phase: () => d.within(0, 1),
        },
        0.6,
      ),
    ),
    createFollower: { gives: "modulator", args: (d, s) => [s.named(d, "submix"), follows(d)] },
    createAttenuation: creates("attenuation", (d) => ({ ...a.attenuation(d), ...named(d, {}) }), 1),
    createListener: { gives: "listener" },
    createZone: creates("zone", (d) => ({ ...zone(d), ...named(d, {}) })),
    createRoom: creates("room", room),
    createPortal: creates("portal", portal),
    setOcclusion: {
      args: (d, s) => [
        d.chance(0.8) ? a.delegate(d, s, d.pick(true, false, 0.5, NaN, 1e9, "x", Promise.resolve(1))) : undefined,
        d.some({ raysPerSecond: () => d.within(1, 1e5), interval: () => a.seconds(d) }),
      ],
    },
    setSpatializer: { waits: true, args: (d) => [d.pick("panning", "binaural", oneSpeaker)] },
    addModule: { exact: true, waits: true, args: (d) => [d.pick(MODULE, MODULE, new URL("missing.mjs", MODULE), 1)] },
    on: { gives: "remover", args: (d) => [d.pick("warning", "state", "overload", "refused"), () => {}] },
    inspect: {},
    profile: { args: (d) => [d.some({ seconds: () => a.seconds(d) })] },
    flush: { weight: 3 },
    suspend: {},
    resume: { weight: 3 },
  },
  voice: {
    ...POSED,
    stop: { ...FADED, weight: 5 },
    pause: TIMED,
    resume: TIMED,
    seek: { weight: 3, args: (d, s) => [d.pick(a.seconds(d), d.between(0, 7)), a.timed(d, s)] },
    send: { weight: 3, gives: "send", args: (d, s) => [a.route(d, s), d.some({ pre: () => d.chance(0.5) })] },
    explain: {},
    readOffset: { weight: 2 },
    endLoop: { weight: 2 },
    marker: { weight: 3, gives: "markerTime", args: () => ["m"] },
    onMarker: DELEGATE,
    crossfadeTo: { weight: 2, gives: "voice", args: a.play },
    onEnvelope: ENVELOPE,
    followMouth: { gives: "voiceMouth", exact: true, through: followMouth },
  },
  voiceMouth: { stop: { exact: true } },
  param: {
    set: { weight: 12, args: (d, _, param) => [anyValue(d, param)] },
    to: {
      weight: 14,
      args: (d, s, param) => [
        anyValue(d, param),
        {
          ...a.timed(d, s),
          ...d.some(
            {
              seconds: () => a.seconds(d),
              curve: () => d.pick("linear", "exponential", "exponential", "easeIn", "easeOut", "easeInOut"),
            },
            0.6,
          ),
        },
      ],
    },
    modulate: {
      weight: 6,
      gives: "modulation",
      args: (d, s) => [s.named(d, "modulator"), { depth: d.within(-1e6, 1e6, d.between(-2, 2)) }],
    },
  },
  effects: {
    add: { weight: 5, gives: "effect", args: (d, s, { length }) => [a.effect(d, s), d.whole(0, length)] },
    get: { gives: "effect", args: (d, _, chain) => [d.pick(0, d.pick(...chain)?.type)] },
    remove: { args: (d, s, chain) => [d.pick(0, d.pick(...chain), s.any(d, "effect"))] },
    move: { weight: 3, args: (d, _, chain) => [d.pick(...chain), d.whole(0, chain.length - 1)] },
  },
  effect: { bypassed: { ...SWITCH, weight: 2 }, remove: { weight: 2 } },
  submix: {
    send: { weight: 2, gives: "send", args: (d, s) => [s.named(d, "submix")] },
    setParent: { weight: 5, args: (d, s) => [s.named(d, "submix")] },
    remove: { weight: 4 },
    muted: SWITCH,
    solo: SWITCH,
    onEnvelope: ENVELOPE,
    onBuffer: DELEGATE,
    onLoudness: DELEGATE,
    onSpectrum: {
      gives: "remover",
      args: (d, s) => [
        a.delegate(d, s),
        {
          fftSize: d.pick(32, 512),
          ...d.pick({}, { bands: 5 }, { frequencies: [0, 440] }, { channel: 0, hopFrames: 300 }),
        },
      ],
    },
    stream: {
      gives: "pcmStream",
      args: (d, s) => [
        {
          ...format(d),
          ...d.some({ maxSeconds: () => 0.1, signal: () => s.keep("aborter", new AbortController()).signal }),
        },
      ],
    },
    record: creates("recording", (d) => d.some({ lastSeconds: () => d.within(0.001, 0.1) }), 1),
    recordToFile: {
      gives: "fileRecording",
      exact: true,
      weight: 0.4,
      args: (d, s) => [s.newPath(d.pick("", "", "missing")), format(d)],
    },
  },
  recording: { pause: {}, resume: {}, snapshot: {}, stop: {} },
  fileRecording: { pause: { weight: 4 }, resume: { weight: 4 }, stop: { weight: 4 } },
  pcmStream: { read: { weight: 2 }, cancel: {} },
  bank: { reload: { waits: true }, setLocale: { waits: true, args: (d) => [d.pick("de", "fr")] }, unload: {} },
  sound: { load: { waits: true }, unload: { weight: 2 }, stop: { ...FADED, weight: 1 } },
  bus: { unload: {}, remove: {} },
  queue: { unload: {} },
  queueWriter: {
    write: { weight: 5, args: (d, _, writer) => [chunk(d, writer)] },
    pipeFrom: {
      args: (d, _, writer) => [ReadableStream.from(d.list(0, 3, () => chunk(d, writer))), { end: d.chance(0.3) }],
    },
    end: {},
  },
  queueGroup: { createQueue: { weight: 4, gives: "groupQueue" }, unload: {} },
  groupQueue: { unload: {} },
  // Only voice chat has one, and its arguments are always right.
  groupWriter: {
    write: { weight: 5, exact: true, args: (d, s) => [key(d, s), chunk(d, { channels: 1 })] },
    align: { exact: true, args: (d, s) => d.list(2, 2, () => key(d, s)) },
    place: { exact: true, args: (d, s) => [key(d, s), a.vector(d)] },
    queued: { exact: true, args: (d, s) => [key(d, s)] },
    onRender: { gives: "remover", exact: true, args: () => [() => {}] },
    flush: { exact: true, weight: 3 },
  },
  soundClass: {
    remove: {},
    solo: SWITCH,
    pause: { ...TIMED, weight: 1 },
    resume: TIMED,
    stop: { ...FADED, weight: 1 },
  },
  cue: { remove: {}, stop: { ...FADED, weight: 1 } },
  emitter: {
    ...POSED,
    play: {
      weight: 10,
      gives: "voice",
      args: (d, s) => [a.playable(d, s), d.some({ loop: () => true, parameters: () => a.values(d, s) })],
    },
    stop: { ...FADED, weight: 1 },
    remove: {},
  },
  parameter: {
    ...VALUED,
    modulate: { gives: "modulation", args: (d, s) => [s.named(d, "modulator"), { depth: 1 }] },
    remove: {},
  },
  mixerParameters: { get: { args: (d, s) => [s.any(d, "parameter")?.name] } },
  parameterOverrides: { get: { weight: 5, gives: "parameterOverride", args: (d, s) => [s.named(d, "parameter")] } },
  parameterOverride: { ...VALUED, reset: { weight: 2 } },
  group: { remove: {} },
  music: { remove: {} },
  musicPlayback: {
    goTo: { weight: 6, args: (d) => [d.pick(...SEGMENTS), transition(d)] },
    stinger: {
      weight: 2,
      gives: "voice",
      args: (d, s) => [a.playable(d, s), d.some({ on: () => d.pick("now", "bar"), duck: () => 0.5 })],
    },
    pause: { ...TIMED, weight: 1 },
    resume: TIMED,
    stop: { args: (d) => [d.some({ on: () => d.pick("beat", "end"), fade: () => a.seconds(d) }, 0.5)] },
    marker: { gives: "markerTime", args: () => ["m"] },
    onSegment: DELEGATE,
    onMarker: DELEGATE,
  },
  dialogue: {
    say: {
      weight: 5,
      gives: "line",
      args: (d, s) => [
        a.playable(d, s),
        d.some({
          priority: () => d.whole(0, 2),
          rule: () => d.pick("interrupt", "drop"),
          text: () => "Hello",
          emitter: () => s.any(d, "emitter"),
        }),
      ],
    },
    stop: {},
    onSubtitle: { gives: "remover", args: () => [() => {}] },
    remove: {},
  },
  line: { stop: {} },
  mix: { push: FADED, pop: FADED, remove: {} },
  clock: {
    setTempo: { weight: 2, args: (d, s) => [d.within(1, 2000), a.timed(d, s)] },
    setBeatsPerBar: { args: (d) => [d.pick(1, 5, 64), d.some({ bar: () => d.whole(0, 3) })] },
    pause: { ...TIMED, weight: 1 },
    resume: TIMED,
    onBeat: DELEGATE,
    onBar: DELEGATE,
    remove: {},
  },
  modulator: { remove: {} },
  modulation: { remove: {} },
  attenuation: { remove: {} },
  listener: { ...POSED, remove: {} },
  zone: { remove: {} },
  room: { remove: {} },
  portal: { setPosition: POSED.setPosition, remove: {} },
  remover: { call: { exact: true } },
  aborter: { abort: { exact: true } },
};

// Each named thing is found by its name, and configured with some of the options that make one.
for (const maker of [
  "Attenuation",
  "Bus",
  "Clock",
  "Cue",
  "Dialogue",
  "Group",
  "Lfo",
  "Mix",
  "Music",
  "Parameter",
  "Portal",
  "Room",
  "SoundClass",
  "Submix",
  "Zone",
]) {
  const { gives: kind, args } = CALLS.mixer[`create${maker}`];
  const changes = (d, s) => Object.fromEntries(Object.entries(args(d, s, undefined)[0]).filter(() => d.chance(0.6)));
  if (kind !== "parameter") CALLS.mixer[kind] = { args: (d, s) => [s.any(d, kind)?.name] };
  const isFollower = (target) => kind === "modulator" && !target.frequency;
  CALLS[kind].configure = { args: (d, s, target) => [isFollower(target) ? follows(d) : changes(d, s)] };
}

const paramsOf = (owner, keys, prefix = "") => keys.map((key) => ["param", owner[key], prefix + key]);
const definedParams = (owner, prefix = "") =>
  paramsOf(owner, [...new Set(a.DEFINITIONS.flatMap(({ params = {} }) => Object.keys(params)))], prefix);
const chainOf = ({ effects }) => [
  ["effects", effects, "effects"],
  ...[...effects].map((effect, i) => ["effect", effect, `effects.get(${i})`]),
];

/** By kind of handle, the other handles that it holds: each as its kind, itself if it is there, and its path. */
export const PARTS = {
  mixer: (mixer) => [
    ...["master", "reverb", "eq"].map((key) => ["submix", mixer[key], key]),
    ["listener", mixer.listener, "listener"],
    ["mixerParameters", mixer.parameters, "parameters"],
    ["soundClass", mixer.masterClass, "masterClass"],
  ],
  portal: (portal) => paramsOf(portal, ["open"]),
  voice: (voice) => [
    ...paramsOf(voice, ["volume", "pitch", "pan", "lowpass", "highpass", "occlusion", "parameter"]),
    ...definedParams(voice.source, "source."),
    ...chainOf(voice),
    ["parameterOverrides", voice.parameters, "parameters"],
  ],
  emitter: (emitter) => [["parameterOverrides", emitter.parameters, "parameters"]],
  musicPlayback: (music) => paramsOf(music, ["volume", "pitch"]),
  mix: (mix) => paramsOf(mix, ["weight"]),
  submix: (submix) => [...paramsOf(submix, ["volume"]), ...chainOf(submix)],
  effect: (effect) => definedParams(effect),
  send: (send) => paramsOf(send, ["volume"]),
  soundClass: (soundClass) => paramsOf(soundClass, ["volume", "pitch", "lowpass"]),
  modulator: (modulator) => paramsOf(modulator, ["frequency"]),
  modulation: (modulation) => paramsOf(modulation, ["depth"]),
  queue: (queue) => [["queueWriter", queue.writer, "writer"]],
  queueGroup: (group) => [["groupWriter", openQueueGroup(group.transferWriter()), "writer"]],
};
