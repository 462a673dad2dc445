import type { WebSocket } from "ws";
import { messageOf, schema as s, TuttiError } from "../../../platform/addon.ts";
import type { EmbeddedRelay } from "../embedded.ts";
import { batched, PLAYER_EVENTS, type Reply, type Report, wallTime } from "../messages.ts";
import { SANCTION_KINDS, type SanctionRecord, sanctionOptions, sanctionRecord } from "../moderation/sanctions.ts";
import { type TicketOptions, talkerFilter } from "../options.ts";
import type { PlayerSettings } from "../settings.ts";

/** The relay's handle checks these itself. */
const unchecked = <T>(): s.Schema<T> => s.custom("given", () => true);
const id = s.optional(s.integer(-Number.MAX_VALUE));
const player = unchecked<string>();
const settings = unchecked<PlayerSettings>();

const commandSchema = s.variants(
  "type",
  s.options({
    type: s.choice(["admit"]),
    id,
    player,
    settings: s.optional(settings),
    ticket: s.optional(unchecked<TicketOptions>()),
  }),
  s.options({ type: s.choice(["update"]), id, player, settings, ofVisit: s.optional(s.boolean, false) }),
  s.options({ type: s.choice(["kick"]), id, player, reason: s.optional(unchecked<string>()) }),
  s.options({ type: s.choice(["remove", "unmute", "unban"]), id, player }),
  s.options({ type: s.choice(SANCTION_KINDS), id, player, ...sanctionOptions.entries }),
  s.options({ type: s.choice(["sanction"]), id, record: sanctionRecord }),
  s.options({ type: s.choice(["players", "sanctions", "stats", "ping"]), id }),
);

/** One command or a list of them. It throws for text that is not JSON. */
export function parseCommands(bytes: Uint8Array): unknown[] {
  try {
    // A decoder drops the byte order mark that some editors and shells put first.
    return [JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes))].flat();
  } catch (error) {
    throw new SyntaxError(`commands must be JSON in UTF-8: ${messageOf(error)}`);
  }
}

/** Only a command that has a result gives a promise. */
function call(relay: EmbeddedRelay, command: s.Parsed<typeof commandSchema>): Promise<Partial<Reply>> | undefined {
  switch (command.type) {
    case "update":
      return void relay.passUpdate(command.player, command.settings, command.ofVisit);
    case "kick":
      return void relay.kick(command.player, command.reason);
    case "remove":
    case "unmute":
    case "unban":
      return void relay[command.type](command.player);
    case "mute":
    case "ban": {
      const { type, id: _, player, ...options } = command;
      return void relay[type](player, options);
    }
    case "sanction":
      return void relay.passSanction(command.record);
    case "admit":
      return relay.askToAdmit(command.player, command.settings, command.ticket);
    case "stats":
      return relay.stats().then((result) => ({ result }));
    default:
      return relay.ask(command);
  }
}

/** Takes any JSON value, and has passed it on by the time it returns. A wrong one gets a reply with an error. */
export function execute(relay: EmbeddedRelay, value: unknown): Reply | Promise<Reply> {
  const given = (value as { id?: unknown } | null)?.id;
  const id = typeof given === "number" ? given : undefined;
  const succeed = (reply?: Partial<Reply>): Reply => ({ type: "reply", ...reply, id });
  const fail = (error: unknown): Reply => {
    const code = error instanceof TuttiError ? error.code : undefined;
    return { type: "reply", id, error: { message: messageOf(error), code } };
  };
  try {
    return call(relay, s.check("command", commandSchema, value))?.then(succeed, fail) ?? succeed();
  } catch (error) {
    return fail(error);
  }
}

/** A reader that is this many bytes behind is cut off. For a feed, that is over a minute of 100 talkers. */
const MOST_BACKLOG = 128 << 20;

const POLICY_VIOLATION = 1008;

function send(socket: WebSocket, data: string): void {
  if (socket.bufferedAmount > MOST_BACKLOG) socket.terminate();
  else socket.send(data);
}

/** Commands in, replies and events out. */
export function serveCommands(relay: EmbeddedRelay, socket: WebSocket): void {
  const report = batched((reports) => send(socket, JSON.stringify(reports)));
  const answer = (reply: Reply): void => {
    if (reply.id !== undefined || reply.error) report(reply);
  };
  const { instance, urls, presence, knownSanctions, sanctionWatchers } = relay;
  report({
    type: "hello",
    instance,
    urls,
    time: wallTime(),
    present: presence.present,
    sanctions: knownSanctions.records,
  });
  const passOn = (record: SanctionRecord): void => report({ type: "sanction", record });
  sanctionWatchers.add(passOn);
  const removers = PLAYER_EVENTS.map((type) => relay.on(type, (event) => report({ type, ...event } as Report)));
  socket.on("close", () => {
    sanctionWatchers.delete(passOn);
    for (const remove of removers) remove();
  });
  socket.on("message", (bytes: Buffer) => {
    try {
      for (const command of parseCommands(bytes)) {
        const reply = execute(relay, command);
        if (reply instanceof Promise) reply.then(answer);
        else answer(reply);
      }
    } catch (error) {
      answer({ type: "reply", error: { message: messageOf(error) } });
    }
  });
}

/** The first message is the filter. From then on the socket stands in for the feed's port. */
export function serveFeed(relay: EmbeddedRelay, socket: WebSocket): void {
  socket.once("message", (bytes: Buffer) => {
    try {
      const feed = relay.feed(s.parse("filter", talkerFilter, JSON.parse(bytes.toString())));
      feed.port.on("message", (batch) => send(socket, batch)).on("close", () => socket.close());
      socket.on("message", () => feed.port.postMessage("end")).on("close", () => feed.port.close());
    } catch {
      socket.close(POLICY_VIOLATION, "the first message must be a filter");
    }
  });
}
