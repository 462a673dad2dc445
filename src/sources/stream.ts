import { FRAMES } from "../kernels/layout.ts";
import type { Peer } from "../kernels/workspace.ts";
import { NONE, type StreamMessage } from "../protocol/commands.ts";
import { MAX_STREAM_VOICES } from "../protocol/limits.ts";
import { Report } from "../protocol/reports.ts";
import type { Clip } from "./clip.ts";
import type { Feed, Feeds } from "./feed.ts";
import { BLOCK_REACH } from "./frame-ring.ts";
import type { Source } from "./source.ts";

/** After a seek or running dry, a voice goes on once it has this much. */
const START_SECONDS = 0.1;
/** More than its head, so that the file has been reached, and less than any feed holds. */
const READY_SECONDS = 0.75;
/** Besides the real voices' feeds, as many again can be opened for voices that are not heard. */
const MOST_FEEDS = 2 * MAX_STREAM_VOICES;

/**
 * A sound that the stream thread decodes as it plays, once for each voice that is heard and with its loops unrolled. Its
 * head is kept here, so that a voice starts on its frame without waiting for that thread. A virtual voice has only its
 * playhead.
 */
export class Stream implements Source {
  readonly sampleRate: number;
  readonly channels: number;
  readonly #head: Clip;
  readonly #feeds: Feeds;
  readonly #thread: Peer;
  readonly #key: number;
  readonly #bySlot = new Map<number, Feed>();
  /** The length that the file states, which may be an estimate, until a voice has come to its end. */
  frames: number;
  #isLengthKnown = false;
  #isAbandoned = false;
  /** Where the samples of the voice that is being read end, or 0 if it has none. */
  readonly #lastFrame = new Float64Array(1);

  constructor(feeds: Feeds, { key, frames }: StreamMessage, head: Clip) {
    this.sampleRate = head.sampleRate;
    this.channels = head.channels;
    this.#head = head;
    this.#feeds = feeds;
    this.#thread = feeds.streamThread as Peer;
    this.#key = key;
    this.frames = frames;
  }

