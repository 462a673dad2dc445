// `npm start`: renders one scene to demo.wav, and then plays it live.
import { writeFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { createMixer, createOfflineMixer, encodeWav } from "tutti-audio";
import { CAPTIONS, SECONDS, startScene, TICK } from "./scene.ts";

async function writeDemo(path: string): Promise<void> {
  const mixer = await createOfflineMixer();
  const scene = await startScene(mixer);
  const take = mixer.master.record();
  for (let tick = 0; tick < Math.round(SECONDS / TICK); tick++) {
    scene.update();
    await mixer.render(TICK);
  }
  await writeFile(path, encodeWav(await take.stop(), { format: "int16" }));
  await mixer.close();
  console.log(`Wrote ${path}: ${SECONDS} s, every sound of it computed by examples/demo.`);
}

async function playDemo(): Promise<void> {
  // Nothing here answers a player, so it can render well ahead, and ride out a busy machine.
  const mixer = await createMixer();
  let stopped = false;
  mixer.on("warning", ({ code, message }) => {
    stopped ||= code === "no-device";
    console.log(code === "no-device" ? "There is no audio device here, so listen to the file instead." : message);
  });
  process.on("SIGINT", () => {
    stopped = true;
  });
  const scene = await startScene(mixer, 0.3);
  if (!stopped) console.log("Playing it live. Headphones are best.");
  const captions = [...CAPTIONS];
  while (!stopped && mixer.state !== "closed" && mixer.heardTime < scene.start + SECONDS) {
    scene.update();
    if (captions.length > 0 && mixer.heardTime >= scene.start + captions[0][0])
      console.log(`  ${captions.shift()?.[1]}`);
    await sleep(1000 * TICK);
  }
  await mixer.close();
}

await writeDemo("demo.wav");
await playDemo();
