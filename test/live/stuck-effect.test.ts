import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { describe, expect, onTestFinished, test } from "vitest";
import { launchChromium, openPage, PROJECT, RENDER_THREADS, serveTutti } from "../support/browser.ts";
import { until } from "../support/deadline.ts";
import { releaseTest } from "../support/release.ts";
import { available } from "../support/requirements.ts";
import { block, liveMixer, runGame } from "./node/support.ts";

const ENDLESS = join(PROJECT, "test/fixtures/endless.mjs");

/** Runs in Node and in a page. It gives the outcome once every promise has settled. */
async function getStuck(mixer, url) {
  await mixer.addModule(url);
  const failed = new Promise((resolve) => mixer.on("error", resolve));
  const take = mixer.master.record();
  const written = mixer.createQueue().writer.write(new Float32Array(96000));
  const voice = mixer.play({ type: "noise" }, { effects: [{ type: "endless" }] });
  // A question that the thread can't answer shows that it is stuck.
  const pause = () => new Promise((resolve) => setTimeout(resolve, 200, false));
  while ((await Promise.race([mixer.inspect(), pause()])) && mixer.state !== "closed");
  const pending = [written, take.stop(), mixer.inspect(), mixer.suspend(), mixer.addModule(`${url}?again`)];
  const audio = { sampleRate: 48000, length: 9, numberOfChannels: 1, getChannelData: () => new Float32Array(9) };
  const settled = Promise.allSettled([...pending, mixer.load(audio)]);
  const { code, message } = await failed;
  const { state } = mixer;
  await Promise.all([settled, mixer.close()]);
  return { code, isNamed: message.includes("stuck"), state, ended: await voice.ended };
}

const OUTCOME = { code: "render-failed", isNamed: true, state: "closed", ended: "closed" };

test("in Node, an endless loop in an effect is an error, every promise settles, and the game can exit", async () => {
  const game = `import { createMixer } from "tutti-audio";
    const mixer = await createMixer({ output: "silent" });
    console.log(JSON.stringify(await (${getStuck})(mixer, ${JSON.stringify(ENDLESS)})));`;
  expect(await runGame(game)).toEqual({ exit: 0, stdout: `${JSON.stringify(OUTCOME)}\n`, stderr: "" });
});

/** Lets more of the watchdog's checks pass than it has patience for. */
async function outlastPatience() {
  for (let check = 0; check < 20; check++) await new Promise((resolve) => setTimeout(resolve, 100));
}

test.runIf(available("sh"))(
  "in Node, a stalled game, a suspension and a process that sleeps raise no alarm",
  async () => {
    const { mixer, errors } = await liveMixer();
    await mixer.addModule(ENDLESS);
    block(2);
    const sleeper = spawn("sh", ["-c", 'kill -STOP "$0"; sleep 2; kill -CONT "$0"', `${process.pid}`]);
    await until(once(sleeper, "exit"));
    await mixer.suspend();
    await outlastPatience();
    expect([errors, mixer.state]).toEqual([[], "suspended"]);
  },
);

describe.runIf(available("chromium")).each(RENDER_THREADS)("in a $thread", ({ headers }) => {
  /** Each has a browser of its own, since nothing but that one's end frees a stuck worklet. */
  async function open(options = {}) {
    const [module] = buildSync({ entryPoints: [ENDLESS], bundle: true, write: false }).outputFiles;
    const server = await serveTutti({ headers, files: { "/endless.js": module.text } });
    const browser = await launchChromium(options);
    onTestFinished(() => browser.close().then(server.close));
    return openPage(browser, server.url);
  }

  test("an endless loop in an effect is an error, and every promise settles", async () => {
    const page = await open();
    const outcome = page.evaluate(`start().then((mixer) => (${getStuck})(mixer, "/endless.js"))`);
    expect([await until(outcome), page.errors]).toEqual([OUTCOME, []]);
  });

  releaseTest("a context that stands still, and a stalled page, raise no alarm", async () => {
    const page = await open();
    const seen = await page.evaluate(`(async () => {
      const mixer = await start();
      await mixer.addModule("/endless.js");
      for (const end = Date.now() + 2000; Date.now() < end; );
      await mixer.output.context.suspend();
      await (${outlastPatience})();
      return [mixer.heard.error, mixer.state];
    })()`);
    expect(seen).toEqual([[], "locked"]);
  });
});
