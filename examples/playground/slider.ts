import type { ParamSpec } from "tutti-audio/effects";
import { element } from "../shared/dom.ts";

const STEPS = 100;

/** A range input and its reading. A range of ratios, such as one of frequencies, is laid out logarithmically. */
export function slider(
  label: string,
  { min, max, unit = "" }: Omit<ParamSpec, "default">,
  value: number,
  onChange: (value: number) => void,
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
  input.valueAsNumber = Math.round((warp(value) - warp(min)) / stepSize);
  show(value);
  input.addEventListener("input", () => {
    const chosen = unwarp(warp(min) + input.valueAsNumber * stepSize);
    show(chosen);
    onChange(chosen);
  });
  return [input, reading];
}
