import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { encodeWav } from "tutti-audio";
import { onTestFinished } from "vitest";
import { audioOf, testMixer } from "../support/mixing.ts";

export const wavOf = (samples: Float32Array, rate?: number) => encodeWav(audioOf(samples, rate));
/** A sound of one value, so that the output tells which plays, and how loudly. */
export const flat = (value: number, frames = 1000) => wavOf(new Float32Array(frames).fill(value));

/** A folder whose `write` takes contents by path. An object is a bank of version 1. */
export function useFolder(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), "tutti-bank-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const path = (name: string) => join(folder, name);
  function write(contents) {
    for (const [name, content] of Object.entries<object>(contents)) {
      const isBank = typeof content === "object" && !ArrayBuffer.isView(content);
      mkdirSync(dirname(path(name)), { recursive: true });
      writeFileSync(path(name), isBank ? JSON.stringify({ version: 1, ...content }, null, 2) : content);
    }
  }
  write(files);
  return { path, write };
}

/** A mono mixer beside a folder that also has `one.wav`, `two.wav` and `three.wav`, which are flat. */
export async function bankMixer(files = {}, options = {}) {
  const folder = useFolder({ "one.wav": flat(1), "two.wav": flat(2), "three.wav": flat(3), ...files });
  const rig = await testMixer({ channels: 1, ...options });
  onTestFinished(() => rig.mixer.close());
  const { mixer, render } = rig;
  const open = (name = "bank.json", loadOptions = {}) => mixer.loadBank(folder.path(name), loadOptions);
  return {
    ...rig,
    ...folder,
    open,
    /** Writes `bank.json` and loads it. */
    async bank(contents, loadOptions = {}) {
      folder.write({ "bank.json": contents });
      return open("bank.json", loadOptions);
    },
    /** The output once changes have settled. */
    level: async (seconds = 0.16) => (await render(seconds))[0].at(-1),
    /** The first sample of a play. */
    async first(name: string, playOptions = {}) {
      mixer.play(name, playOptions);
      return (await render(0.064))[0][0];
    },
  };
}

export const failureOf = (promise) =>
  promise.then(
    () => Promise.reject(new Error("It did not fail")),
    (error) => error,
  );
