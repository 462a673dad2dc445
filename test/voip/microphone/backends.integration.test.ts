import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createMicrophone, listMicrophones, openMicrophoneReader } from "tutti-audio/voip";
import { describe, expect, test } from "vitest";
import { ffmpegDriver, parseAlsaDevices } from "../../../dist/voip/microphone/node/backends.js";
import { usePrograms } from "../../support/programs.ts";

const arecord = (recording: string) => ({
  arecord: `if [ "$1" = -L ]; then echo default; cat cards; exit; fi\n${recording}`,
  cards: "",
});
const names = (devices) => devices.map(({ id, name, isDefault }) => [id, name, isDefault]);

describe.skipIf(process.platform !== "linux")("capture programs", () => {
  test("get a device's id as text, and their overruns are counted", async () => {
    const id = `plughw:$(touch ran) "a b"; 'c' *`;
    const recording = `printf '%s' "$1" > given; echo 'overrun!!! (at least 9 ms long)' >&2
      while head -c 1920 /dev/zero; do sleep 0.01; done`;
    const folder = usePrograms(arecord(recording));
    writeFileSync(join(folder, "cards"), `${id}\n`);
    const microphone = createMicrophone({ backend: "arecord", device: id });
    await microphone.createReader();
    await expect.poll(() => microphone.stats.captureOverflows, { timeout: 30_000 }).toBe(1);
    await microphone.close();
    expect(readFileSync(join(folder, "given"), "utf8")).toBe(`--device=${id}`);
  });

  test.each([
    ["Device or resource busy", "device-failed"],
    ["Permission denied", "permission-denied"],
  ])("that say %j give %s, with their words", async (words, code) => {
    const folder = usePrograms(arecord(`echo 'audio open error: ${words}' >&2; exit 1`));
    writeFileSync(join(folder, "cards"), "plughw:CARD=A,DEV=0\n");
    const microphone = createMicrophone({ backend: "arecord" });
    await expect(microphone.createReader()).rejects.toMatchObject({ code, message: expect.stringContaining(words) });
    expect(microphone.state).toBe("closed");
  });

  test("are not tried once the sound server has refused", async () => {
    usePrograms({ pactl: "echo 'Connection failure: Access denied' >&2; exit 1", ...arecord("exec cat /dev/zero") });
    await expect(createMicrophone().createReader()).rejects.toMatchObject({ code: "permission-denied" });
  });

  test("that are missing are named", async () => {
    usePrograms({});
    await expect(createMicrophone({ backend: "ffmpeg" }).createReader()).rejects.toThrow(/ffmpeg is not on the PATH/);
  });

  test("list no default that has nothing behind it", async () => {
    usePrograms({ arecord: '[ "$1" = -L ] && echo default' });
    expect(await listMicrophones({ backend: "arecord" })).toEqual([]);
  });
});

describe("device lists", () => {
  test("of ALSA keep the default and one alias of each card", () => {
    const listing =
      "null\n    Discard\ndefault\n    Default Device\nhw:CARD=USB,DEV=0\n    Headset, USB Audio\n    Direct\n" +
      "plughw:CARD=USB,DEV=0\n    Headset, USB Audio\n    With conversions\n";
    expect(names(parseAlsaDevices(listing))).toEqual([
      ["default", "Default Device", true],
      ["plughw:CARD=USB,DEV=0", "Headset, USB Audio", false],
    ]);
  });

  test("of macOS leave out cameras", () => {
    const lines = ["AVFoundation video devices:", "[0] Camera", "AVFoundation audio devices:", "[0] Desk [2]"];
    expect(names(ffmpegDriver("darwin").parse(lines.map((line) => `[indev @ 0x1] ${line}\n`).join("")))).toEqual([
      ["default", "Default", true],
      ["Desk [2]", "Desk [2]", false],
    ]);
  });

  test("of macOS go by their unique ids where ffmpeg prints those, which tells two of one name apart", () => {
    const lines = [
      "AVFoundation audio devices:",
      "[0] 2i2 [L]  [uid:USB:2i2:1]",
      "[1] 2i2 [L]  [uid:0x14] [serial:S9]",
    ];
    const { parse, inputArgs } = ffmpegDriver("darwin");
    expect(names(parse(lines.map((line) => `[indev @ 0x1] ${line}\n`).join(""))).slice(1)).toEqual([
      ["uid:USB:2i2:1", "2i2 [L]", false],
      ["uid:0x14", "2i2 [L]", false],
    ]);
    expect(inputArgs("uid:0x14").join(" ")).toBe("-f avfoundation -audio_device_id uid:0x14 -i none:none");
  });

  test.each([
    ["new", ['"Camera" (video)', '  Alternative name "@v"', '"Desk (USB)" (audio)', '  Alternative name "@a"']],
    [
      "old",
      [' "Camera"', '  Alternative name "@v"', "DirectShow audio devices", ' "Desk (USB)"', '  Alternative name "@a"'],
    ],
  ])("of Windows leave out cameras, in ffmpeg's %s form", (_form, lines) => {
    const listing = lines.map((line) => `[dshow @ 01] ${line}\r\n`).join("");
    expect(names(ffmpegDriver("win32").parse(listing))).toEqual([["@a", "Desk (USB)", true]]);
  });
});

test("wrong arguments are named, and open nothing", async () => {
  for (const options of [{ gain: -1 }, { device: 3 }, { backend: "jack" }, { browserProcessing: 1 }, { devise: "a" }])
    expect(() => createMicrophone(options)).toThrow(Object.keys(options)[0]);
  const microphone = createMicrophone();
  expect(() => Object.assign(microphone, { gain: Number.NaN })).toThrow(/gain/);
  expect(() => microphone.on("sound", () => {})).toThrow(/event/);
  expect(() => openMicrophoneReader({})).toThrow(/handle/);
  await expect(microphone.createReader({ maxSeconds: 0 })).rejects.toThrow(/maxSeconds/);
  await expect(microphone.createQueue({})).rejects.toThrow(/mixer/);
  await expect(microphone.setDevice({ id: "a" })).rejects.toThrow(/device/);
  await expect(listMicrophones({ backend: "jack" })).rejects.toThrow(/backend/);
  expect([microphone.state, microphone.gain]).toEqual(["closed", 1]);
});
