import type { Mixer } from "tutti-audio";
import { announceFailure, byId } from "../shared/dom.ts";

const dialog = byId<HTMLDialogElement>("menu");

/** Gives an input the value that it had on the last visit, and applies that and each later one. */
function connectSetting(id: string, apply: (input: HTMLInputElement) => void): void {
  const input = byId<HTMLInputElement>(id);
  const key = `downbeat.${id}`;
  const field = input.type === "checkbox" ? "checked" : "value";
  try {
    Object.assign(input, { [field]: JSON.parse(localStorage.getItem(key) ?? "null") ?? input[field] });
    input.addEventListener("change", () => localStorage.setItem(key, JSON.stringify(input[field])));
  } catch {
    // A browser that blocks storage plays with the defaults.
  }
  input.addEventListener("input", () => apply(input));
  apply(input);
}

/** Gives the menu its sounds, and its settings their effects. */
export function connectMenu(mixer: Mixer): void {
  const blip = (volume: number) => mixer.play("blip", { volume });
  dialog.addEventListener("focusin", () => blip(0.4));

  const classes = { master: mixer.masterClass, music: mixer.soundClass("music"), effects: mixer.soundClass("effects") };
  for (const [id, soundClass] of Object.entries(classes)) {
    // Squared, so that the steps sound about even.
    connectSetting(id, ({ valueAsNumber }) => soundClass.volume.set((valueAsNumber / 100) ** 2));
    // The world is paused, so a blip stands in for it. The master's volume is in the blip already.
    byId(id).addEventListener("input", () => blip(id === "master" ? 1 : soundClass.volume.value));
  }
  connectSetting("binaural", ({ checked }) => {
    mixer
      .setSpatializer(checked ? "binaural" : "panning")
      .catch((error) => announceFailure("No headphone sound", error));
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
