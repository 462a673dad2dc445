/** What the renderer tells the game thread, with each record's arguments. None is ever dropped. */
export const Report = {
  /** slot, reason (an index into `END_REASONS`) */
  VoiceEnded: 0,
  /** slot. Its effects have rung out too, so its ids are free. */
  VoiceReleased: 1,
  /** submix */
  SubmixReleased: 2,
  /** effect */
  EffectReleased: 3,
  /** sound */
  SoundReady: 4,
  /** sound, attached `PackedError` */
  SoundFailed: 5,
  /** attached `Warning` */
  Warning: 6,
  /** tap, first frame, then a block of samples for each channel in turn */
  Samples: 7,
  /** tap, frame, then a level for each channel */
  Envelope: 8,
  /** tap */
  TapClosed: 9,
  /** The output has faded out, and time stands still. */
  Suspended: 10,
  /** kind. Nothing has used it for a while, and the game answers with `ForgetKind`. */
  KindIdle: 11,
  /** modulation */
  ModulationReleased: 40,
  /** clock, frame, beat, bar, beat in the bar, beats a minute, beats to a bar, `BeatKind` */
  Beat: 41,
  /** row, command, frame, the command's first argument, table. A clock has found the frame of a voice's or class's command. */
  Timed: 42,
  /** slot, frame, the listener's x, y and z, the voice's x, y and z. Asks how far the voice is occluded. */
  Ray: 43,
  /** attached `Overload` */
  Overload: 44,
  /** attached `VoiceSnapshot[]` */
  Snapshot: 45,
  /** clock */
  ClockReleased: 46,
  /** The source frame of a voice, or `NONE` if it has ended. */
  Playhead: 47,
} as const;

/** What a clock reports: a new tempo or the end of a pause, a beat, or where a pause holds it. */
export const BeatKind = { Change: 0, Tick: 1, Halt: 2 } as const;

/** What the renderer asks of those who feed it: the stream thread, and the writers of queues. */
export const Request = {
  /** feed, stream key, and in frames: first, end, loop start, loop end (or 0), where to begin, how many to send */
  OpenStream: 20,
  /** feed, how many more frames to send. For a bank's queue, padding makes that negative. */
  More: 21,
  /** feed */
  CloseFeed: 22,
  /** The renderer is gone. It ends every pipe, the game's too. */
  HangUp: 23,
  /** frames of a queue bank, then a block of its monitor if it has one */
  Rendered: 24,
} as const;

export const END_REASONS = ["finished", "stopped", "stolen", "refused", "unloaded", "closed"] as const;
/** Indexes into `END_REASONS`, and one more kind of refusal. */
export const Reason = {
  Finished: 0,
  Stopped: 1,
  Stolen: 2,
  Refused: 3,
  Unloaded: 4,
  Closed: 5,
  TooManyStreams: 6,
} as const;

/** Why a voice ended. */
export type EndReason = (typeof END_REASONS)[number];

/** What a mixer, or `decode`, warns of. */
export type WarningCode =
  | "bad-value"
  | "damaged-file"
  | "callback-failed"
  | "effect-failed"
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
  /** Frames of silence given out while suspended, which `Frame` does not count. */
  IdleFrames: 7,
  VirtualVoices: 8,
  RingingVoices: 9,
  Count: 10,
} as const;
