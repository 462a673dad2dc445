import { createMixer } from "tutti-audio";
import { expect, onTestFinished, test } from "vitest";
import { flat } from "../banks/support.ts";
import { serve } from "../support/browser.ts";
import { until } from "../support/deadline.ts";

test("a watched bank's looping stream outlasts a save of its file, however late the reload comes", async () => {
  const bank = JSON.stringify({ version: 1, sounds: { wind: { file: "wind.wav", stream: true } } });
  const files = { "/bank.json": bank, "/wind.wav": flat(0.25, 96000) };
  const server = await serve({ files });
  const mixer = await createMixer({ output: "silent", channels: 1 });
  onTestFinished(() => mixer.close().then(server.close));
  const warnings = [];
  mixer.on("warning", ({ code }) => warnings.push(code));
  let [reload, level] = [null, 0];
  const watch = (listener) => {
    reload = listener;
    return () => {};
  };
  await mixer.loadBank({ url: `${server.url}/bank.json`, watch });
  mixer.master.onBuffer((buffer) => {
    level = buffer.getChannelData(0).at(-1);
  });

  files["/wind.wav"] = flat(0.5, 100000);
  const voice = mixer.play("wind", { loop: true });
  // It has only the start of the old file.
  const { time } = mixer;
  await until(() => mixer.heardTime > time + 1 && level === 0);
  expect(voice.state).toBe("playing");
  reload();
  await until(() => Math.abs(level - 0.5) < 1e-3);
  expect(warnings).not.toContain("file-changed");
});
