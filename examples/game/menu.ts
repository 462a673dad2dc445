import { db, type Mixer } from "tutti-audio";
import { announceFailure, byId, onSwitch } from "../shared/dom.ts";
import type { Instruments } from "../shared/instruments.ts";

const dialog = byId<HTMLDialogElement>("menu");

/** Gives the menu its sounds, and its sliders their volumes. */
export function connectMenu(mixer: Mixer, sounds: Instruments): void {
  const blip = (volume: number) => mixer.play(sounds.pluck, { class: "menu", volume: db(-14) * volume, pitch: 2 });
  dialog.addEventListener("focusin", () => blip(0.4));

  const classes = { master: mixer.masterClass, music: mixer.soundClass("music"), effects: mixer.soundClass("effects") };
  for (const [id, soundClass] of Object.entries(classes)) {
    const slider = byId<HTMLInputElement>(id);
    // Squared, so that the steps sound about even.
    const apply = () => soundClass.volume.set((slider.valueAsNumber / 100) ** 2);
    apply();
    slider.addEventListener("input", () => {
      apply();
      // The world is paused, so a blip stands in for it. The master's volume is in the blip already.
      blip(id === "master" ? 1 : soundClass.volume.value);
    });
  }
  onSwitch("binaural", (isOn) => {
    mixer.setSpatializer(isOn ? "binaural" : "panning").catch((error) => announceFailure("No headphone sound", error));
  });
}

export function showMenu(title: string, summary: string, canResume: boolean): void {
  byId("title").textContent = title;
  byId("summary").textContent = summary;
  byId("resume").hidden = !canResume;
  dialog.showModal();
  byId(canResume ? "resume" : "start").focus();
}

export const hideMenu = (): void => dialog.close();
export const isMenuOpen = (): boolean => dialog.open;
