import { createPrivateKey, randomBytes, X509Certificate } from "node:crypto";
import { createSecureContext } from "node:tls";
import { messageOf, schema as s } from "../../platform/addon.ts";
import { LONGEST_TICKET_SECONDS } from "../link/gateway/tickets.ts";
import { transportModules } from "../link/transport.ts";
import { KEY_BYTES } from "../wire/packets.ts";
import { isUrl, MAX_URLS, schemeOf } from "../wire/ticket.ts";
import { playerIds, shortName, talkerLimit } from "./settings.ts";

const SHORTEST_SECRET_BYTES = 16;

/** It gives bytes, which no later error quotes. */
const textOrBytes = (expected: string): s.Schema<string | Uint8Array, Uint8Array> =>
  s.convert(
    s.custom<string | Uint8Array>(expected, (value) => typeof value === "string" || value instanceof Uint8Array),
    (value) => Uint8Array.from(Buffer.from(value)),
  );

const pem = s.convert(textOrBytes("PEM, as a string or bytes"), (bytes) => new TextDecoder().decode(bytes));

function isReachable(url: unknown): boolean {
  if (!isUrl(url)) return false;
  const scheme = schemeOf(url);
  if (scheme === "udp" || scheme === "webrtc") return URL.canParse(url) && Number(new URL(url).port) > 0;
  return (scheme !== "ws" && scheme !== "wss") || URL.canParse(url);
}

const relayUrls = s.where(
  s.list(s.custom<string>('a URL such as "udp://host:port" or "wss://host/path"', isReachable)),
  `a list of from 1 to ${MAX_URLS} URLs`,
  ({ length }) => length >= 1 && length <= MAX_URLS,
);

const tlsOptions = s.options({
  key: pem,
  /** The whole chain. */
  cert: pem,
  /** Of an encrypted key. */
  passphrase: s.optional(s.text()),
});

/** In PEM: the contents, not the files' names. */
export interface TlsOptions extends s.Input<typeof tlsOptions> {}

/** Throws unless the key and the certificate can be served. */
export function checkTls(given: TlsOptions): s.Parsed<typeof tlsOptions> {
  const tls = s.check("tls", tlsOptions, given);
  try {
    createSecureContext(tls);
    // That passes an empty file, and a key of another kind than the certificate's.
    const key = createPrivateKey({ key: tls.key, passphrase: tls.passphrase });
    if (!new X509Certificate(tls.cert).checkPrivateKey(key)) throw new Error("the key is not the certificate's");
  } catch (cause) {
    const expected = "tls must hold a matching key and certificate in PEM (the contents, not the files' names)";
    throw new TypeError(`${expected}: ${messageOf(cause)}`, { cause });
  }
  return tls;
}

export const natsUrlOf = (server: string): string => (server.includes("://") ? server : `nats://${server}`);

/** The schema's own error would quote the password. */
function refuseCredentials(server: string): string {
  if (!server.includes("@")) return server;
  throw new TypeError("cluster.servers must hold no credentials: give them as cluster.token, or user and password");
}

