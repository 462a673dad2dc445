export type { Microphone, MicrophoneSourceOptions, RemoteMicrophoneReader } from "./microphone.ts";
export { type MicrophoneReader, type MicrophoneReaderHandle, openMicrophoneReader } from "./reader.ts";
export type {
  MicrophoneBackend,
  MicrophoneChunk,
  MicrophoneDevice,
  MicrophoneEvents,
  MicrophoneListOptions,
  MicrophoneOptions,
  MicrophoneReaderOptions,
  MicrophoneState,
  MicrophoneStats,
  MicrophoneWarning,
} from "./types.ts";
