import { checkArray, checkInteger, checkNumber, checkOptions, wrong } from "../../../../platform/addon.ts";
import { KEY_BYTES } from "../../../wire/packets.ts";
import { isUrl, MAX_URLS, schemeOf } from "../../../wire/ticket.ts";
import type { GatewayOptions, TicketOptions } from "../../gateway-types.ts";
import { nodeCrypto } from "../crypto.ts";
import { LONGEST_TICKET_SECONDS } from "./ledger.ts";

const SHORTEST_SECRET_BYTES = 16;

function isUsable(url: unknown): boolean {
  if (!isUrl(url)) return false;
  const scheme = schemeOf(url);
  if (scheme === "udp") return URL.canParse(url) && Number(new URL(url).port) > 0;
  return (scheme !== "ws" && scheme !== "wss") || URL.canParse(url);
}

export function checkUrls(name: string, urls: readonly string[]): string[] {
  if (checkArray(name, urls).length === 0 || urls.length > MAX_URLS) {
    throw new RangeError(`${name} must have from 1 to ${MAX_URLS} URLs, but has ${urls.length}`);
  }
  return Array.from(urls, (url, index) => {
    if (isUsable(url)) return url;
    throw wrong(`${name}[${index}]`, 'a URL such as "udp://host:port" or "wss://host/path"', url);
  });
}

/** Its errors never quote the secret. */
function checkSecret(secret: string | Uint8Array): Uint8Array {
  if (typeof secret !== "string" && !(secret instanceof Uint8Array)) {
    throw new TypeError(`secret must be a string or bytes, but got ${typeof secret}`);
  }
  const bytes = Buffer.from(secret);
  if (bytes.length >= SHORTEST_SECRET_BYTES) return bytes;
  throw new RangeError(`secret must have at least ${SHORTEST_SECRET_BYTES} bytes, but has ${bytes.length}`);
}

export interface GatewaySettings {
  publicUrls: string[] | undefined;
  secret: Uint8Array;
  maxSessions: number;
}

export function checkGatewayOptions(options: GatewayOptions): GatewaySettings {
  checkOptions("options", options, ["transports", "publicUrls", "secret", "maxSessions"]);
  const { transports, publicUrls, secret = nodeCrypto.random(KEY_BYTES), maxSessions = 10_000 } = options;
  if (checkArray("transports", transports).length === 0) throw new RangeError("A relay needs at least one transport");
  return {
    publicUrls: publicUrls === undefined ? undefined : checkUrls("publicUrls", publicUrls),
    secret: checkSecret(secret),
    maxSessions: checkInteger("maxSessions", maxSessions, 1),
  };
}

export function checkTicketOptions(options: TicketOptions, ownUrls: readonly string[]): Required<TicketOptions> {
  const { urls, expiresIn = 60 } = checkOptions("options", options, ["urls", "expiresIn"]);
  return {
    urls: urls === undefined ? ownUrls : checkUrls("urls", urls),
    expiresIn: checkNumber("expiresIn", expiresIn, 0, LONGEST_TICKET_SECONDS),
  };
}
