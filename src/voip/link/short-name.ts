import { checkName } from "../../platform/addon.ts";
import { MAX_PLAYER_ID_LENGTH } from "../wire/limits.ts";

/** Ids and names go to every client in a room, so all have the limit of a player's id. */
export function checkShortName(name: string, value: unknown): string {
  const text = checkName(name, value);
  if (text.length > MAX_PLAYER_ID_LENGTH) {
    throw new RangeError(`${name} must have at most ${MAX_PLAYER_ID_LENGTH} characters, but has ${text.length}`);
  }
  return text;
}
