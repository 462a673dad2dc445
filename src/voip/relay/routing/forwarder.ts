import type { SpeechFrame } from "../../wire/frames.ts";
import { Audibility } from "./audibility.ts";
import { type Bundler, FULL_PERIOD } from "./bundler.ts";
import type { ListenerIndex } from "./listener-index.ts";
import type { Player, Stream } from "./player.ts";

/** How many times louder a talker must be to displace another with the same priority: 3 dB. */
const MARGIN = Math.SQRT2;

/** For its first milliseconds a stream yields only to 12 dB, so that nobody is heard for a mere syllable. */
const TENURE = 1000;
const TENURE_MARGIN = 4;

function endStream(stream: Stream): void {
  for (const streams of [stream.talker.audience, stream.listener.heard]) {
    streams[streams.indexOf(stream)] = streams[streams.length - 1];
    streams.pop();
  }
}

export function endStreams(streams: Stream[]): void {
  while (streams.length > 0) endStream(streams[0]);
}

/** Ends the weakest of the streams that no longer fit. */
export function resize(listener: Player, maxStreams: number, now: number): void {
  listener.maxStreams = maxStreams;
  while (listener.heard.length > maxStreams) endStream(outranked(listener, Number.POSITIVE_INFINITY, 0, now) as Stream);
}

/**
 * Starts a stream if the listener has room for another, or has one who has stopped or is clearly outranked.
 * Returns whether that cut somebody off.
 */
function contend(talker: Player, listener: Player, level: number, now: number): boolean {
  let loser: Stream | undefined;
  if (listener.heard.length >= listener.maxStreams) {
    loser = outranked(listener, priorityOf(talker, listener), level, now);
    if (!loser) return false;
    endStream(loser);
  }
  const stream = { talker, listener, since: now, level };
  talker.audience.push(stream);
  listener.heard.push(stream);
  return loser !== undefined && now < loser.talker.quietAt;
}

/** A talker whom the listener's client does not play gives way to any other. */
const priorityOf = (talker: Player, { mutedTalkers }: Player): number =>
  mutedTalkers.size > 0 && mutedTalkers.has(talker.number) ? Number.NEGATIVE_INFINITY : talker.priority;

/** The weakest of the listener's streams that rank below this priority and level. */
function outranked(listener: Player, priority: number, level: number, now: number): Stream | undefined {
  let weakest: Stream | undefined;
  for (const stream of listener.heard) {
    if (now >= stream.talker.quietAt) return stream;
    const defence = stream.level * (now - stream.since < TENURE ? TENURE_MARGIN : MARGIN);
    const own = priorityOf(stream.talker, listener);
    if (own < priority || (own === priority && defence < level)) {
      weakest = stream;
      priority = own;
      level = defence;
    }
  }
  return weakest;
}

export interface RoutingCounters {
  /** Frames that went to at least one listener. */
  framesRelayed: number;
  /** Frames that went to nobody. */
  framesUnheard: number;
  /** The listeners of all relayed frames, added up. */
  deliveries: number;
  /** @internal Times that a listener's talker gave way to a more audible one. */
  displacements: number;
}

/** A talker who has sent nothing for this many milliseconds has stopped, though their last frame never came. */
const SILENCE = 250;

/** Milliseconds in which a talker's level halves, so that it spans the gaps between words. */
const LEVEL_HALF_LIFE = 2000;

/** A survey lasts one more frame for each so many listeners that it looked at, up to the limit. */
const LISTENERS_PER_FRAME = 25;
const MOST_FRAMES_PER_SURVEY = 10;

/**
 * Sends each frame to its talker's audience, and checks every one of them against the rules each time. Only the survey
 * that finds new listeners is spread over several frames in a crowd. Times are in milliseconds.
 */
export class Forwarder {
  readonly counters: RoutingCounters = { framesRelayed: 0, framesUnheard: 0, deliveries: 0, displacements: 0 };
  readonly #bundler: Bundler;
  readonly #audibility = new Audibility();
  #surveys = 0;

  constructor(bundler: Bundler) {
    this.#bundler = bundler;
  }

  /** Sends a frame where `talker.aim` says. Returns how many listeners got it. */
  route(talker: Player, frame: SpeechFrame, listeners: ListenerIndex, now: number): number {
    const midSpeech = now < talker.quietAt;
    talker.quietAt = now + SILENCE;
    talker.level = Math.max(frame.amplitude, talker.level * 0.5 ** ((now - talker.levelAt) / LEVEL_HALF_LIFE));
    talker.levelAt = now;

    let recipients = 0;
    if (!talker.audible) endStreams(talker.audience);
    else {
      const { aim } = talker;
      this.#audibility.aim(talker, aim);
      recipients = this.#deliver(talker, frame, 0, now);
      const changed = !midSpeech || aim !== talker.surveyedAim || talker.level > 2 * talker.surveyedLevel;
      if (changed || --talker.framesUntilSurvey < 0) {
        const before = talker.audience.length;
        talker.surveyedAim = aim;
        this.#survey(talker, listeners, now);
        // To a new listener the speech begins here. Otherwise the frames before would count as lost.
        recipients += this.#deliver(talker, midSpeech ? { ...frame, first: true } : frame, before, now);
      }
    }

    if (frame.last) talker.quietAt = now;
    this.counters[recipients > 0 ? "framesRelayed" : "framesUnheard"]++;
    this.counters.deliveries += recipients;
    return recipients;
  }

  /** To the audience from `start` on, dropping those whom the talker no longer reaches. */
  #deliver(talker: Player, frame: SpeechFrame, start: number, now: number): number {
    const audibility = this.#audibility;
    let recipients = 0;
    for (let i = talker.audience.length - 1; i >= start; i--) {
      const stream = talker.audience[i];
      const { listener } = stream;
      if (!audibility.measure(talker, listener)) {
        endStream(stream);
        continue;
      }
      stream.level = talker.level * audibility.gain;
      if (!listener.client?.queueFrame(talker.number, frame, audibility)) continue;
      this.#bundler.queued(listener, now);
      recipients++;
    }
    return recipients;
  }

  /** Adds to the end of the audience those whom the talker reaches and who have room for them. */
  #survey(talker: Player, listeners: ListenerIndex, now: number): void {
    const audibility = this.#audibility;
    const survey = ++this.#surveys;
    for (const { listener } of talker.audience) listener.lastSurvey = survey;
    let examined = 0;
    const examine = (listener: Player): void => {
      if (listener.lastSurvey === survey) return;
      listener.lastSurvey = survey;
      examined++;
      if (!audibility.measure(talker, listener)) return;
      if (contend(talker, listener, talker.level * audibility.gain, now)) this.counters.displacements++;
    };
    listeners.search(talker, audibility, examine);
    talker.surveyedLevel = talker.level;
    const frames = Math.min(MOST_FRAMES_PER_SURVEY - 1, Math.floor(examined / LISTENERS_PER_FRAME));
    // An overloaded relay surveys as much less often as it sends.
    talker.framesUntilSurvey = Math.floor(frames * Math.max(1, this.#bundler.leastPeriod / FULL_PERIOD));
  }
}
