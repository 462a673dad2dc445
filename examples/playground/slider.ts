import type { ParamSpec } from "tutti-audio/effects";
import { clamp, element } from "../shared/dom.ts";

const STEPS = 100;

/** What a slider shows and changes. A `Param` is one. */
export interface Control {
  readonly value: number;
  set(value: number): void;
}

/** Has every slider read its control again. */
export function refreshSliders(): void {
  for (const input of document.querySelectorAll("input[type=range]")) input.dispatchEvent(new Event("refresh"));
}

/** A range input and its reading. A range of ratios, such as one of frequencies, is laid out logarithmically. */
export function slider(
  label: string,
  { min, max, unit = "" }: Omit<ParamSpec, "default">,
  control: Control,
): [HTMLInputElement, HTMLElement] {
  const isLogarithmic = min > 0 && max / min >= 20;
  const [warp, unwarp] = isLogarithmic ? [Math.log, Math.exp] : [Number, Number];
  const stepSize = (warp(max) - warp(min)) / STEPS;
  const input = element("input", { type: "range", min: "0", max: String(STEPS), ariaLabel: label });
  const reading = element("span", { className: "reading", ariaHidden: "true" });
  const show = (shown: number): void => {
    const rounded = Math.abs(shown) < 1e-9 ? 0 : Number(shown.toPrecision(3));
    input.ariaValueText = `${rounded} ${unit}`.trim();
    reading.textContent = input.ariaValueText;
  };
  const refresh = (): void => {
    input.valueAsNumber = Math.round((warp(control.value) - warp(min)) / stepSize);
    show(control.value);
  };
  refresh();
  input.addEventListener("refresh", refresh);
  input.addEventListener("input", () => {
    // Rounding could carry the last step past the range, which a zone refuses.
    const chosen = clamp(unwarp(warp(min) + input.valueAsNumber * stepSize), min, max);
    show(chosen);
    control.set(chosen);
  });
  return [input, reading];
}
