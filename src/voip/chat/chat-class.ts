import type { Mixer, Modulation, Param, SoundClass } from "../../platform/addon.ts";

/** By parent. A mixer never frees a class, so a game that joins a chat for every match would run out of them. */
const unused = new WeakMap<SoundClass, SoundClass[]>();

/** The sound class of one chat's voices, whose volume is the chat's. */
export class ChatClass {
  readonly soundClass: SoundClass;
  /** It ignores calls once the class has been given back. */
  readonly volume: Param;
  readonly #parent: SoundClass;
  readonly #modulations: Modulation[] = [];
  #lastVolume: number | undefined;

  constructor(mixer: Mixer, parent: SoundClass | string, firstVolume: number) {
    this.#parent = typeof parent === "string" ? mixer.soundClass(parent) : parent;
    this.soundClass = unused.get(this.#parent)?.pop() ?? mixer.createSoundClass({ parent });
    const { volume } = this.soundClass;
    const last = (): number | undefined => this.#lastVolume;
    volume.set(firstVolume);
    this.volume = {
      get value() {
        return last() ?? volume.value;
      },
      set: (value) => (last() === undefined ? volume.set(value) : undefined),
      to: (value, options) => (last() === undefined ? volume.to(value, options) : undefined),
      modulate: (modulator, options) => {
        const modulation = volume.modulate(modulator, options);
        if (last() === undefined) this.#modulations.push(modulation);
        else modulation.remove();
        return modulation;
      },
    };
  }

  giveBack(): void {
    this.#lastVolume = this.soundClass.volume.value;
    for (const modulation of this.#modulations) modulation.remove();
    unused.set(this.#parent, [...(unused.get(this.#parent) ?? []), this.soundClass]);
  }
}
