import { checkArray, checkName, checkOptions, wrong } from "../../../platform/addon.ts";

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
