import type { DefinitionKind } from "./definitions.ts";
import { MAX_EFFECT_PARAMS, MAX_SUBMIXES } from "./limits.ts";
import type { Pcm } from "./pcm.ts";
import type { PipeEnd } from "./pipe.ts";

/**
 * What the game thread asks of the renderer, with each record's arguments. The game allots every id, and uses one
 * again only after the event that releases it.
 */
export const Command = {
  // Timed commands begin with `frame, table, row`: when to act (a past frame means now), and on what.
  /** …, column, target, frames (or `DEFAULT_RAMP`), curve */
  Tween: 0,
  /** …, fade frames (or `DEFAULT_RAMP`), whether the fade keeps equal power (0 or 1) */
  Start: 1,
  /** As `Start`. */
  Stop: 2,
  /** …, paused (0 or 1). Its row is a voice or a class. */
  Pause: 3,
  /** …, source frame */
  Seek: 4,
  /** …, beats a minute. Its row is a clock. */
  Tempo: 5,
  /** …, beats to a bar. Its row is a clock, and it always waits for a bar. */
  Metre: 6,
  /** …, 1 to push or −1 to pop, fade frames. Its row is a mix's modulator. */
  Push: 7,
  /** Its row is a clock that was made with an infinite first frame. */
  StartClock: 8,
  /** clock, `Moment`. The timed command that follows has that moment's number in place of its frame. */
  OnClock: 9,

  /** slot, source, submix (or `NONE`), resampler, and in frames: first, end, loop start, loop end (or 0), start */
  CreateVoice: 10,
  /** slot, effect (whose row holds the parameters), kind, random stream. For a voice of a procedural source. */
  Generate: 11,
  /** slot, `Pose`, its numbers */
  PoseVoice: 12,
  /** slot, attenuation, class, group (or `NONE`), priority, family (or 0), and factors on volume and pitch */
  Assign: 13,
  /** send, slot, submix, whether its attenuation sets its volume (0 or 1) */
  AddSend: 14,
  /** send, slot, bus, whether it leaves before effects and attenuation (0 or 1) */
  AddBusSend: 15,
  /** slot. It plays on past its loop's end. */
  EndLoop: 16,
  /** slot. Asks for a `Playhead` report. */
  ReadPlayhead: 17,

  /** listener, `Pose`, its numbers */
  PoseListener: 20,
  /** listener, whether there is one (0 or 1) */
  UseListener: 21,
  /** attached `AttenuationMessage`, attenuation, whether voices that have the old one change too (0 or 1) */
  DefineAttenuation: 22,
  /** attached `SpatializerMessage`, or `NONE` for plain panning */
  Spatialize: 23,
  /** rays a second (or 0), the fewest frames between two for one voice */
  Occlusion: 24,

  /** submix, parent */
  CreateSubmix: 30,
  /** submix, parent (or `NONE` to remove it) */
  MoveSubmix: 31,

  /** attached `EffectKindMessage`, kind */
  DefineEffect: 40,
  /** effect, chain, the effect to go before (or `NONE`), kind, random stream, sidechain submix (or `NONE`) */
  AddEffect: 41,
  /** effect */
  RemoveEffect: 42,
  /** effect, bypassed (0 or 1) */
  BypassEffect: 43,
  /** effect, the effect to go before (or `NONE`) */
  MoveEffect: 44,
  /** kind */
  ForgetKind: 45,

  /** attached `ClipMessage`, source. Also refills a clip that was evicted. */
  LoadClip: 50,
  /** source */
  Unload: 51,
  /** source. Frees a clip's samples. Voices that start meanwhile wait for the next `LoadClip`. */
  Evict: 52,
  /** attached `QueueMessage`, source */
  CreateQueue: 53,
  /** source, channels */
  CreateBus: 54,
  /** attached `PipeEnd`, which leads to the stream thread */
  ConnectStreams: 55,

  // These come from the stream thread or a queue's writer, each over a pipe of its own.
  /** feed, then the samples of each channel in turn. A queue's feed has the number of its source. */
  FeedSamples: 56,
  /** feed */
  FeedEnd: 57,
  /** attached `Warning` */
  Warn: 58,
  /** feed, the frame at which its file turned out to end, and so its loop too */
  FeedLoopEnd: 59,

  /** attached `BankMessage`, bank */
  CreateBank: 80,
  /** bank, source */
  CreateBankQueue: 81,
  /** bank. Its queues have been unloaded. */
  RemoveBank: 82,
  // These come from a bank's writer. A queue's key is the number of its source.
  /** bank. Asks for a `Rendered` request after each block. */
  BankListen: 83,
  /** bank, key, samples */
  BankSamples: 84,
  /** bank, key, x, y, z */
  BankPlace: 85,
  /** bank, key, the key of the queue to catch up with */
  BankAlign: 86,

  /** tap, submix, whether to begin with the block that is already rendered (0 or 1) */
  OpenSampleTap: 60,
  /** tap, chain, attack seconds, release seconds, blocks between reports */
  OpenEnvelopeTap: 61,
  /** tap */
  CloseTap: 62,
  /** tap, submix, attached `PipeEnd` */
  OpenPipeTap: 63,
  /** pipe tap, passing (0 or 1), how many frames before the end of the last block that holds from */
  GateTap: 64,

  /** class, parent */
  CreateClass: 100,
  /** group, limit, rule, frames that a stolen voice fades over (or `DEFAULT_RAMP`) */
  DefineGroup: 102,
  /** modulator, attached `ModulatorMessage` (or `NONE` for one whose signal is its parameter) */
  CreateModulator: 103,
  /** modulator */
  RemoveModulator: 104,
  /** modulation, modulator, table, row, column, `Law`, rank, the parameter's least and most, a, b, c */
  Modulate: 105,
  /** modulation */
  RemoveModulation: 106,
  /** clock, the frame of its first beat, beats a minute, beats to a bar */
  CreateClock: 107,
  /** clock */
  RemoveClock: 108,
  /** Asks for a `Snapshot` report. */
  Inspect: 109,
  /** group. Its voices are then in none. */
  RemoveGroup: 110,

  /** Fades the output to silence, for good. */
  Close: 70,
  /** suspended (0 or 1). Fades the output, and stops the clock while it is silent. */
  Suspend: 71,
} as const;

