import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import { networkInterfaces } from "node:os";

/** A name's IPv4 address if it has one, since a relay binds to IPv4 unless told otherwise. */
export async function resolveHost(host: string): Promise<string> {
  const bare = host.replace(/^\[(.*)\]$/, "$1");
  if (isIP(bare)) return bare;
  const addresses = await lookup(bare, { all: true });
  return (addresses.find(({ family }) => family === 4) ?? addresses[0]).address;
}

/** More would crowd other relays out of a ticket. */
const MOST_ADDRESSES = 4;

export const isWildcard = (address: string): boolean => address === "0.0.0.0" || address === "::";

/** A wildcard is no address to send to, so it stands for the machine's own, with loopback only if there is no other. */
export function reachableAddresses(bound: string, interfaces = networkInterfaces): string[] {
  if (!isWildcard(bound)) return [bound];
  const outer = Object.values(interfaces())
    .flatMap((each) => each ?? [])
    .filter(({ internal, family, scopeid }) => !internal && (family === "IPv4" || (bound === "::" && !scopeid)))
    .sort((a, b) => a.family.localeCompare(b.family));
  return outer.length > 0 ? outer.slice(0, MOST_ADDRESSES).map(({ address }) => address) : ["127.0.0.1"];
}

/** A name stays a name, since a certificate is made out to it. */
export function urlsOf(scheme: string, host: string, port: number): string[] {
  return reachableAddresses(host).map((each) => `${scheme}://${isIP(each) === 6 ? `[${each}]` : each}:${port}`);
}
