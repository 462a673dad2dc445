import { setTimeout as sleep } from "node:timers/promises";
import { createMixer, type Mixer } from "../index.ts";
import { arrange, loadFiles, mayRing, mixerOptionsFor, type Request, readRequest, SILENCE } from "./arrangement.ts";
import type { Command } from "./command.ts";
import { type Options, on } from "./options.ts";
import {
  clock,
  Display,
  describeFormat,
  meterLines,
  printable,
  progressLine,
  REDRAW_MILLISECONDS,
} from "./terminal.ts";

const OPTIONS = { silent: { reader: on, help: "Show the meters, and use no device" } } satisfies Options;
/** A player has no need of a game's latency, so it starts 64 ms ahead of the device and not 16. */
const BUFFER_FRAMES = 1024;
/** In seconds. It gives the streams time to fill, so that all files start together. */
const LEAD_IN = 0.15;
const INTERRUPT_FADE = 0.3;
/** Longer than the gap between a dry sound and its reverb. */
const REVERB_ONSET = 0.3;

async function perform(mixer: Mixer, request: Request, display: Display, signal: AbortSignal): Promise<void> {
  let failure: string | undefined;
  mixer.on("error", ({ message }) => {
    failure ??= message;
  });
  mixer.on("warning", ({ code, message }) => {
    if (code === "no-device") failure ??= message.replace("The mixer plays silently", "nothing can be played");
    else display.warn(message);
  });
  const sounds = await loadFiles(mixer, request, signal);
  signal.throwIfAborted();
  if (failure) throw new Error(failure);
  for (const sound of request.quiet ? [] : sounds) {
    const facts =
      "duration" in sound ? `${clock(sound.duration)}, ${describeFormat(sound.sampleRate, sound.channels)}` : "a cue";
    console.log(`${printable(sound.name as string)}: ${facts}`);
  }

  let levels: number[] = new Array(mixer.channels).fill(0);
  const onLevels = (latest: number[]): void => {
    levels = latest;
  };
  mixer.master.onEnvelope(onLevels, { attack: 0, release: 0.15 });
  const start = mixer.time + LEAD_IN;
  const { length, ended } = arrange(mixer, sounds, request, start);
  const { duration = Number.POSITIVE_INFINITY } = request;
  let stopAt = start + duration;
  let endedAt = Number.POSITIVE_INFINITY;
  void ended.then((problem) => {
    failure ??= problem;
    endedAt = mixer.time;
  });
  signal.addEventListener("abort", () => {
    mixer.master.volume.to(0, { seconds: INTERRUPT_FADE });
    stopAt = Math.min(stopAt, mixer.time + INTERRUPT_FADE);
  });

  const isOver = (now: number): boolean =>
    now >= stopAt ||
    (mayRing(request) ? now >= endedAt + REVERB_ONSET && Math.max(...levels) < SILENCE : now >= endedAt);
  while (!failure && !isOver(mixer.heardTime)) {
    const progress = progressLine(Math.max(0, mixer.heardTime - start), Math.min(length, duration), display);
    display.draw([...meterLines(levels, display), progress]);
    await sleep(REDRAW_MILLISECONDS);
  }
  if (failure) throw new Error(failure);
  const gaps = mixer.stats.underruns + mixer.stats.starvations;
  if (gaps > 0) display.warn(`the machine did not keep up, and the sound had ${gaps} ${gaps > 1 ? "gaps" : "gap"}`);
}

export const play: Command = {
  summary: "Play files or a bank's cues together, with live meters",
  async run(args, signal) {
    const request = readRequest(args, "tutti play [options] FILE...", OPTIONS);
    if (!request) return;
    const display = new Display(request.quiet);
    const output = request.silent ? "silent" : "default";
    const mixer = await createMixer({ ...mixerOptionsFor(request), bufferFrames: BUFFER_FRAMES, output });
    try {
      await perform(mixer, request, display, signal);
    } finally {
      display.clear();
      await mixer.close();
    }
  },
};
