import type { SpeakOptions } from "../../../src/voip/send/options.ts";
import { decibels, noise, RATE, rms } from "../../support/signals.ts";
import { atLevel, between, inRoom, joined, mixed, recording, resampled, sentences, silence } from "./recordings.ts";
import { BLOCK, openRig } from "./rig.ts";
import { ONLY_ECHO } from "./speech-scene.ts";

export interface EchoScene {
  /** What the game plays. */
  game?: "speech" | "music";
  /** On a desk the direct sound is 10 dB above the room's. Across the room there is hardly any. */
  loudspeaker?: "desk" | "across" | "headset";
  /** In seconds, from the mixer's output to the microphone. */
  delay?: number;
  /** How much faster the microphone's clock runs, in parts a million. */
  drift?: number;
  /** The seconds of reference, and of capture, that come at once. */
  referenceBurst?: number;
  captureBurst?: number;
  /** The seconds for which no reference comes at first. */
  referenceFrom?: number;
  /** The most seconds by which a burst of reference is late. */
  jitter?: number;
  /** What goes wrong at `TROUBLE_AT`, and for how many seconds. */
  trouble?: [
    "late reference" | "lost reference" | "late capture" | "lost capture" | "late thread" | "underrun",
    number,
  ];
  /** What the player says. */
  near?: Float32Array;
  options?: SpeakOptions;
  seconds?: number;
}

/** Another reader than the game's, who begins at `start` seconds. */
export const playerFrom = (start: number, levelDb: number) =>
  joined(silence(start), atLevel(between(recording("scene/speech-male-librispeech.ogg"), 0.3, 10), levelDb));

export const TROUBLE_AT = 5;
const rooms = new Map<string, Record<string, Float32Array>>();

function playedAndEchoed(game: string) {
  if (!rooms.has(game)) {
    const played = atLevel(game === "music" ? recording("scene/music-doodle-pop.ogg") : joined(...sentences()), -22);
    const across = atLevel(inRoom(played), -28);
    rooms.set(game, {
      played,
      across,
      headset: across.map(() => 0),
      desk: atLevel(mixed(atLevel(played, -18), across), -28),
    });
  }
  return rooms.get(game);
}

/** Plays a game through a loudspeaker in a real room, and hands a sender both streams in the order of their arrival. */
export async function playEchoScene(scene: EchoScene) {
  const { game = "speech", delay = 0.08, drift = 0, jitter = 0, seconds = 14, trouble: [trouble, length] = [] } = scene;
  const { played, [scene.loudspeaker ?? "desk"]: echo } = playedAndEchoed(game);
  let room = joined(silence(delay), echo);
  if (trouble === "underrun") room = joined(between(room, 0, TROUBLE_AT), silence(length), between(room, TROUBLE_AT));
  if (drift) room = resampled(room, RATE * (1 + drift / 1e6));
  room = between(room, 0, seconds);
  const microphone = mixed(mixed(room, atLevel(noise(room.length), -80)), scene.near ?? silence(0));
  const rig = await openRig({ processing: ONLY_ECHO, ...scene.options });

  const events: [time: number, run: () => void][] = [];
  const isTroubled = (time: number) => time >= TROUBLE_AT && time < TROUBLE_AT + length;
  const heldUp = (time: number, ...causes: string[]) =>
    causes.includes(trouble) && isTroubled(time) ? TROUBLE_AT + length : time;
  const lateness = noise(played.length / 100, { amplitude: jitter });
  const referenceFrames = Math.round((scene.referenceBurst ?? 256 / RATE) * RATE);
  for (let at = 0, i = 0, time = 0; at < seconds * RATE; at += referenceFrames) {
    const due = at / RATE + (trouble === "underrun" && at / RATE >= TROUBLE_AT - delay ? length : 0);
    time = Math.max(time, heldUp(due + Math.abs(lateness[i++]), "late reference", "late thread"));
    if (due < scene.referenceFrom || (trouble === "lost reference" && isTroubled(due))) continue;
    events.push([time, () => rig.sender.reference(played.subarray(at, at + referenceFrames), RATE)]);
  }
  const captureFrames = Math.round((scene.captureBurst ?? BLOCK / RATE) * RATE);
  let lost = 0;
  for (let at = 0; at < microphone.length; at += captureFrames) {
    const due = (at + captureFrames) / RATE / (1 + drift / 1e6);
    if (trouble === "lost capture" && isTroubled(due)) {
      lost += captureFrames / RATE;
      continue;
    }
    const time = heldUp(due, "late capture", "late thread");
    const skipped = lost;
    lost = 0;
    events.push([time, () => rig.sender.skip(skipped)]);
    events.push([time, () => rig.capture(microphone.subarray(at, at + captureFrames))]);
  }
  for (const [, run] of events.sort(([a], [b]) => a - b)) run();

  const output = rig.processed();
  const removedDb = (from: number, to = seconds) =>
    decibels(rms(between(microphone, from, to)) / rms(between(output, from, to)));
  return { rig, microphone, output, removedDb };
}
