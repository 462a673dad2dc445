import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as opus from "libopus-wasm";
import { createRelay, type Relay, type RelayOptions } from "tutti-audio/voip/relay";
import { onTestFinished, vi } from "vitest";
import { aimOf } from "../../../src/voip/wire/control.ts";
import { frameOf, join as joinLink, until } from "../link/support.ts";

export { frameOf, until };

export async function openRelay(options: RelayOptions = {}) {
  const relay = await createRelay(options);
  onTestFinished(() => relay.close());
  return relay;
}

export function logOf(relay: Relay) {
  const log: string[] = [];
  relay.on("joined", ({ player }) => log.push(`${player} joined`));
  relay.on("left", ({ player }) => log.push(`${player} left`));
  relay.on("speaking", ({ player, speaking }) => log.push(`${player} ${speaking ? "speaks" : "stops"}`));
  relay.on("warning", ({ code, message }) => log.push(`warning: ${code}: ${message}`));
  return log;
}

export const speakOn = (connection, speaking: boolean, { proximity = true } = {}) =>
  connection.sendControl({ type: "speaking", speaking, aim: aimOf({ channels: undefined, proximity }) });

/** A bare client, once the relay has put it in a room. */
export async function enter(relay: Relay, player: string, settings = {}, options = {}) {
  const client = await joinLink(await relay.admit(player, settings), options);
  const notices = () => client.controls.flat();
  await until(() => notices().some(({ type }) => type === "room"));
  const speak = (speaking: boolean) => speakOn(client.connection, speaking);
  return { ...client, notices, speak };
}

export async function untilTrue(ask: () => Promise<boolean>) {
  await vi.waitUntil(ask, { interval: 5, timeout: 60_000 });
}

/** Resolves once the relay has dealt with this many frames. */
export const untilRouted = (relay: Relay, count: number) =>
  untilTrue(async () => (await relay.stats()).framesIn >= count);

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "tutti-relay-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A tone at half scale, or several that share it, as a talker's frames of 20 ms. */
export async function toneFrames(hertz: number | number[], count: number) {
  const encoder = await opus.createEncoder({ sampleRate: 48000, channels: 1 });
  const tones = [hertz].flat();
  const sampleAt = (i: number) => tones.reduce((sum, tone) => sum + Math.sin((tone * i * Math.PI) / 24000), 0);
  const frames = Array.from({ length: count }, (_, n) => {
    const samples = Float32Array.from({ length: 960 }, (_, i) => sampleAt(960 * n + i) / tones.length / 2);
    return { ...frameOf(n), opus: encoder.encodeFloat(samples, { frameSize: 960 }).slice() };
  });
  encoder.free();
  return frames;
}

/** The amplitude of one frequency between two times in seconds. */
export function toneIn(samples: Float32Array, hertz: number, from: number, to: number) {
  let [real, imaginary] = [0, 0];
  for (let i = Math.round(from * 48000); i < to * 48000; i++) {
    real += samples[i] * Math.cos((hertz * i * Math.PI) / 24000);
    imaginary += samples[i] * Math.sin((hertz * i * Math.PI) / 24000);
  }
  return Math.hypot(real, imaginary) / ((to - from) * 24000);
}
