import type { Player } from "./player.ts";

/** A talker's place among the few whom a listener gets. Both players list it. */
export interface Seat {
  readonly talker: Player;
  readonly listener: Player;
  /** Milliseconds. */
  readonly since: number;
  /** The talker's level where the listener is. */
  level: number;
}

/** How many times louder a talker must be to take the seat of another with the same priority: 3 dB. */
const MARGIN = Math.SQRT2;

/** For its first milliseconds a seat yields only to 12 dB, so that nobody is heard for a mere syllable. */
const TENURE = 1000;
const TENURE_MARGIN = 4;

export function vacate(seat: Seat): void {
  for (const seats of [seat.talker.audience, seat.listener.heard]) {
    seats[seats.indexOf(seat)] = seats[seats.length - 1];
    seats.pop();
  }
}

export function vacateAll(seats: Seat[]): void {
  while (seats.length > 0) vacate(seats[0]);
}

/** Gives the listener so many seats, and unseats the weakest of those who no longer fit. */
export function resize(listener: Player, seats: number, now: number): void {
  listener.seats = seats;
  while (listener.heard.length > seats) vacate(outranked(listener.heard, Number.POSITIVE_INFINITY, 0, now) as Seat);
}

/**
 * Seats the talker if the listener has room for another, or has one who has stopped or is clearly outranked.
 * Returns whether that cut somebody off.
 */
export function contend(talker: Player, listener: Player, level: number, now: number): boolean {
  let loser: Seat | undefined;
  if (listener.heard.length >= listener.seats) {
    loser = outranked(listener.heard, talker.priority, level, now);
    if (!loser) return false;
    vacate(loser);
  }
  const seat = { talker, listener, since: now, level };
  talker.audience.push(seat);
  listener.heard.push(seat);
  return loser !== undefined && now < loser.talker.quietAt;
}

/** The weakest of the seats that rank below this priority and level. */
function outranked(seats: readonly Seat[], priority: number, level: number, now: number): Seat | undefined {
  let weakest: Seat | undefined;
  for (const seat of seats) {
    if (now >= seat.talker.quietAt) return seat;
    const defence = seat.level * (now - seat.since < TENURE ? TENURE_MARGIN : MARGIN);
    if (seat.talker.priority < priority || (seat.talker.priority === priority && defence < level)) {
      weakest = seat;
      priority = seat.talker.priority;
      level = defence;
    }
  }
  return weakest;
}
