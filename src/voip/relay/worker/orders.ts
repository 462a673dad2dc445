import type { MessagePort } from "node:worker_threads";
import type { PackedError } from "../../../platform/addon.ts";
import type { TalkerFilter } from "../contract.ts";
import type { Command, Report } from "../messages.ts";

/** From the game's thread to the relay's. */
export type Order = Command[] | { type: "feed"; port: MessagePort; filter: TalkerFilter } | { type: "close" };

/** From the relay's thread to the game's. An error is the only message of a relay that could not start. */
export type Answer = Report[] | PackedError | TypeError | RangeError;
