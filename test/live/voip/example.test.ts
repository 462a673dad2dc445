import { spawn } from "node:child_process";
import { describe, expect, onTestFinished, test } from "vitest";
import { startGame } from "../../../examples/voip/server/game.ts";
import { launchChromium, openPage } from "../../support/browser.ts";
import { PULSE_PROGRAMS, startPulse } from "../../support/pulse.ts";
import { available } from "../../support/requirements.ts";
import { readSpeech } from "./support.ts";

const HTML_NAME = "<img src=x onerror=f()>";

describe.runIf(available("chromium", "shared", "paplay", ...PULSE_PROGRAMS))("the voice chat example", () => {
  test("lights a nameplate for who is near or on the team's radio, and for nobody else", async () => {
    const [game, pulse, speech] = await Promise.all([
      startGame({ port: 0 }),
      startPulse(),
      readSpeech("austen-0870.wav"),
    ]);
    const browser = await launchChromium({
      env: pulse.env,
      needsGesture: true,
      args: ["--use-fake-ui-for-media-stream"],
    });
    const feeder = spawn("paplay", ["-d", "micfeed", "--raw", "--format=float32le", "--rate=48000", "--channels=1"], {
      env: pulse.env,
    });
    feeder.stdin.on("error", () => {});
    onTestFinished(async () => {
      feeder.kill();
      await browser.close();
      await Promise.all([game.close(), pulse.stop()]);
    });

    async function enter(name: string) {
      const page = await openPage(browser, game.url);
      page.setDefaultTimeout(60_000);
      await page.getByLabel("Name").fill(name);
      await page.getByRole("button", { name: "Join" }).click();
      await page.getByLabel("Microphone").waitFor();
      return page;
    }
    const lit = (page, name: string, heard: string) =>
      page.locator(`.avatar[data-heard="${heard}"]`).filter({ hasText: name }).waitFor();

    const ada = await enter("Ada");
    await ada.getByLabel("Microphone").uncheck();
    const other = await enter(HTML_NAME);
    for (let round = 0; round < 15; round++) feeder.stdin.write(speech.getChannelData(0));
    await lit(other, `${HTML_NAME} (you)`, "near");
    await Promise.all([lit(ada, HTML_NAME, "near"), lit(ada, "Rita", "radio"), lit(ada, "Bruno", "near")]);

    const { width, height } = await other.locator("#field").boundingBox();
    await other.locator("#field").click({ position: { x: 0.9 * width, y: 0.9 * height } });
    await ada.waitForFunction(() => !chat.talkers.get([...chat.talkers.keys()].at(-1)).speaking);
    await lit(ada, HTML_NAME, "no");
    await other.keyboard.down("r");
    await lit(ada, HTML_NAME, "radio");
    await ada.getByRole("button", { name: HTML_NAME }).click();
    await ada.getByRole("button", { name: HTML_NAME, pressed: true }).waitFor();
    expect([await ada.locator("img").count(), ada.errors, other.errors]).toEqual([0, [], []]);
    await other.close();
    await ada.getByRole("button", { name: HTML_NAME }).waitFor({ state: "detached" });
  });
});
