import { MouthAnalyser, type QueueGroupWriter, type Vector } from "../../../platform/addon.ts";
import type { Remote } from "../../channel.ts";
import { VoiceDecoder } from "../../codec/decoder.ts";
import { VOIP_RATE } from "../../codec/library.ts";
import { JitterBuffer } from "../../receive/jitter-buffer.ts";
import { History, type HistorySnapshot } from "../../recording/history.ts";
import { fingerprintOf, type TalkerPresence } from "../../wire/control.ts";
import type { RelayedFrame } from "../../wire/frames.ts";
import type { Binding, TalkerNews, TalkerReport, ThreadSetup } from "../messages.ts";
import type { ThreadContext } from "./environment.ts";
import { Lead } from "./lead.ts";
import { Fader, type PlaybackHost, RemoteTalker } from "./remote-talker.ts";
import { Roster } from "./roster.ts";
import { QueuePool, RouteQueues } from "./route-queues.ts";

/** The last words of a talker who has left are given this many milliseconds, in case the mixer stands still. */
const LAST_WORDS_TIMEOUT = 2000;

/** In samples at 48 kHz. It goes on while the mixer stands still. */
const historyTime = (): number => Math.round((performance.now() * VOIP_RATE) / 1000);

/** Everyone whom the local players can hear, each of them once. The game calls it as "listening". */
export class Listening implements PlaybackHost {
  frame = 0;
  time = 0;
  isTapped = false;
  starvations = 0;
  margin = 0;
  readonly game: Remote<TalkerNews>;
  readonly channels: readonly string[];
  readonly lead: Lead;
  readonly mouthReadings: PlaybackHost["mouthReadings"] = [];
  readonly makeBuffer: PlaybackHost["makeBuffer"];
  readonly #release: (key: number) => void;
  readonly #pool: QueuePool;
  readonly #history: History | undefined;
  readonly #rosters = new Set<Roster>();
  readonly #byId = new Map<string, RemoteTalker>();
  /** With those who have left and still sound. */
  readonly #bySerial = new Map<number, RemoteTalker>();
  /** Those who have been heard since the last report. A silent talker costs nothing. */
  readonly #busy = new Set<RemoteTalker>();
  readonly #faders = new Map<string, Fader>();
  /** The fingerprints of those who are blocked, by id, and as a list until they change. */
  readonly #blocked = new Map<string, number>();
  #blocks: number[] | undefined;
  #nextSerial = 0;

  constructor({ channel, game, opus }: ThreadContext, writer: QueueGroupWriter, setup: ThreadSetup) {
    const clock = (): number => performance.now() / 1000;
    this.game = channel.remote("talkers");
    this.channels = setup.channels;
    this.lead = new Lead(setup.leastLead, setup.mostLead, setup.mixerRate);
    this.makeBuffer = (counters) =>
      new JitterBuffer(() => VoiceDecoder.create(opus), clock, setup.minBufferDepth, counters);
    this.#release = game.released;
    this.#pool = new QueuePool(writer, setup.pools);
    this.#history = setup.historySeconds === undefined ? undefined : new History(setup.historySeconds);
  }

  /** The same array until they change. */
  get blocks(): number[] {
    this.#blocks ??= [...this.#blocked.values()];
    return this.#blocks;
  }

