// What each storage holds of a game's short sounds, and how much it changes them.
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { createOfflineMixer, decode, type LoadOptions } from "tutti-audio";
import { available, sharedPath } from "../test/support/requirements.ts";
import { median } from "./support/race.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";
import { meanProduct } from "./support/signals.ts";

const FILES = 200;
const BLOCK_SECONDS = 128 / 44100;
const STORAGES: Record<string, LoadOptions> = {
  float32: { storage: "float32" },
  "the default": {},
  compressed: { storage: "compressed" },
};

/** Equal files would be held once, so each copy has a pitch of its own. */
function makeFiles(): Uint8Array[] {
  const names = readdirSync(sharedPath("scene")).filter((name) => /^(sfx|loop|ui)-/.test(name));
  return Array.from({ length: FILES }, (_, i) => {
    const filter = `aresample=44100,asetrate=${40000 + 40 * i},aresample=44100`;
    const input = ["-nostdin", "-v", "error", "-i", sharedPath("scene", names[i % names.length])];
    return execFileSync("ffmpeg", [...input, "-t", "4", "-af", filter, "-c:a", "libvorbis", "-f", "ogg", "-"]);
  });
}

async function measure(files: readonly Uint8Array[], options: LoadOptions) {
  const mixer = await createOfflineMixer({ sampleRate: 44100, limiter: false });
  await mixer.render(32 * BLOCK_SECONDS);
  const [before, began] = [mixer.stats.memory, performance.now()];
  const sounds = await Promise.all(files.map((file) => mixer.load(new Uint8Array(file), options)));
  const milliseconds = performance.now() - began;
  const errors: number[] = [];
  for (const [i, sound] of sounds.entries()) {
    const wanted = (await decode(new Uint8Array(files[i]))).buffer.getChannelData(0);
    // On the left, a mono sound has a gain of 1, as each side of a stereo one has.
    mixer.play(sound, sound.channels === 1 ? { pan: -1 } : {});
    const heard = (await mixer.render(Math.ceil(wanted.length / 128 + 1) * BLOCK_SECONDS)).getChannelData(0);
    const error = wanted.map((sample, frame) => heard[frame] - sample);
    errors.push(10 * Math.log10(meanProduct(error, error) / meanProduct(wanted, wanted)));
  }
  const bytes = mixer.stats.memory - before;
  await mixer.close();
  return { bytes, milliseconds, errors };
}

if (available("shared", "ffmpeg")) {
  const files = makeFiles();
  const onDisk = files.reduce((sum, { length }) => sum + length, 0);
  printHeading(`memory: ${FILES} short Ogg files, ${(onDisk / 1e6).toFixed(1)} MB on disk.`);
  const rows = [["Storage", "MB", "load ms", "median error dB", "worst error dB"]];
  const held: number[] = [];
  for (const [name, options] of Object.entries(STORAGES)) {
    const { bytes, milliseconds, errors } = await measure(files, options);
    held.push(bytes);
    const figures = [milliseconds, median(errors), Math.max(...errors)].map((figure) => figure.toFixed(0));
    rows.push([name, (bytes / 1e6).toFixed(1), ...figures]);
  }
  printTable(rows);
  const [usual, compressed] = held.slice(1).map((bytes) => bytes / held[0]);
  // Each page of integers has one word more, for its scale.
  printGoal("The default holds half of what floats do", usual < 0.501, usual.toFixed(3));
  printGoal("Compressed holds a sixth", compressed <= 1 / 6, `1 / ${(1 / compressed).toFixed(1)}`);
}
