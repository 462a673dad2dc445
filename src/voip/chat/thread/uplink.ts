import { MouthAnalyser, TuttiError } from "../../../platform/addon.ts";
import type { Remote } from "../../channel.ts";
import type { VoiceEncoder } from "../../codec/encoder.ts";
import { VOIP_RATE } from "../../codec/library.ts";
import type { Connection } from "../../link/client/connection.ts";
import type { ConnectionEnd, ConnectionOptions } from "../../link/connection-types.ts";
import type { Audience } from "../../send/intent.ts";
import type { SpeakSettings } from "../../send/options.ts";
import { aimOf, type ClientMessage, MAX_MUTED_TALKERS, type RelayMessage } from "../../wire/control.ts";
import type { RelayedFrame, TalkerFrame } from "../../wire/frames.ts";
import type { PlayerNews } from "../messages.ts";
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

interface Player {
  key: number;
  connection: ConnectionOptions;
  settings: SpeakSettings;
  encoder: VoiceEncoder;
}

/** One local player's connection, and what they send over it. The game calls it as "uplink" and their key. */
export class Uplink {
  /** Resolves when the relay has told of the room. */
  readonly joined: Promise<void>;
  readonly sending: Sending;
  isClosed = false;
  readonly #game: Remote<PlayerNews>;
  readonly #stopServing: (() => void)[];
  readonly #context: ThreadContext;
  readonly #listening: Listening;
  readonly #connection: Connection;
  readonly #roster: Roster;
  /** The last message of each type that this session has sent, as JSON. */
  readonly #sent = new Map<ClientMessage["type"], string>();
  /** The blocks that this session has sent. They can be many, so they are compared by identity. */
  #sentBlocks: number[] | undefined;
  /** Until the relay has acked a session's first blocks. Speech would overtake those that were lost. */
  #withholdsSpeech = false;
  #isListenerPlaced = false;
  #mouth: MouthAnalyser | undefined;
  #early: { frame: RelayedFrame; at: number }[] = [];
  #joining: { resolve(): void; reject(error: TuttiError): void } | undefined;

  constructor(context: ThreadContext, listening: Listening, { key, connection, settings, encoder }: Player) {
    const { channel } = context;
    this.#game = channel.remote(`player ${key}`);
    this.#context = context;
    this.#listening = listening;
    this.joined = new Promise((resolve, reject) => {
      this.#joining = { resolve, reject };
    });
    this.sending = new Sending(context, encoder, settings, {
      onPacket: ({ position, audience, ...packet }) => {
        this.#sendBlocks();
        if (this.#withholdsSpeech) return;
        this.#connection.sendFrame({ ...packet, samplePosition: position, ...this.#hintsFor(audience) });
      },
      onSpeaking: (speaking) => {
        this.#sendState();
        this.#game.speaking(speaking);
      },
      onAudio: (samples) => {
        const readings = this.#mouth?.push(samples, listening.time);
        if (readings && this.sending.sender.speaking) this.#game.mouth(readings);
      },
      onRecorded: this.#game.recorded,
    });
    this.#connection = context.openConnection(connection, {
      connected: () => {
        this.#sent.clear();
        this.#sentBlocks = undefined;
        this.#sendBlocks();
        this.#withholdsSpeech = listening.blocks.length > 0;
      },
      interrupted: () => this.#interrupt(),
      ended: (end) => this.#end(end),
      frame: (frame) => this.#receive(frame),
      control: (message) => this.#takeNotices(message as RelayMessage),
    });
    this.#roster = listening.addRoster(this.#connection.player);
    this.#stopServing = [channel.serve(`uplink ${key}`, this), channel.serve(`sending ${key}`, this.sending)];
  }

  /** The game places the listener, so the relay need not say where the player is. */
  ignorePosition(): void {
    this.#isListenerPlaced = true;
  }

  followMouth(): void {
    this.#mouth = new MouthAnalyser(VOIP_RATE);
  }

  /** From a timer. */
  report(): void {
    const { counters, url, roundTrip } = this.#connection;
    this.sending.tick();
    this.#sendState();
    this.#game.report(this.sending.sender.level, { ...counters, url, roundTrip }, this.sending.needsBrowserCanceller);
  }

  async close(): Promise<void> {
    if (this.isClosed) return;
    this.isClosed = true;
    for (const stop of this.#stopServing) stop();
    this.#joining?.resolve();
    this.sending.close();
    this.#listening.removeRoster(this.#roster);
    await this.#connection.close();
  }

  #hintsFor({ channels: names, proximity }: Audience): Pick<TalkerFrame, "channels" | "proximity"> {
    const slots = this.#roster.channels;
    const channels =
      names === "all" ? undefined : slots.flatMap((name, slot) => (name && names.includes(name) ? [slot] : []));
    return { channels, proximity };
  }

  /** They go ahead of any speech, and do not wait for a room. An empty list undoes those of the player's last client. */
  #sendBlocks(): void {
    const { blocks } = this.#listening;
    this.#withholdsSpeech &&= this.#connection.awaitsAck;
    if (blocks !== this.#sentBlocks) this.#connection.sendControl({ type: "blocks", fingerprints: blocks });
    this.#sentBlocks = blocks;
  }

  /** Tells the relay whatever has changed. */
  #sendState(): void {
    this.#sendBlocks();
    if (!this.#roster.isCurrent) return;
    const { speaking, audience } = this.sending.sender;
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
      if (notice.type === "position") this.#game.position(notice.position);
      else if (notice.type === "serverMute") {
        this.sending.setMuted(notice.mute !== undefined);
        this.#game.serverMute(notice.mute);
      } else roster.apply(notice);
    }
    const now = performance.now();
    for (const { frame, at } of this.#early.splice(0)) if (now - at < EARLY_FRAME_LIFE) this.#receive(frame, at);
    if (!roster.isCurrent || !notices.some(({ type }) => type === "room" || type === "channels")) return;
    this.#game.connected(roster.room, roster.rights);
    this.#joining?.resolve();
    this.#joining = undefined;
  }

  #interrupt(): void {
    // Another relay has other numbers for the talkers.
    this.#early = [];
    this.#game.interrupted();
    this.#roster.interrupt();
  }

  #end(end: ConnectionEnd): void {
    this.#joining?.reject(refusalOf(end));
    void this.close();
    if (!this.#joining) this.#game.ended(end);
  }
}