  /** Has it decoded for a voice that is not yet heard, if a decoder can be spared. */
  prefetch(slot: number): void {
    if (this.#feeds.streams.length < MOST_FEEDS) this.#open(slot);
  }

  /** Has it decoded for a voice whether that is heard or not, or ends that. */
  keep(slot: number, keeps: boolean): void {
    const feed = this.#bySlot.get(slot) ?? (keeps ? this.#open(slot) : undefined);
    if (!feed) return;
    feed.isKept = keeps;
    feed.readyFrames = keeps ? Math.ceil(READY_SECONDS * this.sampleRate) : 0;
  }

  isReady(slot: number): boolean {
    const feed = this.#bySlot.get(slot);
    return feed !== undefined && (feed.ring.ended || feed.ring.ahead >= feed.readyFrames);
  }

  /** The voice has become real. One that is under way keeps its place in time until its samples come. */
  wake(slot: number, isUnderWay: boolean): void {
    if (!this.#bySlot.has(slot)) this.#open(slot).keepsTime = isUnderWay;
  }

  /** The voice is virtual. */
  rest(slot: number): void {
    if (!this.#bySlot.get(slot)?.isKept && !this.#nearsUnknownEnd(slot)) this.close(slot);
  }

  /** With a `row` of `NONE`, only time passes. */
  read(slot: number, row: number, lead: number): boolean {
    const feed = this.#bySlot.get(slot) as Feed;
    const { frame } = this.#feeds.converter.playheads;
    this.#lastFrame[0] = feed.ring.ahead > 0 ? frame[slot] + feed.ring.ahead : 0;
    const more = row === NONE ? feed.follow(slot, lead) : feed.read(slot, row, lead);
    // After a seek the voice's own fade-in may be over by the time that the samples come.
    if (feed.isWaiting && frame[slot] > 0) feed.fadesIn = true;
    this.#wrap(slot, feed);
    if (!this.#isLengthKnown) this.#learnLength(slot, feed, more);
    return more;
  }

  skip(slot: number, lead: number): boolean {
    // Only a decoder can tell where the file really ends.
    if (!this.#bySlot.has(slot) && this.#nearsUnknownEnd(slot)) this.prefetch(slot);
    if (this.#bySlot.has(slot)) return this.read(slot, NONE, lead);
    const { converter } = this.#feeds;
    const { frame, end, loopStart, loopEnd } = converter.playheads;
    if (this.#isLengthKnown) {
      end[slot] = Math.min(end[slot], this.frames);
      loopEnd[slot] = loopStart[slot] < this.frames ? Math.min(loopEnd[slot], this.frames) : 0;
    }
    converter.skip(slot, lead);
    converter.playheads.wrap(slot);
    return loopEnd[slot] > 0 || frame[slot] < end[slot];
  }

  canIdle(slot: number): boolean {
    const { end, loopEnd } = this.#feeds.converter.playheads;
    return (loopEnd[slot] || end[slot]) <= this.frames && !this.#bySlot.get(slot)?.isKept;
  }

  /** The feed holds the loop unrolled, so it is cut where this round ends, and goes on from there. */
  leaveLoop(slot: number): void {
    const feed = this.#bySlot.get(slot);
    if (!feed || feed.ring.ended) return;
    const { frame, loopStart, loopEnd } = this.#feeds.converter.playheads;
    const { ring } = feed;
    this.#wrap(slot, feed);
    if (feed.keepsTime) {
      loopEnd[slot] = 0;
      this.seek(slot);
      return;
    }
    // The stream thread needs time to answer. Further rounds give it that, and count as lying before the loop's start.
    while (loopEnd[slot] - frame[slot] < Math.min(feed.startFrames, ring.ahead))
      frame[slot] -= loopEnd[slot] - loopStart[slot];
    feed.cutTo(loopEnd[slot] - frame[slot]);
    loopEnd[slot] = 0;
    this.#feeds.close(feed, this.#thread);
    this.#ask(slot, feed, frame[slot] + ring.ahead);
  }

  seek(slot: number): void {
    const feed = this.#bySlot.get(slot);
    if (!feed) return;
    this.#feeds.close(feed, this.#thread);
    this.#request(slot, feed);
  }

  secondsAhead(slot: number): number {
    return Math.max(0, this.#bySlot.get(slot)?.ring.ahead ?? 0) / this.sampleRate;
  }

  hasFailed(slot: number): boolean {
    return this.#bySlot.get(slot)?.hasFailed === true;
  }

  close(slot: number): void {
    const feeds = this.#feeds;
    const feed = this.#bySlot.get(slot);
    if (!feed) return;
    this.#bySlot.delete(slot);
    feeds.streams.splice(feeds.streams.indexOf(feed), 1);
    feeds.close(feed, this.#thread);
    feeds.dispose(feed);
  }

  /** Its file is closed, so nothing more will come, and nobody may wait for it. */
  abandon(): void {
    this.#isAbandoned = true;
    for (const feed of this.#bySlot.values()) feed.end();
  }

  #open(slot: number): Feed {
    const feeds = this.#feeds;
    const { frame, first, isStem } = feeds.converter.playheads;
    const { streamSeconds } = feeds.converter.workspace.config;
    const capacity = Math.max(2 * BLOCK_REACH, Math.ceil(streamSeconds * this.sampleRate));
    const feed = feeds.create(this.#thread, this.channels, capacity);
    feed.startFrames = Math.min(BLOCK_REACH, Math.ceil(START_SECONDS * this.sampleRate));
    feeds.streams.push(feed);
    this.#bySlot.set(slot, feed);
    // The further rounds of a loop that it left went with its last feed.
    if (!isStem[slot]) frame[slot] = Math.max(frame[slot], first[slot]);
    this.#request(slot, feed);
    return feed;
  }

  #nearsUnknownEnd(slot: number): boolean {
    const { frame, step } = this.#feeds.converter.playheads;
    return !this.#isLengthKnown && !this.canIdle(slot) && frame[slot] + 3 * FRAMES * step[slot] >= this.frames;
  }

  /** It waits until a voice is there, since how far ahead the stream thread has come differs from run to run. */
  #learnLength(slot: number, feed: Feed, more: boolean): void {
    const { end, wrapped } = this.#feeds.converter.playheads;
    const last = this.#lastFrame[0];
    if (feed.foundEnd > 0 && wrapped[slot] === feed.foundEnd) this.frames = feed.foundEnd;
    else if (!more && !feed.hasFailed && last > 0 && last < end[slot]) this.frames = last;
    else return;
    this.#isLengthKnown = true;
  }

  #wrap(slot: number, { foundEnd }: Feed): void {
    const { playheads } = this.#feeds.converter;
    if (foundEnd > 0) playheads.loopEnd[slot] = foundEnd;
    playheads.wrap(slot);
  }

  /** Fills the feed from the playhead on: from the head as far as that goes, and then from the stream thread. */
  #request(slot: number, feed: Feed): void {
    const { playheads, largestMargin, workspace } = this.#feeds.converter;
    const head = this.#head.samples;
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
    if (this.#isAbandoned) feed.end();
  }
}
