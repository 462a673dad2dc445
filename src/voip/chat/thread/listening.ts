import type { QueueBankWriter } from "../../../platform/addon.ts";
import type { DecoderSource } from "../../codec/decoder.ts";
import { VOIP_RATE } from "../../codec/library.ts";
import { JitterBuffer } from "../../receive/jitter-buffer.ts";
import type { TalkerPresence } from "../../wire/control.ts";
import type { RelayedFrame } from "../../wire/frames.ts";
import type { ListeningOrder, TalkerReport, Tell, ThreadSetup } from "../messages.ts";
import { NO_TALKER_STATS, type VoipThreadStats } from "../types.ts";
import { Fader } from "./fader.ts";
import type { Hearing } from "./hearing.ts";
import { Lead } from "./lead.ts";
import { Outlets } from "./outlets.ts";
import { QueueStock } from "./queue-stock.ts";
import { addStats, RemoteTalker } from "./remote-talker.ts";
import { Roster } from "./roster.ts";
import { Speech, type SpeechHost } from "./speech.ts";

/** The last words of a talker who has left are given this many milliseconds, in case the mixer stands still. */
const LONGEST_FAREWELL = 2000;

/** Everyone whom the local players can hear, each of them once. */
export class Listening implements SpeechHost {
  frame = 0;
  readonly channels: readonly string[];
  readonly lead: Lead;
  readonly #writer: QueueBankWriter;
  readonly #decoders: DecoderSource;
  readonly #tell: Tell;
  readonly #minBufferDepth: number;
  readonly #stock: QueueStock;
  readonly #rosters = new Set<Roster>();
  readonly #byId = new Map<string, RemoteTalker>();
  /** With those who have left and still sound. */
  readonly #bySerial = new Map<number, RemoteTalker>();
  /** Those who have been heard since the last report. A silent talker costs nothing. */
  readonly #busy = new Set<RemoteTalker>();
  readonly #faders = new Map<string, Fader>();
  /** The sums over those who are not busy, or have left. */
  #idleStats = NO_TALKER_STATS;
  #nextSerial = 0;
  #isTapped = false;
  #starvations = 0;
  #missedRoutes = 0;

  constructor(writer: QueueBankWriter, decoders: DecoderSource, setup: ThreadSetup, tell: Tell) {
    this.#writer = writer;
    this.#decoders = decoders;
    this.#tell = tell;
    this.#stock = new QueueStock(writer, setup.pools, tell);
    this.channels = setup.channels;
    this.#minBufferDepth = setup.minBufferDepth;
    this.lead = new Lead(setup.leastLead, setup.mostLead);
  }

  get leadFrames(): number {
    return this.lead.frames;
  }

  makeBuffer(): JitterBuffer<Hearing> {
    return new JitterBuffer(this.#decoders, () => performance.now() / 1000, this.#minBufferDepth);
  }

  onStarved(): void {
    this.#starvations++;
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
    if (!talker) return;
    this.#wake(talker);
    talker.receive(frame, roster, presence, this.#rosters.size > 1);
  }

  /** The mixer has rendered `frames` more. */
  play(frames: number): void {
    this.frame += frames;
    this.lead.note(frames, performance.now());
    for (const { speech } of this.#busy) speech.play(frames);
  }

  obey(order: ListeningOrder): void {
    switch (order.type) {
      case "bind":
        this.#bind(order);
        break;
      case "place":
        for (const [serial, position] of order.places) {
          const speech = this.#bySerial.get(serial)?.speech;
          if (speech) speech.ownPosition = position;
        }
        break;
      case "volume":
        this.#faderOf(order.id).moveTo(order.volume, order.seconds, this.frame);
        break;
      case "mute":
        this.#faderOf(order.id).muted = order.muted;
        this.#byId.get(order.id)?.speech.reconsider();
        break;
      case "tap":
        this.#isTapped = order.on;
        for (const talker of this.#bySerial.values()) talker.setTapped(order.on);
    }
  }

  /** Also sends the decoded audio, and frees what has played out. */
  report(): { talkers: TalkerReport[]; stats: Omit<VoipThreadStats, "stageSeconds" | "stalls"> } {
    const now = performance.now();
    const talkers = [...this.#busy].map((talker) => talker.report());
    let received = this.#idleStats;
    for (const { stats } of talkers) received = addStats(received, stats);
    for (const talker of this.#busy) {
      talker.sendAudio();
      if (talker.speech.isBusy && now - (talker.leftAt ?? now) < LONGEST_FAREWELL) continue;
      this.#busy.delete(talker);
      this.#idleStats = addStats(this.#idleStats, { ...talker.stats, bufferDepth: 0 });
      if (talker.leftAt === undefined) continue;
      talker.close();
      this.#bySerial.delete(talker.serial);
    }
    this.#stock.releaseDrained(now);
    const lead = this.lead.frames / VOIP_RATE;
    return { talkers, stats: { received, lead, starvations: this.#starvations, missedRoutes: this.#missedRoutes } };
  }

  #wake(talker: RemoteTalker): void {
    if (this.#busy.has(talker)) return;
    this.#busy.add(talker);
    this.#idleStats = addStats(this.#idleStats, { ...talker.stats, bufferDepth: 0 }, -1);
  }

  #bind({ talker: serial, routes, gone }: Extract<ListeningOrder, { type: "bind" }>): void {
    const speech = this.#bySerial.get(serial)?.speech;
    for (const name of gone) speech?.outlets.unbind(name);
    for (const [name, binding] of routes) {
      if (speech) speech.outlets.bind(name, binding);
      else if (binding) this.#stock.retire(binding.key);
    }
    speech?.reconsider();
  }

  /** Makes a talker agree with the first roster that knows them, so that each change is told once. */
  #refresh(id: string): void {
    const rosters = [...this.#rosters];
    const knowing = rosters.some(({ self }) => self === id) ? [] : rosters.filter(({ byId }) => byId.has(id));
    const roster = knowing.find(({ isCurrent }) => isCurrent) ?? knowing[0];
    const presence = roster?.byId.get(id);
    const talker = this.#byId.get(id);
    if (presence) {
      (talker ?? this.#add(roster, presence)).update(roster, presence);
    } else if (talker) {
      this.#byId.delete(id);
      this.#wake(talker);
      talker.leftAt = performance.now();
      talker.sendAudio();
      this.#tell({ type: "talkerLeft", talker: talker.serial });
    }
  }

  #add(roster: Roster, presence: TalkerPresence): RemoteTalker {
    const outlets = new Outlets(this.#writer, this.#stock, () => this.#missedRoutes++);
    const speech = new Speech(this, outlets, this.#faderOf(presence.id));
    const talker = new RemoteTalker(this.#nextSerial++, speech, roster, presence, this.#tell);
    talker.setTapped(this.#isTapped);
    this.#byId.set(presence.id, talker);
    this.#bySerial.set(talker.serial, talker);
    return talker;
  }

  #faderOf(id: string): Fader {
    const fader = this.#faders.get(id) ?? new Fader();
    this.#faders.set(id, fader);
    return fader;
  }
}
