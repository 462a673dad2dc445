import { type Mixer, Mouth, MouthTrack } from "../../platform/addon.ts";

/** The game's end of a mouth that the voip thread analyses, which it does only once the game has asked for the handle. */
export class RemoteMouth {
  readonly track: MouthTrack;
  readonly #start: () => void;
  #handle: Mouth | undefined;

  constructor(mixer: Mixer, start: () => void) {
    this.track = new MouthTrack(mixer);
    this.#start = start;
  }

  get handle(): Mouth {
    if (!this.#handle) this.#start();
    this.#handle ??= new Mouth(() => this.track.shape);
    return this.#handle;
  }
}
