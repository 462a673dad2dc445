import { readFileSync } from "node:fs";
import { build, createServer } from "vite";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { wavOf } from "../banks/support.ts";
import { launchChromium, openPage, serve } from "../support/browser.ts";
import { until } from "../support/deadline.ts";
import { available } from "../support/requirements.ts";
import { fitTone, peak, rms, sine } from "../support/signals.ts";
import { tutorialProject } from "../support/vite-project.ts";

/** Runs in the page, and keeps all that goes to the left speaker in `tape`, in blocks of 128 frames. */
function tapSpeakers() {
  const { connect } = AudioNode.prototype;
  const recorder = `registerProcessor("tape", class extends AudioWorkletProcessor {
    process([[left = new Float32Array(128)]]) { this.port.postMessage(left); return true; }
  })`;
  async function record(context) {
    await context.audioWorklet.addModule(URL.createObjectURL(new Blob([recorder], { type: "text/javascript" })));
    const node = new AudioWorkletNode(context, "tape", { numberOfOutputs: 0 });
    node.port.onmessage = ({ data }) => tape.push(data);
    return Object.assign(globalThis, { context, node }).node;
  }
  let recording = null;
  globalThis.tape = [];
  AudioNode.prototype.connect = function (to, ...rest) {
    if (to instanceof AudioDestinationNode) {
      recording ??= record(this.context);
      recording.then((node) => connect.call(this, node));
    }
    return connect.call(this, to, ...rest);
  };
}

/** Noise changes as much from sample to sample as it is loud, and a knock far less. */
const roughness = (heard) => rms(heard.map((x, i) => x - (heard[i - 1] ?? x))) / rms(heard);

