import { Moment } from "../protocol/commands.ts";
import { checkChoice, checkInteger, checkNumber, checkOptions } from "./check.ts";
import type { Clock } from "./clock.ts";
import type { Link } from "./link.ts";

/**
 * A point in musical time: a beat or a bar by its number from 0, or the next one to come. With `every`, it is the next
 * whole multiple of that many: 0.5 beats is an eighth note, and 4 bars a phrase.
 */
export type MusicalTime = { clock: Clock | string } & (
  | { beat: number }
  | { bar: number }
  | { next: "beat" | "bar"; every?: number }
);

/** Seconds in `mixer.time`, or a point on a clock. One that is past means at once. */
export type Time = number | MusicalTime;

/** For a call that can be scheduled. */
export interface TimeOptions {
  /** Default: at once. */
  at?: Time;
}

/** A `Time` after it has been checked: a frame, or what an `OnClock` command and the one after it need. */
export type When = number | { readonly clock: number; readonly moment: number; readonly count: number };

/** Stands for "at once" in a timed command. */
export const NOW = -1;

export function checkTime(link: Link, at: Time | undefined): When {
  if (at === undefined) return NOW;
  if (typeof at !== "object" || at === null) return Math.max(NOW, Math.round(checkNumber("at", at) * link.sampleRate));
  const given = checkOptions("at", at, ["clock", "beat", "bar", "next", "every"]);
  const { beat, bar, next, every = 1 } = given as { beat?: number; bar?: number; next?: string; every?: number };
  if (link.clocks.wasDeleted(at.clock)) return NOW;
  const clock = link.clocks.find("at.clock", at.clock).id;
  if (beat !== undefined) return { clock, moment: Moment.Beat, count: checkNumber("at.beat", beat, 0) };
  if (bar !== undefined) return { clock, moment: Moment.Bar, count: checkInteger("at.bar", bar, 0) };
  return checkChoice("at.next", next, ["beat", "bar"]) === "beat"
    ? { clock, moment: Moment.NextBeats, count: checkNumber("at.every", every, 1 / 64, 1e6) }
    : { clock, moment: Moment.NextBars, count: checkInteger("at.every", every, 1, 1e6) };
}

/** The `mixer.time` at which it will be, if its clock's tempo and metre stay as they are. */
export function soonestTime(link: Link, when: When): number {
  const time =
    typeof when === "number"
      ? when / link.sampleRate
      : (link.clocksById[when.clock] as Clock).estimate(when.moment, when.count);
  return Math.max(time, link.host.schedulableFrame / link.sampleRate);
}

/** For a call such as `stop`, which must act even on a time that is no number. `name` is what the warning calls it. */
export function timeOrNow(link: Link, name: string, at: Time | undefined): When {
  if (!isBadTime(at)) return checkTime(link, at);
  link.warnOnce("bad-value", `${name} was given a time that is no number, and acted at once.`);
  return NOW;
}

/** For a setter, where a number that is not finite must not throw. */
export function isBadTime(at: Time | undefined): boolean {
  return at !== undefined && typeof at !== "object" && !Number.isFinite(at);
}
