// What the server and the page both know of the game.

export const TEAMS = ["red", "blue"] as const;
export type Team = (typeof TEAMS)[number];

/** In metres. */
export const FIELD = { width: 60, depth: 34 };
export const VOICE_RANGE = 14;

export const LONGEST_NAME = 24;
export const TICK_MILLISECONDS = 50;

export interface Spot {
  x: number;
  z: number;
}

export interface Player extends Spot {
  id: string;
  name: string;
  team: Team;
}

export type ToServer = { type: "join"; name: string; team: Team } | ({ type: "move" } & Spot);
export type ToPage = { type: "ticket"; ticket: string; self: Player } | { type: "players"; players: Player[] };

export function onField({ x, z }: Spot): Spot {
  return { x: Math.max(2, Math.min(FIELD.width - 2, x)), z: Math.max(3, Math.min(FIELD.depth - 1, z)) };
}

export const positionOf = ({ x, z }: Spot): { x: number; y: number; z: number } => ({ x, y: 0, z });
