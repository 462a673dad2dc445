import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { clock, meterLines, progressLine } from "../../src/cli/terminal.ts";
import { available } from "../support/requirements.ts";
import { sine } from "../support/signals.ts";
import { TUTTI, workshop } from "./support.ts";

test("--version and --help", async () => {
  const { tutti } = workshop();
  const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));
  expect(await tutti("--version")).toEqual({ code: 0, stdout: `${version}\n`, stderr: "" });
  expect(await tutti("--help")).toMatchObject({ code: 0, stdout: expect.stringMatching(/play .*\n +mix /) });
  expect(await tutti()).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining("Usage") });
});

test.each(["play", "mix", "init", "check", "build"])("the manual has every option of %s", async (command) => {
  const manual = readFileSync(new URL("../../docs/cli.md", import.meta.url), "utf8");
  const options = (await workshop().tutti("help", command)).stdout.match(/--[a-z-]+/g);
  expect(options).toContain("--help");
  expect(options.filter((option) => !manual.includes(`\`${option}`))).toEqual([]);
});

test.each([
  ["dance", 'there is no command "dance"'],
  ["play", "no file was given"],
  ["play a --loud", "there is no option --loud"],
  ["play a --volume", "--volume needs a ratio"],
  ["play a --volume=", "--volume takes a ratio"],
  ["play a --pan 2", '--pan takes a number from -1 to 1, not "2"'],
  ["play a --loop=no", "--loop takes no value"],
  ["play a --wet 1", "--wet needs --reverb"],
  ["mix a", "name the file to write"],
  ["mix a -o --loop", "-o needs a file's name"],
  ["mix a -o b.wav --loop", "--loop needs a --duration"],
  ["mix a -o b.mp3", "only WAV"],
  ["mix a -o .", "is a folder"],
  ["mix a -o -", "not a regular file"],
])("tutti %s is refused in one line", async (line, reason) => {
  const { tutti, list } = workshop();
  const { code, stdout, stderr } = await tutti(...line.split(" "));
  expect([code, stdout, list()]).toEqual([2, "", []]);
  expect(stderr).toMatch(/^tutti: .*\n$/);
  expect(stderr).toContain(reason);
});

test("a file's name is shown as text", async () => {
  const { tutti, save } = workshop();
  const [name, shown] = ["-é #%\x1b[2J\n\u202e\x9b.wav", "-é #%\\x1b[2J\\x0a\\u202e\\x9b.wav"];
  expect((await tutti("mix", "-o", "out.wav", "--", name)).stderr).toContain(`tutti: ${shown}: `);
  save(name, sine(100, 0.1));
  expect((await tutti("mix", "-o", `2${name}`, "--", name)).stdout).toContain(`Wrote 2${shown}: `);
  const played = { code: 0, stdout: `${shown}: 0:00.1, 48000 Hz mono\n` };
  expect(await tutti("play", "--silent", "--", name)).toMatchObject(played);
});

test.runIf(process.platform === "linux" && available("script"))("a terminal gets meters and a bar", async () => {
  const { start, save } = workshop({ ...process.env, TERM: "xterm", NO_COLOR: "1", NODE: TUTTI[0], CLI: TUTTI[1] });
  save("tone.wav", sine(1000, 1));
  const inTerminal = (line: string) => start(["script", "-qec", `"$NODE" "$CLI" ${line}`, "/dev/null"]).done;
  expect((await inTerminal("play --silent tone.wav --pan -1")).stdout).toMatch(/L ■+·+ +-6\.\d dB.*\r\n +R ·+/);
  expect((await inTerminal("mix tone.wav -o out.wav")).stdout).toMatch(/\d+% ━+·* 0:0.\.. \/ 0:01\.0/);
  expect((await inTerminal("mix tone.wav -q -o quiet.wav")).stdout).toBe("");
});

test.runIf(process.platform === "linux")("play fails when there is no device", async () => {
  const nowhere = { PULSE_SERVER: "unix:no-such-socket", ALSA_CONFIG_PATH: "/dev/null", JACK_DEFAULT_SERVER: "none" };
  const { tutti, save } = workshop({ ...process.env, ...nowhere });
  save("tone.wav", sine(100, 0.1));
  const stderr = expect.stringMatching(/^tutti: nothing can be played: .*\n$/);
  expect(await tutti("play", "tone.wav")).toEqual({ code: 1, stdout: "", stderr });
});

describe("gauges", () => {
  const room = { columns: 34, coloured: false };

  test("a meter spans 60 dB", () => {
    expect(meterLines([10 ** (-30 / 20), 0], room)).toEqual(["   L ■■■■■····· -30.0 dB", "   R ··········"]);
    expect(meterLines([2], room)).toEqual(["   M ■■■■■■■■■■   6.0 dB"]);
  });

  test("a bar stops at its end, and a clock carries", () => {
    expect(progressLine(3, 10, room)).toBe(" 30% ━━━······· 0:03.0 / 0:10.0");
    expect(progressLine(12, 10, room)).toBe("100% ━━━━━━━━━━ 0:12.0 / 0:10.0");
    expect([59.97, 3723.4].map(clock)).toEqual(["1:00.0", "1:02:03.4"]);
  });
});
