// All that relays tell each other but speech. It is JSON, and is checked like anything else from a network.
import { checkArray, checkBoolean, checkInteger, checkName, checkNumber } from "../../../platform/addon.ts";
import type { TicketRecord } from "../../link/gateway-types.ts";
import { readRecord } from "../../link/node/gateway/ledger.ts";
import { checkShortName } from "../../link/short-name.ts";
import { checkSettings, type PlayerSettings } from "../settings.ts";

export type SettingName = keyof PlayerSettings;

/** Some of a player's settings. Stamps are in milliseconds since 1970, and the later one wins. */
export interface Facts {
  settings: PlayerSettings;
  stamps: Partial<Record<SettingName, number>>;
  /** When the game last spoke of the player, and last removed them. 0 is never. */
  named: number;
  removed: number;
}

export interface Entry {
  player: string;
  facts?: Facts;
  /** Set if the facts hold every setting that the sender knows. */
  whole?: boolean;
  /** The newest that the sender knows. */
  record?: TicketRecord;
  /** What admitted the player to the sender, or `null` if they are not there. */
  visit?: TicketRecord | null;
}

export interface Contents {
  /** What all relays must have in common. A heartbeat holds only this and `founded`. */
  terms?: string;
  /** When the first relay started whose knowledge the sender has, in milliseconds since 1970. */
  founded?: number;
  entries?: Entry[];
  /** Of the sender's own players, in order. */
  speaking?: [player: string, speaking: boolean][];
  /** For all that the receiver has learned from this time on, by its own clock. */
  ask?: { id: number; since: number };
  answer?: { id: number; part: number; last: boolean };
}

export interface Letter extends Contents {
  from: number;
  /** How many letters the sender has sent to all, so that a lost one shows. */
  count: number;
  /** By the sender's `performance.now()`. */
  time: number;
}

/** A stamp that is further ahead than so many milliseconds would outrank the game for too long. */
const MOST_CLOCK_ERROR = 3_600_000;

const checkStamp = (stamp: unknown): number => checkNumber("stamp", stamp, 0, Date.now() + MOST_CLOCK_ERROR);

function checkFacts(facts: Facts): Facts {
  const settings = checkSettings(facts.settings);
  const stamps: Facts["stamps"] = {};
  for (const name of Object.keys(settings) as SettingName[]) stamps[name] = checkStamp(facts.stamps[name]);
  return { settings, stamps, named: checkStamp(facts.named), removed: checkStamp(facts.removed) };
}

function checkRecord(player: string, value: TicketRecord): TicketRecord {
  const record = readRecord(value);
  if (record?.player !== player) throw new TypeError("a ticket record is malformed");
  checkStamp(record.issuedAt);
  return record;
}

function checkEntry({ player, facts, whole, record, visit }: Entry): Entry {
  if (visit !== undefined && visit !== null) checkName("holder", visit.holder);
  return {
    player: checkShortName("player", player),
    facts: facts === undefined ? facts : checkFacts(facts),
    whole: whole === undefined ? whole : checkBoolean("whole", whole),
    record: record === undefined ? record : checkRecord(player, record),
    visit: visit === undefined || visit === null ? visit : checkRecord(player, visit),
  };
}

function checkLetter(letter: Letter): Letter {
  const { from, count, time, terms, founded, entries = [], speaking = [], ask, answer } = letter;
  const whole = (value: number): number => checkInteger("a number", value, 0, Number.MAX_SAFE_INTEGER);
  return {
    from: whole(from),
    count: whole(count),
    time: checkNumber("time", time, 0),
    terms: terms === undefined ? terms : checkShortName("terms", terms),
    founded: founded === undefined ? founded : checkStamp(founded),
    entries: checkArray("entries", entries).map(checkEntry),
    speaking: checkArray("speaking", speaking).map(([id, on]) => [checkName("id", id), checkBoolean("on", on)]),
    ask: ask === undefined ? ask : { id: whole(ask.id), since: checkNumber("since", ask.since) },
    answer:
      answer === undefined
        ? answer
        : { id: whole(answer.id), part: whole(answer.part), last: checkBoolean("last", answer.last) },
  };
}

const decoder = new TextDecoder("utf-8", { fatal: true });

/** Gives `undefined` for junk. */
export function readLetter(bytes: Uint8Array): Letter | undefined {
  try {
    return checkLetter(JSON.parse(decoder.decode(bytes)));
  } catch {
    return undefined;
  }
}
