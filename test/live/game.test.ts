import { join } from "node:path";
import { createServer } from "vite";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { TEMPO } from "../../examples/game/rules.ts";
import { launchChromium, openPage, PROJECT } from "../support/browser.ts";
import { until } from "../support/deadline.ts";
import { likeness } from "../support/likeness.ts";
import { releaseTest } from "../support/release.ts";
import { available } from "../support/requirements.ts";
import { peak, rms } from "../support/signals.ts";

const BEAT = 60 / TEMPO;

describe.runIf(available("chromium"))("the game", () => {
  let [browser, server, page] = [null, null, null];
  let rate = 0;

  const untilBeat = (beat) => page.waitForFunction((beat) => currentGame().soundtrack.clock.position >= beat, beat);
  const letPlay = async (seconds) =>
    page.waitForFunction((end) => mixer.heardTime >= end, seconds + (await page.evaluate(() => mixer.time)));
  const slide = (name, value) => page.getByRole("slider", { name }).fill(`${value}`);
  const button = (name) => page.getByRole("button", { name });

  /** What a submix plays while `during` runs: its channels, and the mixer's frame at which they begin. */
  async function hear(submix: string, during) {
    const started = page.evaluate(async (submix) => {
      const tape = { channels: [[], []] };
      globalThis.tape = tape;
      await new Promise((started) => {
        tape.stop = mixer.submix(submix).onBuffer((buffer, frame) => {
          tape.first ??= frame;
          for (const [i, channel] of tape.channels.entries()) channel.push(buffer.getChannelData(i).slice());
          started();
        });
      });
    }, submix);
    await until(started);
    await during();
    const { first, channels } = await page.evaluate(async () => {
      tape.stop();
      const bytes = tape.channels.map(async (pieces) => new Uint8Array(await new Blob(pieces).arrayBuffer()));
      return { first: tape.first, channels: await Promise.all(bytes) };
    });
    const [left, right] = channels.map((bytes) => new Float32Array(bytes.slice().buffer));
    return { first, left, right };
  }

  /** Starts a round from the menu, in which nothing hurts, and keeps its beats. */
  async function newGame() {
    await page.evaluate(() => {
      const onStart = () => {
        const { round, soundtrack } = currentGame();
        round.lastHit = Number.POSITIVE_INFINITY;
        globalThis.beats = [];
        soundtrack.clock.onBeat((beat) => beats.push(beat));
      };
      document.querySelector("#start").addEventListener("click", onStart, { once: true });
    });
    await button("New game").press("Enter");
  }

  async function unlock() {
    await page.waitForSelector("#start:focus");
    await page.keyboard.press("Tab");
    await page.waitForFunction(() => mixer.state === "running");
  }

  const strike = () =>
    page.evaluate(() => {
      const { round } = currentGame();
      round.lastHit = Number.NEGATIVE_INFINITY;
      round.drones.add({ ...round.player });
    });

  async function pause() {
    await page.keyboard.press("Escape");
    await page.getByRole("heading", { name: "Paused" }).waitFor();
  }

  beforeAll(async () => {
    const root = join(PROJECT, "examples/game");
    server = await createServer({ root, logLevel: "error", server: { host: "127.0.0.1", port: 0, watch: null } });
    await server.listen();
    browser = await launchChromium({ needsGesture: true });
    page = await openPage(browser, server.resolvedUrls.local[0]);
    page.on("console", (line) => line.text().startsWith("Tutti") && page.errors.push(line.text()));
    await page.setViewportSize({ width: 640, height: 600 });
    await unlock();
    rate = await page.evaluate(() => mixer.sampleRate);
  });
  afterEach(async () => {
    if (!(await page.isVisible("#menu"))) await pause();
    for (const name of ["Volume", "Music", "Effects"]) await slide(name, 100);
    expect(page.errors.splice(0)).toEqual([]);
  });
  afterAll(async () => {
    await browser?.close();
    await server?.close();
  });

  test("each kick lands on its beat's frame, before a pause and after it", async () => {
    const { first, left } = await hear("band", async () => {
      await newGame();
      // From within the page, so that a slow test can't miss the beats that are measured.
      await page.waitForFunction(
        () =>
          currentGame().soundtrack.clock.position > 2.3 &&
          dispatchEvent(new KeyboardEvent("keydown", { code: "Escape" })),
      );
      await letPlay(0.7);
      await button("Resume").press("Enter");
      await page.waitForFunction(() => beats.length > 7);
    });
    const beats = (await page.evaluate(() => beats)).slice(0, 7);
    const frames = beats.map(({ time }) => Math.round(time * rate) - first);
    const gaps = frames.slice(1).map((frame, i) => frame - frames[i]);
    const [longest, ...others] = gaps.sort((a, b) => b - a);
    expect(longest / rate).toBeGreaterThan(BEAT + 0.65);
    for (const gap of others) expect(Math.abs(gap - BEAT * rate)).toBeLessThanOrEqual(1);

    // Nothing sounds before the first kick, so that one shows what to look for.
    const onset = left.findIndex((x) => x !== 0);
    expect(onset - frames[0]).toBeGreaterThanOrEqual(0);
    expect(onset - frames[0]).toBeLessThan(8);
    const kick = left.subarray(frames[0], frames[0] + 0.02 * rate);
    // A pause within a kick would cut it, and that is the beat before the longest gap.
    for (const frame of frames.filter((frame, i) => frames[i + 1] - frame !== longest)) {
      const scores = Array.from({ length: 201 }, (_, lag) => likeness(left, kick, frame + lag - 100));
      expect(Math.max(...scores)).toBeGreaterThan(0.95);
      expect(Math.abs(scores.indexOf(Math.max(...scores)) - 100)).toBeLessThanOrEqual(2);
    }
  });

  test("the score rises with danger", async () => {
    await newGame();
    await untilBeat(1);
    const heard = page.evaluate(async () => {
      currentGame().round.shields = 1;
      // The first bar line may come before the game's next frame.
      let lines = 0;
      await new Promise((resolve) => currentGame().soundtrack.clock.onBar(() => ++lines === 2 && resolve()));
      return (await mixer.inspect()).voices.flatMap(({ name, virtual }) => (virtual ? [] : name));
    });
    expect(await until(heard)).toEqual(expect.arrayContaining(["groove", "backbeat", "arpeggio"]));
  });

  releaseTest("a pause silences the world and holds the game, and the menu is still heard", async () => {
    await newGame();
    expect(rms((await hear("master", () => untilBeat(3))).left)).toBeGreaterThan(0.02);
    await pause();
    const state = () => page.evaluate(() => [currentGame().soundtrack.clock.position, ...currentGame().round.drones]);
    // The reverb rings out first.
    await letPlay(2);
    const before = await state();
    expect(peak((await hear("master", () => letPlay(2 * BEAT))).left)).toBeLessThan(1e-3);
    const menu = await hear("master", () => page.keyboard.press("Tab").then(() => letPlay(0.3)));
    expect(peak(menu.left)).toBeGreaterThan(0.02);
    expect(await state()).toEqual(before);
  });

  releaseTest("the sliders set the levels of the music and of everything", async () => {
    async function loudestKick() {
      await newGame();
      // The round before has faded out by then.
      await untilBeat(0.6);
      const { left } = await hear("band", () => letPlay(2.2 * BEAT));
      await pause();
      return peak(left);
    }
    const full = await loudestKick();
    await slide("Music", 50);
    expect((await loudestKick()) / full).toBeCloseTo(1 / 4, 1);
    await slide("Volume", 50);
    expect((4 * (await loudestKick())) / full).toBeCloseTo(1 / 4, 1);
  });

  releaseTest("a drone hums from its own side, as loud as the slider for effects says", async () => {
    await slide("Music", 0);
    await newGame();
    /** With the game's own steps stopped, and one drone at `x`. */
    async function hum(x) {
      await page.evaluate((x) => {
        const { round } = currentGame();
        round.advance = () => {};
        globalThis.drone ??= { x, y: 0, z: 0 };
        Object.assign(drone, { x: round.player.x + x, z: round.player.z });
        for (const other of round.drones) if (other !== drone) round.drones.delete(other);
        round.drones.add(drone);
        requestAnimationFrame(() => Object.assign(globalThis, { drawn: x }));
        globalThis.drawn = undefined;
      }, x);
      await page.waitForFunction(() => drawn);
      await letPlay(1.2);
      const { left, right } = await hear("master", () => letPlay(0.3));
      return [rms(left), rms(right)];
    }
    const [near, far] = await hum(-3);
    expect(near).toBeGreaterThan(Math.max(0.01, 2 * far));
    const [left, right] = await hum(3);
    expect(right).toBeGreaterThan(2 * left);
    await pause();
    await slide("Effects", 50);
    await button("Resume").press("Enter");
    expect((await hum(3))[1] / right).toBeCloseTo(1 / 4, 1);
  });

  releaseTest("a hit makes the music stutter for a beat and a half, and the last one ends the game", async () => {
    await newGame();
    await untilBeat(1);
    const { left } = await hear("band", async () => {
      await letPlay(BEAT);
      await strike();
      await page.locator("#shields", { hasText: "2" }).waitFor();
      await letPlay(2.4 * BEAT);
    });
    const slice = Math.round((BEAT / 6) * rate);
    let repeats = 0;
    for (let i = slice; i < left.length; i++)
      if (left[i] !== 0 && Math.abs(left[i] / left[i - slice] - 1) < 1e-4) repeats++;
    expect(repeats / rate / BEAT).toBeGreaterThan(1);
    expect(repeats / rate / BEAT).toBeLessThan(2);

    await page.evaluate(() => Object.assign(currentGame().round, { shields: 1 }) && undefined);
    await strike();
    await page.getByRole("heading", { name: "Game over" }).waitFor();
    await page.waitForFunction(() => mixer.stats.voices + mixer.stats.virtualVoices === 0);
  });

  test("a pause just after a hit ends the stutter with the music", async () => {
    await newGame();
    await untilBeat(1);
    let pausedBy = 0;
    const { first, left } = await hear("band", async () => {
      await strike();
      await page.waitForFunction(
        () => currentGame().round.shields < 3 && dispatchEvent(new KeyboardEvent("keydown", { code: "Escape" })),
      );
      // The renderer has had the pause by the time that it answers.
      pausedBy = await until(page.evaluate(() => mixer.inspect().then(() => mixer.time)));
      await letPlay(0.5);
    });
    const afterwards = left.subarray(Math.round((pausedBy + 0.15) * rate) - first);
    expect(afterwards.length).toBeGreaterThan(0.1 * rate);
    expect(peak(afterwards)).toBeLessThan(1e-6);
  });

  test.each([
    ["Back", () => page.goto("about:blank").then(() => page.goBack())],
    ["a reload", () => page.reload()],
  ])("after %s the settings are kept, and are in force", async (_, leaveAndReturn) => {
    const headphones = page.getByRole("checkbox", { name: "Headphones" });
    await headphones.check();
    await slide("Music", 50);
    await leaveAndReturn();
    await unlock();
    expect(await headphones.isChecked()).toBe(true);
    expect(await page.getByRole("slider", { name: "Music" }).inputValue()).toBe("50");
    expect(await page.evaluate(() => mixer.soundClass("music").volume.value)).toBe(0.25);
    // Panning gives the left ear nothing of a sound on the right, and a head lets some of it round.
    await page.evaluate(() => void mixer.play({ type: "noise" }, { submix: "band", position: { x: 1, y: 0, z: 0 } }));
    await until(async () => rms((await hear("band", () => letPlay(0.1))).left) > 0.01);
    await headphones.uncheck();
    await until(async () => rms((await hear("band", () => letPlay(0.1))).left) < 1e-4);
  });
});
