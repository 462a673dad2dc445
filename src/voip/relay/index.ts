// The entry `tutti-audio/voip/relay`, for Node.

export { TuttiError, type TuttiErrorCode, type Vector, type Warning } from "../../platform/addon.ts";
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
export type { Sanction, SanctionKind, SanctionOptions } from "./moderation/sanctions.ts";
export type { ClusterOptions, RelayOptions, TalkerFilter, TicketOptions, TlsOptions } from "./options.ts";
export type { ChannelMembership, Loudspeaker, PlayerSettings } from "./settings.ts";
export type { ClusterStats, RelayStats, ThreadStats } from "./stats.ts";
export type {
  LocalRelay,
  PlayerStatus,
  RecordedTrack,
  Relay,
  RelayAudio,
  RelayEvents,
  RelayListening,
  RelayRecording,
  RelayWarningCode,
} from "./types.ts";
