// All that an add-on, such as voice chat, may use of the mixer. `node/addon.ts` and `web/addon.ts` add each platform's threads.

export { pageChecksum } from "../codecs/ogg/pages.ts";
export { framesIn } from "../codecs/packets/opus.ts";
export { createQueueGroup, defineParam, isMixer, outlastStops } from "../control/addon.ts";
export { callGuarded, EventEmitter } from "../control/events.ts";
export type { Mixer } from "../control/mixer.ts";
export type { Param } from "../control/param.ts";
export type { MessagePort } from "../control/platform-types.ts";
export type { Bus } from "../control/routing/sends.ts";
export type { SoundClass } from "../control/routing/sound-class.ts";
export type { Submix } from "../control/routing/submix.ts";
export * as schema from "../control/schema.ts";
export { type AudioBuffer, ByteParser, createAudioBuffer, isAudioBuffer } from "../control/sounds/audio-buffer.ts";
export type { SoundInput } from "../control/sounds/loader.ts";
export type { GroupQueue, Queue, QueueGroup } from "../control/sounds/queue.ts";
export {
  type QueueGroupHandle,
  QueueGroupWriter,
  QueueWriter,
  type QueueWriterHandle,
} from "../control/sounds/queue-writer.ts";
export { Mouth, MouthTrack } from "../control/taps/mouth.ts";
export type { Playable } from "../control/voices/cue.ts";
export type { PlayOptions } from "../control/voices/plan.ts";
export type { Voice } from "../control/voices/voice.ts";
export { joinSamples } from "../dsp/blocks.ts";
export { db, toDb } from "../dsp/levels.ts";
export { MouthAnalyser, type MouthReading } from "../dsp/mouth-analyser.ts";
export { StreamResampler } from "../dsp/resampler.ts";
export { smoothstep } from "../dsp/smoothing.ts";
export { PowerSpectrum } from "../dsp/spectrum-analyser.ts";
export { StateVariableFilter } from "../dsp/state-variable-filter.ts";
export { type Batch, BatchWriter } from "../protocol/batch.ts";
export {
  messageOf,
  type PackedError,
  packError,
  TuttiError,
  type TuttiErrorCode,
  unpackError,
} from "../protocol/errors.ts";
export { BLOCK_FRAMES, MAX_VOLUME } from "../protocol/limits.ts";
export { createPipeEnds, Pipe, type PipeEnd } from "../protocol/pipe.ts";
export * as records from "../protocol/records.ts";
export type { Warning } from "../protocol/reports.ts";
export { Requests } from "../protocol/requests.ts";
export type { Vector } from "../protocol/space.ts";
export { type DeviceHooks, DeviceSupervisor } from "./device-supervisor.ts";
export { importAsIs } from "./modules.ts";
export { settlesWithin } from "./runtime.ts";
