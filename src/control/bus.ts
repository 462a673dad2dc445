import { Command } from "../protocol/commands.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";
import { checkInteger, checkOptions } from "./check.ts";
import type { Core } from "./core.ts";
import { SourceEntry } from "./entry.ts";

/** For `mixer.createBus`. */
export interface BusOptions {
  /** Unique among the mixer's buses and submixes. Sends and `play` take it in place of the bus. */
  name?: string;
  /** Default 2. A bus that is only ever played from a position costs half as much with 1. */
  channels?: number;
}

/** Sums what voices send to it, and is played like a sound, any number of times and with no delay. */
export class Bus {
  readonly name: string;
  readonly channels: number;
  /** @internal */
  readonly entry: SourceEntry;

  /** @internal */
  constructor(core: Core, options: BusOptions) {
    const { link, routes } = core;
    const { name, channels = 2 } = checkOptions("createBus's options", options, ["name", "channels"]);
    this.channels = checkInteger("channels", channels, 1, MAX_CHANNELS);
    this.name = routes.freeName(name, "bus");
    this.entry = new SourceEntry(link, core.nextSourceId(), "bus", link.sampleRate, this.name);
    this.entry.onUnload = () => routes.forget(this);
    routes.remember(this);
    link.send(Command.CreateBus, this.entry.id, channels);
  }

  /** Frees it. Voices that play it fade out and end as `"unloaded"`, and sends to it go nowhere. */
  unload(): void {
    this.entry.unload();
  }
}
