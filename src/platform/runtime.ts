import type { Platform } from "../control/platform.ts";
import type { PortPoller } from "../protocol/pipe.ts";
import type { DecodeClient } from "./decode/client.ts";
import type { Importer } from "./modules.ts";

/** All that differs between Node and a browser, short of a live host. */
export interface Runtime extends Platform {
  readonly decoding: DecodeClient;
  readonly pollPort?: PortPoller;
  readonly importer: Importer;
  /** Makes a module's path or relative URL absolute. */
  moduleUrl(place: string | URL): string;
  useAssetFolder?(url: string): void;
  /** Resolves in a later task of the event loop, without a timer's delay. */
  nextTask(): Promise<void>;
}
