import { messageOf, TuttiError } from "./errors.ts";
import { attached, declareRecords, flag, float, floats, int, samples } from "./records.ts";

/** All that the renderer tells other threads. None is ever dropped. */
export const Report = declareRecords({
  /** The renderer is gone. It ends every pipe. */
  HangUp: {},

  // To the game.
  Reply: { request: float, answer: attached<unknown>() },
  /** The reply to `ReadPlayhead`, which makes no garbage. `frame` is `NaN` if the voice has ended. */
  Playhead: { request: float, frame: float },
  /** The id of a row is free. A voice's is once its effects have rung out. */
  Released: { table: int, row: int },
  /** A voice has begun to fade out, to give up its place in its group: to the voice `by`, or with `NONE` to a lower limit. */
  Stolen: { slot: int, by: int },
  VoiceEnded: { slot: int, reason: int, hadStarted: flag },
  /** A command has left its clock: for this frame, or never to act if that is infinite. */
  Timed: { call: float, frame: float },
  /** `kind` is a `BeatKind`. */
  Beat: {
    clock: int,
    kind: int,
    frame: float,
    beat: float,
    bar: float,
    beatInBar: float,
    tempo: float,
    beatsPerBar: int,
  },
  Marker: { clock: int, id: int, frame: float },
  /** A score has entered a segment, whose first bar is at this beat of its clock. `leadsTo` is itself, unless it is a bridge. */
  Segment: { clock: int, segment: int, leadsTo: int, frame: float, firstBeat: float },
  /** Asks how far a voice is occluded from its listener. One that `isClear` is heard through walls alone, and needs no test. */
  Ray: { slot: int, frame: float, isClear: flag, from: floats(3), to: floats(3) },
  /** A block of samples, or for an envelope a level for each channel. */
  Tapped: { tap: int, frame: float, samples },
  TapClosed: { tap: int },
  /** No effect has used it for a while, and the game answers with `ForgetKind`. */
  KindIdle: { kind: int },
  Warning: { warning: attached<Warning>() },
  Overload: { overload: attached<Overload<number>>() },
  /** The output has faded out, and time stands still. */
  Suspended: {},

  // To the stream thread and the writers of queues. Positions are in the source's frames.
  /** `loopEnd` is 0 for no loop, and `room` is how many frames to send. */
  OpenStream: { feed: int, key: int, end: float, loopStart: float, loopEnd: float, position: float, room: int },
  /** So many frames have left a feed or a queue. Padding makes that negative. */
  More: { feed: int, frames: int },
  CloseFeed: { feed: int },
  /** The frames of a group of queues that the block at `frame` took, and that block of its monitor if it has one. */
  Rendered: { frame: float, frames: int, samples },

  // To the thread that writes a file.
  /** A block at most. */
  Recorded: { samples },
  /** The last so many frames were rendered ahead of an offline mixer's caller, and are not wanted after all. */
  Rewind: { frames: int },
});

/** What a clock reports: a new tempo or the end of a pause, a beat, or where a pause holds it. */
export const BeatKind = { Change: 0, Tick: 1, Halt: 2 } as const;

export const END_REASONS = ["finished", "stopped", "stolen", "refused", "unloaded", "closed", "failed"] as const;
/** Indexes into `END_REASONS`. */
export const Reason = {
  Finished: 0,
  Stopped: 1,
  Stolen: 2,
  Refused: 3,
  Unloaded: 4,
  Closed: 5,
  Failed: 6,
} as const;

/** Why a voice ended. */
export type EndReason = (typeof END_REASONS)[number];

const FILE_FAULTS = ["damaged-file", "decoder-failed", "file-changed", "not-found", "read-failed"] as const;

/** The warning for a file that failed after it was loaded. A fault with none of these codes is its decoder's. */
export function fileWarning(what: string, thrown: unknown): Warning {
  const code = FILE_FAULTS.find((fault) => thrown instanceof TuttiError && thrown.code === fault) ?? "decoder-failed";
  return { code, message: `${what} ${messageOf(thrown)}` };
}

/** What a mixer, or `decode`, warns of. */
export type WarningCode =
  | "bad-bank"
  | "bad-value"
  | "damaged-file"
  | "decoder-failed"
  | "file-changed"
  | "not-found"
  | "read-failed"
  | "callback-failed"
  | "effect-failed"
  | "module-failed"
  | "no-device"
  | "no-shared-memory"
  | "device-changed"
  | "device-lost"
  | "recording-failed"
  | "slow-reader"
  | "voice-limit";

/** Something went wrong, and the work went on. */
export interface Warning<Code extends string = WarningCode> {
  /** Stable, unlike the message. */
  readonly code: Code;
  readonly message: string;
}

/** Indexes into the figures that the render thread keeps up to date for the game. */
export const Status = {
  /** The next frame to be rendered. */
  Frame: 0,
  RealVoices: 1,
  /** Time spent rendering as a share of the time rendered. */
  Load: 2,
  SoundBytes: 3,
  LimiterFrames: 4,
  /** 1 if the SIMD kernels run, 0 if their plain twins do. */
  Simd: 5,
  /** Times that a stream or a queue ran dry. */
  Starvations: 6,
  /** Frames given out less frames rendered. A suspension's silence adds to it, and what a sleep drops takes from it. */
  IdleFrames: 7,
  VirtualVoices: 8,
  RingingVoices: 9,
  /** Counts the turns of a render thread's own loop, which goes round whether or not it renders. */
  Turns: 10,
  /** The share of the output's gain that the limiter takes. */
  LimiterCut: 11,
  /** While the renderer sleeps: the time in milliseconds since 1970 by which it follows the clock. Otherwise 0. */
  SleepOrigin: 12,
  Count: 13,
} as const;

/** What takes the most time in an overloaded mixer. The renderer knows a submix by its id, or `NONE`. */
export interface Culprit<Submix = string | undefined> {
  /** `"voices"` is all voices together, without their effects. */
  readonly type: "voices" | "effect" | "spatializer";
  /** The name of the effect. */
  readonly effect: string | undefined;
  /** The name of the submix that the effect is on. Without one, it is all effects of that name on voices. */
  readonly submix: Submix;
  /** Its part of the load. */
  readonly load: number;
}

/** How far the renderer has backed off to meet its deadline, and why. */
export interface Overload<Submix = string | undefined> {
  /** Whether any voice is rendered worse than it asked for, or is virtual for want of time. */
  readonly overloaded: boolean;
  /** The best resampler that voices get. */
  readonly resampler: "linear" | "cubic" | "sinc";
  /** How many voices can be real. */
  readonly maxVoices: number;
  /** `mixer.stats.load` at the time. */
  readonly load: number;
  /** As of the last time that the load was too high. There is none once all is well again. */
  readonly culprit: Culprit<Submix> | undefined;
}
