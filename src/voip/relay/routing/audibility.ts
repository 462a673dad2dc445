import { CHANNEL_SLOTS, type Place } from "../../wire/control.ts";
import { type Delivery, MASK_2D, MASK_3D, MASK_SPEAKER, type TalkerFrame } from "../../wire/frames.ts";
import type { Player } from "./player.ts";

export function distanceBetween(a: Place, b: Place): number {
  const x = a.x - b.x;
  const y = a.y - b.y;
  const z = a.z - b.z;
  // `**` is a call, and this runs for each listener of each frame.
  return Math.sqrt(x * x + y * y + z * z);
}

/** The inverse law, from one metre. The relay cannot know each client's attenuation, and needs only an order. */
const gainAt = (distance: number): number => 1 / Math.max(1, distance);

/** The rules of who can hear whom. It is aimed with a frame, and then measures one listener after another. */
export class Audibility implements Delivery {
  /** The talker's channels that the frame is meant for. */
  readonly aimedChannels: string[] = [];
  proximity = false;

  // The last listener measured.
  mask = 0;
  readonly channels: number[] = [];
  readonly loudspeakers: number[] = [];
  position: Place | undefined = undefined;
  /** Of the loudest route, linear. */
  gain = 0;

  /** Hints name the talker's own slots, so they reach no other channel. Returns a number that differs when they do. */
  aim(talker: Player, { channels: hints, proximity }: TalkerFrame): number {
    this.proximity = proximity;
    this.position = talker.position;
    this.aimedChannels.length = 0;
    let aim = proximity ? 1 << CHANNEL_SLOTS : 0;
    for (let slot = 0; slot < CHANNEL_SLOTS; slot++) {
      const name = talker.channels.names[slot];
      if (name === null || (hints && !hints.includes(slot))) continue;
      this.aimedChannels.push(name);
      aim |= 1 << slot;
    }
    return aim;
  }

  /** Returns whether any route leads to the listener, who is in the talker's room. */
  measure(talker: Player, listener: Player): boolean {
    this.mask = 0;
    this.gain = 0;
    if (listener === talker || listener.deafened) return false;
    if (listener.blocked.size > 0 && listener.blocked.has(talker.id)) return false;
    if (this.proximity && listener.position) this.#measureWorld(talker, listener.position);
    for (const name of this.aimedChannels) {
      const slot = listener.channels.slotOf(name);
      if (slot >= 0) this.#addRoute(MASK_2D, 1, this.channels, slot);
    }
    if (listener.spectator && !(this.mask & MASK_2D)) {
      this.mask |= MASK_2D;
      this.channels.length = 0;
      this.gain = 1;
    }
    return this.mask !== 0;
  }

  #measureWorld(talker: Player, ear: Place): void {
    if (talker.position && talker.range > 0) {
      const distance = distanceBetween(talker.position, ear);
      if (distance <= talker.range) {
        this.mask = MASK_3D;
        this.gain = gainAt(distance);
      }
    }
    for (const { position, range, slot } of talker.loudspeakers) {
      const distance = distanceBetween(position, ear);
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
