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
const TEAL = [95, 212, 196];
const AMBER = [245, 183, 89];
const TONE = encodeWav(audioOf(sine(500, 1)));

const brightness = (samples) => rms(samples.subarray(1).map((x, i) => x - samples[i])) / rms(samples);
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
    const figure = async (id) => Number.parseFloat(await page.textContent(`[data-figure=${id}]`));
    const message = (text) => page.getByRole("status").filter({ hasText: text }).textContent();
    const toggle = (name) => page.getByRole("checkbox", { name, exact: true }).press("Space");
    const marker = (name) => page.getByRole("application", { name, exact: true });

    const row = (name) => page.getByRole("row").filter({ hasText: name });
    const cause = (text) => page.getByRole("region", { name: "Why" }).getByRole("listitem").filter({ hasText: text });
    const decibelsIn = async (locator) =>
      Number((await locator.textContent()).replace("−", "-").match(/(-?[\d.]+) dB/)[1]);
    const explain = (name) => row(name).dispatchEvent("pointerdown");

    /** Waits for the figures of the status line, as numbers by name, to pass a test. */
    async function untilFigures(passes, given) {
      const read = `Object.fromEntries([...document.querySelector("#status div").shadowRoot.querySelectorAll("dd")]
        .map((figure) => [figure.dataset.figure, Number.parseFloat(figure.textContent)]))`;
      await page.waitForFunction(`(${passes})(${read}, ${given})`);
    }

    const letPlay = async (seconds) => untilFigures(({ Time }, end) => Time >= end, (await figure("Time")) + seconds);

    /** Waits until a canvas has, or has not, a pixel of about a colour within some shares of its width and height. */
    async function untilPainted(label, colour, area, isWanted = true) {
      await page.waitForFunction(
        ([canvas, colour, area, isWanted]) => {
          const box = area.map((share, i) => share * (i % 2 ? canvas.height : canvas.width));
          const { data } = canvas.getContext("2d").getImageData(...box);
          const matches = (at) => colour.every((part, i) => Math.abs(data[at + i] - part) < 12);
          return data.some((_, at) => at % 4 === 0 && matches(at)) === isWanted;
        },
        [await page.getByRole("img", { name: label }).elementHandle(), colour, area, isWanted],
      );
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
      await page.locator("[data-figure=State]", { hasText: "locked" }).waitFor();
      expect(await page.textContent("#output")).toContain("worklet");
      await page.keyboard.press("Enter");
      await page.waitForSelector("#locked", { state: "hidden" });
      await page.waitForSelector(".listener:focus");
      await letPlay(0.5);
      expect(await figure("Real")).toBe(5);
      expect(Number(await control("master level").getAttribute("aria-valuenow"))).toBeGreaterThan(-40);
      expect(await control("files level").getAttribute("aria-valuenow")).toBe("-60");
      await untilPainted("by frequency", TEAL, [0, 0.6, 1, 0.1]);
    });

    test("the sound goes on while the page is frozen", async () => {
      await button("Freeze the page for 2 s").press("Enter");
      const [, seconds] = (await message("While the page was frozen")).match(/played ([\d.]+) s/);
      // A mixer that needed the page would run out after its buffers, which hold 0.04 s.
      expect(Number(seconds)).toBeGreaterThan(0.3);
    });

    test("Tab reaches every kind of control", async () => {
      await control("world effects").press("Space");
      await control("compressor kneeDb").waitFor();
      await control("Binaural").focus();
      const reached = [];
      while (reached.length < 100 && reached.at(-1) !== "compressor kneeDb") {
        await page.keyboard.press("Tab");
        reached.push(
          await page.evaluate(() => {
            const { ariaLabel, id } = document.activeElement.shadowRoot?.activeElement ?? document.activeElement;
            return ariaLabel ?? id;
          }),
        );
      }
      const own = ["crowd", "freeze", "file", "record", "wall", "facing", "Listener", "Front door", "Drips"];
      const views = ["All voices", "Mute master", "crowd volume", "world effects", "compressor kneeDb"];
      expect(reached).toEqual(expect.arrayContaining([...own, ...views]));
    });

    test("a thousand voices are partly real and partly virtual", async () => {
      await toggle("1,000 voices");
      await letPlay(0.5);
      await untilFigures(({ Real, Virtual }) => Real + Virtual === 1005 && Real > 5 && Real <= 128);
      await toggle("1,000 voices");
      await untilFigures(({ Real, Virtual }) => Real + Virtual === 5);
    });

    test("the talker's path is drawn through the front door, until a click shuts it", async () => {
      const beforeTheDoor = [0.4, 0.52, 0.1, 0.04];
      await untilPainted("from above", AMBER, beforeTheDoor);
      const open = await decibelsIn(row("Talker").getByRole("cell", { name: "dB" }));
      await button("Front door").click();
      expect(await button("Front door").getAttribute("aria-expanded")).toBe("false");
      await untilPainted("from above", AMBER, beforeTheDoor, false);
      await expect
        .poll(() => decibelsIn(row("Talker").getByRole("cell", { name: "dB" })), { timeout: 30_000 })
        .toBeLessThan(open - 10);
    });

    test("a sound in the house is quieter and duller behind a shut door than when a key has opened it", async () => {
      for (const name of ["Talker", "Music box", "Generator", "Drips"]) await toggle(name);
      // The waterfall is steady, as speech is not.
      await drag("Waterfall", 1, -4);
      const [shut] = await record();
      await button("Front door").press("Enter");
      const [open] = await record();
      expect(decibels(rms(shut) / rms(open))).toBeLessThan(-10);
      expect(brightness(shut)).toBeLessThan(brightness(open) / 2);
      await drag("Waterfall", -15, -3);
    });

    test("the wall dulls the waterfall until the listener walks round it", async () => {
      await explain("Waterfall");
      await cause("Occlusion takes 6.0 dB").waitFor();
      const [behind] = await record();
      for (let i = 0; i < 2; i++) await marker("Listener").press("Shift+ArrowLeft");
      expect(await marker("Listener").textContent()).toContain("x -12, z 3");
      await cause("Occlusion takes").waitFor({ state: "detached" });
      const [beside] = await record();
      expect(brightness(beside)).toBeGreaterThan(3 * brightness(behind));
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
      const rows = await page.locator("#voices tbody tr").allTextContents();
      expect(rows[0]).toMatch(/^Waterfall real.*\d dB$/);
      const paused = ["Drips", "Generator", "Music box", "Talker"].map((name) => new RegExp(`^${name} paused.*−∞ dB$`));
      expect(rows.slice(1).sort()).toEqual(paused.map((pattern) => expect.stringMatching(pattern)));
    });

    test("in the cave the reverb surrounds a sound that is straight ahead", async () => {
      await drag("Waterfall", 15, 1);
      await drag("Listener", 15, 8);
      expect(correlation(await record())).toBeLessThan(0.85);
      await toggle("Cave");
      expect(correlation(await record())).toBeGreaterThan(0.97);
    });

    test("a picked file plays, and its name is shown as text", async () => {
      await toggle("Waterfall");
      await control("Add a file").setInputFiles({ name: HTML_NAME, mimeType: "audio/wav", buffer: Buffer.from(TONE) });
      expect(await message("Playing")).toContain(HTML_NAME);
      expect(await marker(HTML_NAME).textContent()).toContain(HTML_NAME);
      await row(HTML_NAME).waitFor();
      expect(await page.locator("img").count()).toBe(0);
      const rate = 1000 * Number((await page.textContent("#output")).match(/([\d.]+) kHz/)[1]);
      expect(frequencyOf((await record())[0], rate)).toBeCloseTo(500, -1);
    });

    test("the explanation of a sound behind the cave's wall says so, and loses what is heard to be lost", async () => {
      await button("Mute reverb").press("Enter");
      await drag("Listener", 4, 5);
      await drag(HTML_NAME, 11, 5);
      await explain(HTML_NAME);
      const measure = async () => [decibels(rms((await record())[1])), await decibelsIn(page.getByText("Heard at"))];
      const [heardBefore, shownBefore] = await measure();
      await toggle("Cave");
      await cause("Cave").first().waitFor();
      const [heard, shown] = await measure();
      expect(shown - shownBefore).toBeLessThanOrEqual(-3);
      expect(Math.abs(heard - heardBefore - (shown - shownBefore))).toBeLessThan(1);
    });

    test("a fader and an effect's controls change the level", async () => {
      const level = async () => rms((await record())[0]);
      const before = await level();
      // Its steps are of 0.5 dB, from −60.
      await control("master volume").fill("100");
      await control("master volume").and(page.locator('[aria-valuetext="−10.0 dB"]')).waitFor();
      const faded = await level();
      expect(decibels(faded / before)).toBeCloseTo(-10, -0.5);
      await control("master effects").press("Space");
      await control("Effect to add").selectOption("filter");
      await button("Add effect").press("Enter");
      await control("filter frequency").press("Home");
      expect(await level()).toBeLessThan(faded / 30);
      await button(`Remove ${HTML_NAME}`).press("Enter");
      await row(HTML_NAME).waitFor({ state: "detached" });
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
      expect(await page.getByRole("application").count()).toBe(7);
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
