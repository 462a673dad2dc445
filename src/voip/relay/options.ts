import { checkArray, checkInteger, checkName, checkNumber, checkOptions, wrong } from "../../platform/addon.ts";
import type { TlsOptions } from "../link/gateway/gateway.ts";
import { checkTransportModules, type TransportModule } from "../link/transport.ts";
import { checkNames, checkShortName, MOST_TALKERS } from "./settings.ts";
import type { TalkerFilter } from "./types.ts";

/** How a relay finds the others. All of them need the same `secret`, `range` and `maxTalkers`. */
export interface ClusterOptions {
  /** NATS servers, such as `"nats://10.0.0.5:4222"`, in the order to try them. */
  servers: readonly string[];
  /** The first word of every subject, which keeps clusters on one NATS apart. Default `"tutti"`. */
  name?: string;
  /** For NATS servers that ask for a token. */
  token?: string;
  /** With `password`, for NATS servers that ask for a user. */
  user?: string;
  password?: string;
  /** Insists on TLS. `ca` is for a private authority, and `key` and `cert` are the relay's own. All are PEM. */
  tls?: { ca?: string; key?: string; cert?: string };
}

/** Its errors never quote the value, which may be a secret. */
function checkText(name: string, value: unknown): void {
  if (value === undefined || (typeof value === "string" && value !== "")) return;
  throw new TypeError(`${name} must be a non-empty string`);
}

export const urlOf = (server: string): string => (server.includes("://") ? server : `nats://${server}`);

function checkServer(name: string, value: string): void {
  if (checkName(name, value).includes("@")) {
    throw new TypeError(`${name} must hold no credentials: give them as cluster.token, or cluster.user and password`);
  }
  const url = urlOf(value);
  if (!URL.canParse(url) || !/^nats:\/\/[^/?#,\s]+\/?$/.test(url)) {
    throw wrong(name, 'an address such as "nats://host:4222"', value);
  }
}

export function checkClusterOptions(options: ClusterOptions): ClusterOptions {
  const known = ["servers", "name", "token", "user", "password", "tls"];
  const { servers, name, token, user, password, tls } = checkOptions("cluster", options, known);
  if (checkArray("cluster.servers", servers).length === 0) throw new RangeError("cluster.servers must not be empty");
  for (const [index, server] of servers.entries()) checkServer(`cluster.servers[${index}]`, server);
  if (name !== undefined && !/^[\w-]{1,64}$/.test(checkName("cluster.name", name))) {
    throw wrong("cluster.name", 'up to 64 of A to Z, a to z, 0 to 9, "_" and "-"', name, RangeError);
  }
  for (const [key, value] of Object.entries({ token, user, password })) checkText(`cluster.${key}`, value);
  if ((user === undefined) !== (password === undefined) || (user !== undefined && token !== undefined)) {
    throw new TypeError("cluster takes either a token, or a user and a password");
  }
  if (tls !== undefined) checkOptions("cluster.tls", tls, ["ca", "key", "cert"]);
  for (const [key, value] of Object.entries(tls ?? {})) checkText(`cluster.tls.${key}`, value);
  return options;
}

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
