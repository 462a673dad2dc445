import type { SpeechFrame, TalkerFrame } from "../../wire/frames.ts";
import type { Bundler } from "./bundler.ts";
import type { Player } from "./player.ts";
import { Reach } from "./reach.ts";
import type { Room } from "./room.ts";
import { contend, vacate, vacateAll } from "./seats.ts";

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
export class Router {
  readonly counters: RoutingCounters = { framesRelayed: 0, framesUnheard: 0, deliveries: 0, displacements: 0 };
  readonly #bundler: Bundler;
  readonly #reach = new Reach();
  #surveys = 0;

  constructor(bundler: Bundler) {
    this.#bundler = bundler;
  }

  /** Returns how many listeners got the frame. */
  route(talker: Player, frame: TalkerFrame, now: number): number {
    const midSpeech = now < talker.quietAt;
    talker.quietAt = now + SILENCE;
    talker.level = Math.max(frame.amplitude, talker.level * 0.5 ** ((now - talker.levelAt) / LEVEL_HALF_LIFE));
    talker.levelAt = now;

    let recipients = 0;
    if (!talker.audible || !talker.room) vacateAll(talker.audience);
    else {
      const aim = this.#reach.aim(talker, frame);
      recipients = this.#deliver(talker, frame, 0, now);
      const changed = !midSpeech || aim !== talker.surveyedAim || talker.level > 2 * talker.surveyedLevel;
      if (changed || --talker.framesUntilSurvey < 0) {
        const seated = talker.audience.length;
        talker.surveyedAim = aim;
        this.#survey(talker, talker.room, now);
        // To a new listener the speech begins here. Otherwise the frames before would count as lost.
        recipients += this.#deliver(talker, midSpeech ? { ...frame, first: true } : frame, seated, now);
      }
    }

    if (frame.last) talker.quietAt = now;
    this.counters[recipients > 0 ? "framesRelayed" : "framesUnheard"]++;
    this.counters.deliveries += recipients;
    return recipients;
  }

  /** To the audience from `start` on, dropping those whom the talker no longer reaches. */
  #deliver(talker: Player, frame: SpeechFrame, start: number, now: number): number {
    const reach = this.#reach;
    let recipients = 0;
    for (let i = talker.audience.length - 1; i >= start; i--) {
      const seat = talker.audience[i];
      const { listener } = seat;
      if (!reach.measure(talker, listener)) {
        vacate(seat);
        continue;
      }
      seat.level = talker.level * reach.gain;
      if (!listener.line?.queueFrame(talker.number, frame, reach)) continue;
      this.#bundler.queued(listener, now);
      recipients++;
    }
    return recipients;
  }

  /** Adds to the end of the audience those whom the talker reaches and who have a seat for them. */
  #survey(talker: Player, room: Room, now: number): void {
    const reach = this.#reach;
    const survey = ++this.#surveys;
    for (const { listener } of talker.audience) listener.lastSurvey = survey;
    let examined = 0;
    const examine = (listener: Player): void => {
      if (listener.lastSurvey === survey) return;
      listener.lastSurvey = survey;
      examined++;
      if (!reach.measure(talker, listener)) return;
      if (contend(talker, listener, talker.level * reach.gain, now)) this.counters.displacements++;
    };
    room.spectators.forEach(examine);
    for (const name of reach.aimedChannels) room.channels.get(name)?.forEach(examine);
    if (reach.proximity) {
      if (talker.position && talker.range > 0) room.grid.search(talker.position, talker.range, examine);
      for (const { position, range } of talker.loudspeakers) room.grid.search(position, range, examine);
    }
    talker.surveyedLevel = talker.level;
    talker.framesUntilSurvey = Math.min(MOST_FRAMES_PER_SURVEY - 1, Math.floor(examined / LISTENERS_PER_FRAME));
  }
}
