import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { createOfflineMixer, decode } from "tutti-audio";
import { expect, test } from "vitest";
import { OggOpusWriter, PRE_SKIP } from "../../../src/voip/recording/ogg-opus.ts";
import { available } from "../../support/requirements.ts";
import { enter, logOf, openRelay, scratchFolder, toneFrames, toneIn, until, untilRouted } from "./support.ts";

test.runIf(available("ffmpeg"))("ffmpeg and Tutti read a file alike, with its pauses and losses", async () => {
  const frames = await toneFrames(500, 50);
  const writer = new OggOpusWriter(["TITLE=Åse\n<b>"]);
  writer.silence(40 * 48000 + 840);
  for (const [index, { opus }] of frames.entries()) {
    if (index === 25) writer.loss(960);
    else writer.packet(opus, 960);
  }
  writer.silence(48000);
  writer.finish();
  const path = join(scratchFolder(), "take.opus");
  writeFileSync(path, writer.take());

  const strictly = ["-v", "error", "-xerror", "-err_detect", "crccheck+explode"];
  const raw = execFileSync("ffmpeg", [...strictly, "-i", path, "-f", "f32le", "-"], { maxBuffer: 1 << 24 });
  const theirs = new Float32Array(Uint8Array.from(raw).buffer);
  const ours = (await decode(path)).buffer.getChannelData(0);
  for (const samples of [theirs, ours]) {
    expect(samples.length).toBe(42 * 48000 + 840 + 960 - PRE_SKIP);
    expect(samples.subarray(0, 40 * 48000).every((sample) => Math.abs(sample) < 1e-6)).toBe(true);
    expect(toneIn(samples, 500, 40.1, 40.5)).toBeCloseTo(0.5, 1);
    expect(toneIn(samples, 500, 40.6, 41)).toBeCloseTo(0.5, 1);
    expect(samples.subarray(41.2 * 48000).every((sample) => Math.abs(sample) < 1e-6)).toBe(true);
  }
  expect(toneIn(ours, 500, 40.518, 40.528)).toBeGreaterThan(0.2);
});

test("every talker is recorded, heard or not, and the files play in a mixer", async () => {
  const relay = await openRelay();
  const folder = scratchFolder();
  writeFileSync(join(folder, "001-ann.opus"), "an earlier match");
  const talkers = [
    ["ann", {}, 400],
    ["../../b:o\u0000bé", { muted: true }, 700],
    ["cy", { room: "yard" }, 1100],
  ] as const;
  const [all, yard] = [await relay.record(folder), await relay.record(join(folder, "a", "b"), { room: "yard" })];
  for (const [index, [id, settings, hertz]] of talkers.entries()) {
    const { connection } = await enter(relay, id, settings);
    for (const frame of await toneFrames(hertz, 25)) connection.sendFrame(frame);
    await untilRouted(relay, 25 * (index + 1));
  }
  expect(await relay.stats()).toMatchObject({ framesRelayed: 0, framesUnheard: 75 });
  expect((await yard.stop()).map(({ player }) => player)).toEqual(["cy"]);

  // Closing finishes a recording too.
  await relay.close();
  const tracks = await all.stop();
  expect(tracks.map(({ path }) => basename(path))).toEqual(["002-ann.opus", "003-_b_o_b_.opus", "004-cy.opus"]);
  expect(readFileSync(join(folder, "001-ann.opus"), "utf8")).toBe("an earlier match");
  const mixer = await createOfflineMixer({ channels: 1, limiter: false });
  for (const { path } of tracks) mixer.play(await mixer.load(path));
  const mix = (await mixer.render(Math.max(...tracks.map(({ duration }) => duration)))).getChannelData(0);
  await mixer.close();
  for (const [index, { path, duration }] of tracks.entries()) {
    expect(dirname(path)).toBe(folder);
    expect(toneIn(mix, talkers[index][2], duration - 0.44, duration - 0.04)).toBeCloseTo(0.5, 1);
  }
});

test("listening gives the chosen players' speech without a hole where a packet was lost", async () => {
  const relay = await openRelay();
  const log = logOf(relay);
  const pieces = [];
  const listening = await relay.listen(
    (piece) => {
      if (pieces.push(piece) === 1) throw new Error("oops");
    },
    { players: ["ann"] },
  );
  const [ann, bob] = [await enter(relay, "ann", { muted: true, room: "yard" }), await enter(relay, "bob")];
  for (const frame of await toneFrames(500, 20)) {
    if (frame.sequence !== 10) ann.connection.sendFrame(frame);
    bob.connection.sendFrame(frame);
  }
  await untilRouted(relay, 39);
  await listening.stop();
  expect(pieces).toHaveLength(20);
  for (const [index, { offset, samples, ...who }] of pieces.entries()) {
    expect(who).toEqual({ player: "ann", room: "yard", muted: true });
    expect(offset - pieces[0].offset).toBeCloseTo(0.02 * index, 6);
    if (index > 0) expect(toneIn(samples, 500, 0, 0.02)).toBeGreaterThan(0.2);
  }
  expect(log.at(-1)).toMatch(/threw: oops/);
});

test("a folder that cannot be made rejects, and one that goes away warns and fails the stop", async () => {
  const relay = await openRelay();
  const log = logOf(relay);
  const folder = scratchFolder();
  writeFileSync(join(folder, "file"), "");
  await expect(relay.record(join(folder, "file", "x"))).rejects.toMatchObject({ code: "write-failed" });

  const recording = await relay.record(join(folder, "gone"));
  rmSync(join(folder, "gone"), { recursive: true });
  (await enter(relay, "ann")).connection.sendFrame((await toneFrames(500, 1))[0]);
  expect(await until(() => log.find((line) => line.startsWith("warning")))).toMatch(/cannot record "ann"/);
  await expect(recording.stop()).rejects.toMatchObject({ code: "write-failed" });
  expect(readdirSync(folder)).toEqual(["file"]);
});
