import type { Mixer } from "tutti-audio";
import { announce, byId, describeFailure, element } from "../shared/dom.ts";
import { addMarker } from "./marker.ts";
import { type Emitter, startEmitter } from "./scene.ts";
import { onGround } from "./world.ts";

/** The sounds on the map, each with a switch. Files that are dropped or picked join them. */
export class SoundList {
  readonly #mixer: Mixer;
  #filesAdded = 0;

  constructor(mixer: Mixer, emitters: readonly Emitter[]) {
    this.#mixer = mixer;
    for (const emitter of emitters) this.#add(emitter);
    const picker = byId<HTMLInputElement>("file");
    picker.addEventListener("change", () => {
      this.#addFiles([...(picker.files ?? [])]);
      // So that the same file can be picked again.
      picker.value = "";
    });
    document.addEventListener("dragover", (event) => event.preventDefault());
    document.addEventListener("drop", (event) => {
      event.preventDefault();
      this.#addFiles([...(event.dataTransfer?.files ?? [])]);
    });
  }

  #add({ voice, start, sound: { name } }: Emitter): { row: HTMLElement; marker: HTMLElement } {
    const marker = addMarker(name, start, (position) => voice.setPosition(position));
    const playing = element("input", { type: "checkbox", checked: true });
    playing.addEventListener("change", () => {
      if (playing.checked) voice.resume();
      else voice.pause();
      marker.classList.toggle("paused", !playing.checked);
    });
    const row = element("li", {}, element("label", { title: name }, playing, element("span", {}, name)));
    byId("sounds").append(row);
    return { row, marker };
  }

  /** Each file's line stays, so that the next one's success does not hide a failure. */
  async #addFiles(files: readonly File[]): Promise<void> {
    const lines: string[] = [];
    for (const file of files) {
      lines.push(await this.#addFile(file).catch((error) => describeFailure(`Could not play ${file.name}`, error)));
      announce(lines.join("\n"));
    }
  }

  async #addFile(file: File): Promise<string> {
    const sound = await this.#mixer.load(file);
    const start = onGround(3 * (this.#filesAdded++ % 5) - 5, 8);
    const { row, marker } = this.#add(startEmitter(this.#mixer, sound, "files", start));
    const remove = element("button", { ariaLabel: `Remove ${file.name}` }, "×");
    remove.addEventListener("click", () => {
      sound.unload();
      row.remove();
      marker.remove();
      byId("file").focus();
    });
    row.append(remove);
    return `Playing ${file.name}: ${sound.duration.toFixed(1)} s at ${sound.sampleRate} Hz.`;
  }
}
