import { TuttiError } from "../../../platform/addon.ts";
import type { Connection, ConnectionEnd } from "../../link/connection-types.ts";
import type { Audience } from "../../send/intent.ts";
import type { SentPacket } from "../../send/packetizer.ts";
import { aimOf, type ClientMessage, MAX_MUTED_TALKERS, type RelayMessage } from "../../wire/control.ts";
import type { RelayedFrame, TalkerFrame } from "../../wire/frames.ts";
import type { PlayerNews, PlayerOrder, Report } from "../messages.ts";
import type { ThreadContext } from "./environment.ts";
import type { Listening } from "./listening.ts";
import type { Roster } from "./roster.ts";
import { Sending } from "./sending.ts";

/** Frames may overtake the notice of their talker. So many wait for it, for so many milliseconds. */
const MOST_EARLY_FRAMES = 512;
const EARLY_FRAME_LIFE = 1000;

function refusalOf({ reason, message }: ConnectionEnd): TuttiError {
  const isRelayAtFault = reason === "unreachable" || reason === "full" || reason === "version" || reason === "shutdown";
  return new TuttiError(isRelayAtFault ? "connection-failed" : "ticket-refused", message);
}

/** One local player on the voip thread: their connection, and what they send over it. */
export class Uplink {
  /** Resolves when the relay has told of the room. */
  readonly joined: Promise<void>;
  readonly sending: Sending;
  isClosed = false;
  readonly #key: number;
  readonly #context: ThreadContext;
  readonly #listening: Listening;
  readonly #connection: Connection;
  readonly #roster: Roster;
  /** The last message of each type that this session has sent, as JSON. */
  readonly #sent = new Map<ClientMessage["type"], string>();
  #isListenerPlaced = false;
  #early: { frame: RelayedFrame; at: number }[] = [];
  #joining: { resolve(): void; reject(error: TuttiError): void } | undefined;

  constructor(
    context: ThreadContext,
    listening: Listening,
    key: number,
    order: Extract<PlayerOrder, { type: "join" }>,
  ) {
    this.#key = key;
    this.#context = context;
    this.#listening = listening;
    this.joined = new Promise((resolve, reject) => {
      this.#joining = { resolve, reject };
    });
    this.sending = new Sending(context, order.settings, {
      packet: (packet) => this.#send(packet),
      speaking: (speaking) => {
        this.#sendState();
        this.#tell({ type: "localSpeaking", speaking });
      },
      news: (news) => this.#tell(news),
    });
    this.#connection = context.openConnection(order.connection, {
      connected: () => this.#sent.clear(),
      interrupted: () => this.#interrupt(),
      ended: (end) => this.#end(end),
      frame: (frame) => this.#receive(frame),
      control: (message) => this.#takeNotices(message as RelayMessage),
    });
    this.#roster = listening.addRoster(this.#connection.player);
  }

  obey(order: Exclude<PlayerOrder, { type: "join" }>): Promise<void> | void {
    if (order.type !== "placed") return order.type === "leave" ? this.#close() : this.sending.obey(order);
    this.#isListenerPlaced = true;
  }

  report(): Report["players"][number] {
    this.#sendState();
    const { counters, url, roundTrip } = this.#connection;
    const { level, needsBrowserCanceller } = this.sending;
    return { player: this.#key, level, needsBrowserCanceller, connection: { ...counters, url, roundTrip } };
  }

  #tell(news: PlayerNews): void {
    this.#context.tell({ ...news, player: this.#key });
  }

  #hintsFor({ channels: names, proximity }: Audience): Pick<TalkerFrame, "channels" | "proximity"> {
    const slots = this.#roster.channels;
    const channels =
      names === "all" ? undefined : slots.flatMap((name, slot) => (name && names.includes(name) ? [slot] : []));
    return { channels, proximity };
  }

  #send({ position, audience, ...packet }: SentPacket): void {
    this.#connection.sendFrame({ ...packet, samplePosition: position, ...this.#hintsFor(audience) });
  }

  /** Tells the relay whatever has changed. */
  #sendState(): void {
    if (!this.#roster.isCurrent) return;
    const { speaking, audience } = this.sending;
    const messages: ClientMessage[] = [
      { type: "speaking", speaking, aim: speaking ? aimOf(this.#hintsFor(audience)) : 0 },
      { type: "muted", talkers: this.#listening.mutedIn(this.#roster).slice(0, MAX_MUTED_TALKERS) },
    ];
    if (this.#isListenerPlaced) messages.push({ type: "placed" });
    for (const message of messages) {
      const json = JSON.stringify(message);
      if (json !== this.#sent.get(message.type)) this.#connection.sendControl(message);
      this.#sent.set(message.type, json);
    }
  }

  #receive(frame: RelayedFrame, at = performance.now()): void {
    const start = performance.now();
    const presence = this.#roster.isCurrent ? this.#roster.byNumber.get(frame.talker) : undefined;
    if (presence) this.#listening.receive(frame, this.#roster, presence);
    else if (this.#early.push({ frame, at }) > MOST_EARLY_FRAMES) this.#early.shift();
    this.#context.profile.endStage("receive", start);
  }

  #takeNotices(notices: RelayMessage): void {
    const roster = this.#roster;
    for (const notice of notices) {
      if (notice.type === "position") this.#tell(notice);
      else roster.apply(notice);
    }
    const now = performance.now();
    for (const { frame, at } of this.#early.splice(0)) if (now - at < EARLY_FRAME_LIFE) this.#receive(frame, at);
    if (!roster.isCurrent || !notices.some(({ type }) => type === "room" || type === "channels")) return;
    this.#tell({ type: "connected", room: roster.room, channels: roster.channels.filter((name) => name !== null) });
    this.#joining?.resolve();
    this.#joining = undefined;
  }

  #interrupt(): void {
    // Another relay has other numbers for the talkers.
    this.#early = [];
    this.#tell({ type: "interrupted" });
    this.#roster.interrupt();
  }

  #end(end: ConnectionEnd): void {
    this.#joining?.reject(refusalOf(end));
    const hadJoined = !this.#joining;
    void this.#close();
    if (hadJoined) this.#tell({ type: "ended", end });
  }

  async #close(): Promise<void> {
    if (this.isClosed) return;
    this.isClosed = true;
    this.#joining?.resolve();
    this.sending.close();
    this.#listening.removeRoster(this.#roster);
    await this.#connection.close();
  }
}
