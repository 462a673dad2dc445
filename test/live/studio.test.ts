import { readFileSync } from "node:fs";
import { decode } from "tutti-audio";
import { build, createServer } from "vite";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { wavOf } from "../banks/support.ts";
import { startStudio } from "../studio/support.ts";
import { launchChromium, openPage } from "../support/browser.ts";
import { until } from "../support/deadline.ts";
import { available } from "../support/requirements.ts";
import { fitTone, sine } from "../support/signals.ts";
import { tutorialProject } from "../support/vite-project.ts";

const HTML_NAME = "<img src=x>";
const BANK = `{
\t"version": 1,
\t"sounds": { "tone":   "tone.wav" },
\t"parameters": { "wind": { "min": 0, "max": 10 } },
\t"classes": { "${HTML_NAME}": {} },
\t"cues": {
\t\t"hum": { "sounds": ["tone"], "volume": 0.50, "defaults": { "loop": true, "class": "${HTML_NAME}" } },
\t\t"gust": {
\t\t\t"sounds": ["tone"],
\t\t\t"cooldown": 600,
\t\t\t"curves": [{ "by": "wind", "target": "volume", "points": [[0, 0], [10, 1]] }],
\t\t\t"defaults": { "loop": true }
\t\t}
\t}
}
`;
const GAME = `import { createMixer } from "tutti-audio";
import bank from "./game.bank.json";
const mixer = await createMixer({ channels: 1 });
await mixer.loadBank(bank);
mixer.master.onEnvelope(([level]) => (globalThis.level = level), { attack: 0, release: 0.02 });
Object.assign(globalThis, { mixer, hum: mixer.play("hum") });`;

