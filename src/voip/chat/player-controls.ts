import { checkBoolean, checkOptions, defineParam, MAX_VOLUME } from "../../platform/addon.ts";
import type { ThreadLine } from "./thread-line.ts";

/** Linear, and clamped from 0 to 1,000. It acts ahead of the mixer, so unlike a `Param` it has no `at` or modulation. */
export interface PlayerVolume {
  /** The last target that was given. */
  readonly value: number;
  /** Glides to a value in about 16 ms. */
  set(value: number): void;
  /** Moves to a value in a straight line. `seconds` is by default, and at least, about 16 ms. */
  to(value: number, options?: { seconds?: number }): void;
}

const GLIDE_SECONDS = 0.016;

/** How loud one player is here. The voip thread applies it, so it holds from their first word whatever the game does. */
export class PlayerControls {
  /** For all of their routes. Default 1. */
  declare readonly volume: PlayerVolume;
  readonly #id: string;
  readonly #line: ThreadLine;
  #muted = false;

  /** @internal */
  constructor(id: string, line: ThreadLine, ignoreBadValue: (name: string) => void) {
    this.#id = id;
    this.#line = line;
    let volume = 1;
    const to: PlayerVolume["to"] = (value, options = {}) => {
      const { seconds = 0 } = checkOptions("to's options", options, ["seconds"]);
      if (!Number.isFinite(value) || !Number.isFinite(seconds)) return ignoreBadValue("A player's volume");
      volume = Math.max(0, Math.min(MAX_VOLUME, value));
      line.order({ type: "volume", id, volume, seconds: Math.max(GLIDE_SECONDS, seconds) });
    };
    const param: PlayerVolume = {
      get value() {
        return volume;
      },
      set: (value) => to(value),
      to,
    };
    defineParam(this, "volume", () => param);
  }

  /** Switching it fades them out or in, and leaves `volume` as it is. */
  get muted(): boolean {
    return this.#muted;
  }

  set muted(muted: boolean) {
    this.#muted = checkBoolean("muted", muted);
    this.#line.order({ type: "mute", id: this.#id, muted });
  }
}
