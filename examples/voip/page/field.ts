import type { Mouth } from "tutti-audio";
import { byId, element } from "../../shared/dom.ts";
import { FIELD, type Player, type Spot, VOICE_RANGE } from "../world.ts";

/** How a nameplate is lit. */
export interface Light {
  heard: "near" | "radio" | "no";
  /** From 0 to 1. */
  level: number;
  mouth: Mouth | undefined;
  muted: boolean;
}

function place({ style }: HTMLElement, { x, z }: Spot): void {
  style.left = `${(100 * x) / FIELD.width}%`;
  style.top = `${(100 * z) / FIELD.depth}%`;
}

/** Draws the players from above. Up is ahead. */
export class Field {
  readonly #avatars = new Map<string, HTMLElement>();
  readonly #onPlate: (id: string) => void;

  /** It clears the field when `signal` is aborted. */
  constructor(onPlate: (id: string) => void, onGround: (spot: Spot) => void, signal: AbortSignal) {
    const field = byId("field");
    this.#onPlate = onPlate;
    field.addEventListener(
      "click",
      ({ target, clientX, clientY }) => {
        if (target instanceof HTMLButtonElement) return;
        const { left, top, width, height } = field.getBoundingClientRect();
        onGround({ x: (FIELD.width * (clientX - left)) / width, z: (FIELD.depth * (clientY - top)) / height });
      },
      { signal },
    );
    signal.addEventListener("abort", () => {
      byId("range").hidden = true;
      for (const avatar of this.#avatars.values()) avatar.remove();
    });
    byId("range").style.width = `${(200 * VOICE_RANGE) / FIELD.width}%`;
    byId("range").hidden = false;
  }

  draw(self: Player, others: readonly Player[], lightOf: (id: string) => Light): void {
    const players = [self, ...others];
    place(byId("range"), self);
    for (const player of players) {
      const avatar = this.#avatars.get(player.id) ?? this.#add(player, player === self);
      const { heard, level, mouth, muted } = lightOf(player.id);
      place(avatar, player);
      avatar.dataset.heard = heard;
      avatar.style.setProperty("--level", Math.sqrt(level).toFixed(2));
      for (const shape of ["open", "wide", "round"] as const)
        avatar.style.setProperty(`--${shape}`, (mouth?.[shape] ?? 0).toFixed(2));
      avatar.firstElementChild?.setAttribute("aria-pressed", String(muted));
    }
    for (const [id, avatar] of this.#avatars) {
      if (players.some((player) => player.id === id)) continue;
      avatar.remove();
      this.#avatars.delete(id);
    }
  }

  #add({ id, name, team }: Player, isSelf: boolean): HTMLElement {
    const properties = { type: "button", disabled: isSelf, onclick: () => this.#onPlate(id) } as const;
    const avatar = element(
      "div",
      { className: "avatar" },
      element("button", properties, isSelf ? `${name} (you)` : name),
    );
    avatar.dataset.team = team;
    byId("field").append(avatar);
    this.#avatars.set(id, avatar);
    return avatar;
  }
}
