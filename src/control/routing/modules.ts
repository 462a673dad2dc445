// A game's own modules: adding them in turn, and moving what runs over to their new code.

import { MODULE_WATCHER, type ModuleContents, type ModuleWatcher } from "../../protocol/definitions.ts";
import { messageOf } from "../../protocol/errors.ts";
import { takingTurns } from "../../protocol/requests.ts";
import type { Core } from "../core.ts";
import type { Player } from "../voices/player.ts";
import type { Submix } from "./submix.ts";

/** @internal */
export class Modules {
  readonly #core: Core;
  readonly #player: Player;
  /** By URL: what stops watching it. */
  readonly #watched = new Map<string, () => void>();
  readonly #inTurn = takingTurns();

  constructor(core: Core, player: Player) {
    this.#core = core;
    this.#player = player;
  }

  add(place: string | URL): Promise<void> {
    const { link } = this.#core;
    const watcher = (globalThis as { [MODULE_WATCHER]?: ModuleWatcher })[MODULE_WATCHER];
    const url = String(place);
    const addAgain = (): Promise<void> =>
      this.add(place).catch((error) => {
        if (!link.closed) link.warn({ code: "module-failed", message: `The old code plays on. ${messageOf(error)}` });
      });
    return this.#inTurn(async () => {
      link.checkOpen();
      const latest = watcher?.latest(url) ?? place;
      const contents = await link.host.addModule(latest);
      this.take(url, contents, String(latest));
      // A spatializer that is in use can't be renewed, so saving one is left to reload the page.
      const canRenew = contents.every(({ kind }) => kind !== "spatializer");
      if (watcher && canRenew && !link.closed && !this.#watched.has(url))
        this.#watched.set(url, watcher.watch(url, addAgain));
    });
  }

  /** Takes what the render thread has just adopted. `origin` tells this code from other code with the same names. */
  take(name: string, contents: ModuleContents, origin: unknown): void {
    const { catalogue, registry, link } = this.#core;
    catalogue.add(name, contents, origin);
    const layers = this.#player.layers.flatMap((layer) => layer ?? []);
    for (const owner of new Set([...registry.all<Submix>("submix"), ...layers.map(({ voice }) => voice)])) {
      try {
        owner.renewEffects();
      } catch (error) {
        link.warnOnce("module-failed", `An effect keeps its old code. ${messageOf(error)}`);
      }
    }
    const outdated = layers.filter(
      ({ plan: { recipe } }) => recipe && catalogue.isOutdated("source", recipe.signature),
    );
    this.#player.revise(new Set(outdated.map(({ plan }) => plan.draw.source)));
  }

  close(): void {
    for (const stop of this.#watched.values()) stop();
  }
}
