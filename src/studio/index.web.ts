// The package's entry `tutti-audio/studio`, for browsers. The doc comments are in `index.ts`.
import type { Mixer } from "../control/mixer.ts";
import { connect, type StudioConnection, type StudioOptions } from "./connection.ts";

export function connectStudio(mixer: Mixer, options: StudioOptions = {}): StudioConnection {
  return connect(mixer, options, document.title || location.host, async (url) => new WebSocket(url));
}
