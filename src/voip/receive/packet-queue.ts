import type { PlacedPacket } from "./timeline.ts";

/** The packets that wait for their turn, in the order in which they were sent. */
export class PacketQueue<Tag> {
  /** How much audio they hold. */
  frames = 0;
  readonly #packets: PlacedPacket<Tag>[] = [];

  get head(): PlacedPacket<Tag> | undefined {
    return this.#packets[0];
  }

  /** Returns false for one that is here already. */
  insert(packet: PlacedPacket<Tag>): boolean {
    const packets = this.#packets;
    let index = packets.length;
    while (index > 0 && packets[index - 1].sequence > packet.sequence) index--;
    if (index > 0 && packets[index - 1].sequence === packet.sequence) return false;
    packets.splice(index, 0, packet);
    this.frames += packet.frames;
    return true;
  }

  removeHead(): void {
    this.frames -= this.#packets.shift()?.frames ?? 0;
  }
}
