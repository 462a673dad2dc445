import type { Peer } from "../kernels/workspace.ts";
import { Request } from "../protocol/events.ts";
import { Feed, type FeedOwner } from "./feed.ts";
import { BLOCK_REACH } from "./frame-ring.ts";
import type { RateConverter } from "./rate-converter.ts";

/** A renderer's open feeds. */
export class Feeds implements FeedOwner {
  readonly converter: RateConverter;
  streamThread: Peer | undefined = undefined;
  /** Those of streamed voices. */
  readonly streams: Feed[] = [];
  starvations = 0;
  /** Kernel memory held. */
  words = 0;
  readonly #byId = new Map<number, Feed>();
  #lastStreamId = 0;

  constructor(converter: RateConverter) {
    this.converter = converter;
  }

  create(sender: Peer, channels: number, capacity: number): Feed {
    const feed = new Feed(this, sender, channels, capacity);
    this.words += feed.ring.words;
    return feed;
  }

  /** Names a feed. A stream's gets a new id below 0 for each seek, so that samples sent before it are ignored. */
  open(feed: Feed, id = --this.#lastStreamId): void {
    feed.id = id;
    this.#byId.set(id, feed);
  }

  close(feed: Feed, sender: Peer): void {
    this.#byId.delete(feed.id);
    sender.outbox.addPair(Request.CloseFeed, feed.id, 0);
  }

  dispose(feed: Feed): void {
    this.words -= feed.ring.words;
    feed.ring.dispose();
  }

  find(id: number): Feed | undefined {
    return this.#byId.get(id);
  }

  anyStreamIsShort(): boolean {
    for (let i = 0; i < this.streams.length; i++) {
      const { ring } = this.streams[i];
      if (!ring.ended && ring.ahead < BLOCK_REACH) return true;
    }
    return false;
  }
}
