import { createHmac } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { aimOf } from "../../wire/control.ts";
import type { TalkerFrame } from "../../wire/frames.ts";
import type { RelayConfig, TalkerFilter } from "../options.ts";
import type { Player } from "../routing/player.ts";
import type { ClusterStats } from "../stats.ts";
import type { Observer, RelayServer } from "../worker/server.ts";
import type { NatsBus } from "./bus.ts";
import { Messenger } from "./messages.ts";
import { Peers } from "./peers.ts";
import { Replica } from "./replica.ts";
import { readSpeech, writeSpeech } from "./speech.ts";
import { Subjects } from "./subjects.ts";
import { Subscriptions } from "./subscriptions.ts";

/** Milliseconds between a relay's signs of life, with which it also says again who is speaking. */
const HEARTBEAT = 250;

/** Milliseconds that a relay that starts waits for others to show themselves, and at most for all that they know. */
const MEETING = 300;
const LONGEST_CATCH_UP = 10_000;

/** Milliseconds between clear-outs of removed players. */
const CHORES_INTERVAL = 60_000;

/** What must be the same at all relays. Of the secret it shows only enough to tell two apart. */
function termsOf({ secret, range, maxTalkers }: RelayConfig): string {
  return `${createHmac("sha256", secret).update("tutti cluster").digest("hex").slice(0, 8)} ${range} ${maxTalkers}`;
}

/** One relay's part in a cluster, on the relay's thread. A frame is routed by the relay of each listener. */
export class Cluster implements Observer {
  readonly #server: RelayServer;
  readonly #bus: NatsBus;
  readonly #warn: (message: string) => void;
  readonly #terms: string;
  readonly #subjects: Subjects;
  readonly #messenger: Messenger;
  readonly #peers: Peers;
  readonly #subscriptions: Subscriptions;
  readonly #replica: Replica;
  readonly #counters = { framesOut: 0, framesIn: 0, strayFrames: 0, junk: 0 };
  /** The terms of other relays that have been warned of. */
  readonly #oddTerms = new Set<string>();
  readonly #serials = new WeakMap<Player, number>();
  /** They wait for the end of the event loop's turn, to share one write. */
  #frames: { subjects: Iterable<string>; bytes: Uint8Array }[] = [];
  #flushing: NodeJS.Immediate | undefined;
  #heartbeatAt = 0;
  #choresAt = 0;
  #closed = false;

