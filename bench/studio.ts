// The battle in real time, with each view of the studio open in Chromium and with none. Then a table of 10,000 voices.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { chromium, type Page } from "playwright-core";
import { createMixer, type Mixer } from "tutti-audio";
import { connectStudio } from "tutti-audio/studio";
import { FRAME_RATE, playFrame } from "./battle/scene.ts";
import { BATTLE_OPTIONS, checkAllAreReal, startBattle } from "./battle/tutti.ts";
import { loadClips } from "./crowd/mixer.ts";
import { findChromium, QUIET } from "./support/chromium.ts";
import { median, unlessMissing } from "./support/race.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";

const VIEWS = ["mixer", "voices", "map", "timeline"];
const ROUNDS = 4;
/** As long as the mixer view's round of profiles. */
const LAP_SECONDS = 3;
const CROWD = 10_000;

/** By thread, in nanoseconds. A clock would count the time for which Chromium has the core. */
const cpuTimes = (): Map<string, number> =>
  new Map(
    readdirSync("/proc/self/task").map((id) => [
      id,
      Number.parseInt(readFileSync(`/proc/self/task/${id}/schedstat`, "utf8"), 10),
    ]),
  );

/** The shares of a core that the render thread, which is the busiest, and the game's thread take. */
async function lap(mixer: Mixer): Promise<number[]> {
  const [before, from] = [cpuTimes(), mixer.time];
  await sleep(1000 * LAP_SECONDS);
  const shares = new Map(
    Array.from(cpuTimes(), ([id, time]) => [id, (time - (before.get(id) ?? 0)) / 1e9 / (mixer.time - from)]),
  );
  const game = shares.get(String(process.pid)) as number;
  shares.delete(String(process.pid));
  return [Math.max(...shares.values()), game];
}

async function measureBattle(page: Page, url: URL): Promise<void> {
  const mixer = await createMixer({ ...BATTLE_OPTIONS, output: "silent" });
  const field = await startBattle(mixer);
  connectStudio(mixer, { port: Number(url.port) });
  let frame = 0;
  const timer = setInterval(() => playFrame(field, frame++), 1000 / FRAME_RATE);
  const laps = new Map<string, number[][]>(["closed", ...VIEWS].map((view) => [view, []]));
  // Round 0 warms the compilers up.
  for (let round = 0; round <= ROUNDS; round++) {
    for (const [view, own] of laps) {
      await page.goto("about:blank");
      if (view === "closed") await sleep(2000);
      else await page.goto(`${url}#${view}`).then(() => page.waitForSelector(".status"));
      if (view === "voices") await page.locator("tbody tr").first().dispatchEvent("pointerdown");
      const shares = await lap(mixer);
      if (round > 0) own.push(shares);
    }
  }
  checkAllAreReal(mixer);
  clearInterval(timer);
  await mixer.close();
  const usual = Array.from(laps.values(), (own) => [0, 1].map((thread) => median(own.map((each) => each[thread]))));
  printTable([
    ["Studio", "render thread", "game's thread"],
    ...[...laps.keys()].map((view, i) => [view, ...usual[i].map((share) => `${(100 * share).toFixed(1)}%`)]),
  ]);
  const rise = Math.max(...usual.slice(1).map(([render]) => render)) / usual[0][0] - 1;
  printGoal("No view adds 10% to the render thread's cost", rise < 0.1, `${(100 * rise).toFixed(1)}%`);
}

async function measureTable(page: Page, url: URL): Promise<void> {
  const mixer = await createMixer({ output: "silent" });
  const [clip] = await loadClips(mixer);
  for (let i = 0; i < CROWD; i++) mixer.play(clip, { loop: true, position: { x: i % 100, y: 0, z: i / 100 } });
  connectStudio(mixer, { port: Number(url.port) });
  await page.goto("about:blank");
  await page.goto(`${url}#voices`);
  await page.locator("[data-figure=Listed]", { hasText: String(CROWD) }).waitFor();
  const frames: number[] = await page.evaluate(`(async () => {
    const times = [await new Promise(requestAnimationFrame)];
    while (times.length <= 300) {
      document.querySelector(".scroller").scrollTop += 20;
      times.push(await new Promise(requestAnimationFrame));
    }
    return times.slice(1).map((time, i) => time - times[i]).sort((a, b) => a - b);
  })()`);
  await mixer.close();
  const [usual, rare] = [0.5, 0.95].map((share) => frames[Math.floor(share * frames.length)].toFixed(0));
  console.log(`Scrolling through ${CROWD} voices, a frame takes ${usual} ms, and one in twenty ${rare} ms or more.`);
}

printHeading("studio: shares of a core, as the medians of laps that take turns.");
const executablePath = await unlessMissing("Chromium", async () => findChromium());
if (executablePath) {
  const cli = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
  const server = spawn(process.execPath, [cli, "studio", "--port", "0"], { stdio: ["ignore", "pipe", "inherit"] });
  const url = new URL(/http\S+/.exec((await once(server.stdout, "data"))[0])?.[0] as string);
  const browser = await chromium.launch({ executablePath, args: QUIET });
  try {
    const page = await browser.newPage();
    await measureBattle(page, url);
    await measureTable(page, url);
  } finally {
    server.kill();
    await browser.close();
  }
}
