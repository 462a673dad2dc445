import { readFileSync } from "node:fs";
import { decode } from "tutti-audio";
import { describe, expect, test } from "vitest";
import { useFolder } from "../banks/support.ts";
import { ffmpeg, testWav } from "../codecs/support.ts";
import { available } from "../support/requirements.ts";

const CHAPTERS = [
  ["Größe ♪", 125],
  ["Refrain", 1250],
] as const;

describe.runIf(available("ffmpeg"))("markers in a file from ffmpeg", () => {
  test.each([["opus"], ["mp3"], ["mp3", "-id3v2_version", "3"]])(
    "as chapters are read from %s (%#)",
    async (extension, ...options) => {
      const lines = CHAPTERS.map(
        ([title, start]) => `[CHAPTER]\nTIMEBASE=1/1000\nSTART=${start}\nEND=${start + 100}\ntitle=${title}\n`,
      );
      const { path } = useFolder({ "in.wav": testWav(1, 96000), "chapters.txt": `;FFMETADATA1\n${lines.join("")}` });
      ffmpeg([
        "-i",
        path("in.wav"),
        "-i",
        path("chapters.txt"),
        "-map_chapters",
        1,
        ...options,
        path(`out.${extension}`),
      ]);
      expect((await decode(path(`out.${extension}`))).markers).toEqual(
        CHAPTERS.map(([name, start]) => ({ name, start: start / 1000 })),
      );
    },
  );

  test.each(["flac", "ogg"])("as tags are read from %s", async (extension) => {
    const { path } = useFolder({ "in.wav": testWav(1, 96000) });
    ffmpeg([
      "-i",
      path("in.wav"),
      "-metadata",
      "chapter001=00:00:01.500",
      "-metadata",
      "chapter001name=Größe",
      path(`out.${extension}`),
    ]);
    expect((await decode(path(`out.${extension}`))).markers).toEqual([{ name: "Größe", start: 1.5 }]);
  });

  test("are read from the MARK chunk of an AIFF", async () => {
    const { path } = useFolder({ "in.wav": testWav(1, 96000) });
    ffmpeg(["-i", path("in.wav"), path("out.aiff")]);
    const aiff = readFileSync(path("out.aiff"));
    const mark = Buffer.from(
      "4d41524b00000016 0002 0007 00005dc0 03 686974 0002 00002ee0 02 676f00".replaceAll(" ", ""),
      "hex",
    );
    expect((await decode(Buffer.concat([aiff, mark]))).markers).toEqual([
      { name: "go", start: 0.25 },
      { name: "hit", start: 0.5 },
    ]);
  });
});
