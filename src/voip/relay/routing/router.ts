import { aimOf, type ServerMute } from "../../wire/control.ts";
import type { TalkerFrame } from "../../wire/frames.ts";
import {
  type ChannelMembership,
  type Loudspeaker,
  membershipOf,
  type PlayerDefaults,
  type StoredSettings,
} from "../settings.ts";
import { Bundler } from "./bundler.ts";
import { endStreams, Forwarder, resize } from "./forwarder.ts";
import { type ClientLink, distanceBetween, Player, setOf } from "./player.ts";
import { Room } from "./room.ts";

/**
 * Is called once for each change. A player stops "speaking", muted or not, before they have "left". One who is speaking
 * has "aimed" when they address others.
 */
export type OnChange = (event: "joined" | "left" | "speaking" | "aimed", player: Player) => void;

/** Talkers' numbers are taken in turn, and stay small integers to the engine. */
const LAST_NUMBER = 2 ** 30 - 1;

/** Each batch of a room's notices costs a packet from every listener. So it waits this many milliseconds, times the share of talkers dropped. */
const OVERLOAD_WAIT = 600;

/**
 * The relay's picture of the world, and all its decisions. It has no clock, timer or socket: times are arguments, in
 * milliseconds. A player who is present without a client is heard like any other, so frames may come from anywhere.
 */
export class Router {
  readonly players = new Map<string, Player>();
  readonly rooms = new Map<string, Room>();
  /** By id, since they outlast their players. */
  readonly serverMutes = new Map<string, ServerMute>();
  readonly bundler = new Bundler();
  readonly #defaults: PlayerDefaults;
  readonly #onChange: OnChange;
  readonly #forwarder = new Forwarder(this.bundler);
  readonly counters = this.#forwarder.counters;
  #lastNumber = 0;
  #talkerShare = 1;

  constructor(defaults: PlayerDefaults, onChange: OnChange) {
    this.#defaults = defaults;
    this.#onChange = onChange;
  }

