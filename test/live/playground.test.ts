import { readFileSync } from "node:fs";
import { join } from "node:path";
import { decode, encodeWav } from "tutti-audio";
import { createServer } from "vite";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { launchChromium, PROJECT } from "../support/browser.ts";
import { until } from "../support/deadline.ts";
import { audioOf } from "../support/mixing.ts";
import { releaseTest } from "../support/release.ts";
import { available } from "../support/requirements.ts";
import { decibels, frequencyOf, rms, sine } from "../support/signals.ts";

const HTML_NAME = '<img src=x onerror="document.title=1">.wav';
const TONE = encodeWav(audioOf(sine(500, 1)));

const treble = (samples) => rms(samples.subarray(1).map((x, i) => x - samples[i]));
const correlation = ([a, b]) => a.reduce((sum, x, i) => sum + x * b[i], 0) / a.length / rms(a) / rms(b);

describe.runIf(available("chromium"))("the browser examples", () => {
  let browser = null;
  let server = null;
  let page = null;
  const errors = [];
  beforeAll(async () => {
    browser = await launchChromium({ needsGesture: true, args: ["--enable-unsafe-swiftshader"] });
  });
  afterAll(() => browser?.close());
  afterEach(() => expect(errors.splice(0)).toEqual([]));

  async function serveExample(name) {
    const root = join(PROJECT, "examples", name);
    server = await createServer({ root, logLevel: "error", server: { host: "127.0.0.1", port: 0, watch: null } });
    await server.listen();
    page = await browser.newPage();
    page.on("pageerror", (error) => errors.push(error.message));
    return server.resolvedUrls.local[0];
  }

  async function closeExample() {
    await page?.close();
    await server?.close();
  }

  describe("the playground", () => {
    const control = (name) => page.getByLabel(name, { exact: true });
    const button = (name) => page.getByRole("button", { name, exact: true });
    const figure = async (id) => Number.parseFloat(await page.textContent(`#${id}`));
    const message = (text) => page.getByRole("status").filter({ hasText: text }).textContent();
    const toggle = (name) => page.getByRole("checkbox", { name, exact: true }).press("Space");
    const marker = (name) => page.getByRole("application", { name, exact: true });

    const row = (name) => page.getByRole("row").filter({ hasText: name });
    const gainOf = async (name) => Number.parseFloat(await row(name).getByRole("cell").last().textContent());

    async function letPlay(seconds) {
      const end = (await figure("time")) + seconds;
      await page.waitForFunction((end) => Number.parseFloat(document.querySelector("#time").textContent) >= end, end);
    }

    /** The channels of a downloaded recording, which starts once changes have settled. */
    async function record(during = () => letPlay(0.4)) {
      await letPlay(0.8);
      await page.press("#record", "Enter");
      await during();
      await page.press("#record", "Enter");
      await page.waitForSelector("#download");
      const [download] = await Promise.all([page.waitForEvent("download"), page.press("#download", "Enter")]);
      const { buffer } = await decode(readFileSync(await download.path()));
      return [buffer.getChannelData(0), buffer.getChannelData(1)];
    }

    async function drag(name, x, z) {
      const map = page.locator("#map");
      const { width, height } = await map.boundingBox();
      await marker(name).dragTo(map, { targetPosition: { x: (x / 44 + 0.5) * width, y: (z / 24 + 0.5) * height } });
      expect(await marker(name).textContent()).toContain(`x ${x}, z ${z}`);
    }

    beforeAll(async () => {
      const url = await serveExample("playground");
      // Playwright's queries count as gestures, so the page itself says when it is ready.
      await page.addInitScript(() => addEventListener("focusin", ({ target }) => console.info(`focus ${target.id}`)));
      await Promise.all([page.waitForEvent("console", (line) => line.text() === "focus unlock"), page.goto(url)]);
    });
    afterAll(closeExample);

    test("is locked until a key is pressed, and then plays", async () => {
      expect(await page.textContent("#state")).toContain("locked · worklet");
      await page.keyboard.press("Enter");
      await page.waitForSelector("#locked", { state: "hidden" });
      await page.waitForSelector(".listener:focus");
      await letPlay(0.5);
      expect(await figure("real")).toBe(4);
      expect(Number(await control("master level").getAttribute("aria-valuenow"))).toBeGreaterThan(-40);
      expect(await control("files level").getAttribute("aria-valuenow")).toBe("-60");
      await page.waitForFunction(() => {
        const canvas = document.querySelector("#spectrum");
        const pen = canvas.getContext("2d");
        return pen.getImageData(0, canvas.height * 0.7, canvas.width, 1).data.some(Boolean);
      });
    });

    test("the sound goes on while the page is frozen", async () => {
      await button("Freeze the page for 2 s").press("Enter");
      const [, seconds] = (await message("While the page was frozen")).match(/played ([\d.]+) s/);
      // A mixer that needed the page would run out after its buffers, which hold 0.04 s.
      expect(Number(seconds)).toBeGreaterThan(0.3);
    });

    test("Tab reaches every kind of control", async () => {
      await control("Binaural").focus();
      const reached = [];
      while (reached.length < 60 && reached.at(-1) !== "compressor makeup") {
        await page.keyboard.press("Tab");
        reached.push(await page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.id));
      }
      const wanted = ["crowd", "freeze", "file", "record", "wall", "facing", "Listener", "Drips", "Mute master"];
      expect(reached).toEqual(expect.arrayContaining([...wanted, "crowd volume", "world effects", "compressor knee"]));
    });

    test("a thousand voices are partly real and partly virtual", async () => {
      const total = (count) =>
        page.waitForFunction((count) => {
          const [real, virtual] = ["#real", "#virtual"].map((id) => Number(document.querySelector(id).textContent));
          return real + virtual === count && real <= 128 && { real, virtual };
        }, count);
      await toggle("1,000 voices");
      await letPlay(0.5);
      expect((await (await total(1004)).jsonValue()).real).toBeGreaterThan(4);
      await toggle("1,000 voices");
      await total(4);
    });

    test("the wall dulls the waterfall until the listener walks round it", async () => {
      for (const name of ["Music box", "Generator", "Drips"]) await toggle(name);
      await page.getByRole("cell", { name: "real, occluded" }).waitFor();
      const [behind] = await record();
      for (let i = 0; i < 3; i++) await marker("Listener").press("Shift+ArrowLeft");
      expect(await marker("Listener").textContent()).toContain("x -12, z 2");
      await page.getByRole("cell", { name: "real, occluded" }).waitFor({ state: "detached" });
      const [beside] = await record();
      expect(treble(beside) / rms(beside)).toBeGreaterThan((3 * treble(behind)) / rms(behind));
    });

    test("turning moves a sound between the ears, and binaural rendering makes them differ", async () => {
      await drag("Listener", -15, 2);
      for (let i = 0; i < 3; i++) await marker("Listener").press("q");
      const panned = await record();
      expect(rms(panned[1])).toBeGreaterThan(1.5 * rms(panned[0]));
      expect(correlation(panned)).toBeGreaterThan(0.95);
      await toggle("Binaural");
      await message("Binaural rendering is on");
      expect(correlation(await record())).toBeLessThan(0.7);
      await toggle("Binaural");
      for (let i = 0; i < 3; i++) await marker("Listener").press("e");
    });

    test("paused sounds are silent in the table, and come last", async () => {
      // The drips are at the listener's feet, and would be the loudest by far.
      await drag("Drips", -15, 4);
      await letPlay(0.3);
      const rows = await page.locator("#voices tr").allTextContents();
      expect(rows[0]).toMatch(/^Waterfallreal-?\d+ dB$/);
      expect(rows.slice(1).sort()).toEqual(["Drips", "Generator", "Music box"].map((name) => `${name}pausedsilent`));
    });

    test("in the cave the reverb surrounds a sound that is straight ahead, and its controls are the cave's", async () => {
      const settings = () =>
        Promise.all(["reverb decay", "reverb volume"].map((name) => control(name).getAttribute("aria-valuetext")));
      await control("reverb effects").press("Space");
      const openAir = await settings();
      await drag("Waterfall", 12, -6);
      await drag("Listener", 12, 1);
      expect(await settings()).toEqual(["4.5 s", "0 dB"]);
      expect(await page.getByText("in the cave", { exact: true }).isVisible()).toBe(true);
      expect(correlation(await record())).toBeLessThan(0.85);
      await control("reverb volume").press("Home");
      await control("reverb decay").press("End");
      expect(correlation(await record())).toBeGreaterThan(0.97);
      await toggle("Cave");
      expect(await settings()).toEqual(openAir);
      expect(correlation(await record())).toBeGreaterThan(0.97);
      await toggle("Cave");
      expect(await settings()).toEqual(["30 s", "-44 dB"]);
      await toggle("Cave");
    });

    test("a picked file plays, and its name is shown as text", async () => {
      await toggle("Waterfall");
      await control("Add a file").setInputFiles({ name: HTML_NAME, mimeType: "audio/wav", buffer: Buffer.from(TONE) });
      expect(await message("Playing")).toContain(HTML_NAME);
      expect(await marker(HTML_NAME).textContent()).toContain(HTML_NAME);
      await page.getByRole("cell", { name: HTML_NAME }).waitFor();
      expect(await page.locator("img").count()).toBe(0);
      const rate = 1000 * Number((await page.textContent("#state")).match(/([\d.]+) kHz/)[1]);
      expect(frequencyOf((await record())[0], rate)).toBeCloseTo(500, -1);
    });

    test("the row of a sound behind the cave's wall says so, and loses what is heard to be lost", async () => {
      await button("Mute reverb").press("Enter");
      await drag("Listener", 2, 2);
      await drag(HTML_NAME, 9, -3);
      const measure = async () => [decibels(rms((await record())[0])), await gainOf(HTML_NAME)];
      const [heardBefore, shownBefore] = await measure();
      await toggle("Cave");
      await row(HTML_NAME).getByRole("cell", { name: "real, muffled" }).waitFor();
      const [heard, shown] = await measure();
      expect(shown - shownBefore).toBeLessThanOrEqual(-3);
      expect(Math.abs(heard - heardBefore - (shown - shownBefore))).toBeLessThan(1);
    });

    test("a fader and an effect's controls change the level", async () => {
      const level = async () => rms((await record())[0]);
      const before = await level();
      for (let i = 0; i < 2; i++) await control("master volume").press("PageDown");
      expect(await control("master volume").getAttribute("aria-valuetext")).toBe("-10 dB");
      const faded = await level();
      expect(decibels(faded / before)).toBeCloseTo(-10, -0.5);
      await control("master effects").press("Space");
      await control("Effect to add").selectOption("filter");
      await button("Add effect").press("Enter");
      await control("filter frequency").press("Home");
      expect(await level()).toBeLessThan(faded / 30);
      await button(`Remove ${HTML_NAME}`).press("Enter");
      await page.getByRole("cell", { name: HTML_NAME }).waitFor({ state: "detached" });
    });

    test("of two dropped files, the one that holds no audio is reported by name, and the other plays", async () => {
      const dataTransfer = await page.evaluateHandle(
        ([name, bytes]) => {
          const transfer = new DataTransfer();
          transfer.items.add(new File(["These are only words."], name));
          transfer.items.add(new File([bytes], "tone.wav"));
          return transfer;
        },
        [HTML_NAME, TONE],
      );
      await page.dispatchEvent("#map", "drop", { dataTransfer });
      expect(await message("Playing tone.wav")).toContain(`Could not play ${HTML_NAME}`);
      expect(await page.locator("img").count()).toBe(0);
      expect(await page.getByRole("application").count()).toBe(6);
    });
  });

  describe("the three.js example", () => {
    afterAll(closeExample);

    releaseTest("sounds from the side of the screen that its mesh is on, wherever the camera is", async () => {
      const url = await serveExample("three", "development");
      await page.setViewportSize({ width: 320, height: 240 });
      await page.goto(url);
      // As text, because Vitest rewrites `import()`.
      const example = await until(page.evaluateHandle('import("/main.ts")'));
      await page.keyboard.press("Enter");
      const balanceWith = (cameraZ, side) =>
        example.evaluate(
          async ({ mixer, camera, drone }, [cameraZ, side]) => {
            camera.position.set(0, 0.5, cameraZ);
            camera.lookAt(0, 0.5, 0);
            // The page's next frame moves the listener, and the meter starts once the renderer has glided there.
            for (let frames = 0; frames < 2; frames++) await new Promise(requestAnimationFrame);
            await mixer.inspect();
            const settled = mixer.time + 0.1;
            while (mixer.time < settled) await new Promise(requestAnimationFrame);
            return new Promise((resolve) => {
              const off = mixer.master.onEnvelope(([left, right]) => {
                if (side * drone.position.x < 3.5) return;
                off();
                resolve((right - left) / (right + left));
              });
            });
          },
          [cameraZ, side],
        );
      expect(await until(balanceWith(5, -1))).toBeLessThan(-0.15);
      expect(await until(balanceWith(-5, -1))).toBeGreaterThan(0.15);
      expect(await until(balanceWith(5, 1))).toBeGreaterThan(0.15);
    });
  });
});
