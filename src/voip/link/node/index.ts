export { openGateway } from "./gateway/gateway.ts";
export { openRelayTransports, type RelayTransportOptions, type TlsOptions } from "./relay-transports.ts";