  /** Finds the player, or makes an absent one. */
  ensure(id: string): Player {
    let player = this.players.get(id);
    if (!player) {
      player = new Player(id, this.#defaults);
      player.maxStreams = this.#maxStreamsOf(player);
      player.serverMute = this.serverMutes.get(id);
      this.players.set(id, player);
    }
    return player;
  }

  forget(player: Player): void {
    this.leave(player);
    this.players.delete(player.id);
  }

  /** Takes settings that have been checked. */
  update(player: Player, settings: StoredSettings): void {
    const { channels, position, range, loudspeakers, priority, muted, deafened, blocked, clientBlocks } = settings;
    const { room = player.roomName, spectator = player.spectator, maxTalkers = player.maxTalkers } = settings;
    const changesRoom = room !== player.roomName || spectator !== player.spectator;
    // Out first and in last, so that neither room learns what is meant for the other.
    if (changesRoom) this.#exitRoom(player);
    const present = changesRoom ? undefined : this.#roomOf(player);
    if (position !== undefined) {
      player.moveTo(position ?? undefined);
      present?.listeners.indexPlace(player);
    }
    if (channels) this.#setChannels(player, channels.map(membershipOf), present);
    if (loudspeakers) this.#setLoudspeakers(player, loudspeakers, present);
    if (muted !== undefined) this.#setVoice(player, { muted }, present);
    if (blocked) player.blocked = setOf(blocked);
    if (clientBlocks) player.clientBlocks = setOf(clientBlocks);
    player.layer = settings.layer ?? player.layer;
    player.hearsLayers = settings.hearsLayers ?? player.hearsLayers;
    player.range = range ?? player.range;
    player.priority = priority ?? player.priority;
    player.deafened = deafened ?? player.deafened;
    player.maxTalkers = maxTalkers;
    player.maxStreams = this.#maxStreamsOf(player);
    if (player.maxStreams < player.heard.length) this.#restartStreams(player);
    player.spectator = spectator;
    player.roomName = room;
    if (changesRoom && player.isPresent) this.#enterRoom(player);
  }

  /** `undefined` lifts it. The player need not be known. */
  setServerMute(id: string, serverMute: ServerMute | undefined): void {
    if (serverMute) this.serverMutes.set(id, serverMute);
    else this.serverMutes.delete(id);
    const player = this.players.get(id);
    if (!player) return;
    const room = this.#roomOf(player);
    this.#setVoice(player, { serverMute }, room);
    room?.serverMuteChanged(player);
  }

  /** Makes the player present. For one who already is, it only changes the client, and the others notice nothing. */
  join(player: Player, client: ClientLink | undefined): void {
    const room = this.#roomOf(player);
    Object.assign(player, { nextVisit: {}, mutedTalkers: new Set(), wantsPosition: true });
    if (room) {
      player.client?.flush();
      this.#restartStreams(player);
      room.listeners.delete(player);
      player.client = client;
      room.listeners.add(player);
      room.greet(player);
    } else {
      this.#lastNumber = (this.#lastNumber % LAST_NUMBER) + 1;
      player.number = this.#lastNumber;
      player.client = client;
      this.#enterRoom(player);
      this.#onChange("joined", player);
    }
  }

  /** The player's settings stay, since the same client may come back. */
  leave(player: Player): void {
    if (!player.isPresent) return;
    this.setSpeaking(player, false);
    this.#exitRoom(player);
    player.number = 0;
    player.client = undefined;
    this.#onChange("left", player);
  }

  /** `aim` says where they speak, until a frame says otherwise. */
  setSpeaking(player: Player, speaking: boolean, aim = player.aim): void {
    if (!player.isPresent) return;
    if (speaking) this.#setAim(player, aim);
    if (speaking === player.speaking) return;
    this.#setVoice(player, { speaking }, this.#roomOf(player));
    this.#onChange("speaking", player);
  }

  /** Returns how many listeners got the frame. */
  routeFrame(talker: Player, frame: TalkerFrame, now: number): number {
    const room = this.#roomOf(talker);
    this.#setAim(talker, aimOf(frame));
    return room ? this.#forwarder.route(talker, frame, room.listeners, now) : 0;
  }

  /** Gives every listener only this share of their `maxTalkers`. */
  shareTalkers(share: number, now: number): void {
    this.#talkerShare = share;
    for (const player of this.players.values()) resize(player, this.#maxStreamsOf(player), now);
  }

  /** Call it every 10 ms or so. */
  sendPresence(now: number): void {
    for (const room of this.rooms.values()) room.sendDue(now, OVERLOAD_WAIT * (1 - this.#talkerShare));
  }

  #roomOf(player: Player): Room | undefined {
    return player.isPresent ? this.rooms.get(player.roomName) : undefined;
  }

  #setAim(player: Player, aim: number): void {
    if (aim === player.aim) return;
    player.aim = aim;
    if (player.seenSpeaking) this.#roomOf(player)?.speakingChanged(player);
    if (player.speaking) this.#onChange("aimed", player);
  }

  #maxStreamsOf({ maxTalkers }: Player): number {
    return Math.ceil(maxTalkers * this.#talkerShare);
  }

  /** Has the listener's talkers contend afresh, each with its next frame. */
  #restartStreams(listener: Player): void {
    for (const { talker } of listener.heard) talker.framesUntilSurvey = 0;
    endStreams(listener.heard);
  }

  #enterRoom(player: Player): void {
    const { roomName } = player;
    const room = this.rooms.get(roomName) ?? new Room(roomName, Math.max(1, this.#defaults.range));
    this.rooms.set(roomName, room);
    room.add(player);
  }

  #exitRoom(player: Player): void {
    const room = this.#roomOf(player);
    if (!room) return;
    player.client?.flush();
    endStreams(player.audience);
    endStreams(player.heard);
    player.framesUntilSurvey = 0;
    room.delete(player);
    if (room.members.size === 0) this.rooms.delete(room.name);
  }

  #setVoice(
    player: Player,
    change: Partial<Pick<Player, "speaking" | "muted" | "serverMute">>,
    room: Room | undefined,
  ): void {
    const { seenSpeaking, isMuted } = player;
    Object.assign(player, change);
    if (player.isMuted !== isMuted) player.framesUntilSurvey = 0;
    if (player.seenSpeaking !== seenSpeaking) room?.speakingChanged(player);
  }

  #setChannels(player: Player, channels: readonly ChannelMembership[], room: Room | undefined): void {
    room?.listeners.unindexChannels(player);
    const hasOthers = player.channels.assign(channels.map(({ name }) => name));
    const slotsOf = (some: readonly ChannelMembership[]): number =>
      some.reduce((slots, { name }) => slots | (1 << player.channels.slotOf(name)), 0);
    // Of a channel that is listed twice, the lesser rights hold.
    const speakSlots = slotsOf(channels) & ~slotsOf(channels.filter(({ speak }) => speak === false));
    const listenSlots = slotsOf(channels) & ~slotsOf(channels.filter(({ listen }) => listen === false));
    const isChanged = hasOthers || speakSlots !== player.speakSlots || listenSlots !== player.listenSlots;
    Object.assign(player, { speakSlots, listenSlots });
    if (isChanged) room?.channelsChanged(player);
    room?.listeners.indexChannels(player);
  }

  #setLoudspeakers(player: Player, loudspeakers: readonly Loudspeaker[], room: Room | undefined): void {
    const before = player.loudspeakers;
    const named = loudspeakers.map(({ id, position, range = this.#defaults.range }, index) => {
      return { id: id ?? String(index), position, range };
    });
    const rebound = player.loudspeakerSlots.assign(named.map(({ id }) => id));
    player.loudspeakers = named
      .map((loudspeaker) => ({ ...loudspeaker, slot: player.loudspeakerSlots.slotOf(loudspeaker.id) }))
      .sort((a, b) => a.slot - b.slot);
    if (rebound || player.loudspeakers.some(({ range }, i) => range !== before[i].range)) {
      room?.loudspeakersChanged(player);
    } else if (player.loudspeakers.some(({ position }, i) => distanceBetween(position, before[i].position) > 0)) {
      room?.loudspeakersMoved(player);
    }
  }
}
