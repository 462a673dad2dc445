import { createHash, timingSafeEqual } from "node:crypto";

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

const digest = (text: string): Buffer => createHash("sha256").update(text).digest();

/** Takes as long wherever an `Authorization` header is wrong. */
export function bearsToken(header: string | undefined, token: string): boolean {
  return timingSafeEqual(digest(header?.match(/^Bearer +(\S+)$/i)?.[1] ?? ""), digest(token));
}
