// The entry `tutti-audio/voip/relay`, for Node.

export type { Vector, Warning } from "../../platform/addon.ts";
export { TuttiError, type TuttiErrorCode } from "../../platform/addon.ts";
export type { TicketOptions } from "../link/gateway-types.ts";
export type { TlsOptions } from "../link/node/relay-transports.ts";
export type {
  PacketSocket,
  Peer,
  RelayTransport,
  RelayTransportEvents,
  TransportListener,
  TransportModule,
} from "../link/transport.ts";
export type { ClusterOptions } from "./cluster/options.ts";
export type { RecordedTrack, Relay, RelayAudio, RelayListening, RelayRecording, TalkerFilter } from "./contract.ts";
export { type ConnectOptions, connectRelay } from "./control/client.ts";
export { createRelay } from "./embedded.ts";
export type { PlayerStatus, RelayEvents, RelayWarningCode } from "./events.ts";
export type { RelayOptions } from "./options.ts";
export type { Loudspeaker, PlayerSettings } from "./settings.ts";
export type { ClusterStats, RelayStats, ThreadStats } from "./stats.ts";
