import type { Notice, TalkerPresence } from "../../wire/control.ts";

/** What the relay has told one local player of their room and channels. */
export class Roster {
  /** The local player's id. */
  readonly self: string;
  /** By slot. */
  channels: readonly (string | null)[] = [];
  room = "";
  /** False from the loss of a connection until the next has told of the room. Meanwhile the last roster stands. */
  isCurrent = false;
  readonly byId = new Map<string, TalkerPresence>();
  readonly byNumber = new Map<number, TalkerPresence>();
  readonly #onChange: (id: string) => void;

  /** `onChange` is called after each single change to a player's presence. */
  constructor(self: string, onChange: (id: string) => void) {
    this.self = self;
    this.#onChange = onChange;
  }

  apply(notice: Notice): void {
    switch (notice.type) {
      case "channels":
        this.channels = notice.channels;
        break;
      case "room":
        this.room = notice.room;
        this.isCurrent = true;
        this.replace(notice.talkers);
        break;
      case "joined":
        this.#add(notice.talker);
        this.#onChange(notice.talker.id);
        break;
      case "left":
        this.remove(notice.number);
        break;
      case "speaking":
        for (const change of notice.changes) this.#update(Math.abs(change), { speaking: change > 0 });
        break;
      case "loudspeakers":
        this.#update(notice.number, { loudspeakers: notice.loudspeakers });
    }
  }

  interrupt(): void {
    this.isCurrent = false;
    // Another relay has other slots, where an old one would send speech to the wrong channel.
    this.channels = [];
    for (const id of this.byId.keys()) this.#onChange(id);
  }

  replace(talkers: readonly TalkerPresence[]): void {
    const before = [...this.byId.keys()];
    this.byId.clear();
    this.byNumber.clear();
    for (const talker of talkers) this.#add(talker);
    for (const id of new Set([...before, ...this.byId.keys()])) this.#onChange(id);
  }

  remove(number: number): void {
    const talker = this.byNumber.get(number);
    if (!talker) return;
    this.byNumber.delete(number);
    this.byId.delete(talker.id);
    this.#onChange(talker.id);
  }

  #add(talker: TalkerPresence): void {
    this.byNumber.delete(this.byId.get(talker.id)?.number ?? 0);
    this.byId.set(talker.id, talker);
    this.byNumber.set(talker.number, talker);
  }

  #update(number: number, change: Partial<TalkerPresence>): void {
    const talker = this.byNumber.get(number);
    if (talker) this.#onChange(Object.assign(talker, change).id);
  }
}
