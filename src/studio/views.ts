// The package's entry `tutti-audio/studio/views`. The build bundles it with the libraries that it needs.
import type { Mixer } from "../control/mixer.ts";
import type { HTMLElement } from "../control/platform-types.ts";
import { embed } from "./page/embed.tsx";

/** Where each of the studio's views is to go. Each fills its element, which has to have a height. */
export interface ViewPlaces {
  /** The mixer's figures, in one line. */
  readonly status?: HTMLElement;
  readonly mixer?: HTMLElement;
  readonly voices?: HTMLElement;
  readonly map?: HTMLElement;
  /** In metres: holds the map still on the origin, so that so much of X fills its width. Default: the user moves it. */
  readonly mapWidth?: number;
}

/** Shows some of the studio's views in a page of your own, with no server. Returns a function that takes them away. */
export function showViews(mixer: Mixer, places: ViewPlaces): () => void {
  return embed(mixer, places);
}
