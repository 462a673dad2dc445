// `npm run match -- [FILE] [SECONDS]`: a server that mixes a match with its voice chat, and has ffmpeg encode it.
import { setTimeout as sleep } from "node:timers/promises";
import { db, type Mixer } from "tutti-audio";
import { createRelay } from "tutti-audio/voip/relay";
import { type Instruments, loadInstruments } from "../shared/instruments.ts";
import { addBots } from "../voip/server/bots.ts";
import { Match } from "../voip/server/match.ts";
import { TICK_MILLISECONDS } from "../voip/world.ts";
import { createBroadcast } from "./broadcast.ts";
import { encode } from "./encoder.ts";
import { Skirmish } from "./skirmish.ts";

/** Runs the game until its time is up or Ctrl+C is pressed, rings the final bell, and closes the mixer. */
async function play(match: Match, mixer: Mixer, sounds: Instruments, seconds: number): Promise<void> {
  const skirmish = new Skirmish(match, mixer, sounds);
  const start = mixer.time;
  let end = start + seconds;
  process.once("SIGINT", () => {
    end = start;
  });
  console.log(`Mixing a match of ${seconds} s. Ctrl+C ends it early.`);
  while (mixer.state !== "closed" && mixer.time < end) {
    skirmish.advance(mixer.time - start);
    await sleep(TICK_MILLISECONDS);
  }
  if (mixer.state !== "closed") await mixer.play(sounds.bell, { volume: db(-12) }).ended;
  await mixer.close();
}

async function run(path = "match.opus", length = "20"): Promise<void> {
  const seconds = Number(length);
  if (!(seconds > 0)) throw new Error(`The match's length must be a number of seconds above 0, not "${length}"`);
  const relay = await createRelay();
  const match = new Match(relay);
  const removeBots = await addBots(match);
  const mixer = await createBroadcast(relay, match);
  try {
    const sounds = await loadInstruments(mixer);
    await Promise.all([encode(mixer, path), play(match, mixer, sounds, seconds)]);
    console.log(`Wrote ${path}`);
  } finally {
    await Promise.all([mixer.close(), removeBots()]);
    await relay.close();
  }
}

await run(process.argv[2], process.argv[3]).catch((error) => {
  console.error(error.message);
  process.exit(1);
});