// The tests follow one sitting, in order.
describe.runIf(available("chromium"))("the studio, with a game that Vite serves", () => {
  let [browser, project, vite, studio, game, page] = [null, null, null, null, null, null];
  const labelled = (name: string) => page.getByLabel(name, { exact: true });
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  const show = (name: string) => page.getByRole("tab", { name }).click();
  const shown = (text: string) => page.getByText(text).first().waitFor();
  const bankFile = () => readFileSync(project.path("game.bank.json"), "utf8");
  const untilGameHas = (amplitude: number) =>
    game.waitForFunction((wanted) => Math.abs(level - wanted) < 0.01, amplitude);
  async function downloaded(name: string) {
    const [download] = await Promise.all([page.waitForEvent("download"), button(name).click()]);
    return readFileSync(await download.path());
  }

  beforeAll(async () => {
    project = tutorialProject();
    project.write("game.bank.json", BANK);
    project.write("tone.wav", wavOf(sine(1000, 1)));
    project.write("game.js", GAME);
    project.write("index.html", '<title>My game</title><script type="module" src="/game.js"></script>');
    [browser, studio] = await Promise.all([
      launchChromium({ needsGesture: true }),
      startStudio(project.root, "game.bank.json"),
    ]);
    project.write(
      "vite.config.ts",
      `import { tutti } from "tutti-audio/vite"; export default { plugins: [tutti({ studio: ${studio.port} })] };`,
    );
    vite = await createServer({ root: project.root, logLevel: "silent", server: { host: "127.0.0.1", port: 0 } });
    await vite.listen();
    page = await openPage(browser, studio.url);
  });
  afterAll(async () => {
    await Promise.all([browser?.close(), vite?.close(), studio?.stop()]);
    project?.remove();
    expect([...page.errors, ...game.errors]).toEqual([]);
  });

  test("with no game, it auditions a cue by its parameter, from the keyboard", async () => {
    await shown("No game has joined");
    await page.keyboard.press("5");
    await labelled("hum, of cues").press("ArrowDown");
    await page.keyboard.press("p");
    await button("Stop").waitFor();
    const level = async () => Number(await labelled("Audition level").getAttribute("aria-valuenow"));
    expect(await level()).toBe(-60);
    await labelled("Parameter wind").press("End");
    await until(async () => (await level()) > -12);
    await page.keyboard.press("p");
    await button("Play").waitFor();
    await page.getByText("tone 1 s").waitFor();
  });

  test("a game joins by itself, and a voice that waits for a click says so", async () => {
    // Playwright's queries count as gestures, so only the studio is asked.
    game = await openPage(browser, vite.resolvedUrls.local[0]);
    await show("Voices");
    await page.getByRole("row").filter({ hasText: "hum" }).click();
    await shown("Not heard");
    expect(await page.locator(".causes .chip").first().textContent()).toBe("locked");
    await game.keyboard.press("a");
    await shown("Heard at −15.1 dB");
    await shown('The cue "hum" gives it volume 0.5');
  });

  test("a class is muted from the mixer view, and its name stays text", async () => {
    await show("Mixer");
    await button(`Mute class ${HTML_NAME}`).press("Enter");
    await untilGameHas(0);
    await show("Voices");
    await shown(`The class "${HTML_NAME}" is muted`);
    expect(await page.locator("img").count()).toBe(0);
    await show("Mixer");
    await button(`Mute class ${HTML_NAME}`).press("Enter");
    await untilGameHas(0.25);
  });

  test("a change to a cue is heard in the game, can be undone, and is saved as a diff of one line", async () => {
    await show("Bank");
    await labelled("hum, of cues").click();
    await labelled("volume").fill("0.2");
    await page.keyboard.press("Enter");
    await untilGameHas(0.1);
    expect(bankFile()).toBe(BANK);
    await page.keyboard.press("Control+z");
    await untilGameHas(0.25);
    await page.keyboard.press("Control+Shift+z");
    await untilGameHas(0.1);
    await page.keyboard.press("Control+s");
    await shown("All is saved");
    expect(bankFile()).toBe(BANK.replace("0.50", "0.2"));
    expect(await game.evaluate(() => hum.state)).toBe("playing");
  });

  test("a mistake is named, and reaches neither the game nor the file", async () => {
    await labelled("sounds 1").fill("tome");
    // What is being typed outlasts a render.
    await labelled("Search the bank").evaluate((input) => {
      Object.assign(input, { value: "u" }).dispatchEvent(new Event("input"));
    });
    await labelled("tone, of sounds").waitFor({ state: "detached" });
    await page.keyboard.press("Control+s");
    await shown("It is not saved");
    await shown("The game keeps the last bank that was right");
    expect(bankFile()).not.toContain("tome");
    await untilGameHas(0.1);
    await button("Undo").click();
    await shown("All is saved");
  });

  test("a curve is dragged, and a file that has changed meanwhile keeps its change", async () => {
    const theirs = bankFile().replace('"volume": 0.2', '"volume": 0.8');
    await labelled("gust, of cues").click();
    const { x, y, width, height } = await labelled("curves 1 points").boundingBox();
    await labelled("curves 1 points 2").hover();
    await page.mouse.down();
    await page.mouse.move(x + width + 5, y + height + 5, { steps: 3 });
    await page.mouse.up();
    project.write("game.bank.json", theirs);
    await shown("Another program has changed the file");
    await button("Save").click();
    await shown("it has changed on disk");
    expect(bankFile()).toBe(theirs);
    await button("Apply them to the new file").click();
    await button("Save").click();
    await shown("All is saved");
    expect(bankFile()).toBe(theirs.replace("[10, 1]", "[10, 0]"));
    await untilGameHas(0.4);
  });

  test("a change to what another program has changed too is listed, and not applied", async () => {
    const theirs = bankFile().replace('"cooldown": 600', '"cooldown": 500');
    await labelled("cooldown").fill("400");
    await page.keyboard.press("Enter");
    project.write("game.bank.json", theirs);
    await button("Apply them to the new file").click();
    await shown("were not applied: cues › gust › cooldown = 400");
    await shown("All is saved");
  });

  test("a page that is opened anew takes back what the last one left unsaved", async () => {
    await labelled("hum, of cues").click();
    await labelled("volume").fill("0.1");
    await page.keyboard.press("Enter");
    await untilGameHas(0.05);
    page.once("dialog", (dialog) => dialog.accept());
    await page.reload();
    await untilGameHas(0.4);
  });

  test("a bank can name what the game's code has made, and is then still auditioned", async () => {
    await game.evaluate(() => void mixer.createSoundClass({ name: "in code" }));
    await labelled("defaults class").fill("in code");
    await page.keyboard.press("Enter");
    await show("Mixer");
    await page.keyboard.press("Control+s");
    await until(() => bankFile().includes('"class": "in code"'));
    await page.reload();
    await show("Bank");
    await button("Play").click();
    await until(async () => Number(await labelled("Audition level").getAttribute("aria-valuenow")) > -12);
    await button("Stop").click();
  });

  test("the timeline has plays, refusals and parameters, and exports them and the sound", async () => {
    await show("Timeline");
    await game.evaluate(async () => {
      const from = mixer.time;
      while (mixer.time < from + 0.5) await new Promise((resolve) => setTimeout(resolve, 20));
      mixer.parameters.get("wind").set(7);
      for (const _ of [1, 2]) mixer.play("gust");
    });
    await shown("is in its cooldown");
    await shown("wind 7");
    await labelled("Scrub").press("ArrowLeft");
    expect(await button("Pause").getAttribute("aria-pressed")).toBe("true");
    const { traceEvents } = JSON.parse(await downloaded("Export trace"));
    const wanted = [
      { ph: "b", name: "gust" },
      { ph: "i", name: "refused: gust" },
      { ph: "C", name: "wind", args: { value: 7 } },
    ];
    expect(traceEvents).toEqual(expect.arrayContaining(wanted.map((event) => expect.objectContaining(event))));
    const { buffer } = await decode(await downloaded("Save WAV"));
    const { amplitude } = fitTone(buffer.getChannelData(0).slice(-8192), 1000, buffer.sampleRate);
    expect(amplitude).toBeCloseTo(0.4, 2);
  });

  test("of 10,000 voices, only the rows in sight are in the page, and any can be found", async () => {
    await game.evaluate(() => {
      for (let i = 0; i < 9998; i++) mixer.play("tone", { loop: true, volume: 0.001, position: { x: i, y: 0, z: 0 } });
    });
    await show("Voices");
    await page.locator("[data-figure=Listed]", { hasText: /^10000$/ }).waitFor();
    await button("Distance").press("Enter");
    await labelled("All voices").press("End");
    await page.getByRole("row", { selected: true }).filter({ hasText: "9997.0 m" }).waitFor();
    expect(await page.getByRole("row").count()).toBeLessThan(40);
    await labelled("Search voices").fill("HUM");
    await shown("1 of 10000");
  });

  test("a release has none of it", async () => {
    const { output } = await build({ root: project.root, logLevel: "error", build: { write: false } });
    const code = output.map(({ code, source }) => code ?? (typeof source === "string" ? source : "")).join();
    expect(code).toContain("loadBank");
    expect(code).not.toMatch(/WebSocket|preact|editBank|@tutti-studio/);
  });
});
