import type { DefinitionKind } from "./definitions.ts";
import { MAX_CHANNELS, MAX_SUBMIXES } from "./limits.ts";
import type { ModulatorMessage } from "./modulation.ts";
import type { MarkedLayer, ScoreMessage, TransitionRule } from "./music.ts";
import type { StoredPcm } from "./pcm.ts";
import type { PipeEnd } from "./pipe.ts";
import { attached, declareRecords, flag, float, floats, int, RecordType, samples } from "./records.ts";
import type { Warning } from "./reports.ts";
import type { AttenuationMessage, RoomMessage, SpatializerMessage } from "./space.ts";

/** A command that begins with these fields can be timed: they say when it acts, and on what. */
const timed = {
  /** A frame, of which a past one means at once, or on a clock the count of its `moment`. */
  time: float,
  /** Or `NONE`. */
  clock: int,
  moment: int,
  /** What `Cancel` and the `Timed` report call it. */
  call: float,
  table: int,
  row: int,
  /** A parameter's, and otherwise 0. */
  column: int,
};

const vector = { x: float, y: float, z: float };

/**
 * All that the renderer is told. The game allots every id, and uses one again only after it has been released. A length
 * in frames can be `DEFAULT_RAMP`, and a command with a `request` is answered by a `Reply`.
 */
