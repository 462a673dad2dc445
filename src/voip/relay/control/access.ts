import { createHash, scryptSync, timingSafeEqual } from "node:crypto";

/** Where a relay's control interface is. Apart from `dial`, whose types would make users install those of `ws`. */
export interface ControlAddress {
  /** `http:` or `https:`, with no slash at the end. */
  url: string;
  token: string;
  ca?: string;
}

export const TOKEN_RULE = "16 to 1,024 printable ASCII characters with no spaces";

/** It has to fit in a header as it is. */
export const isToken = (value: unknown): value is string => typeof value === "string" && /^[!-~]{16,1024}$/.test(value);

/**
 * The tickets' secret of a relay that was given none, so that it is the same after a restart. Every player holds a
 * ticket to test guesses against, so each guess at the token is made slow.
 */
export const secretFrom = (token: string): Uint8Array => scryptSync(token, "tutti relay secret", 32);

const digest = (text: string): Buffer => createHash("sha256").update(text).digest();

/** Takes as long wherever an `Authorization` header is wrong. */
export function bearsToken(header: string | undefined, token: string): boolean {
  return timingSafeEqual(digest(header?.match(/^Bearer +(\S+)$/i)?.[1] ?? ""), digest(token));
}
