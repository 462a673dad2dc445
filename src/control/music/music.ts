import type { Core } from "../core.ts";
import { Part } from "../registry.ts";
import type { Playing } from "../sounds/source.ts";
import type { CuePlayer } from "../voices/cue.ts";
import { Arrangement } from "./arrangement.ts";
import { type MusicOptions, type MusicSettings, musicOptions } from "./options.ts";

/**
 * A score: segments of stems, and the ways between them. When it is changed while it plays, it goes on from the same
 * beat. When it is removed, it plays on.
 */
export class Music extends Part<typeof musicOptions> {
  /** @internal */
  arrangement: Arrangement;
  /** @internal */
  readonly voices = new Set<Playing>();
  readonly #core: Core;
  readonly #player: CuePlayer;

  /** @internal */
  constructor(core: Core, player: CuePlayer, given: MusicOptions) {
    super(core.registry, "music", "createMusic", musicOptions, given);
    this.#core = core;
    this.#player = player;
    this.arrangement = new Arrangement(core, this.settings);
  }

  /** @internal */
  protected apply(settings: MusicSettings): void {
    this.arrangement = new Arrangement(this.#core, settings);
    this.#player.revise(new Set([this]));
  }

  /** @internal */
  protected free(): void {}
}
