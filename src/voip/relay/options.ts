import { checkInteger, checkNumber, checkOptions } from "../../platform/addon.ts";
import type { TlsOptions } from "../link/node/relay-transports.ts";
import { checkShortName } from "../link/short-name.ts";
import type { TransportModule } from "../link/transport.ts";
import { checkTransportModules } from "../link/transport-modules.ts";
import { type ClusterOptions, checkClusterOptions } from "./cluster/options.ts";
import type { TalkerFilter } from "./contract.ts";
import { checkNames, MOST_TALKERS } from "./settings.ts";

/** For `createRelay`. */
export interface RelayOptions {
  /** The address to listen on. Default `"127.0.0.1"`, which only this machine reaches. */
  host?: string;
  /** For both UDP and WebSocket. Default 0, for any free one. */
  port?: number;
  /** Where clients reach it from behind NAT or a TLS proxy, such as `["udp://voice.example.com:7400"]`. */
  publicUrls?: readonly string[];
  /** Whether to serve UDP. Default true. */
  udp?: boolean;
  /** Whether to serve WebSocket. Default true. */
  websocket?: boolean;
  /** A key and a certificate chain in PEM, to serve `wss:` instead of `ws:`. */
  tls?: TlsOptions;
  /** A game's own transports. */
  transports?: readonly TransportModule[];
  /** At least 16 bytes. With the same one, tickets and connections outlast a restart. Default: random. */
  secret?: string | Uint8Array;
  /** The most clients at once. Default 10,000. */
  maxClients?: number;
  /** The most talkers that a listener gets at once, from 1 to 1,024. Default 8. */
  maxTalkers?: number;
  /** How far a voice or a loudspeaker carries unless it has a range of its own, in metres. Default 30. */
  range?: number;
  /** Joins other relays over NATS. It needs a `secret`, and the package `@nats-io/transport-node`. */
  cluster?: ClusterOptions;
}

export type CheckedOptions = RelayOptions & Required<Pick<RelayOptions, "maxTalkers" | "range">>;

/** The link checks the options of sockets and tickets in the worker. Here they only have to be fit to post. */
export function checkRelayOptions(options: RelayOptions): CheckedOptions {
  const { udp, websocket, transports, maxClients, maxTalkers, range } = checkOptions("options", options, [
    ...["host", "port", "publicUrls", "udp", "websocket", "tls", "transports", "secret"],
    ...["maxClients", "maxTalkers", "range", "cluster"],
  ]);
  for (const [name, value] of Object.entries(options)) {
    if (name !== "transports" && !canPost(value)) throw new TypeError(`${name} must be plain data`);
  }
  if (maxClients !== undefined) checkInteger("maxClients", maxClients, 1);
  if (options.cluster !== undefined) {
    checkClusterOptions(options.cluster);
    if (options.secret === undefined)
      throw new TypeError("the relays of a cluster need a secret, and all the same one");
  }
  if (udp === false && websocket === false && !transports?.length) {
    throw new TypeError("a relay needs udp, websocket or one of the game's own transports");
  }
  return {
    ...options,
    transports: transports === undefined ? undefined : checkTransportModules(transports),
    maxTalkers: checkInteger("maxTalkers", maxTalkers ?? 8, 1, MOST_TALKERS),
    range: checkNumber("range", range ?? 30, 0),
  };
}

function canPost(value: unknown): boolean {
  try {
    structuredClone(value);
    return true;
  } catch {
    return false;
  }
}

export function checkFilter(filter: TalkerFilter): TalkerFilter {
  const { room, players } = checkOptions("filter", filter, ["room", "players"]);
  return {
    room: room === undefined ? undefined : checkShortName("filter.room", room),
    players: players === undefined ? undefined : checkNames("filter.players", players, 10_000),
  };
}
