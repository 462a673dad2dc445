import { db, type Submix, toDb } from "tutti-audio";
import { byId, clamp, element } from "../shared/dom.ts";
import type { Cave } from "./cave.ts";
import type { EffectRack } from "./effect-rack.ts";
import { slider } from "./slider.ts";

const FADER = { min: -44, max: 6, unit: "dB" };
const METER_RANGE_DB = 60;

function meterFor(submix: Submix): HTMLElement {
  const bars = [element("i"), element("i")];
  const meter = element("div", { className: "meter", role: "meter", ariaLabel: `${submix.name} level` }, ...bars);
  Object.assign(meter, { ariaValueMin: String(-METER_RANGE_DB), ariaValueMax: "0", ariaValueNow: -METER_RANGE_DB });
  const show = (levels: number[]): void => {
    const levelsDb = levels.map((level) => clamp(toDb(level), -METER_RANGE_DB, 0));
    for (const [i, bar] of bars.entries())
      bar.style.clipPath = `inset(0 ${(-100 * levelsDb[i]) / METER_RANGE_DB}% 0 0)`;
    meter.ariaValueNow = Math.max(...levelsDb).toFixed(0);
  };
  submix.onEnvelope(show, { interval: 1 / 20 });
  return meter;
}

function stripFor(submix: Submix, rack: EffectRack, cave: Cave): HTMLElement {
  const { name } = submix;
  const volume = name === "reverb" ? cave.control("volume", submix.volume) : submix.volume;
  const choice = element("input", { type: "radio", name: "submix", ariaLabel: `${name} effects` });
  choice.checked = submix === rack.submix;
  choice.addEventListener("change", () => rack.show(submix));
  const mute = element(
    "button",
    { className: "small", ariaLabel: `Mute ${name}`, ariaPressed: "false", title: "Mute" },
    "M",
  );
  mute.addEventListener("click", () => {
    submix.muted = !submix.muted;
    mute.ariaPressed = String(submix.muted);
  });
  const [fader, reading] = slider(`${name} volume`, FADER, {
    get value() {
      return toDb(volume.value);
    },
    set: (gainDb) => volume.set(db(gainDb)),
  });
  const title = element("label", {}, choice, name);
  return element("div", { className: "strip" }, title, meterFor(submix), mute, fader, reading);
}

/** Draws the submixes as a tree, with the master at its root. */
export function showGraph(submixes: readonly Submix[], rack: EffectRack, cave: Cave): void {
  const branchesOf = (parent: Submix | undefined): HTMLElement[] => {
    const branches = submixes
      .filter((submix) => submix.parent === parent)
      .map((submix) => element("li", {}, stripFor(submix, rack, cave), ...branchesOf(submix)));
    return branches.length > 0 ? [element("ul", {}, ...branches)] : [];
  };
  byId("graph").replaceChildren(...branchesOf(undefined));
}
