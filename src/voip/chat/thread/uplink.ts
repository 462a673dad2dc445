import { TuttiError } from "../../../platform/addon.ts";
import type { Connection, ConnectionEnd } from "../../link/connection-types.ts";
import type { SentPacket } from "../../send/packetizer.ts";
import type { ClientMessage, RelayMessage } from "../../wire/control.ts";
import type { RelayedFrame } from "../../wire/frames.ts";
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
        this.#sendSpeaking();
        this.#tell({ type: "localSpeaking", speaking });
      },
      news: (news) => this.#tell(news),
    });
    this.#connection = context.openConnection(order.connection, {
      connected: () => this.sending.speaking && this.#sendSpeaking(),
      interrupted: () => this.#interrupt(),
      ended: (end) => this.#end(end),
      frame: (frame) => this.#receive(frame),
      control: (message) => this.#takeNotices(message as RelayMessage),
    });
    this.#roster = listening.addRoster(this.#connection.player);
  }

  obey(order: Exclude<PlayerOrder, { type: "join" }>): Promise<void> | void {
    return order.type === "leave" ? this.#close() : this.sending.obey(order);
  }

  report(): Report["players"][number] {
    const { counters, url, roundTrip } = this.#connection;
    return { player: this.#key, level: this.sending.level, connection: { ...counters, url, roundTrip } };
  }

  #tell(news: PlayerNews): void {
    this.#context.tell({ ...news, player: this.#key });
  }

  #send({ position, audience, ...packet }: SentPacket): void {
    const { channels: names, proximity } = audience;
    const slots = this.#roster.channels;
    const channels =
      names === "all" ? undefined : slots.flatMap((name, slot) => (name && names.includes(name) ? [slot] : []));
    this.#connection.sendFrame({ ...packet, samplePosition: position, channels, proximity });
  }

  #sendSpeaking(): void {
    this.#connection.sendControl({ type: "speaking", speaking: this.sending.speaking } satisfies ClientMessage);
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
    for (const notice of notices) roster.apply(notice);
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
