import type { Vector } from "../../../platform/addon.ts";
import type { ChannelRights, Notice, TalkerPresence } from "../../wire/control.ts";
import { MASK_2D, MASK_3D, type RelayedFrame } from "../../wire/frames.ts";
import { channelRoute, ROUTE_2D, ROUTE_3D, type Route, type RouteType, speakerRoute } from "../routes.ts";

/** What the relay has told one local player of their room and channels. */
export class Roster {
  /** The local player's id. */
  readonly self: string;
  /** By slot. */
  channels: readonly (string | null)[] = [];
  /** By channel. */
  rights = new Map<string, ChannelRights>();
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
        this.rights = new Map();
        for (const [slot, name] of notice.channels.entries()) {
          const has = (slots: number): boolean => (slots & (1 << slot)) !== 0;
          if (name !== null) this.rights.set(name, { speak: has(notice.speak), listen: has(notice.listen) });
        }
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

/** How the local players together hear one packet, by name. It travels through the jitter buffer with the packet. */
export class Reception {
  amplitude = 0;
  isShared = false;
  isNear = false;
  position: Vector | undefined;
  readonly channels: string[] = [];
  readonly loudspeakers: string[] = [];

  /** Adds one local player's copy of the frame. */
  add(frame: RelayedFrame, roster: Roster, talker: TalkerPresence): this {
    this.amplitude = frame.amplitude;
    this.isShared ||= (frame.mask & MASK_2D) !== 0;
    this.isNear ||= (frame.mask & MASK_3D) !== 0;
    this.position ??= frame.position;
    for (const slot of frame.channels) {
      const channel = roster.channels[slot];
      if (channel) this.channels.push(channel);
    }
    for (const { id, slot } of talker.loudspeakers) {
      if (frame.loudspeakers.includes(slot) && !this.loudspeakers.includes(id)) this.loudspeakers.push(id);
    }
    return this;
  }

  /**
   * The routes to play it on. `ownChannels` have routes of their own, best first. `unlessOf` gives the types that
   * silence a route, or `undefined` for one that is switched off.
   */
  routes(ownChannels: readonly string[], unlessOf: (route: Route) => readonly RouteType[] | undefined): Route[] {
    const shared = ownChannels.filter((channel) => this.channels.includes(channel)).map(channelRoute);
    // A spectator hears talkers with whom they share no channel at all.
    const isPlain = this.channels.length === 0 || this.channels.some((channel) => !ownChannels.includes(channel));
    if (this.isShared && isPlain) shared.push(ROUTE_2D);
    const inWorld = [...(this.isNear ? [ROUTE_3D] : []), ...this.loudspeakers.map(speakerRoute)];
    const routes = new Set([...shared.filter(unlessOf).slice(0, 1), ...inWorld.filter(unlessOf)]);
    // One at a time, so that of two which yield to each other, one is left.
    for (const route of routes) {
      const unless = unlessOf(route);
      if ([...routes].some((other) => other !== route && unless?.includes(other.type))) routes.delete(route);
    }
    return [...routes];
  }
}
