// What `tutti-audio/voip` exports alike in Node and in a browser.
export type { Chat, ChatEvents } from "./chat/chat.ts";
export type {
  LocalPlayer,
  LocalPlayerEvents,
  TalkKey,
  VoipEnd,
  VoipRecording,
  VoipState,
} from "./chat/local-player.ts";
export type { VoipWarningCode } from "./chat/messages.ts";
export type { LocalPlayerOptions, VoipOptions } from "./chat/options.ts";
export type { RouteOptions, RoutesOptions, TalkerRoute } from "./chat/route-voices.ts";
export type { Route, RouteType } from "./chat/routes.ts";
export type { ChatStats, ConnectionStats, LocalPlayerStats, TalkerStats, VoipStalls } from "./chat/stats.ts";
export type { PlayerControls, PlayerVolume, SpeakingEvent, Talker, TalkerAudio, VoipRule } from "./chat/talkers.ts";
export type { ClientTransport, ClientTransportEvents, PacketSocket, TransportModule } from "./link/transport.ts";
export type { Microphone, RemoteMicrophoneReader } from "./microphone/microphone.ts";
export type { MicrophoneOptions, MicrophoneQueueOptions, MicrophoneReaderOptions } from "./microphone/options.ts";
export { type MicrophoneReader, type MicrophoneReaderHandle, openMicrophoneReader } from "./microphone/reader.ts";
export type {
  MicrophoneBackend,
  MicrophoneChunk,
  MicrophoneDevice,
  MicrophoneEvents,
  MicrophoneState,
  MicrophoneStats,
  MicrophoneWarningCode,
} from "./microphone/types.ts";
export type { HistoryTrack, VoipHistory } from "./recording/history.ts";
export type { TransmitMode } from "./send/intent.ts";
export type { KeyOptions, OpusOptions, ProcessingOptions, SpeakOptions, VoipBandwidth } from "./send/options.ts";
export type { ChannelRights, ServerMute } from "./wire/control.ts";
