import type { Vector } from "../../../platform/addon.ts";
import { AIM_PROXIMITY } from "../../wire/control.ts";
import { type Delivery, MASK_2D, MASK_3D, MASK_SPEAKER } from "../../wire/frames.ts";
import { distanceBetween, type Player } from "./player.ts";

/** The inverse law, from one metre. The relay cannot know each client's attenuation, and needs only an order. */
const gainAt = (distance: number): number => 1 / Math.max(1, distance);

/** The rules of who can hear whom. It is given a talker's aim, and then measures one listener after another. */
export class Audibility implements Delivery {
  /** The talker's channels that the frame is meant for. */
  aimedChannels: string[] = [];
  proximity = false;

  // The last listener measured.
  mask = 0;
  readonly channels: number[] = [];
  readonly loudspeakers: number[] = [];
  position: Vector | undefined = undefined;
  /** Of the loudest route, linear. */
  gain = 0;

  /** An aim names the talker's own slots, so it reaches no other channel. */
  aim(talker: Player, aim: number): void {
    this.proximity = (aim & AIM_PROXIMITY) !== 0;
    this.position = talker.position;
    this.aimedChannels = talker.channelsIn(aim);
  }

  /** Returns whether any route leads to the listener, who is in the talker's room. */
  measure(talker: Player, listener: Player): boolean {
    this.mask = 0;
    this.gain = 0;
    if (!listener.mayHear(talker)) return false;
    if (this.proximity && listener.position) this.#measureWorld(talker, listener.position);
    for (const name of this.aimedChannels) {
      const slot = listener.listeningSlotOf(name);
      if (slot >= 0) this.#addRoute(MASK_2D, 1, this.channels, slot);
    }
    if (listener.spectator && !(this.mask & MASK_2D)) {
      this.mask |= MASK_2D;
      this.channels.length = 0;
      this.gain = 1;
    }
    return this.mask !== 0;
  }

  #measureWorld(talker: Player, place: Vector): void {
    if (talker.position && talker.range > 0) {
      const distance = distanceBetween(talker.position, place);
      if (distance <= talker.range) {
        this.mask = MASK_3D;
        this.gain = gainAt(distance);
      }
    }
    for (const { position, range, slot } of talker.loudspeakers) {
      const distance = distanceBetween(position, place);
      if (range > 0 && distance <= range) this.#addRoute(MASK_SPEAKER, gainAt(distance), this.loudspeakers, slot);
    }
  }

  /** A list counts only while its bit is set, so it is emptied here and not for every listener. */
  #addRoute(bit: number, gain: number, slots: number[], slot: number): void {
    if (!(this.mask & bit)) slots.length = 0;
    slots.push(slot);
    this.mask |= bit;
    this.gain = Math.max(this.gain, gain);
  }
}
