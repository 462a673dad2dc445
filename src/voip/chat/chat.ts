import {
  callGuarded,
  checkFunction,
  checkName,
  checkOptions,
  defineParam,
  type Param,
  TuttiError,
  wrong,
} from "../../platform/addon.ts";
import { LocalPlayer } from "./local-player.ts";
import { type LocalPlayerOptions, PLAYER_OPTIONS, type VoipRule } from "./options.ts";
import type { PlayerControls } from "./player-controls.ts";
import type { Session } from "./session.ts";
import { Talker } from "./talker.ts";
import type { ChatEvents, ChatStats, VoipEnd } from "./types.ts";

/** A voice chat: its first local player, and everyone whom the local players hear. No audio passes the game thread. */
export class Chat extends LocalPlayer {
  /** The other players in the room, by id. It is kept up to date. */
  readonly talkers: ReadonlyMap<string, Talker>;
  /** Of every talker's every route. Linear. */
  declare readonly volume: Param;
  /** Resolves when the chat is over and its thread has ended. It never rejects. */
  override readonly ended: Promise<VoipEnd>;
  readonly #session: Session;
  #audioListeners = 0;

  /** @internal */
  constructor(session: Session) {
    super(session.first);
    this.talkers = session.talkers.byId;
    defineParam(this, "volume", () => session.chatClass.volume);
    this.ended = session.ended;
    this.#session = session;
  }

  /** The players at this machine, starting with the chat itself. */
  get localPlayers(): LocalPlayer[] {
    return [...this.#session.players.values()];
  }

  override get stats(): ChatStats {
    const { threadStats, gameStalls, renderStalls } = this.#session;
    const microphones = new Set(this.localPlayers.map(({ microphone }) => microphone));
    const capture = [...microphones].reduce((sum, microphone) => sum + (microphone?.stats.stalls ?? 0), 0);
    const stalls = { game: gameStalls, voip: threadStats.stalls.voip, render: renderStalls, capture };
    return { ...super.stats, ...threadStats, stalls };
  }

  /** Returns a function that removes the listener. */
  override on<Name extends keyof ChatEvents>(event: Name, listener: (event: ChatEvents[Name]) => void): () => void {
    if (event === "state" || event === "error") return super.on(event, listener as (event: unknown) => void);
    const { events } = this.#session;
    const remove = events.on(event, listener);
    if (event === "audio") return this.#tapUntil(remove);
    for (const present of this.#presentFor(event)) {
      callGuarded(
        () => listener(present as ChatEvents[Name]),
        (thrown) => events.reportListener(event, thrown),
      );
    }
    return remove;
  }

  /** A player's volume and mute here. They can be set before the player joins, and last until the chat ends. */
  player(id: string): PlayerControls {
    return this.#session.talkers.controlsOf(checkName("id", id));
  }

  /** Replaces the rule, or with `undefined` removes it, and applies it to everyone. */
  setRule(rule: VoipRule | undefined): void {
    this.#session.talkers.rule = rule === undefined ? undefined : checkFunction("rule", rule);
    this.applyRule();
  }

  /** Asks the rule again, about one talker or all. Only routes whose answer has changed are touched. */
  applyRule(talker?: Talker): void {
    if (talker !== undefined && !(talker instanceof Talker)) throw wrong("talker", "one of chat.talkers", talker);
    if (this.#session.mixer.state !== "closed") this.#session.talkers.applyRule(talker);
  }

  /**
   * Joins with another player at this machine, as on a split screen. Whoever any local player can hear is played once,
   * and local players are not played to each other.
   */
  async addPlayer(options: LocalPlayerOptions): Promise<LocalPlayer> {
    checkOptions("addPlayer's options", options, PLAYER_OPTIONS);
    if (this.state === "closed") throw new TuttiError("closed", "The chat has ended");
    const seat = this.#session.addSeat(options);
    const player = new LocalPlayer(seat);
    await this.#session.admit(seat, player);
    return player;
  }

  /** Takes every local player out, and frees the voices and the thread. */
  override async leave(): Promise<void> {
    await super.leave();
    await this.ended;
  }

  /** What a new listener is told at once. Nobody can listen before the join, and speech may have begun by then. */
  #presentFor(event: keyof ChatEvents): ChatEvents["talker" | "speaking"][] {
    if (event === "talker") return [...this.talkers.values()];
    const players = event === "speaking" ? [...this.localPlayers, ...this.talkers.values()] : [];
    return players
      .filter(({ speaking }) => speaking)
      .map(({ id }) => ({ player: id, speaking: true, talker: this.talkers.get(id) }));
  }

  /** Decoded audio is posted to this thread only while somebody listens. */
  #tapUntil(remove: () => void): () => void {
    const { line } = this.#session;
    let isListening = true;
    if (++this.#audioListeners === 1) line.order({ type: "tap", on: true });
    return () => {
      remove();
      if (isListening && --this.#audioListeners === 0) line.order({ type: "tap", on: false });
      isListening = false;
    };
  }
}