  constructor(server: RelayServer, bus: NatsBus, options: RelayConfig, warn: (message: string) => void) {
    this.#server = server;
    this.#bus = bus;
    this.#warn = warn;
    this.#terms = termsOf(options);
    this.#subjects = new Subjects(bus.name, options.range);
    this.#messenger = new Messenger(bus, this.#subjects, () => this.#counters.junk++);
    this.#peers = new Peers(this.#messenger, (relay) => this.#replica.remotePlayers.relayGone(relay));
    const read = (bytes: Uint8Array): void => this.#read(bytes, false);
    this.#subscriptions = new Subscriptions(bus, this.#subjects, {
      speech: (bytes) => this.#hear(bytes),
      presence: read,
    });
    this.#replica = new Replica(server, this.#messenger, this.#subscriptions, () => this.#wake());
    bus.subscribe(this.#subjects.all, (bytes) => this.#read(bytes, true));
    bus.subscribe(this.#subjects.relay(this.#messenger.id), read);
    server.observers.add(this.#replica).add(this);
  }

  get stats(): ClusterStats {
    const { living: peers, catchUps } = this.#peers;
    const sizes = { subscriptions: this.#subscriptions.size, guests: this.#replica.remotePlayers.size };
    return { ...this.#bus.counters, ...this.#counters, peers, catchUps, ...sizes };
  }

  /** Resolves when the relay knows what the others do, or has warned that it does not. */
  async catchUp(): Promise<void> {
    this.tick(performance.now());
    await this.#bus.flush();
    await sleep(MEETING);
    const deadline = performance.now() + LONGEST_CATCH_UP;
    do await sleep(10);
    while (!this.#peers.caughtUp && performance.now() < deadline);
    if (this.#peers.caughtUp && this.#peers.isInformed) return;
    this.#warn("the relay started before it had learned all that the others know, and may lack settings and kicks");
  }

  /** Takes in the other relays' talkers for a recording, until the function that it returns is called. */
  record(filter: TalkerFilter): () => void {
    return this.#subscriptions.record(filter);
  }

  frame(talker: Player, frame: TalkerFrame): void {
    if (!this.#server.tracker.visits.has(talker.id)) return;
    const serial = (this.#serials.get(talker) ?? 0) + 1;
    this.#serials.set(talker, serial);
    this.#counters.framesOut++;
    const bytes = writeSpeech(this.#messenger.id, serial, talker, frame);
    // An overloaded relay may not have routed the frame, and then `talker.aim` is that of an earlier one.
    this.#frames.push({ subjects: this.#subjects.ofFrame(talker, aimOf(frame)), bytes });
    this.#wake();
  }

  tick(now: number): void {
    const { publisher, remotePlayers, registry } = this.#replica;
    if (now >= this.#heartbeatAt) this.#beat(now);
    if (now >= this.#choresAt) {
      this.#choresAt = now + CHORES_INTERVAL;
      const { gateway, moderator } = this.#server;
      registry.forgetRemoved(
        (id) => gateway.records.recordOf(id) !== undefined || moderator.sanctions.recordsOf(id).length > 0,
      );
    }
    this.#peers.tick(now);
    remotePlayers.tick();
    publisher.tick(now);
    this.#flush();
  }

  /** Its players are not declared gone, since their clients are about to move to the other relays. */
  close(): Promise<void> {
    this.#server.observers.delete(this.#replica);
    this.#server.observers.delete(this);
    this.#replica.publisher.spreadMoves();
    this.#flush();
    this.#closed = true;
    return this.#bus.close();
  }

  #beat(now: number): void {
    this.#heartbeatAt = now + HEARTBEAT;
    this.#messenger.toAll({ terms: this.#terms, founded: this.#server.gateway.foundedAt }, now);
    for (const id of this.#server.tracker.visits.keys()) {
      const player = this.#server.router.players.get(id);
      if (player?.speaking) this.#replica.changed("speaking", player);
    }
  }

  #wake(): void {
    this.#flushing ??= setImmediate(() => this.#flush());
  }

  /** News goes first, since it may introduce a talker. */
  #flush(): void {
    clearImmediate(this.#flushing);
    this.#flushing = undefined;
    if (this.#closed) return;
    this.#replica.publisher.flush(performance.now());
    for (const { subjects, bytes } of this.#frames) for (const subject of subjects) this.#bus.publish(subject, bytes);
    this.#frames = [];
  }

  #hear(bytes: Uint8Array): void {
    if (this.#closed) return;
    const speech = readSpeech(bytes);
    const fate = speech && this.#replica.remotePlayers.hear(speech);
    if (fate === "routed") this.#counters.framesIn++;
    else if (fate === "stray") this.#counters.strayFrames++;
    else if (!speech) this.#counters.junk++;
  }

  #read(bytes: Uint8Array, toAll: boolean): void {
    const message = this.#closed ? undefined : this.#messenger.read(bytes);
    if (!message) return;
    const now = performance.now();
    const { from, terms, founded, entries = [], speaking = [], ask } = message;
    const isNew = this.#peers.heard(message, toAll);
    const { gateway } = this.#server;
    // It stays the same for as long as any relay passes on what it knows.
    if (founded) gateway.foundedAt = Math.min(gateway.foundedAt, founded);
    if (terms !== undefined && terms !== this.#terms && !this.#oddTerms.has(terms)) {
      this.#oddTerms.add(terms);
      this.#warn("another relay of the cluster has a different secret, range or maxTalkers, and all must be the same");
    }
    const isBehind = this.#peers.isAsking(from);
    for (const entry of entries) this.#replica.apply(from, entry, isBehind, now);
    for (const speaker of speaking) this.#replica.remotePlayers.speaking(from, speaker);
    if (ask) this.#replica.publisher.asked(from, ask);
    if (isNew) this.#heartbeatAt = 0;
    // An empty relay ticks slowly, and one that is catching up should not wait for that.
    if (isNew || ask) this.tick(now);
  }
}