export const Command = declareRecords({
  // Timed. When one takes effect, older ones of its kind that still wait for the same row and column are dropped.
  Tween: { ...timed, target: float, frames: int, curve: int },
  Start: { ...timed, fadeFrames: int, equalPower: flag },
  Stop: { ...timed, fadeFrames: int, reason: int },
  /** For a voice, a class or a clock. */
  Pause: { ...timed, paused: flag },
  /** The source's frame, and a delay as for `CreateVoice`. */
  Seek: { ...timed, sourceFrame: floats(2) },
  EndLoop: { ...timed },
  Tempo: { ...timed, beatsPerMinute: float },
  /** It always waits for a bar. */
  Metre: { ...timed, beatsPerBar: int },
  /** For a clock that was made with an infinite first frame. */
  StartClock: { ...timed },
  /** 1 pushes a mix and −1 pops it. These are counted, so none drops another. */
  Push: { ...timed, step: int, fadeFrames: int },
  /** Calls off the timed commands of one call, if they still wait. */
  Cancel: { call: float },
  /** Gives a parameter the value of another in its table, and the tween that is under way there. */
  CopyValue: { table: int, row: int, column: int, fromRow: int, fromColumn: int },

  // Voices.
  CreateVoice: {
    slot: int,
    source: int,
    resampler: int,
    // In the source's frames. `loopEnd` is 0 for no loop.
    first: float,
    end: float,
    loopStart: float,
    loopEnd: float,
    offset: float,
    /** Or `NONE`, for a voice that is heard through its sends alone. */
    submix: int,
    attenuation: int,
    soundClass: int,
    /** Or `NONE`. */
    group: int,
    priority: int,
    /** The layers of one play share a number above 0. */
    family: int,
    /** A number for its sound, or one below 0 for its cue or its music. */
    origin: int,
    isOneShot: flag,
    /** What its cue drew. */
    volumeFactor: float,
    pitchFactor: float,
    /** Frames of its source that pass before it sounds. If infinite, it waits for its cue. */
    delay: float,
  },
  /** For a voice of a procedural source. Its parameters lie in the row of `effect`. */
  Generate: { slot: int, effect: int, kind: int, randomStream: int },
  /** The voice in `outgoing` fades out as the one in `slot` fades in, if that ever starts. */
  Crossfade: { slot: int, outgoing: int },
  /** A voice that has yet to start is to go on from where another is in its sound. */
  CopyPlayhead: { slot: int, from: int },
  /** A voice that has yet to start is to go on with another's fade in. */
  CopyFade: { slot: int, from: int },
  /** Plays layers again and again, at random times and places. */
  Scatter: { settings: attached<ScatterMessage>() },
  /** The voice in `slot` is the ending of its family, and sounds when that stops or finishes. */
  Ending: { slot: int, after: attached<readonly number[]>() },
  MoveVoice: { slot: int, submix: int },
  /** With `byDistance`, the voice's attenuation sets its volume. */
  AddSend: { send: int, slot: int, submix: int, byDistance: flag },
  AddBusSend: { send: int, slot: int, bus: int, pre: flag },

  ReadPlayhead: { request: float, slot: int },
  /** Makes one of the effects that silent submixes are waiting for, and replies whether there was one. */
  PrepareEffect: { request: float },
  /** Replies with a list of one voice's `VoiceSnapshot`, or with `NONE` for a slot of each voice's. */
  Inspect: { request: float, slot: int },
  /** Replies with the `Surveyed` numbers of some slots. */
  Survey: { request: float, firstSlot: int },
  /** Replies with its `LayerFacts`. */
  Explain: { request: float, slot: int },
  /** Replies with the `Costs` of so many blocks. One that is under way replies at once, and with 0 blocks that is all. */
  Profile: { request: float, blocks: int },
  DefineGroup: { group: int, limit: int, rule: int, fadeFrames: int },
  RemoveGroup: { group: int },

  // Space. A `pose` is a voice's slot, or counts from `FIRST_LISTENER_POSE` or `FIRST_EMITTER_POSE`.
  Position: { pose: int, ...vector },
  Velocity: { pose: int, ...vector },
  /** The unit vectors right, up and forward. */
  Orientation: { pose: int, axes: floats(9) },
  UseListener: { listener: int, used: flag },
  /** A voice follows an emitter from now on. */
  Attach: { slot: int, pose: int },
  /** Its voices stay where they are. */
  RemoveEmitter: { pose: int },
  /** With `inPlace`, the voices that have it change too. */
  DefineAttenuation: { attenuation: int, settings: attached<AttenuationMessage>(), inPlace: flag },
  /** `undefined` is plain panning. */
  Spatialize: { spatializer: attached<SpatializerMessage | undefined>() },
  Occlusion: { raysPerSecond: float, intervalFrames: int },
  /** The game has tested a new voice unasked, which counts against the budget. */
  RayCast: { slot: int },
  /** Makes one, changes it, or with no settings removes it. */
  DefineRoom: { room: int, settings: attached<RoomMessage | undefined>() },
  /** Makes one, or moves it. */
  DefinePortal: { portal: int, centre: floats(3), axes: floats(9), half: floats(3), transmission: float },
  RemovePortal: { portal: int },

  // Routing.
  CreateSubmix: { submix: int, parent: int },
  /** A `parent` of `NONE` removes it. */
  MoveSubmix: { submix: int, parent: int },
  /** A `target` of `NONE` removes it. */
  SubmixSend: { send: int, submix: int, target: int },
  CreateClass: { soundClass: int, parent: int },
  /** A `parent` of `NONE` removes it. */
  MoveClass: { soundClass: int, parent: int },
  DefineEffect: { kind: int, settings: attached<EffectKindMessage>() },
  /** Frees its processors and audio, once no effect uses them. */
  ForgetKind: { kind: int },
  /** `before` is another effect, and `sidechain` a submix. Either can be `NONE`. */
  AddEffect: { effect: int, chain: int, before: int, kind: int, randomStream: int, sidechain: int },
  RemoveEffect: { effect: int },
  BypassEffect: { effect: int, bypassed: flag },
  MoveEffect: { effect: int, before: int },

  // Modulation and clocks.
  /** Makes one, or changes it while it runs. */
  DefineModulator: { modulator: int, settings: attached<ModulatorMessage>() },
  /** A modulator whose signal is its parameter: a game's own number. It stands for the value `from`, if any, until its first tween begins. */
  CreateValue: { modulator: int, from: int, jumps: flag },
  /** A value that still stands for another gets a new `from`. */
  RedirectValue: { modulator: int, from: int },
  /** Its modulations fade out, but those of a value hold. */
  RemoveModulator: { modulator: int },
  /** Lower ranks act first. `min` and `max` are the parameter's, and `a`, `b` and `c` the `Law`'s. */
  Modulate: {
    modulation: int,
    /** Or a `SignalOf` the voice in `slot`. */
    modulator: int,
    /** The voice whose curve it is, or `NONE`. */
    slot: int,
    table: int,
    row: int,
    column: int,
    law: int,
    rank: float,
    min: float,
    max: float,
    a: float,
    b: float,
    c: float,
  },
  /**
   * Glides a modulation's `a` to a new value, or with `points` makes it a curve: pairs of a signal and an `a`, or with
   * `inOctaves` its logarithm. To cross the whole curve takes at least `frames`.
   */
  Reshape: { modulation: int, a: float, inOctaves: flag, frames: int, points: samples },
  /** A modulation follows another value, and takes `frames` to get there. */
  Rebind: { modulation: int, modulator: int, frames: int },
  RemoveModulation: { modulation: int },
  CreateClock: { clock: int, firstFrame: float, beatsPerMinute: float, beatsPerBar: int },
  RemoveClock: { clock: int },

  // Music and markers. Each leads a clock that was made with an infinite first frame, and goes with it.
  WatchMarkers: { clock: int, layers: attached<readonly MarkedLayer[]>() },
  /** It starts at a beat of a segment. `value` is what its parameter was last set to, which the game has taken into account. */
  CreateScore: { clock: int, segment: int, beat: float, value: float, randomStream: int },
  /** Gives a score its layers, at first and after each change. */
  DefineScore: { clock: int, score: attached<ScoreMessage>() },
  /** A `segment` of `NONE` stops it. `value` is as for `CreateScore`. */
  GoTo: { clock: int, segment: int, value: float, rule: attached<Partial<TransitionRule>>() },

  // Sources.
  /** Also refills a clip that was evicted. Replies when it is in place or gone, with a `PackedError` if it had no room. */
  LoadClip: { request: float, source: int, clip: attached<ClipMessage>() },
  /** Frees a clip's samples. Voices that start meanwhile wait for the next `LoadClip`. */
  Evict: { source: int },
  Unload: { source: int },
  CreateBus: { source: int, channels: int },
  ConnectStreams: { streamThread: attached<PipeEnd>() },
  OpenQueueGroup: { group: int, settings: attached<QueueGroupMessage>() },
  CreateQueue: { group: int, source: int },
  /** Its queues have been unloaded. */
  CloseQueueGroup: { group: int },

  // From the stream thread.
  FeedSamples: { feed: int, samples },
  FeedEnd: { feed: int, failed: flag },
  /** The file turned out to end at this frame, and so its loop does too. */
  FeedLoopEnd: { feed: int, frame: float },
  Warn: { warning: attached<Warning>() },

  // From the writer of a group of queues. A `queue` is the id of its source.
  QueueSamples: { group: int, queue: int, samples },
  EndQueue: { group: int, queue: int },
  /** Moves the voice that plays it. */
  PlaceQueue: { group: int, queue: int, ...vector },
  /** Pads it with silence until it holds as much as `leader`. */
  AlignQueue: { group: int, queue: int, leader: int },
  /** Asks for a `Rendered` report after each block. */
  FollowBlocks: { group: int },

  // Taps.
  /** With `replay` a submix's begins with the block that is already rendered. */
  OpenSampleTap: { tap: int, chain: int, replay: flag },
  /** `attack` and `release` are in seconds. */
  OpenEnvelopeTap: { tap: int, chain: int, attack: float, release: float, intervalBlocks: int },
  OpenPipeTap: { tap: int, submix: int, reader: attached<PipeEnd>() },
  /** It holds from `framesAgo` before the end of the last block. */
  GateTap: { tap: int, passing: flag, framesAgo: int },
  CloseTap: { tap: int },

  /** Fades the output, and stops time while it is silent. */
  Suspend: { suspended: flag },
  /** Fades the output to silence, for good. */
  Close: {},
});

