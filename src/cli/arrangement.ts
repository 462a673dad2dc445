import { statSync } from "node:fs";
import { reverb } from "../effects.ts";
import { db, type Mixer, type Sound } from "../index.ts";
import { clock } from "./gauges.ts";
import type { FileRequest, Request } from "./request.ts";

/** A reverb's tail is over once it is below this. */
export const SILENCE = db(-80);
/** A mixer has room for only so many streams, so beyond these the smallest files are held in memory. */
const MOST_STREAMS = 48;
/** Takes the click out of a cut. */
const SHORTEST_FADE = 0.02;

/** Files that have been scheduled. Times are seconds from the start of the mix. */
export interface Arrangement {
  /** By the files' headers, which may only be estimates. Infinite if they loop. */
  readonly length: number;
  /** Resolves after the last file. It never rejects, and gives the first file that did not play through. */
  readonly ended: Promise<string | undefined>;
}

function sizeOf(name: string): number {
  try {
    return statSync(name).size;
  } catch {
    // A URL, or a file whose load will say what is wrong.
    return Number.MAX_SAFE_INTEGER;
  }
}

/** In turn, so that the error is always that of the first bad file. */
export async function loadFiles(mixer: Mixer, files: readonly FileRequest[], signal: AbortSignal): Promise<Sound[]> {
  const bySize = files.map((file) => ({ file, size: sizeOf(file.name) })).sort((a, b) => b.size - a.size);
  const streamed = new Set(bySize.slice(0, MOST_STREAMS).map(({ file }) => file));
  const sounds: Sound[] = [];
  for (const file of files) {
    const sound = await mixer.load(file.name, { stream: streamed.has(file), signal });
    if (file.skip && file.skip >= sound.duration) {
      throw new Error(`${file.name}: --skip passes its end, at ${clock(sound.duration)}`);
    }
    sounds.push(sound);
  }
  return sounds;
}

/** `start` is in `mixer.time`. */
export function arrange(mixer: Mixer, sounds: readonly Sound[], request: Request, start: number): Arrangement {
  const { files, volume = 1, loop = false, wet = 0.3, duration } = request;
  const all = mixer.createSubmix({ volume });
  const room = request.reverb && reverb({ preset: request.reverb, mix: 1 });
  const sends = room ? [{ to: mixer.createSubmix({ parent: all, effects: [room] }), volume: wet }] : [];
  if (duration !== undefined) {
    const seconds = Math.max(request["fade-out"] ?? 0, Math.min(SHORTEST_FADE, duration / 2));
    all.volume.to(0, { at: start + duration - seconds, seconds });
  }
  let length = loop ? Number.POSITIVE_INFINITY : 0;
  const endings = files.map(({ name, gain = 1, pan = 0, pitch = 1, at = 0, skip = 0 }, index) => {
    length = Math.max(length, at + (sounds[index].duration - skip) / pitch);
    const options = { volume: gain, pan, pitch, at: start + at, offset: skip, loop, submix: all, sends };
    const { ended } = mixer.play(sounds[index], options);
    return ended.then((reason) =>
      reason === "finished" ? undefined : `${name}: it did not play to its end (${reason})`,
    );
  });
  return { length, ended: Promise.all(endings).then((problems) => problems.find(Boolean)) };
}
