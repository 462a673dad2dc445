import type { Vector } from "../../../platform/addon.ts";
import type { TalkerPresence } from "../../wire/control.ts";
import { MASK_2D, MASK_3D, type RelayedFrame } from "../../wire/frames.ts";
import { channelRoute, ROUTE_2D, ROUTE_3D, type Route, type RouteType, speakerRoute } from "../route-names.ts";
import type { Roster } from "./roster.ts";

/** How the local players together hear one packet, by name. It travels through the jitter buffer with the packet. */
export class Hearing {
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
