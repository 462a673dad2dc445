import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { afterEach, describe, expect, test, vi } from "vitest";
import { ffmpegDecoders } from "../../src/platform/node/ffmpeg-decoders.ts";
import { decodeBytes, ffmpeg, openBytes, readFrames, scratchFolder, testWav } from "../codecs/support.ts";
import { available } from "../support/requirements.ts";

vi.mock("node:child_process", { spy: true });

const scratch = scratchFolder();
const libraries = { platform: async () => ffmpegDecoders };
const children = () => vi.mocked(spawn).mock.results.map(({ value }) => value);
const adts = (frames: number) => ffmpeg(["-i", "-", "-f", "adts", "-"], testWav(2, frames));

afterEach(() => {
  vi.unstubAllEnvs();
  vi.mocked(spawn).mockClear();
});

describe.runIf(available("ffmpeg"))("ffmpeg as a decoder", () => {
  test("says what to install when it is missing", async () => {
    const bytes = adts(5000);
    vi.stubEnv("PATH", scratch("nothing"));
    await expect(decodeBytes(bytes, libraries)).rejects.toMatchObject({
      code: "unsupported-format",
      message: expect.stringMatching(/AAC needs ffmpeg.*Install it/),
    });
  });

  test("a whole file takes one process, and output that waits past its exit is not lost", async () => {
    const bytes = adts(3 * 1024);
    const { decoder } = await openBytes(bytes, libraries);
    const [child] = children();
    let frames = 0;
    for (let piece = await decoder.read(); piece; piece = await decoder.read()) {
      frames += piece[0].length;
      if (child.stdin.writableEnded && child.exitCode === null) await once(child, "exit");
    }
    expect([frames, children().length]).toEqual([4 * 1024, 1]);
  });

  test("an idle stream is read only a little ahead, and closing it ends the process", async () => {
    const bytes = Buffer.concat(Array(600).fill(adts(48000)));
    const { decoder, traffic } = await openBytes(bytes, libraries);
    await readFrames(decoder, 48000);
    expect(traffic.bytes).toBeLessThan(bytes.length / 10);
    const [child] = children();
    decoder.close();
    expect(await once(child, "exit")).toEqual([null, "SIGKILL"]);
  });

  test("a run of packets that decode to nothing does not stall it for good", async () => {
    const clean = adts(48000);
    const size = (clean.readUInt32BE(3) >>> 13) & 0x1fff;
    const junk = Buffer.from(clean.subarray(0, size)).fill(0x55, 7);
    const { frames, warnings } = await decodeBytes(Buffer.concat([clean, ...Array(20).fill(junk), clean]), libraries);
    expect(frames).toBe(2 * 48 * 1024);
    expect(warnings).toEqual([expect.stringMatching(/AAC audio is damaged/)]);
  });

  test("keeps Node running during a read, but not when left open", () => {
    writeFileSync(scratch("long.aac"), Buffer.concat(Array(100).fill(adts(48000))));
    const script = `
      import { createOfflineMixer } from "tutti-audio";
      const mixer = await createOfflineMixer();
      const sound = await mixer.load(process.argv[1], { stream: true });
      mixer.play(sound);
      await mixer.render(3);
      console.log(sound.channels + " channels");`;
    const args = ["--input-type=module", "--eval", script, scratch("long.aac")];
    const { status, stdout } = spawnSync(process.execPath, args, { encoding: "utf8", timeout: 30_000 });
    expect([status, stdout]).toEqual([0, "2 channels\n"]);
  });
});
