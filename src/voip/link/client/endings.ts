import type { Farewell } from "../../wire/chunks.ts";
import { PROTOCOL_VERSION } from "../../wire/limits.ts";
import type { EndReason } from "../../wire/reasons.ts";
import type { ConnectionEnd } from "../connection-types.ts";

const MESSAGES: Partial<Record<EndReason, string>> = {
  full: "The relay is full",
  invalid: "The relay does not know this ticket: it is damaged, or was made with another secret or before a restart",
  version: `The relay does not speak version ${PROTOCOL_VERSION} of the protocol: give both ends the same Tutti`,
  expired: "The ticket or its reconnect secret has expired: ask the game's server for a new ticket",
  used: "The ticket has admitted another client: each client needs its own",
  replaced: "The same player has joined with a newer ticket",
  revoked: "The game has removed this player from voice chat",
};

export function endOf(farewell: Farewell): ConnectionEnd {
  return { ...farewell, message: MESSAGES[farewell.reason] ?? `The relay ended the connection: ${farewell.reason}` };
}