  addRoster(self: string): Roster {
    const roster = new Roster(self, (id) => this.#refresh(id));
    this.#rosters.add(roster);
    this.#refresh(self);
    return roster;
  }

  removeRoster(roster: Roster): void {
    // Or the player would be a talker to the other local players until they were told of the leaving.
    const number = roster.byId.get(roster.self)?.number ?? 0;
    for (const other of this.#rosters) other.remove(number);
    this.#rosters.delete(roster);
    roster.replace([]);
    this.#refresh(roster.self);
  }

  receive(frame: RelayedFrame, roster: Roster, presence: TalkerPresence): void {
    const talker = this.#byId.get(presence.id);
    if (!talker || this.#blocked.has(presence.id)) return;
    this.#busy.add(talker);
    const reception = talker.receive(frame, roster, presence, this.#rosters.size > 1);
    if (this.#history && talker.routesOf(reception).length > 0)
      this.#history.add(presence.id, talker.stream, frame, historyTime());
  }

  snapshotHistory(): HistorySnapshot | undefined {
    return this.#history?.snapshot(historyTime());
  }

  /** The numbers of the talkers who are muted or turned right down here. */
  mutedIn({ byId }: Roster): number[] {
    const numbers: number[] = [];
    for (const [id, fader] of this.#faders) {
      const talker = (fader.muted || fader.volumeAt(this.frame) === 0) && byId.get(id);
      if (talker) numbers.push(talker.number);
    }
    return numbers;
  }

  /** The mixer has rendered `frames` more, up to `time`. */
  play(frames: number, time: number): void {
    this.time = time;
    this.frame += frames;
    this.lead.note(frames, performance.now());
    for (const talker of this.#busy) talker.play(frames);
  }

  /** Gives a talker's routes the game's voices. `undefined` switches one off, and those that are `gone` are forgotten. */
  bind(serial: number, routes: [name: string, binding: Binding | undefined][], gone: string[]): void {
    const talker = this.#bySerial.get(serial);
    for (const name of gone) talker?.queues.unbind(name);
    for (const [name, binding] of routes) {
      if (talker) talker.queues.bind(name, binding);
      else if (binding) this.#pool.retire(binding.key);
    }
    talker?.reconsider();
  }

  /** By serial. */
  place(places: Map<number, Vector | undefined>): void {
    for (const [serial, position] of places) {
      const talker = this.#bySerial.get(serial);
      if (talker) talker.ownPosition = position;
    }
  }

  setVolume(id: string, volume: number, seconds: number): void {
    this.#faderOf(id).moveTo(volume, seconds, this.frame);
  }

  setMuted(id: string, muted: boolean): void {
    this.#faderOf(id).muted = muted;
    this.#byId.get(id)?.reconsider();
  }

  setBlocked(id: string, blocked: boolean): void {
    if (blocked) this.#blocked.set(id, fingerprintOf(id));
    else this.#blocked.delete(id);
    this.#blocks = undefined;
    this.#faderOf(id).blocked = blocked;
    this.#byId.get(id)?.reconsider();
    this.#refresh(id);
  }

  followMouth(serial: number): void {
    const talker = this.#bySerial.get(serial);
    if (talker) talker.mouth = new MouthAnalyser(VOIP_RATE);
  }

  /** They cannot wait for a report, since they are heard sooner. */
  sendMouths(): void {
    if (this.mouthReadings.length > 0) this.game.mouths(this.mouthReadings.splice(0));
  }

  setTapped(isTapped: boolean): void {
    this.isTapped = isTapped;
  }

  /** Also sends the decoded audio, and frees what has played out. */
  report(): TalkerReport[] {
    const now = performance.now();
    const reports = [...this.#busy].map((talker) => talker.report());
    for (const talker of this.#busy) {
      talker.sendAudio();
      if (talker.isBusy && now - (talker.leftAt ?? now) < LAST_WORDS_TIMEOUT) continue;
      this.#busy.delete(talker);
      if (talker.leftAt === undefined) continue;
      talker.close();
      this.#bySerial.delete(talker.serial);
    }
    this.#history?.forgetOld(historyTime());
    this.#pool.releaseDrained(now, this.#release);
    return reports;
  }

  /** Makes a talker agree with the first roster that knows them, so that each change is told once. */
  #refresh(id: string): void {
    const rosters = [...this.#rosters];
    const knowing = rosters.some(({ self }) => self === id) ? [] : rosters.filter(({ byId }) => byId.has(id));
    const roster = knowing.find(({ isCurrent }) => isCurrent) ?? knowing[0];
    const presence = roster?.byId.get(id);
    const talker = this.#byId.get(id);
    if (presence) {
      // Each local player is told only of the speech that they could hear.
      const speaking = knowing.some(({ isCurrent, byId }) => isCurrent && byId.get(id)?.speaking);
      // A relay greets a new connection before it has the blocks.
      (talker ?? this.#add(id)).update(roster, presence, speaking && !this.#blocked.has(id));
    } else if (talker) {
      this.#byId.delete(id);
      this.#busy.add(talker);
      talker.leftAt = performance.now();
      talker.sendAudio();
      this.game.left(talker.serial);
    }
  }

  #add(id: string): RemoteTalker {
    const talker = new RemoteTalker(this, this.#nextSerial++, new RouteQueues(this.#pool), this.#faderOf(id));
    this.#byId.set(id, talker);
    this.#bySerial.set(talker.serial, talker);
    return talker;
  }

  #faderOf(id: string): Fader {
    const fader = this.#faders.get(id) ?? new Fader();
    this.#faders.set(id, fader);
    return fader;
  }
}
