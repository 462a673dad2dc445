import { Worker } from "node:worker_threads";
import { decode } from "tutti-audio";
import type { Relay } from "tutti-audio/voip/relay";
import { expect, onTestFinished } from "vitest";
import { scratchFolder, toneFrames, toneIn, until } from "./support.ts";

/** Two clients connect and one speaks for 5 s, all while this thread, which is the game's, is blocked. */
export async function expectBlockToLoseNothing(relay: Relay) {
  const frames = await toneFrames(500, 250);
  const tickets = [await relay.admit("ann"), await relay.admit("bob")];
  const [pieces, changes] = [[], []];
  relay.on("speaking", (change) => changes.push(change));
  const recording = await relay.record(scratchFolder());
  const listening = await relay.listen((piece) => pieces.push(piece));
  const state = new Int32Array(new SharedArrayBuffer(12));
  const worker = new Worker(new URL("./conversation.mjs", import.meta.url), { workerData: { tickets, frames, state } });
  onTestFinished(async () => void (await worker.terminate()));

  // These must not wait for the thread to yield.
  relay.update("ann", { position: { x: 0, y: 0, z: 0 } });
  relay.update("bob", { position: { x: 3, y: 0, z: 0 } });
  Atomics.store(state, 0, 1);
  Atomics.notify(state, 0);
  Atomics.wait(state, 1, 0, 100_000);
  expect([...state]).toEqual([1, 1, 250]);

  await until(() => changes.length === 2);
  expect(changes[1].time - changes[0].time).toBeGreaterThan(2.5);
  await listening.stop();
  expect(pieces.map(({ samples }) => samples.length)).toEqual(frames.map(() => 960));
  const [track] = await recording.stop();
  const samples = (await decode(track.path)).buffer.getChannelData(0);
  const end = samples.length / 48000 - 0.02;
  for (let from = end - 4.95; from < end - 0.2; from += 0.1) {
    expect(toneIn(samples, 500, from, from + 0.1)).toBeGreaterThan(0.4);
  }
  expect((await relay.stats()).threads.game.longestStall).toBeGreaterThan(4.9);
}
