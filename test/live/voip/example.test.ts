import { spawn } from "node:child_process";
import { describe, expect, onTestFinished, test } from "vitest";
import { startGame } from "../../../examples/voip/server/game.ts";
import { launchChromium, openPage } from "../../support/browser.ts";
import { PULSE_PROGRAMS, startPulse } from "../../support/pulse.ts";
import { available } from "../../support/requirements.ts";
import { recorders } from "../microphone/support.ts";
import { readSpeech } from "./support.ts";

const HTML_NAME = "<img src=x onerror=f()>";

describe.runIf(available("chromium", "shared", "paplay", ...PULSE_PROGRAMS))("the voice chat example", () => {
  test("lights a nameplate for who is near or on the team's radio, and its controls tell the truth", async () => {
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
    let closed = null;
    const closeGame = () => (closed ??= game.close());
    onTestFinished(async () => {
      feeder.kill();
      await browser.close();
      await Promise.all([closeGame(), pulse.stop()]);
    });

    async function enter(name: string) {
      const page = await openPage(browser, game.url);
      page.setDefaultTimeout(60_000);
      await page.getByLabel("Name").fill(name);
      await join(page);
      return page;
    }
    async function join(page) {
      await page.getByRole("button", { name: "Join" }).click();
      await page.getByRole("button", { name: "Leave" }).waitFor();
    }
    const lit = (page, name: string, heard: string) =>
      page.locator(`.avatar[data-heard="${heard}"]`).filter({ hasText: name }).waitFor();

    const ada = await enter("Ada");
    await ada.getByLabel("Microphone").uncheck();
    const other = await enter(HTML_NAME);
    for (let round = 0; round < 15; round++) feeder.stdin.write(speech.getChannelData(0));
    await lit(other, `${HTML_NAME} (you)`, "near");
    await Promise.all([lit(ada, HTML_NAME, "near"), lit(ada, "Rita", "radio"), lit(ada, "Bruno", "near")]);

    await ada.waitForFunction(() => chat.stats.connection.url.startsWith("webrtc:"));

    const { width, height } = await other.locator("#field").boundingBox();
    await other.locator("#field").click({ position: { x: 0.9 * width, y: 0.9 * height } });
    await lit(ada, HTML_NAME, "no");
    await other.getByRole("button", { name: "Hold for radio" }).focus();
    for (const key of ["Space", "r"]) {
      await other.keyboard.down(key);
      await lit(ada, HTML_NAME, "radio");
      await other.keyboard.up(key);
      await lit(ada, HTML_NAME, "no");
    }
    await ada.getByRole("button", { name: HTML_NAME }).click();
    await ada.getByRole("button", { name: HTML_NAME, pressed: true }).waitFor();
    expect([await ada.locator("img").count(), ada.errors, other.errors]).toEqual([0, [], []]);
    await other.getByRole("button", { name: "Leave" }).click();
    await ada.getByRole("button", { name: HTML_NAME }).waitFor({ state: "detached" });
    await other.getByText("You have left.").waitFor();
    await expect.poll(() => recorders(pulse), { timeout: 30_000 }).toEqual([]);

    // The browser brings the box back unticked.
    await ada.goto("about:blank");
    await ada.goBack();
    await join(ada);
    expect(await ada.getByLabel("Microphone").isChecked()).toBe(false);
    expect(await ada.evaluate(() => [chat.settings.transmit, chat.microphone.state])).toEqual(["off", "closed"]);

    await closeGame();
    await ada.getByText("server has gone").waitFor();
    await ada.getByRole("button", { name: "Join" }).waitFor();
  });
});
