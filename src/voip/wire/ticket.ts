import { joinBytes } from "./bytes.ts";
import { KEY_BYTES, MAX_PLAYER_ID_LENGTH, MAX_TOKEN_BYTES, PROTOCOL_VERSION } from "./packets.ts";

/** What lets a client in: a ticket's, or a reconnect secret. */
export interface Credential {
  /** Never travels in a handshake, where the client only proves that it has it. */
  key: Uint8Array;
  /** Sealed by a relay, for relays to read. */
  token: Uint8Array;
}

export interface Ticket {
  player: string;
  /** In the order to try them. */
  urls: readonly string[];
  /** Milliseconds since 1970, by the relay's clock. */
  expiresAt: number;
  credential: Credential;
}

export const MAX_URLS = 32;
const MAX_URL_LENGTH = 2000;

/** Of a URL such as `udp://host:port`, in lower case. Platforms disagree on how `URL` parses unusual schemes. */
export function schemeOf(url: string): string | undefined {
  return /^([a-z][a-z\d+.-]*):\/\/./i.exec(url)?.[1].toLowerCase();
}

export function isUrl(value: unknown): value is string {
  return typeof value === "string" && value.length <= MAX_URL_LENGTH && schemeOf(value) !== undefined;
}

function toBase64Url(bytes: Uint8Array): string {
  const binary = Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
  return btoa(binary).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

function fromBase64Url(text: string): Uint8Array {
  return Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (letter) => letter.charCodeAt(0));
}

export const writeCredential = ({ key, token }: Credential): string => toBase64Url(joinBytes(key, token));

export function readCredential(text: string): Credential | undefined {
  if (!/^[\w-]*$/.test(text) || text.length % 4 === 1) return undefined;
  const bytes = fromBase64Url(text);
  const token = bytes.subarray(KEY_BYTES);
  return token.length > 0 && token.length <= MAX_TOKEN_BYTES ? { key: bytes.subarray(0, KEY_BYTES), token } : undefined;
}

/** Only letters, digits, `.`, `-` and `_`, so it is safe in a URL, a header or JSON. */
export function formatTicket({ credential, ...facts }: Ticket): string {
  const json = new TextEncoder().encode(JSON.stringify(facts));
  return `tutti${PROTOCOL_VERSION}.${toBase64Url(json)}.${writeCredential(credential)}`;
}

function readTicket(facts: string, secret: string): Ticket | undefined {
  try {
    const { player, urls, expiresAt } = JSON.parse(new TextDecoder().decode(fromBase64Url(facts)));
    const credential = readCredential(secret);
    const hasPlayer = typeof player === "string" && player !== "" && player.length <= MAX_PLAYER_ID_LENGTH;
    const hasUrls = Array.isArray(urls) && urls.length > 0 && urls.length <= MAX_URLS && urls.every(isUrl);
    if (!credential || !hasPlayer || !hasUrls || !Number.isFinite(expiresAt)) return undefined;
    return { player, urls, expiresAt, credential };
  } catch {
    return undefined;
  }
}

/** Throws a `TypeError`, which never quotes the ticket. Only a relay can tell whether a ticket is genuine. */
export function parseTicket(ticket: unknown): Ticket {
  const expected = "ticket must be a string from relay.admit()";
  if (typeof ticket !== "string") {
    const given = ticket instanceof Promise ? "a promise (is an await missing?)" : typeof ticket;
    throw new TypeError(`${expected}, but got ${ticket === null ? "null" : given}`);
  }
  const [, version, facts, secret] = /^tutti(\d{1,3})\.([\w-]*)\.([\w-]*)$/.exec(ticket.trim()) ?? [];
  if (version && Number(version) !== PROTOCOL_VERSION) {
    throw new TypeError(`ticket is for version ${version} of the protocol, but this client speaks ${PROTOCOL_VERSION}`);
  }
  const parsed = version ? readTicket(facts, secret) : undefined;
  if (!parsed) throw new TypeError(`${expected}, but this one is cut short, damaged or something else`);
  return parsed;
}
