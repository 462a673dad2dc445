// What the package exports alike in Node and in a browser.

export type { Bank, BankOptions, BankSource, LiveBank } from "./control/banks/bank.ts";
export type { BankError, BankMistake } from "./control/banks/mistakes.ts";
export type { BankProgress } from "./control/banks/sound-files.ts";
export type { FileInput, OutputInfo, OutputState, RecordedFile } from "./control/host.ts";
export type { Cause, Explanation, Refusal } from "./control/inspection/causes.ts";
export type { Profile } from "./control/inspection/profile.ts";
export type { MixerEvents, MixerState } from "./control/link.ts";
export type { Mixer, MixerStats, ProfileOptions } from "./control/mixer.ts";
export type { MixerOptions, OfflineMixerOptions } from "./control/mixer-options.ts";
export type { Music } from "./control/music/music.ts";
export type { MusicOptions, SegmentOptions, StemOptions, TransitionOptions } from "./control/music/options.ts";
export type {
  MusicPlayback,
  MusicPosition,
  MusicStopOptions,
  PlayMusicOptions,
  SegmentEvent,
  StingerOptions,
} from "./control/music/playback.ts";
export type { OfflineMixer } from "./control/offline-mixer.ts";
export type { WebOutput } from "./control/output-web.ts";
export type { CurveName, Modulation, Modulator, Param, TweenOptions } from "./control/param.ts";
export type { CurveOptions } from "./control/parameters/curves.ts";
export type {
  MixerParameters,
  Parameter,
  ParameterOptions,
  ParameterOverride,
  ParameterOverrides,
  ParameterValue,
  ParameterValues,
} from "./control/parameters/parameter.ts";
export type { ParameterNames, PlayableNames } from "./control/registry.ts";
export type { Effect, EffectControls, Effects, Params } from "./control/routing/effects.ts";
export type { ClassLevels, Mix, MixChangeOptions, MixOptions, SubmixLevels } from "./control/routing/mix.ts";
export type { Bus, BusOptions, SendOptions } from "./control/routing/sends.ts";
export type { SoundClass, SoundClassOptions } from "./control/routing/sound-class.ts";
export type { Send, Submix, SubmixOptions } from "./control/routing/submix.ts";
export type { AudioBuffer, PcmChunk } from "./control/sounds/audio-buffer.ts";
export { audioBufferFrom } from "./control/sounds/audio-buffer.ts";
export { type AudioBufferLike, encodeWav, type WavOptions } from "./control/sounds/encode-wav.ts";
export type { DecodedSound, DecodeOptions, Reduction } from "./control/sounds/files.ts";
export type { LoadOptions, SoundInput } from "./control/sounds/loader.ts";
export type { InputOptions, Queue, QueueOptions } from "./control/sounds/queue.ts";
export type { PipeFromOptions, QueueWriter, QueueWriterHandle } from "./control/sounds/queue-writer.ts";
export type { Sound } from "./control/sounds/sound.ts";
export type { Span } from "./control/sounds/source.ts";
export type {
  Attenuation,
  AttenuationOptions,
  DistancePoints,
  MuffleOptions,
  Shape,
} from "./control/space/attenuation.ts";
export type { Listener, SpatializerChoice } from "./control/space/listener.ts";
export type { Material } from "./control/space/materials.ts";
export type { OcclusionOptions, OcclusionTest } from "./control/space/occlusion.ts";
export type { Portal, PortalOptions, ReverbSettings, Room, RoomOptions } from "./control/space/room.ts";
export type { Zone, ZoneOptions } from "./control/space/zone.ts";
export type { EnvelopeOptions, Loudness, Spectrum, SpectrumOptions } from "./control/taps/meters.ts";
export { followMouth, type Mouth, type VoiceMouth } from "./control/taps/mouth.ts";
export type {
  FileRecording,
  FileRecordingOptions,
  PcmStreamOptions,
  Recording,
  RecordOptions,
} from "./control/taps/recording.ts";
export type { Beat, Clock, ClockOptions, MarkerTime, MusicalTime, Time, TimeOptions } from "./control/time/clock.ts";
export type { MarkerEvent } from "./control/time/markers.ts";
export type { Follower, FollowerOptions, Lfo, LfoOptions } from "./control/time/modulators.ts";
export type { StopOptions } from "./control/time/stop.ts";
export type { Cue, CueItem, CueOptions, Playable, RandomRange } from "./control/voices/cue.ts";
export type { Dialogue, DialogueOptions, Line, LineOptions, Subtitle } from "./control/voices/dialogue.ts";
export type { Emitter, EmitterOptions } from "./control/voices/emitter.ts";
export type { Group, GroupOptions } from "./control/voices/group.ts";
export type { PlayOptions } from "./control/voices/plan.ts";
export type { Inspection, VoiceInfo } from "./control/voices/player.ts";
export type { Voice, VoiceState } from "./control/voices/voice.ts";
export { db, toDb } from "./dsp/levels.ts";
export type { SpectrumWindow } from "./dsp/spectrum-analyser.ts";
export type { NoSpecs } from "./effects/contract.ts";
export { TuttiError, type TuttiErrorCode } from "./protocol/errors.ts";
export type { LoopPoints, Marker, SampleFormat } from "./protocol/pcm.ts";
export type { Culprit, EndReason, Overload, Warning, WarningCode } from "./protocol/reports.ts";
export type { PathInfo, Vector } from "./protocol/space.ts";
