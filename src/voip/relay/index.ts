// The entry `tutti-audio/voip/relay`, for Node.

export type { Vector, Warning } from "../../platform/addon.ts";
export { TuttiError, type TuttiErrorCode } from "../../platform/addon.ts";
export type { TlsOptions } from "../link/gateway/gateway.ts";
export type { TicketOptions } from "../link/gateway/types.ts";
export type {
  PacketSocket,
  Peer,
  RelayTransport,
  RelayTransportEvents,
  TransportListener,
  TransportModule,
} from "../link/transport.ts";
export { type ConnectOptions, connectRelay } from "./control/client.ts";
export { createRelay } from "./embedded.ts";
export type { ClusterOptions, RelayOptions } from "./options.ts";
export type { Loudspeaker, PlayerSettings } from "./settings.ts";
export type { ClusterStats, RelayStats, ThreadStats } from "./stats.ts";
export type {
  PlayerStatus,
  RecordedTrack,
  Relay,
  RelayAudio,
  RelayEvents,
  RelayListening,
  RelayRecording,
  RelayWarningCode,
  TalkerFilter,
} from "./types.ts";
