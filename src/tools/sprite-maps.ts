// The JSON that audiosprite writes and howler takes.

import * as v from "valibot";

export interface Sprite {
  readonly name: string;
  /** In seconds. */
  readonly start: number;
  readonly end: number;
  readonly loop: boolean;
}

export interface SpriteMap {
  /** As the page that played them had them. */
  readonly files: readonly string[];
  readonly sprites: readonly Sprite[];
}

const paths = v.optional(v.union([v.string(), v.array(v.string())]), []);
const sources = v.object({ resources: paths, urls: paths, src: paths });
/** audiosprite's own, in seconds. */
const jukebox = v.object({
  spritemap: v.record(v.string(), v.object({ start: v.number(), end: v.number(), loop: v.optional(v.unknown()) })),
});
/** A start and a length in milliseconds, and whether it loops. */
const howler = v.object({ sprite: v.record(v.string(), v.looseTuple([v.number(), v.number()])) });
/** What audiosprite writes for CreateJS, in milliseconds. */
const createjs = v.object({
  data: v.object({ audioSprite: v.array(v.object({ id: v.string(), startTime: v.number(), duration: v.number() })) }),
});

/** To the microsecond, which is finer than a frame and hides the rounding of the sum. */
const timed = (name: string, start: number, length: number, loop: unknown): Sprite => ({
  name,
  start: Math.round(start * 1000) / 1e6,
  end: Math.round((start + length) * 1000) / 1e6,
  loop: Boolean(loop),
});

function spritesIn(json: unknown): Sprite[] | undefined {
  if (v.is(jukebox, json))
    return Object.entries(json.spritemap).map(([name, { start, end, loop }]) =>
      timed(name, 1000 * start, 1000 * (end - start), loop),
    );
  if (v.is(howler, json))
    return Object.entries(json.sprite).map(([name, [start, length, loop]]) => timed(name, start, length, loop));
  if (!v.is(createjs, json)) return undefined;
  return json.data.audioSprite.map(({ id, startTime, duration }) => timed(id, startTime, duration, false));
}

/** Gives nothing for any other JSON. */
export function spriteMapOf(json: unknown): SpriteMap | undefined {
  const sprites = spritesIn(json);
  const { success, output } = v.safeParse(sources, json);
  return sprites && { sprites, files: success ? Object.values(output).flat() : [] };
}
