// `probe.ts whole|stream SHORT FILE` measures one load in a fresh process, and prints a `Probe` as JSON. The short file
// goes first, so that threads and decoders are running already.
import { existsSync, readFileSync } from "node:fs";
import { createOfflineMixer } from "tutti-audio";

export interface Probe {
  /** Until it can be played. */
  milliseconds: number;
  /** Of sound. */
  seconds: number;
  /** What the process has grown by, all threads together: at its peak for a whole load, and for each stream. */
  grownBytes: number;
  /** By `mixer.stats`. */
  heldBytes: number;
  /** Before the first sound, where the system tells. */
  readBytes?: number;
}

/** Enough that their growth stands out from the process's own. */
const STREAMS = 32;
const IO = "/proc/self/io";
const bytesRead = (): number =>
  Number(existsSync(IO) ? readFileSync(IO, "utf8").match(/rchar: (\d+)/)?.[1] : Number.NaN);

const [mode, short, file] = process.argv.slice(2);
const stream = mode === "stream";
const mixer = await createOfflineMixer();
mixer.play(await mixer.load(short, { stream }));
await mixer.render(3);

const memory = () => ({ rss: process.memoryUsage.rss(), held: mixer.stats.memory });
let before = memory();
// Sampled, since the system's own peak counts the parent process too.
let peakRss = 0;
const sampler = setInterval(() => {
  peakRss = Math.max(peakRss, memory().rss);
}, 2);

const [readBefore, began] = [bytesRead(), performance.now()];
const sound = await mixer.load(file, { stream });
const milliseconds = performance.now() - began;
clearInterval(sampler);
mixer.play(sound);
if (!(await mixer.render(0.1)).getChannelData(0).some((x) => Math.abs(x) > 0.01)) throw new Error(`${file} is silent`);
const readBytes = bytesRead() - readBefore || undefined;

async function addStreams(count: number): Promise<void> {
  for (let copy = 0; copy < count; copy++) mixer.play(await mixer.load(file, { stream }), { offset: 15 * copy });
  for (let piece = 0; piece < 30; piece++) await mixer.render(0.1);
}

if (stream) {
  // The heaps grow to their working size under the first batch, so the second shows what one more stream costs.
  await addStreams(STREAMS / 2);
  before = memory();
  await addStreams(STREAMS);
}
const copies = stream ? STREAMS : 1;
const grownBytes = (Math.max(peakRss, memory().rss) - before.rss) / copies;
const heldBytes = (memory().held - before.held) / copies;
await mixer.close();
console.log(
  JSON.stringify({ milliseconds, seconds: sound.duration, grownBytes, heldBytes, readBytes } satisfies Probe),
);
