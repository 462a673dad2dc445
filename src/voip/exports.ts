// What `tutti-audio/voip` exports alike in Node and in a browser.
export type { Chat } from "./chat/chat.ts";
export type { LocalPlayer } from "./chat/local-player.ts";
export type { VoipRecording } from "./chat/microphone-test.ts";
export type {
  LocalPlayerOptions,
  RouteOptions,
  RoutesOptions,
  SpeakOptions,
  VoipOptions,
  VoipRule,
} from "./chat/options.ts";
export type { PlayerControls, PlayerVolume } from "./chat/player-controls.ts";
export type { Route, RouteType } from "./chat/route-names.ts";
export type { Talker, TalkerRoute } from "./chat/talker.ts";
export type {
  ChatEvents,
  ChatStats,
  ConnectionStats,
  LocalPlayerEvents,
  LocalPlayerStats,
  SpeakingEvent,
  TalkerAudio,
  TalkerStats,
  VoipEnd,
  VoipStalls,
  VoipState,
  VoipWarningCode,
} from "./chat/types.ts";
export type { ClientTransport, ClientTransportEvents, PacketSocket, TransportModule } from "./link/transport.ts";
export type { OpusOptions, ProcessingOptions, TransmitMode, VoipBandwidth } from "./send/options.ts";
