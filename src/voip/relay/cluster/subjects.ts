import type { Vector } from "../../../platform/addon.ts";
import { AIM_PROXIMITY } from "../../wire/control.ts";
import type { Player } from "../routing/player.ts";

/** Any change to a subject's or a message's meaning raises it, so that relays of two versions never meet. */
const VERSION = "v2";

/** A cell is this many ranges wide. The excess gives a walking listener's subscriptions time to take hold. */
const RANGES_PER_CELL = 1.25;

/** A voice that would need more cells goes to the whole room. */
const MOST_CELLS = 8;

/** Any text as one word of a subject, with no two alike. It escapes code units, since a name may hold half a pair. */
export function escapeName(name: string): string {
  return name.replace(/[^A-Za-z0-9-]/g, (unit) => `_${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Where each kind of message travels. A listener takes the cells around their own, so a talker mostly needs only one. */
export class Subjects {
  /** What every relay must know. */
  readonly all: string;
  readonly #root: string;
  /** In metres. */
  readonly #cellSize: number;

  /** `range` is the relays' default, in metres. */
  constructor(name: string, range: number) {
    this.#root = `${name}.${VERSION}`;
    this.all = `${this.#root}.all`;
    this.#cellSize = RANGES_PER_CELL * Math.max(1, range);
  }

  relay(id: number): string {
    return `${this.#root}.relay.${id}`;
  }

  /** Who speaks in a room, and where its loudspeakers move. */
  presence(room: string): string {
    return `${this.#root}.presence.${escapeName(room)}`;
  }

  /** Differs when the cell does. */
  cellOf({ x, y, z }: Vector): string {
    return `${this.#indexOf(x)}.${this.#indexOf(y)}.${this.#indexOf(z)}`;
  }

  /** At least one, so that spectators and recordings get a frame that has no route. */
  ofFrame(talker: Player, aim: number): Iterable<string> {
    if (!talker.audible) return [`${this.#root}.muted.${escapeName(talker.roomName)}`];
    const room = this.#speechIn(talker.roomName);
    const subjects = new Set(aim & AIM_PROXIMITY ? this.#inWorld(talker, room) : []);
    for (const name of talker.channelsIn(aim)) subjects.add(`${room}.channel.${escapeName(name)}`);
    return subjects.size > 0 ? subjects : [`${room}.aside`];
  }

  /** All on which something may come that the listener can hear. */
  ofListener({ roomName, deafened, spectator, channels, position }: Player): string[] {
    if (deafened) return [];
    const room = this.#speechIn(roomName);
    if (spectator) return [`${room}.>`];
    const subjects = channels.names.flatMap((name) => (name === null ? [] : `${room}.channel.${escapeName(name)}`));
    if (!position) return subjects;
    const around = [position.x, position.y, position.z].map((metres) => {
      return [-1, 0, 1].map((step) => this.#indexOf(metres) + step);
    });
    return [...subjects, `${room}.far`, ...combine(around).map((cell) => `${room}.cell.${cell}`)];
  }

  /** Every talker of one room or of all, heard or not. */
  ofRecording(room: string | undefined): string[] {
    const word = room === undefined ? "*" : escapeName(room);
    return [`${this.#root}.speech.${word}.>`, `${this.#root}.muted.${word}`];
  }

  #speechIn(room: string): string {
    return `${this.#root}.speech.${escapeName(room)}`;
  }

  #inWorld(talker: Player, room: string): string[] {
    const subjects: string[] = [];
    for (const source of [talker, ...talker.loudspeakers]) {
      if (!source.position || source.range === 0) continue;
      const cells = this.#cellsFor(source.position, source.range);
      if (!cells) return [`${room}.far`];
      for (const cell of cells) subjects.push(`${room}.cell.${cell}`);
    }
    return subjects;
  }

  /** Cells such that each listener in range is in or next to one, or `undefined` if that takes too many. */
  #cellsFor(place: Vector, range: number): string[] | undefined {
    if (range <= this.#cellSize) return [this.cellOf(place)];
    const axes = [place.x, place.y, place.z].map((metres) => {
      const [low, high] = [this.#indexOf(metres - range), this.#indexOf(metres + range)];
      const length = Math.min(MOST_CELLS + 1, Math.ceil((high - low + 1) / 3));
      return Array.from({ length }, (_, step) => low + 1 + 3 * step);
    });
    return axes[0].length * axes[1].length * axes[2].length <= MOST_CELLS ? combine(axes) : undefined;
  }

  /** The world ends in cells without end, so that an index is always written as plain digits. */
  #indexOf(metres: number): number {
    return Math.max(-1e9, Math.min(1e9, Math.floor(metres / this.#cellSize)));
  }
}

function combine([xs, ys, zs]: number[][]): string[] {
  return xs.flatMap((x) => ys.flatMap((y) => zs.map((z) => `${x}.${y}.${z}`)));
}
