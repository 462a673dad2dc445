// What files say about their speakers and loops, as other tools write it.

import { readFileSync } from "node:fs";
import { convolution } from "tutti-audio/effects";
import { describe, expect, test } from "vitest";
import { LAYOUTS } from "../../src/dsp/channel-layouts.ts";
import { ffmpegDecoders } from "../../src/platform/node/ffmpeg-decoders.ts";
import { audioOf, testMixer } from "../support/mixing.ts";
import { available } from "../support/requirements.ts";
import { rms } from "../support/signals.ts";
import { be, bytesOf, chunk } from "./chunk-files.ts";
import { decodeBytes, ffmpeg, scratchFolder, testWav } from "./support.ts";

const scratch = scratchFolder();
const libraries = { platform: async () => ffmpegDecoders };

function encode(name: string, args: string[], input?: Uint8Array) {
  ffmpeg([...args, scratch(name)], input);
  return readFileSync(scratch(name));
}

/** Each channel in turn holds a tone at 0.05, 0.1, 0.15 and so on. */
function withLayout(layout: string, channels: number, name: string, ...args: string[]) {
  const tones = Array.from({ length: channels }, (_, c) => `${0.05 * (c + 1)}*sin(2*PI*80*t)`);
  return encode(name, ["-f", "lavfi", "-i", `aevalsrc=${tones.join("|")}:c=${layout}:s=48000:d=0.5`, ...args]);
}

/** Which of the file's channels, counted from 1, each speaker has. */
async function speakersOf(bytes: Uint8Array) {
  const { channels } = await decodeBytes(bytes, libraries);
  const numbers = channels.map((samples) => Math.round((rms(samples.subarray(4800, 19200)) * Math.SQRT2) / 0.05));
  return Object.fromEntries(numbers.flatMap((number, c) => (number ? [[LAYOUTS[channels.length][c], number]] : [])));
}

describe.skipIf(!available("ffmpeg"))("speakers", () => {
  const lossless = ["a.wav", "a.flac", "a.aiff"];
  test.each([
    ["4.0", 4, { L: 1, R: 2, C: 3, BC: 4 }, [...lossless, "a.m4a", "a.aac"]],
    ["2.1", 3, { L: 1, R: 2, LFE: 3 }, [...lossless, "a.m4a"]],
    ["3.1", 4, { L: 1, R: 2, C: 3, LFE: 4 }, [...lossless, "a.m4a", "a.aac"]],
    ["6.1", 7, { L: 1, R: 2, C: 3, LFE: 4, BC: 5, SL: 6, SR: 7 }, ["a.m4a"]],
    ["5.1(side)", 6, { L: 1, R: 2, C: 3, LFE: 4, BL: 5, BR: 6 }, lossless],
    ["6.1(back)", 7, { L: 1, R: 2, C: 3, LFE: 4, SL: 5, SR: 6, BC: 7 }, lossless],
    ["7.0", 7, { L: 1, R: 2, C: 3, BL: 4, BR: 5, SL: 6, SR: 7 }, [...lossless, "a.m4a"]],
    ["7.1(wide)", 8, { L: 1 + 7, R: 2 + 8, C: 3, LFE: 4, BL: 5, BR: 6 }, lossless],
    ["octagonal", 8, { L: 1, R: 2, C: 3, BL: 4 + 4, BR: 5 + 4, SL: 7, SR: 8 }, ["a.wav"]],
    ["LFE", 1, { C: 1 }, ["a.wav"]],
  ])("%s reaches its own", async (layout, channels, expected, names) => {
    for (const name of names) expect(await speakersOf(withLayout(layout, channels, name)), name).toEqual(expected);
  });

  test("so does FLAC in Ogg, whose tag ffmpeg writes only when told to", async () => {
    const bytes = withLayout("2.1", 3, "a.oga", "-metadata", "WAVEFORMATEXTENSIBLE_CHANNEL_MASK=0xB");
    expect(await speakersOf(bytes)).toEqual({ L: 1, R: 2, LFE: 3 });
  });

  test("so does ALAC", async () => {
    expect(await speakersOf(withLayout("4.0", 4, "b.m4a", "-c:a", "alac"))).toEqual({ L: 1, R: 2, C: 3, BC: 4 });
  });

  test("a true-stereo response keeps its four paths whatever speakers its file names", async () => {
    const heard = [];
    for (const layout of ["quad", "4.0", "3.1"]) {
      const { mixer, render } = await testMixer();
      const effects = [convolution({ response: await mixer.load(withLayout(layout, 4, "ir.wav")) })];
      mixer.play(await mixer.load(audioOf([Float32Array.of(1, 0), Float32Array.of(0, 0.5)])), { effects });
      heard.push(await render(0.02));
      await mixer.close();
    }
    expect(rms(heard[0][1])).toBeGreaterThan(0);
    expect(heard.slice(1)).toEqual([heard[0], heard[0]]);
  });
});