export type TimedFields = typeof timed;
/** Shows the first fields of any timed command. */
export const Timing = new RecordType(0, timed);
export const isTimed = ({ fields }: RecordType): boolean => "time" in fields;

/** No id. */
export const NONE = -1;
/** In place of a duration: just long enough not to click, and no time at all if nothing is sounding yet. */
export const DEFAULT_RAMP = -1;

/** A resampler's number is its index. */
export const RESAMPLERS = ["linear", "cubic", "sinc"] as const;
export const Resampler = { Linear: 0, Cubic: 1, Sinc: 2 } as const;

/** A numbered beat or bar, the next whole multiple of a number of them, or the next marker with an id. */
export const Moment = { Beat: 0, Bar: 1, NextBeats: 2, NextBars: 3, Marker: 4 } as const;

/** A rule's number is its index. */
export const GROUP_RULES = ["refuse", "oldest", "quietest", "farthest", "lowestPriority"] as const;
export const GroupRule = { Refuse: 0, Oldest: 1, Quietest: 2, Farthest: 3, LowestPriority: 4 } as const;

export const MASTER = 0;
/** The source id that stands for procedural sources with this many channels. */
export const generatorSource = (channels: number): number => -channels;
/** The source of a voice that waits for its sound to load. */
export const SILENT_SOURCE = generatorSource(MAX_CHANNELS + 1);

