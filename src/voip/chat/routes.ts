export const ROUTE_TYPES = ["2d", "3d", "speaker"] as const;
/** Why a talker is heard: through a shared channel, from where they stand, or from a loudspeaker. */
export type RouteType = (typeof ROUTE_TYPES)[number];

/** One way in which a talker can be heard. */
export interface Route {
  /** `"2d"`, `"3d"`, `"2d:"` and a channel, or `"speaker:"` and a loudspeaker's id. */
  readonly name: string;
  readonly type: RouteType;
  /** Only for the channels that `routes.channels` names. All others share the route `"2d"`. */
  readonly channel?: string;
  /** The id that the server gave it. */
  readonly loudspeaker?: string;
}

export const ROUTE_2D: Route = { name: "2d", type: "2d" };
export const ROUTE_3D: Route = { name: "3d", type: "3d" };

export const channelRoute = (channel: string): Route => ({ name: `2d:${channel}`, type: "2d", channel });

export const speakerRoute = (id: string): Route => ({ name: `speaker:${id}`, type: "speaker", loudspeaker: id });

/** Routes of one kind have the same default options, and so can share spare voices. */
export const kindOf = ({ name, type }: Route): string => (type === "speaker" ? type : name);
