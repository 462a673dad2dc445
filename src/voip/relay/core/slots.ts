/** Gives each of a few names a bit of a mask, which it keeps for as long as it stays. */
export class Slots {
  readonly names: (string | null)[];
  readonly #slots = new Map<string, number>();
  #next = 0;

  constructor(count: number) {
    this.names = new Array(count).fill(null);
  }

  /** The name's slot, or −1. */
  slotOf(name: string): number {
    return this.#slots.get(name) ?? -1;
  }

  /** Takes no more names than there are slots. Returns whether anything changed. */
  assign(names: readonly string[]): boolean {
    const gone = [...this.#slots].filter(([name]) => !names.includes(name));
    for (const [name, slot] of gone) {
      this.#slots.delete(name);
      this.names[slot] = null;
    }
    const kept = this.#slots.size;
    for (const name of names) if (!this.#slots.has(name)) this.#add(name);
    return gone.length > 0 || this.#slots.size > kept;
  }

  /** Slots are taken in turn, so that a packet on its way to a channel just left does not land in the new one. */
  #add(name: string): void {
    const count = this.names.length;
    while (this.names[this.#next] !== null) this.#next = (this.#next + 1) % count;
    this.names[this.#next] = name;
    this.#slots.set(name, this.#next);
    this.#next = (this.#next + 1) % count;
  }
}
