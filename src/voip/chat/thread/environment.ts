import type { Pipe, PipeEnd } from "../../../platform/addon.ts";
import type { OpusLibrary } from "../../codec/library.ts";
import type { Connection, ConnectionEvents, ConnectionOptions } from "../../link/connection-types.ts";
import type { SpeechLibraries } from "../../send/libraries.ts";
import type { Tell } from "../messages.ts";
import type { Profile } from "./profile.ts";

/** What the thread's entry supplies, for Node or a browser. */
export interface Environment {
  readonly opus: OpusLibrary;
  readonly libraries: SpeechLibraries;
  readonly tell: Tell;
  openConnection(options: ConnectionOptions, events: ConnectionEvents): Connection;
  openPipe(end: PipeEnd): Pipe;
}

/** What the parts of a running voip thread share. */
export interface Facilities extends Environment {
  readonly profile: Profile;
  /** Keeps the stall of loading a library from counting as one that may come again. */
  whileLoading(loading: Promise<void>): Promise<void>;
}