export const LAST_TIMED_COMMAND = Command.OnClock;
/** The size of the largest timed record. */
export const TIMED_RECORD_WORDS = 9;

/** No id. */
export const NONE = -1;
/** In place of a duration: just long enough not to click, and no time at all if nothing is sounding yet. */
export const DEFAULT_RAMP = -1;

/** The parameter tables. A row is a voice's slot, or else an id. Clocks have rows but no parameters. */
export const Table = {
  Voice: 0,
  Send: 1,
  Submix: 2,
  Effect: 3,
  Class: 4,
  Modulator: 5,
  Modulation: 6,
  Clock: 7,
} as const;

export const VoiceColumn = { Volume: 0, Pitch: 1, Pan: 2, Lowpass: 3, Highpass: 4, Occlusion: 5, Count: 6 } as const;
export const ClassColumn = { Volume: 0, Pitch: 1, Lowpass: 2, Count: 3 } as const;
export const SubmixColumn = { Volume: 0, Unmuted: 1, Count: 2 } as const;
/** An effect's own parameters come first, in the order of its definition. */
export const EffectColumn = { Mix: MAX_EFFECT_PARAMS, Count: MAX_EFFECT_PARAMS + 1 } as const;

/** A resampler's number is its index. */
export const RESAMPLERS = ["linear", "cubic", "sinc"] as const;
export const Resampler = { Linear: 0, Cubic: 1, Sinc: 2 } as const;

/** A position or a velocity is three numbers. The axes are the unit vectors right, up and forward. */
export const Pose = { Position: 0, Velocity: 1, Axes: 2 } as const;

/** A numbered beat or bar, or the next whole multiple of a number of them. */
export const Moment = { Beat: 0, Bar: 1, NextBeats: 2, NextBars: 3 } as const;

/** A rule's number is its index. */
export const GROUP_RULES = ["refuse", "oldest", "quietest", "farthest", "lowestPriority"] as const;
export const GroupRule = { Refuse: 0, Oldest: 1, Quietest: 2, Farthest: 3, LowestPriority: 4 } as const;

export const MASTER = 0;

/** The source id that stands for procedural sources with this many channels. */
export const generatorSource = (channels: number): number => -channels;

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

export interface ClipMessage extends Pcm {
  /** Set when the samples are only the head of a stream: what the stream thread calls that stream. */
  streamKey?: number;
}

export interface BankMessage {
  writer: PipeEnd;
  sampleRate: number;
  maxFrames: number;
  /** A submix, or `NONE`. */
  monitor: number;
}

export interface QueueMessage {
  writer: PipeEnd;
  sampleRate: number;
  channels: number;
  maxFrames: number;
  latencyFrames: number;
  live: boolean;
}