const natsServer = s.where(
  s.convert(s.text(), refuseCredentials),
  'an address such as "nats://host:4222"',
  (server) => URL.canParse(natsUrlOf(server)) && /^nats:\/\/[^/?#,\s]+\/?$/.test(natsUrlOf(server)),
);

const clusterOptions = s.options({
  /** NATS servers, such as `"nats://10.0.0.5:4222"`, in the order to try them. */
  servers: s.where(s.list(natsServer), "a list that is not empty", ({ length }) => length > 0),
  /** The first word of every subject, which keeps clusters on one NATS apart. Default `"tutti"`. */
  name: s.optional(
    s.where(s.text(), 'up to 64 of A to Z, a to z, 0 to 9, "_" and "-"', (name) => /^[\w-]{1,64}$/.test(name)),
    "tutti",
  ),
  /** For NATS servers that ask for a token. */
  token: s.optional(s.text()),
  /** With `password`, for NATS servers that ask for a user. */
  user: s.optional(s.text()),
  password: s.optional(s.text()),
  /** Insists on TLS. `ca` is for a private authority, and `key` and `cert` are the relay's own. All are PEM. */
  tls: s.optional(s.options({ ca: s.optional(pem), key: s.optional(pem), cert: s.optional(pem) })),
});

/** How a relay finds the others. All of them need the same `secret`, `range` and `maxTalkers`. */
export interface ClusterOptions extends s.Input<typeof clusterOptions> {}
export type ClusterConfig = s.Parsed<typeof clusterOptions>;

const relayOptions = s.options({
  /** The address to listen on. Default `"127.0.0.1"`, which only this machine reaches. */
  host: s.optional(s.text(), "127.0.0.1"),
  /** For both UDP and WebSocket. Default 0, for any free one. */
  port: s.optional(s.integer(0, 65_535), 0),
  /** Where clients reach it from behind NAT or a TLS proxy, such as `["udp://voice.example.com:7400"]`. */
  publicUrls: s.optional(relayUrls),
  /** Whether to serve UDP. Default true. */
  udp: s.optional(s.boolean, true),
  /** Whether to serve WebSocket. Default true. */
  websocket: s.optional(s.boolean, true),
  /** Whether browsers move to a WebRTC data channel. Default: where they can, unless `udp` or `websocket` is off. */
  webrtc: s.optional(s.boolean),
  /** The one UDP port of all data channels. Default: `port` + 1000, or any free one if that is 0. */
  webrtcPort: s.optional(s.integer(0, 65_535)),
  /** A key and a certificate chain in PEM, to serve `wss:` instead of `ws:`. */
  tls: s.optional(tlsOptions),
  /** A game's own transports. Clients try them before the built-in ones. */
  transports: s.optional(transportModules(), []),
  /** At least 16 bytes. With the same one, clients come back after a restart, and wait to be admitted. Default: random. */
  secret: s.optional(textOrBytes("a string or bytes")),
  /** The most clients at once. Default 10,000. */
  maxClients: s.optional(s.integer(1), 10_000),
  /** The most talkers that a listener gets at once, from 1 to 1,024. Default 8. */
  maxTalkers: s.optional(talkerLimit, 8),
  /** How far a voice or a loudspeaker carries unless it has a range of its own, in metres. Default 30. */
  range: s.optional(s.number(0), 30),
  /** A file to keep mutes and bans in, so that they outlast a restart of the relay and the game together. */
  sanctionsFile: s.optional(s.text()),
  /** Joins other relays over NATS. It needs a `secret`, and the package `@nats-io/transport-node`. */
  cluster: s.optional(clusterOptions),
});

/** For `createRelay`. */
export interface RelayOptions extends s.Input<typeof relayOptions> {}
export type RelayConfig = s.Parsed<typeof relayOptions> & {
  secret: Uint8Array;
  webrtc: boolean;
  webrtcPort: number;
  /** Whether an option asked for it, so that the relay must not start without. */
  needsWebrtc: boolean;
};

/** Far from the ports that the machine's other relays are likely to have. */
const webrtcPortFor = (port: number): number => port && port + (port > 64_535 ? -1000 : 1000);

/** Also refuses options that do not go together. The result can be posted to the relay's thread. */
export function parseRelayOptions(options: RelayOptions): RelayConfig {
  const config = s.parse("createRelay", relayOptions, options);
  const { port, udp, websocket, transports, tls, secret, cluster } = config;
  const isNamed = config.publicUrls?.some((url) => schemeOf(url) === "webrtc") || config.webrtcPort !== undefined;
  const { webrtc = isNamed || (udp && websocket), webrtcPort = webrtcPortFor(port) } = config;
  if (!udp && !websocket && transports.length === 0) {
    throw new TypeError("a relay needs udp, websocket or one of the game's own transports");
  }
  if (secret && secret.length < SHORTEST_SECRET_BYTES) {
    throw new RangeError(`secret must have at least ${SHORTEST_SECRET_BYTES} bytes, but has ${secret.length}`);
  }
  if (cluster && !secret) throw new TypeError("the relays of a cluster need a secret, and all the same one");
  if (cluster && (!cluster.user !== !cluster.password || (cluster.user && cluster.token))) {
    throw new TypeError("cluster takes either a token, or a user and a password");
  }
  if (webrtc && !websocket) throw new TypeError("webrtc begins over WebSocket, which is turned off");
  if (isNamed && !webrtc) throw new TypeError("webrtcPort and webrtc: URLs are for WebRTC, which is turned off");
  if (webrtc && udp && port > 0 && webrtcPort === port) throw new RangeError("webrtcPort must differ from port");
  if (tls && !websocket) throw new TypeError("tls is for WebSocket, which is turned off");
  if (tls) checkTls(tls);
  const needsWebrtc = config.webrtc ?? isNamed;
  return { ...config, webrtc, webrtcPort, needsWebrtc, secret: secret ?? randomBytes(KEY_BYTES) };
}

export const ticketOptions = s.options({
  /** Of one relay or several, in the order to try them. Default: the relay's own `urls`. */
  urls: s.optional(relayUrls),
  /** Seconds within which it has to be used, up to a day. Default 60. */
  expiresIn: s.optional(s.number(0, LONGEST_TICKET_SECONDS)),
});

/** For `relay.admit`. */
export interface TicketOptions extends s.Input<typeof ticketOptions> {}

export const talkerFilter = s.options({
  /** Only what is said in this room. */
  room: s.optional(shortName),
  /** Only these players. */
  players: s.optional(playerIds),
});

/** Whose speech to take. With neither, it is everybody's. */
export interface TalkerFilter extends s.Input<typeof talkerFilter> {}
