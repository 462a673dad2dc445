import type { Peer } from "../kernels/workspace.ts";
import { MAX_STREAM_VOICES } from "../protocol/limits.ts";
import { Report } from "../protocol/reports.ts";
import type { Clip } from "./clip.ts";
import type { Feed, Feeds } from "./feed.ts";
import { BLOCK_REACH } from "./frame-ring.ts";
import type { Source } from "./source.ts";

/** How far the stream thread decodes ahead, at pitch 1. */
const AHEAD_SECONDS = 1;
/** After a seek or running dry, a voice goes on once it has this much. */
const START_SECONDS = 0.1;

/**
 * A sound that the stream thread decodes as it plays, once for each voice and with its loops unrolled. Its head is
 * kept here, so that a voice starts on its frame without waiting for that thread.
 */
export class Stream implements Source {
  readonly sampleRate: number;
  readonly channels: number;
  readonly #head: Clip;
  readonly #feeds: Feeds;
  readonly #thread: Peer;
  readonly #key: number;
  readonly #bySlot = new Map<number, Feed>();

  constructor(feeds: Feeds, key: number, head: Clip) {
    this.sampleRate = head.sampleRate;
    this.channels = head.channels;
    this.#head = head;
    this.#feeds = feeds;
    this.#thread = feeds.streamThread as Peer;
    this.#key = key;
  }

  open(slot: number): boolean {
    const feeds = this.#feeds;
    if (feeds.streams.length >= MAX_STREAM_VOICES) return false;
    const capacity = Math.max(2 * BLOCK_REACH, Math.ceil(AHEAD_SECONDS * this.sampleRate));
    const feed = feeds.create(this.#thread, this.channels, capacity);
    feed.startFrames = Math.min(BLOCK_REACH, Math.ceil(START_SECONDS * this.sampleRate));
    feeds.streams.push(feed);
    this.#bySlot.set(slot, feed);
    this.#request(slot, feed);
    return true;
  }

  read(slot: number, row: number, lead: number): boolean {
    const feed = this.#bySlot.get(slot) as Feed;
    const more = feed.read(slot, row, lead);
    // After a seek the voice's own fade-in may be over by the time that the samples come.
    if (feed.isWaiting && this.#feeds.converter.playheads.frame[slot] > 0) feed.fadesIn = true;
    this.#wrap(slot, feed);
    return more;
  }

  /** The feed holds the loop unrolled, so it is cut where this round ends, and goes on from there. */
  leaveLoop(slot: number): void {
    const feed = this.#bySlot.get(slot) as Feed;
    const { frame, loopStart, loopEnd } = this.#feeds.converter.playheads;
    const { ring } = feed;
    if (ring.ended) return;
    this.#wrap(slot, feed);
    // The stream thread needs time to answer. Further rounds give it that, and count as lying before the loop's start.
    while (loopEnd[slot] - frame[slot] < Math.min(feed.startFrames, ring.ahead))
      frame[slot] -= loopEnd[slot] - loopStart[slot];
    feed.cutTo(loopEnd[slot] - frame[slot]);
    loopEnd[slot] = 0;
    this.#feeds.close(feed, this.#thread);
    this.#ask(slot, feed, frame[slot] + ring.ahead);
  }

  seek(slot: number): void {
    const feed = this.#bySlot.get(slot) as Feed;
    this.#feeds.close(feed, this.#thread);
    this.#request(slot, feed);
  }

  hasFailed(slot: number): boolean {
    return this.#bySlot.get(slot)?.hasFailed === true;
  }

  close(slot: number): void {
    const feeds = this.#feeds;
    const feed = this.#bySlot.get(slot) as Feed;
    this.#bySlot.delete(slot);
    feeds.streams.splice(feeds.streams.indexOf(feed), 1);
    feeds.close(feed, this.#thread);
    feeds.dispose(feed);
  }

  /** Its file is closed, so nothing more will come, and nobody may wait for it. */
  abandon(): void {
    for (const feed of this.#bySlot.values()) feed.end();
  }

  #wrap(slot: number, { foundEnd }: Feed): void {
    const { playheads } = this.#feeds.converter;
    if (foundEnd > 0) playheads.loopEnd[slot] = foundEnd;
    playheads.wrap(slot);
  }

  /** Fills the feed from the playhead on: from the head as far as that goes, and then from the stream thread. */
  #request(slot: number, feed: Feed): void {
    const { playheads, largestMargin, workspace } = this.#feeds.converter;
    const head = this.#head;
    const { first, end, loopEnd } = playheads;
    // The resampler reads a little before the playhead, and must find there what a loaded sound would have.
    const start = Math.max(first[slot], playheads.frame[slot] - largestMargin);
    feed.restart(playheads.frame[slot] - start);
    feed.fadesIn = false;
    const inHead = Math.max(0, Math.min(head.frames, loopEnd[slot] || end[slot]) - start);
    feed.ring.write(workspace.memory.floats, head.address + start, head.frames, inHead);
    this.#ask(slot, feed, start + inHead);
  }

  /** Asks the stream thread to fill the feed from a frame on. */
  #ask(slot: number, feed: Feed, position: number): void {
    const { end, loopStart, loopEnd } = this.#feeds.converter.playheads;
    this.#feeds.open(feed);
    const span = { end: end[slot], loopStart: loopStart[slot], loopEnd: loopEnd[slot], position };
    Report.OpenStream.write(this.#thread.outbox, { feed: feed.id, key: this.#key, ...span, room: feed.ring.room });
  }
}