describe.skipIf(!available("ffmpeg"))("loop tags", () => {
  const wav = testWav(1, 9600);
  const loop = { startFrame: 1000, endFrame: 5000 };
  const tags = ["-metadata", "LOOPSTART=1000", "-metadata", "LOOPLENGTH=4000"];
  const comment = ["-metadata", "comment=LOOPSTART=1000\nLOOPLENGTH=4000"];

  test.each([
    ["ID3v2.4", "a.mp3", tags],
    ["ID3v2.3", "a.mp3", [...tags, "-id3v2_version", "3"]],
    ["an MP3's comment", "a.mp3", comment],
    ["ID3 before ADTS", "a.aac", [...tags, "-write_id3v2", "1"]],
    ["ID3 in AIFF", "a.aiff", [...tags, "-write_id3v2", "1"]],
    ["an M4A's keys", "a.m4a", [...tags, "-movflags", "use_metadata_tags"]],
    ["an M4A's comment", "a.m4a", comment],
    ["a WAV's comment", "a.wav", comment],
    ["an AIFF's annotation", "a.aiff", comment],
    ["the end of a WebM's long comment", "a.webm", ["-metadata", `comment=${"la ".repeat(40)}${comment[1]}`]],
  ])("are read from %s", async (_, name, args) => {
    expect((await decodeBytes(encode(name, ["-i", "-", ...args], wav), libraries)).loop).toEqual(loop);
  });

  test("are read in UTF-16 after cover art, from ID3v2.2 and from a WAV's ID3 chunk", async () => {
    const frame = (id: string, body: Uint8Array) => bytesOf(id, be(3, body.length), body);
    const text = (name: string, value: number) => bytesOf([1], Buffer.from(`\ufeff${name}\0\ufeff${value}`, "utf16le"));
    const frames = bytesOf(
      frame("PIC", new Uint8Array(100_000).fill(0xff)),
      frame("TXX", text("LOOPSTART", 1000)),
      frame("TXX", text("LOOPEND", 5000)),
    );
    const size = [21, 14, 7, 0].map((shift) => (frames.length >> shift) & 0x7f);
    const id3 = bytesOf("ID3", [2, 0, 0], size, frames);
    for (const bytes of [bytesOf(id3, wav), bytesOf(wav, chunk("id3 ", id3))]) {
      expect(await decodeBytes(bytes)).toMatchObject({ loop, warnings: [] });
    }
  });
});

test.skipIf(!available("ffmpeg"))("MP3 files of two rates that were joined warn of the part left out", async () => {
  const [first, second] = [48000, 32000].map((rate) =>
    encode("a.mp3", ["-i", "-", "-write_xing", "0"], testWav(1, 9600, rate)),
  );
  expect((await decodeBytes(bytesOf(first, second))).warnings).toEqual([expect.stringContaining("not played")]);
});

describe.skipIf(!available("ffmpeg"))("a short file that is joined to a long one", () => {
  const joined = (name: string) =>
    bytesOf(...[480_000, 9600].map((frames) => encode(name, ["-i", "-"], testWav(1, frames))));

  test("plays in MP3, though the first file's tag states a length", async () => {
    expect((await decodeBytes(joined("a.mp3"))).frames).toBeGreaterThanOrEqual(489_600);
  });

  test.each(["a.m4a", "a.aiff", "a.wav", "a.flac"])("is warned of in %s", async (name) => {
    const { warnings } = await decodeBytes(joined(name), libraries);
    expect(warnings).toEqual([expect.stringMatching(/only the first|not played/)]);
  });
});
