import type { PackedError } from "../../../platform/addon.ts";
import type { RelayAudio } from "../contract.ts";
import type { ThreadStats } from "../stats.ts";
import type { FeedAddress } from "./sources.ts";

/** From the game's thread to the recorder's. A job with no folder decodes. */
export type RecorderOrder =
  { type: "start"; job: number; feed: FeedAddress; folder: string | undefined } | { type: "stop"; job: number };

export type RecorderReport =
  | { type: "started"; job: number; startTime: number }
  | { type: "audio"; job: number; pieces: RelayAudio[] }
  | { type: "ended"; job: number; result?: unknown; error?: PackedError }
  | { type: "warning"; message: string }
  | { type: "stalled"; stats: ThreadStats };
