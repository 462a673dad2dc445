import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { createMixer, encodeWav } from "tutti-audio";
import type { Probe } from "./loading/probe.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";
import { audioOf, RATE, whiteNoise } from "./support/signals.ts";

/** Ten times the sound may cost this many times as much. Quadratic growth would give 100. */
const LINEAR = 15;
const MB = 1e6;
const PROBE = fileURLToPath(new URL("./loading/probe.ts", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "tutti-bench-"));
const second = whiteNoise(RATE, 0.2, 1);
const megabytes = (bytes: number): string => `${(bytes / MB).toFixed(1)} MB`;

function writeWav(seconds: number): string {
  const samples = new Float32Array(seconds * RATE);
  for (let at = 0; at < samples.length; at += RATE) samples.set(second, at);
  const path = join(folder, `${seconds}.wav`);
  writeFileSync(path, encodeWav(audioOf([samples, samples]), { format: "int16" }));
  return path;
}

function toVorbis(wav: string): string | undefined {
  const { status } = spawnSync("ffmpeg", ["-nostdin", "-i", wav, "-c:a", "libvorbis", `${wav}.ogg`], {
    stdio: "ignore",
  });
  return status === 0 ? `${wav}.ogg` : undefined;
}

async function loadWhilePlaying(file: string): Promise<void> {
  const mixer = await createMixer({ output: "silent" });
  try {
    const clip = await mixer.load(audioOf([second]));
    for (let v = 0; v < 32; v++) mixer.play(clip, { loop: true, volume: 0.1, pitch: 0.8 + v / 64 });
    await sleep(1000);
    const [before, began] = [mixer.stats.underruns, performance.now()];
    await mixer.load(file);
    const took = performance.now() - began;
    await sleep(200);
    const during = mixer.stats.underruns - before;
    // Underruns in as long a time with no load are the machine's.
    await sleep(took + 200);
    const idle = mixer.stats.underruns - before - during;
    const measured = `${during} in ${took.toFixed(0)} ms, and ${idle} in the same time without loading`;
    printGoal(`Loading ${megabytes(statSync(file).size)} beside 32 voices causes no underrun`, during === 0, measured);
  } finally {
    await mixer.close();
  }
}

function compare(format: string, [short, oneMinute, tenMinutes]: string[]): void {
  const probe = (mode: string, file: string): Probe =>
    JSON.parse(execFileSync(process.execPath, [...process.execArgv, PROBE, mode, short, file], { encoding: "utf8" }));
  const [one, ten, streamed] = [probe("whole", oneMinute), probe("whole", tenMinutes), probe("stream", tenMinutes)];
  const rows = Object.entries({ "1 minute": one, "10 minutes": ten, "10 minutes, streamed": streamed }).map(
    ([name, { milliseconds, seconds, heldBytes, grownBytes }]) => {
      return [
        name,
        `${seconds.toFixed(0)} s`,
        `${milliseconds.toFixed(0)} ms`,
        ...[heldBytes, grownBytes].map(megabytes),
      ];
    },
  );
  console.log();
  printTable([[format, "length", "load", "the mixer holds", "the process grew"], ...rows]);
  for (const [what, key] of [
    ["Load time", "milliseconds"],
    ["Peak memory", "grownBytes"],
  ] as const) {
    const ratio = ten[key] / one[key];
    printGoal(`${what} grows linearly`, ratio < LINEAR, `${ratio.toFixed(1)} times for 10 times the sound`);
  }
  const peak = ten.grownBytes / ten.heldBytes;
  printGoal("The peak is at most 1.3 times what the sound then holds", peak <= 1.3, peak.toFixed(2));
  const held = Math.max(streamed.grownBytes, streamed.heldBytes);
  printGoal("A stream holds under 4 MB", held < 4 * MB, megabytes(held));
  const { size } = statSync(tenMinutes);
  const { readBytes } = streamed;
  if (readBytes === undefined) console.log("Skipped the count of bytes read: this system does not give it");
  else
    printGoal(
      "It starts on a small part of its file",
      readBytes < size / 4,
      `${megabytes(readBytes)} of ${megabytes(size)}`,
    );
}

printHeading("loading: long stereo files at 48 kHz, whole and streamed.");
try {
  await loadWhilePlaying(writeWav(Math.ceil((50 * MB) / (4 * RATE))));
  const wavs = [4, 60, 600].map(writeWav);
  compare("16-bit WAV", wavs);
  const oggs = wavs.flatMap((wav) => toVorbis(wav) ?? []);
  if (oggs.length === wavs.length) compare("Ogg Vorbis", oggs);
  else console.log("Skipped Ogg Vorbis: it needs ffmpeg with libvorbis on the PATH");
} finally {
  rmSync(folder, { recursive: true, force: true });
}
