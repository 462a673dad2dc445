import type { Mixer, Voice } from "tutti-audio";
import { announce, byId, describeFailure, element } from "../shared/dom.ts";
import { addMarker } from "./marker.ts";
import { type Emitter, startEmitter } from "./scene.ts";
import { onGround } from "./world.ts";

/** The sounds on the map, each with a switch. Files that are dropped or picked join them. */
export class SoundList {
  readonly names = new Map<Voice, string>();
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

  #add({ name, voice, start }: Emitter): { row: HTMLElement; marker: HTMLElement } {
    const marker = addMarker(name, start, (position) => voice.setPosition(position));
    voice.onEnvelope((levels) => marker.style.setProperty("--level", Math.max(...levels).toFixed(2)), {
      interval: 1 / 20,
    });
    const playing = element("input", { type: "checkbox", checked: true });
    playing.addEventListener("change", () => {
      if (playing.checked) voice.resume();
      else voice.pause();
      marker.classList.toggle("paused", !playing.checked);
    });
    const row = element("li", {}, element("label", { title: name }, playing, element("span", {}, name)));
    byId("sounds").append(row);
    this.names.set(voice, name);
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
    const start = onGround(4 * (this.#filesAdded++ % 5), 8);
    const emitter = startEmitter(this.#mixer, file.name, sound, "files", start);
    const { row, marker } = this.#add(emitter);
    const remove = element("button", { className: "small", ariaLabel: `Remove ${file.name}` }, "×");
    remove.addEventListener("click", () => {
      sound.unload();
      emitter.voice.ended.then(() => this.names.delete(emitter.voice));
      row.remove();
      marker.remove();
      byId("file").focus();
    });
    row.append(remove);
    return `Playing ${file.name}: ${sound.duration.toFixed(1)} s at ${sound.sampleRate} Hz.`;
  }
}