/** In place of an end frame: wherever the stream turns out to end. */
export const END_OF_STREAM = 2 ** 50;
/** A chain's number is its submix's id, or this plus its voice's slot. */
export const FIRST_VOICE_CHAIN = MAX_SUBMIXES;

/** An effect's name with its fixed settings. Processors are pooled by kind. */
export interface EffectKindMessage {
  kind: DefinitionKind;
  name: string;
  data: Record<string, unknown>;
  /** Settings that are loaded sounds, by id. */
  sounds: Record<string, number>;
}

/** The least and the most of a number that is drawn. */
export type Bounds = readonly [number, number];

/** What is drawn afresh each time that a layer sounds. */
export interface Variation {
  /** Factors on the voice's own. */
  readonly volume: Bounds;
  readonly pitch: Bounds;
  /** In seconds. */
  readonly delay: Bounds;
  readonly chance: number;
}

export interface ScatterMessage {
  /** In seconds. */
  readonly interval: Bounds;
  /** In metres. */
  readonly distance: Bounds;
  /** Seconds before it begins. The cues that hold it add theirs. */
  delay: number;
  readonly randomStream: number;
  /** What it chooses from: layers that sound together. Copies of one choice have the same `variant`. */
  readonly choices: readonly {
    readonly variant: number;
    readonly weight: number;
    readonly layers: readonly (Variation & { readonly slot: number })[];
  }[];
}

export interface StreamMessage {
  /** What the stream thread calls it. */
  key: number;
  /** It may be an estimate. */
  frames: number;
}

export interface ClipMessage extends StoredPcm {
  /** Set when the samples are only the head of a stream. */
  stream?: StreamMessage | undefined;
}

/** What the queues of one writer have in common. */
export interface QueueFormat {
  /** In hertz. */
  readonly sampleRate: number;
  readonly channels: number;
  /** The most that each holds. */
  readonly maxFrames: number;
  /** What each gathers before it plays, unless it is synced. */
  readonly latencyFrames: number;
  /**
   * A `"buffered"` writer waits for room. A `"live"` one has a clock of its own, which the queue's speed follows. A
   * `"synced"` one follows the mixer's clock, so its audio passes whether it is heard or not.
   */
  readonly pacing: "buffered" | "live" | "synced";
}

export interface QueueGroupMessage extends QueueFormat {
  readonly writer: PipeEnd;
  /** A submix whose sound the writer is sent, or `NONE`. */
  readonly monitor: number;
}
