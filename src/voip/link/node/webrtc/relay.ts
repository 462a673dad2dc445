// The relay's end of browsers' data channels, which all share one UDP port in a process of their own.
import { createRequire } from "node:module";
import { messageOf } from "../../../../platform/addon.ts";
import { Child, LastingFailure, packageFailure } from "../../../../platform/node/addon.ts";
import { schemeOf } from "../../../wire/ticket.ts";
import type { Address, Answer, Offer } from "../../../wire/webrtc.ts";
import type { Peer, RelayTransport, RelayTransportEvents, TransportListener } from "../../transport.ts";
import { reachableAddresses, urlsOf } from "../addresses.ts";
import { type Batch, Outbox, presentWait, type Setup, type Wait } from "./messages.ts";

const PACKAGE = "node-datachannel";

/** Milliseconds that the process gets to send the relay's goodbyes. */
const CLOSE_TIMEOUT = 1000;

/** A browser tries each of them. */
const MOST_ADDRESSES = 8;

/** A client's offer of this number follows two channels that it could not use. */
const THIRD_TRY = 3;

/** Those that `publicUrls` names for WebRTC, or else its hosts for UDP, or else any of its hosts, or else the machine's. */
export function addressesToOffer(host: string, publicUrls: readonly string[] = []): Address[] {
  const urlsFor = (...schemes: string[]): URL[] =>
    publicUrls.filter((url) => schemes.includes(schemeOf(url) ?? "")).map((url) => new URL(url));
  const named = urlsFor("webrtc").map(({ hostname, port }) => ({ host: hostname, port: Number(port) }));
  const urls = [urlsFor("udp"), urlsFor("ws", "wss")].find(({ length }) => length > 0);
  const hosts = urls ? [...new Set(urls.map(({ hostname }) => hostname))] : reachableAddresses(host);
  return (named.length > 0 ? named : hosts.map((host) => ({ host, port: 0 }))).slice(0, MOST_ADDRESSES);
}

interface Channel extends Peer {
  reply(answer: Answer | null): void;
}

/** The process starts with the first offer, and again with the first after a crash. */
class DataChannels implements TransportListener {
  readonly urls: readonly string[];
  readonly #setup: Setup;
  readonly #events: RelayTransportEvents;
  readonly #channels = new Map<number, Channel>();
  readonly #warn: (message: string) => void;
  #hasFailed = false;
  /** Until a packet has come by any channel, or the game has been told that none does. */
  #mayBeUnreachable = true;
  #port = 0;
  #child: Child | undefined;
  /** Gives nothing if the process failed to start. */
  #outbox: Promise<Outbox<Offer> | undefined> | undefined;
  #isOver = false;
  #lastId = 0;
  #wait: Wait = [0, 0];

  constructor(setup: Setup, events: RelayTransportEvents, warn: (message: string) => void) {
    this.urls = urlsOf("webrtc", setup.host, setup.port);
    this.#setup = setup;
    this.#events = events;
    this.#warn = warn;
  }

  get sendWait(): number {
    return presentWait(this.#wait);
  }

  /** A relay that was asked for WebRTC must have it from the start. Any other can do without. */
  async prepare(isRequired: boolean): Promise<this> {
    if (isRequired) {
      this.#outbox = this.#start();
      await this.#outbox;
      return this;
    }
    try {
      createRequire(import.meta.url).resolve(PACKAGE);
    } catch (thrown) {
      this.#fail(packageFailure(PACKAGE, thrown));
    }
    return this;
  }

  answer(offer: Offer, reply: (answer: Answer | null) => void): Peer | undefined {
    if (this.#isOver) return void reply(null);
    this.#outbox ??= this.#start().catch((thrown: unknown) => void this.#fail(thrown));
    if (this.#mayBeUnreachable && offer.number >= THIRD_TRY && this.#port > 0) {
      this.#mayBeUnreachable = false;
      const where = `UDP port ${this.#port} of ${this.#setup.host}`;
      this.#warn(`Browsers stay on WebSocket, since none has reached ${where}: open it to them, or turn webrtc off`);
    }
    const id = ++this.#lastId;
    let outbox: Outbox<Offer> | undefined;
    const channel: Channel = {
      address: String(id),
      reply,
      send: (packet) => outbox?.add(id, packet),
      close: () => this.#channels.delete(id) && outbox?.add(id, null),
    };
    this.#channels.set(id, channel);
    void this.#outbox.then((ready) => {
      outbox = ready;
      if (this.#channels.has(id)) ready?.add(id, offer);
    });
    return channel;
  }

  async close(): Promise<void> {
    this.#isOver = this.#hasFailed = true;
    // After the outbox has been flushed.
    await new Promise(setImmediate);
    const child = this.#child;
    const timer = setTimeout(() => child?.kill(), CLOSE_TIMEOUT);
    child?.process.stdin?.end();
    await child?.ended;
    clearTimeout(timer);
  }

  async #start(): Promise<Outbox<Offer>> {
    const child = new Child("voip/link/node/webrtc/process.js");
    this.#child = child;
    this.#port = (await child.ask<{ port: number }>(this.#setup)).port;
    child.process.on("message", (batch: Batch<Answer>) => this.#receive(batch));
    void child.ended.then((how) => this.#fail(how));
    return new Outbox((batch, written) => child.process.send(batch, written), queueMicrotask);
  }

  /** A channel's end is not reported, since that would end its session. The client notices, and moves. */
  #receive({ items, wait }: Batch<Answer>): void {
    this.#wait = wait;
    for (const [id, content] of items) {
      const channel = this.#channels.get(id);
      if (!channel) continue;
      if (content instanceof Uint8Array) {
        this.#mayBeUnreachable = false;
        this.#events.packet(channel, content);
      } else if (content) channel.reply(content);
      else this.#channels.delete(id);
    }
  }

  #fail(thrown: unknown): void {
    this.#isOver ||= thrown instanceof LastingFailure;
    const outcome = this.#isOver ? "Browsers stay on WebSocket" : "Browsers are back on WebSocket for now";
    if (!this.#hasFailed) this.#warn(`${outcome}, since WebRTC failed: ${messageOf(thrown)}`);
    this.#hasFailed = true;
    if (this.#isOver) for (const channel of this.#channels.values()) channel.reply(null);
    this.#channels.clear();
    this.#outbox = undefined;
  }
}

/** `warn` is told once of a failure, and once of a port that nobody reaches. */
export function webRtcRelay(setup: Setup, isRequired: boolean, warn: (message: string) => void): RelayTransport {
  return { listen: (events) => new DataChannels(setup, events, warn).prepare(isRequired) };
}
