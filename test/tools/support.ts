import { readFileSync } from "node:fs";
import { decode, encodeWav } from "tutti-audio";
import { buildBank } from "../../dist/tools/build.js";
import { useFolder } from "../banks/support.ts";
import { audioOf, channelsOf } from "../support/mixing.ts";

/** `cycles` whole turns in so many frames, which loop with no seam. It starts at its steepest unless `phase` says otherwise. */
export const turns = (cycles: number, frames: number, level = 0.5, phase = 0) =>
  Float32Array.from({ length: frames }, (_, i) => level * Math.sin(phase + (2 * Math.PI * cycles * i) / frames));

/** A WAV file, whose `smpl` chunk has the loop. */
export function wav(channels, rate = 48000, loop?: [number, number]) {
  const plain = Buffer.from(encodeWav(audioOf(channels, rate)));
  if (!loop) return plain;
  const fields = Uint32Array.of(60, 0, 0, 0, 60, 0, 0, 0, 1, 0, 0, 0, loop[0], loop[1] - 1, 0, 0);
  const whole = Buffer.concat([plain, Buffer.from("smpl"), Buffer.from(fields.buffer)]);
  whole.writeUInt32LE(whole.length - 8, 4);
  return whole;
}

/** A folder in which `build` builds `bank.json` into `out`. */
export function buildSite(files) {
  const folder = useFolder(files);
  const { path } = folder;
  async function build(options = {}) {
    const result = await buildBank({
      bank: path("bank.json"),
      outDir: path("out"),
      cacheDir: path("cache"),
      ...options,
    });
    const json = JSON.parse(readFileSync(path(`out/${result.bank}`), "utf8"));
    const bytesOf = (name: string) => {
      const { file, bytes = [] } = json.sounds[name];
      return readFileSync(path(`out/${file}`)).subarray(...bytes);
    };
    async function sound(name: string) {
      const { buffer, loop } = await decode(bytesOf(name));
      return { channels: channelsOf(buffer), loop };
    }
    return { ...result, json, bytesOf, sound };
  }
  return { ...folder, build };
}
