import { Random } from "../../src/dsp/random.ts";

/** None is a wait that the test could outlast, so whatever is scheduled by one never comes, or comes at once. */
const WILD_NUMBERS = [
  NaN,
  Infinity,
  -Infinity,
  0,
  -0,
  -1,
  5e-324,
  1e-40,
  2 ** 31,
  2 ** 32 + 0.5,
  1e15,
  1e300,
  1.7e308,
  -1.7e308,
];
const WRONG_KINDS = [undefined, null, null, "", "nonsense", true, 1, {}, [], () => {}];

const isPlain = (value) => Array.isArray(value) || (value && Object.getPrototypeOf(value) === Object.prototype);

/** The seeded choices of one step. */
export class Dice {
  #random = new Random();

  constructor(seed: number) {
    this.#random.seed(seed);
  }

  chance = (share: number) => this.#random.next() < share;
  between = (low: number, high: number) => low + (high - low) * this.#random.next();
  whole = (low: number, high: number) => Math.floor(this.between(low, high + 1));
  pick = (...choices) => choices[this.whole(0, choices.length - 1)];
  list = (least: number, most: number, make) => Array.from({ length: this.whole(least, most) }, (_, i) => make(i));

  /** Within a range, and often at one of its ends. */
  within = (low: number, high: number, usual = this.between(low, high)) =>
    this.chance(0.15) ? this.pick(low, high) : usual;

  /** An object with about `share` of the fields, each from its own function. */
  some(makers: Record<string, () => unknown>, share = 0.3) {
    const chosen = Object.entries(makers).filter(() => this.chance(share));
    return Object.fromEntries(chosen.map(([key, make]) => [key, make()]));
  }

  /** Puts a wild number, or something of the wrong kind, in one place within `values`. It leaves handles and definitions whole. */
  spoil(values: unknown[], isHandle) {
    const placesIn = (owner) =>
      Object.entries(owner).flatMap(([key, value]) => [
        [owner, key],
        ...(isPlain(value) && !isHandle(value) ? placesIn(value) : []),
      ]);
    const places = placesIn(values);
    const numbers = places.filter(([owner, key]) => typeof owner[key] === "number");
    const wildNumber = numbers.length > 0 && this.chance(0.65);
    const [owner, key] = this.pick(...(wildNumber ? numbers : places)) ?? [values, 0];
    const value = this.pick(...(wildNumber ? WILD_NUMBERS : WRONG_KINDS));
    owner[key] = isPlain(value) ? structuredClone(value) : value;
  }
}
