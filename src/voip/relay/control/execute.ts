import { checkChoice, checkInteger, checkOptions, messageOf, TuttiError } from "../../../platform/addon.ts";
import type { RelayHandle } from "../handle.ts";
import type { Command, Reply } from "../messages.ts";

const FIELDS: Record<Command["type"], string[]> = {
  admit: ["type", "id", "player", "settings", "ticket"],
  update: ["type", "id", "player", "settings"],
  kick: ["type", "id", "player", "reason"],
  remove: ["type", "id", "player"],
  players: ["type", "id"],
  stats: ["type", "id"],
  ping: ["type", "id"],
};
const TYPES = Object.keys(FIELDS) as Command["type"][];

/** One command or a list of them. It throws for text that is not JSON. */
export function parseCommands(bytes: Uint8Array): unknown[] {
  try {
    // A decoder drops the byte order mark that some editors and shells put first.
    return [JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes))].flat();
  } catch (error) {
    throw new SyntaxError(`commands must be JSON in UTF-8: ${messageOf(error)}`);
  }
}

function call(relay: RelayHandle, command: Command): unknown {
  const type = checkChoice("a command's type", command?.type, TYPES);
  checkOptions(type, command, FIELDS[type]);
  if (command.id !== undefined) checkInteger("id", command.id, -Number.MAX_VALUE);
  switch (command.type) {
    case "admit":
      return relay.admit(command.player, command.settings, command.ticket);
    case "update":
      return relay.update(command.player, command.settings);
    case "kick":
      return relay.kick(command.player, command.reason);
    case "remove":
      return relay.remove(command.player);
    default:
      return relay[command.type]();
  }
}

/** Takes any JSON value, and has passed it on by the time it returns. A wrong one gets a reply with an error. */
export function execute(relay: RelayHandle, value: unknown): Reply | Promise<Reply> {
  const command = value as Command;
  const id = typeof command?.id === "number" ? command.id : undefined;
  const succeed = (result: unknown): Reply => ({ type: "reply", id, result });
  const fail = (error: unknown): Reply => {
    const code = error instanceof TuttiError ? error.code : undefined;
    return { type: "reply", id, error: { message: messageOf(error), code } };
  };
  try {
    const result = call(relay, command);
    return result instanceof Promise ? result.then(succeed, fail) : succeed(result);
  } catch (error) {
    return fail(error);
  }
}
