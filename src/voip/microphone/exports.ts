export type { Microphone, MicrophoneQueueOptions, RemoteMicrophoneReader } from "./microphone.ts";
export { type MicrophoneReader, type MicrophoneReaderHandle, openMicrophoneReader } from "./reader.ts";
export type {
  MicrophoneBackend,
  MicrophoneChunk,
  MicrophoneDevice,
  MicrophoneEvents,
  MicrophoneOptions,
  MicrophoneReaderOptions,
  MicrophoneState,
  MicrophoneStats,
  MicrophoneWarningCode,
} from "./types.ts";