describe.runIf(available("chromium"))("the tutorial", () => {
  let [browser, project, server, page] = [null, null, null, null];
  let [rate, warnings] = [0, []];

  async function open(url) {
    page = await openPage(browser, url, tapSpeakers);
    page.on("console", (line) => line.text().startsWith("Tutti") && warnings.push(line.text()));
    await page.waitForFunction(() => document.querySelector("#hero").style.left);
    await page.keyboard.press("a");
    await page.waitForFunction(() => tape.length > 100);
    rate = await page.evaluate(() => Object.assign(globalThis, { isFirstLoad: true }).context.sampleRate);
  }

  /** The output from a block on, which counts from the end if it is negative. */
  async function hear(from) {
    const bytes = await page.evaluate(
      async (from) => new Uint8Array(await new Blob(tape.slice(from)).arrayBuffer()),
      from,
    );
    return new Float32Array(bytes.slice().buffer);
  }
  const untilSilent = () => until(async () => peak(await hear(-40)) < 1e-5);
  /** In two stretches running, so that a level on its way to another does not count. */
  const untilTone = (hertz, amplitude) =>
    until(async () => {
      const heard = await hear(-64);
      const fits = [0, 4096].map((start) => fitTone(heard.subarray(start, start + 4096), hertz, rate));
      return heard.length === 8192 && fits.every((fit) => Math.abs(fit.amplitude / amplitude - 1) < 0.02);
    });

  async function slide(name, value) {
    await page.getByRole("button", { name: "Settings" }).click();
    await page.getByRole("slider", { name }).fill(`${value}`);
    await page.getByText("Walk with").click();
  }

  /** Takes a step, and gives its sound. It lasts until the hero can take another. */
  async function step(key) {
    const from = await page.evaluate(() => tape.length);
    await page.keyboard.press(key);
    const [block, time] = await page.evaluate(() => [tape.length, performance.now()]);
    await page.waitForFunction(
      ([block, time]) => tape.length > block + 120 && performance.now() > time + 300,
      [block, time],
    );
    return hear(from);
  }

  const edit = (name, from, to) => {
    const text = readFileSync(project.path(name), "utf8");
    expect(text).toContain(from);
    project.write(name, text.replace(from, to));
  };

  async function expectLevel() {
    await until(async () => rms(await hear(-40)) > 0.003);
    await slide("Ambience", 0);
    await untilSilent();
    const grass = await step("ArrowRight");
    expect(peak(grass)).toBeGreaterThan(0.1);
    expect(roughness(grass)).toBeGreaterThan(0.8);
  }

  beforeAll(async () => {
    project = tutorialProject();
    const { root } = project;
    await build({ root, base: "./", logLevel: "error" });
    server = await createServer({
      root,
      base: "/my/game/",
      logLevel: "silent",
      server: { host: "127.0.0.1", port: 0 },
    });
    await server.listen();
    browser = await launchChromium({ needsGesture: true });
  });
  afterAll(async () => {
    await browser?.close();
    await server?.close();
    project?.remove();
  });

  test("a release build has the ambience and the footsteps, in any folder of a site", async () => {
    const site = await serve({ folders: { "/a/b/": project.path("dist") } });
    try {
      await open(`${site.url}/a/b/`);
      await expectLevel();
      expect([...page.errors, ...warnings]).toEqual([]);
      expect(site.requests.filter(({ body, path }) => !body || path.endsWith(".wav"))).toEqual([]);
    } finally {
      await page.close();
      await site.close();
    }
  });

  test("in development the steps follow the ground and their slider", async () => {
    await open(server.resolvedUrls.local[0]);
    await expectLevel();
    for (let x = -2; x <= 0; x++) await step("ArrowRight");
    await untilSilent();
    const stone = await step("ArrowRight");
    expect(peak(stone)).toBeGreaterThan(0.1);
    expect(roughness(stone)).toBeLessThan(0.6);
    await slide("Effects", 0);
    await untilSilent();
    expect(peak(await step("ArrowLeft"))).toBeLessThan(1e-5);
  });

  test("saves of a sound, a bank and an effect are heard with no reload, and mistakes leave the sound as it is", async () => {
    // The wind's volume with no storm, in the middle of two speakers, of a tone that its filter leaves alone.
    const full = 0.5 * 0.8 * 0.4 * Math.SQRT1_2;
    await slide("Ambience", 100);
    project.write("src/audio/wind.wav", wavOf(sine(100, 6)));
    edit("src/gusts.ts", "0.7 + 0.3 * Math.cos(phase)", "1");
    await untilTone(100, full);
    await slide("Ambience", 50);
    await untilTone(100, full / 4);
    await slide("Everything", 50);
    await untilTone(100, full / 16);
    for (const name of ["Ambience", "Everything"]) await slide(name, 100);
    edit("src/audio/forest.bank.json", '"volume": 0.8', '"volume": 0.4');
    await untilTone(100, full / 2);

    project.write("src/gain.ts", "export const GAIN = 0.5;");
    edit("src/gusts.ts", "gain = 1", "gain = GAIN");
    edit("src/gusts.ts", "\nexport", 'import { GAIN } from "./gain.ts";\nexport');
    await untilTone(100, full / 4);
    expect(warnings).toEqual([]);

    edit("src/audio/forest.bank.json", '"volume": 0.4', '"volme": 0.4');
    await until(() => warnings.some((line) => line.includes('you mean "volume"')));
    await untilTone(100, full / 4);
    warnings = [];
    project.write("src/audio/wind.wav", wavOf(sine(80, 6)));
    await until(() => warnings.some((line) => line.includes("volme")));

    // The sound that was saved beside the mistake comes with its mending.
    edit("src/audio/forest.bank.json", '"volme"', '"volume"');
    await untilTone(80, full / 4);

    for (const mistake of ['throw new Error("Oops"); export const GAIN = 1;', "export const GAIN = ;"]) {
      warnings = [];
      project.write("src/gain.ts", mistake);
      await until(() => warnings.some((line) => line.includes("The old code plays on")));
      await untilTone(80, full / 4);
    }
    project.write("src/gain.ts", "export const GAIN = 2;");
    await untilTone(80, full);
    expect(await page.locator("vite-error-overlay").count()).toBe(0);
    expect(await page.evaluate(() => globalThis.isFirstLoad)).toBe(true);
    expect(page.errors).toEqual([]);
  });

  test("a save of what the game imports as well as an effect reloads the page, which keeps its settings", async () => {
    await slide("Ambience", 50);
    edit("src/main.ts", "\nawait", 'import { GAIN } from "./gain.ts";\ndocument.title = String(GAIN);\nawait');
    await page.waitForFunction(() => document.title === "2");
    project.write("src/gain.ts", "export const GAIN = 1;");
    await page.waitForFunction(() => document.title === "1");
    await page.keyboard.press("a");
    await untilTone(80, (0.5 * 0.4 * 0.4 * Math.SQRT1_2) / 4);
  });
});
