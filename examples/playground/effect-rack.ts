import type { Effect, Param, Submix } from "tutti-audio";
import * as effects from "tutti-audio/effects";
import { byId, element } from "../shared/dom.ts";
import type { Cave } from "./cave.ts";
import { slider } from "./slider.ts";

const FACTORIES = [
  ...[effects.bitCrusher, effects.chorus, effects.compressor, effects.delay, effects.distortion, effects.eq],
  ...[effects.filter, effects.flanger, effects.gate, effects.limiter, effects.phaser, effects.pitchShifter],
  ...[effects.reverb, effects.ringModulator, effects.stereoWidth],
];
const PARAMS = new Map<string, effects.ParamSpecs>(
  FACTORIES.map(({ definition }) => [definition.name, definition.params ?? {}]),
);

/** "lowMidGainDb" becomes "low mid gain". */
const inWords = (name: string): string =>
  name.replace(/Db$/, "").replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);

/** The effect chain of one submix, with controls made from each effect's definition. */
export class EffectRack {
  submix: Submix;
  readonly #cave: Cave;

  constructor(submix: Submix, cave: Cave) {
    this.#cave = cave;
    this.submix = submix;
    const type = byId<HTMLSelectElement>("effect-type");
    type.append(...[...PARAMS.keys()].map((value) => element("option", { value }, inWords(value))));
    byId("add-effect").addEventListener("click", () => {
      const panel = this.#panelFor(this.submix.effects.add({ type: type.value }));
      byId("effects").append(panel);
      panel.querySelector("input")?.focus();
    });
    this.show(submix);
  }

  show(submix: Submix): void {
    this.submix = submix;
    byId("rack-name").textContent = submix.name;
    byId("effects").replaceChildren(...[...submix.effects].map((effect) => this.#panelFor(effect)));
  }

  #panelFor(effect: Effect): HTMLElement {
    const title = inWords(effect.type);
    const active = element("input", { type: "checkbox", checked: !effect.bypassed });
    active.addEventListener("change", () => {
      effect.bypassed = !active.checked;
    });
    const header = element("header", {}, element("label", {}, active, title));
    const panel = element("li", { className: "effect" }, header);
    // The cave acts on this one, so it has to stay.
    const followsCave = this.submix.name === "reverb" && effect === this.submix.effects.get(0);
    if (followsCave)
      header.append(
        element("small", { className: "open-air" }, "in the open air"),
        element("small", { className: "cave" }, "in the cave"),
      );
    else {
      const remove = element("button", { className: "small", ariaLabel: `Remove ${title}` }, "×");
      remove.addEventListener("click", () => {
        effect.remove();
        panel.remove();
        byId("effect-type").focus();
      });
      header.append(remove);
    }
    for (const [name, spec] of Object.entries(PARAMS.get(effect.type) ?? {})) {
      const param = (effect as Effect & Record<string, Param>)[name];
      const controls = slider(`${title} ${inWords(name)}`, spec, followsCave ? this.#cave.control(name, param) : param);
      panel.append(element("label", { className: "param" }, inWords(name), ...controls));
    }
    return panel;
  }
}
