// All that an add-on, such as voice chat, may use of the mixer. `node/addon.ts` and `web/addon.ts` add each platform's threads.
export { framesIn } from "../codecs/packets/opus.ts";
export { type AudioBuffer, createAudioBuffer, isAudioBuffer } from "../control/audio-buffer.ts";
export { type QueueBankHandle, QueueBankWriter } from "../control/bank-writer.ts";
export type { Bus } from "../control/bus.ts";
export { Emitter } from "../control/emitter.ts";
export { callGuarded } from "../control/guard.ts";
export type { Mixer } from "../control/mixer.ts";
export { defineParam, type Modulation, type Param } from "../control/param.ts";
export { ByteParser } from "../control/pcm-chunks.ts";
export type { MessagePort } from "../control/platform-types.ts";
export type { Playable } from "../control/play.ts";
export type { PlayOptions } from "../control/play-options.ts";
export type { Queue } from "../control/queue.ts";
export { type BankQueue, createQueueBank, type QueueBank } from "../control/queue-bank.ts";
export { QueueWriter, type QueueWriterHandle } from "../control/queue-writer.ts";
export type { Vector } from "../control/schema.ts";
export * as schema from "../control/schema.ts";
export type { SoundClass } from "../control/sound-class.ts";
export type { SoundInput } from "../control/sounds.ts";
export type { Submix } from "../control/submix.ts";
export type { Voice } from "../control/voice.ts";
export { db, toDb } from "../dsp/levels.ts";
export { StreamResampler } from "../dsp/resampler.ts";
export { smoothstep } from "../dsp/smoothing.ts";
export { StateVariableFilter } from "../dsp/state-variable-filter.ts";
export { type Batch, BatchWriter, forEachRecord } from "../protocol/batch.ts";
export {
  messageOf,
  type PackedError,
  packError,
  TuttiError,
  type TuttiErrorCode,
  unpackError,
} from "../protocol/errors.ts";
export type { Warning } from "../protocol/events.ts";
export { MAX_VOLUME } from "../protocol/limits.ts";
export { createPipeEnds, Pipe, type PipeEnd } from "../protocol/pipe.ts";
export { Requests } from "../protocol/requests.ts";
export { DeviceSupervisor } from "./device-supervisor.ts";
export { importAsIs } from "./modules.ts";
